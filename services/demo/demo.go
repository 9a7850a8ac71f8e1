// Package demo fills a server with an invented network and keeps it busy, through the public API alone.
package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/console"
)

// The accounts that have a part to play.
const (
	heavyReader  = "heavy-reader"
	casualReader = "casual-reader"
	celebrity    = "celebrity"
	noisyAccount = "noisy-account"
	mutedPost    = "big-announcement"
)

// Members is the size at which the server's default settings all show: the heavy reader keeps a quarter of their
// posts, and the celebrity's fan-out is shared between workers.
const Members = 12_000

// Suggestions says whom to look at.
func Suggestions() []console.Suggestion {
	return []console.Suggestion{
		{User: heavyReader, Note: "follows too many to keep every post"},
		{User: casualReader, Note: "follows a few and misses nothing"},
		{User: celebrity, Note: "is followed by everyone"},
		{User: casualReader, Note: "asks where a post went", Author: noisyAccount, ID: mutedPost},
	}
}

// Network is one run of the demo. It is not safe for concurrent use.
type Network struct {
	client  *client.Client
	members int
	random  *rand.Rand
	posted  int
	// latest is the newest plain post, which the next reply, repost or quote refers to.
	latest *fanlinev1.PostRef
}

// New returns a network of at least 100 ordinary members. The client's key must be an admin key.
func New(c *client.Client, members int) *Network {
	return &Network{client: c, members: max(members, 100), random: rand.New(rand.NewPCG(1, 2))}
}

func member(i int) string { return fmt.Sprintf("member-%05d", i+1) }

// authors is how many of the members post. They are the first ones.
func (n *Network) authors() int { return min(n.members/2, 200) }

func (n *Network) edges() (edges []*fanlinev1.Edge) {
	follow := func(follower, followee string) {
		edges = append(edges, &fanlinev1.Edge{Follower: follower, Followee: followee})
	}
	for i := range n.members {
		follow(member(i), celebrity)
		follow(member(i), member(n.random.IntN(n.authors())))
	}
	for i := range n.members*2/3 - 1 { // Seed adds the celebrity
		follow(heavyReader, member(i))
	}
	for i := range 30 {
		follow(casualReader, member(i))
	}
	follow(casualReader, celebrity)
	follow(casualReader, noisyAccount)
	return edges
}

// Seed stores the follows and the first posts. refresh must reload the server's cached counts: it is called between the
// two, so that the very first post is sampled.
func (n *Network) Seed(ctx context.Context, refresh func(context.Context) error) error {
	for edges := range slices.Chunk(n.edges(), domain.MaxEdges) {
		if _, err := n.client.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: edges}); err != nil {
			return fmt.Errorf("import follows: %w", err)
		}
	}
	if _, err := n.client.Follow(ctx, &fanlinev1.FollowRequest{User: heavyReader, Target: celebrity, Favorite: true}); err != nil {
		return fmt.Errorf("add a favorite: %w", err)
	}
	if _, err := n.client.Mute(ctx, &fanlinev1.RelationRequest{User: casualReader, Target: noisyAccount}); err != nil {
		return fmt.Errorf("mute an account: %w", err)
	}
	if _, err := n.client.WaitCaughtUp(ctx); err != nil {
		return fmt.Errorf("wait for the follows to be counted: %w", err)
	}
	if err := refresh(ctx); err != nil {
		return fmt.Errorf("reload the counts: %w", err)
	}
	_, err := n.client.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: noisyAccount, Id: mutedPost, Text: "HUGE news coming. Stay tuned!"})
	for i := 0; i < celebrityEvery && err == nil; i++ {
		err = n.post(ctx)
	}
	return err
}

const (
	// beat is the time between two posts, and between two reads.
	beat = 100 * time.Millisecond
	// celebrityEvery is how many posts there are to each one of the celebrity's.
	celebrityEvery = 80
)

// Run posts and reads until ctx ends or a call fails. Call Seed first.
func (n *Network) Run(ctx context.Context) error {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		err := n.post(ctx)
		if err == nil {
			_, err = n.client.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: member(n.random.IntN(n.authors()))})
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
}

func (n *Network) post(ctx context.Context) error {
	n.posted++
	post := &fanlinev1.CreatePostRequest{User: member(n.random.IntN(n.authors())), Id: fmt.Sprint("p", n.posted)}
	switch kind := n.random.IntN(20); {
	case n.posted%celebrityEvery == 0:
		post.User, post.Text = celebrity, n.pick("New album on Friday.", "Tour dates are up!", "Thank you all for last night.", "Back in the studio.")
	case kind == 0 && n.latest != nil:
		post.RepostOf = n.latest
	case kind == 1 && n.latest != nil:
		post.QuoteOf, post.Text = n.latest, n.pick("This, exactly.", "Worth a read.", "Same here.")
	case kind == 2 && n.latest != nil:
		post.ReplyTo, post.Text = n.latest, n.pick("Tell me more.", "Well done!", "Pictures, please.")
	default:
		post.Text = n.pick("Finally finished", "Just started on", "Spent all morning on", "Cannot stop thinking about", "Giving up on") + " " +
			n.pick("the sourdough", "my bicycle's gears", "the tomato patch", "a jigsaw of the sky", "the night train plan", "that flaky test") + ". " +
			n.pick("No regrets.", "Send coffee.", "Advice welcome.", "More tomorrow.", "It went as you would expect.")
		n.latest = &fanlinev1.PostRef{Author: post.GetUser(), Id: post.GetId()}
	}
	if _, err := n.client.CreatePost(ctx, post); err != nil {
		return fmt.Errorf("post: %w", err)
	}
	return nil
}

func (n *Network) pick(phrases ...string) string { return phrases[n.random.IntN(len(phrases))] }
