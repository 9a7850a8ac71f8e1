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
	listReader   = "list-reader"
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
		{User: listReader, Note: "keeps lists and follows topics"},
		{User: celebrity, Note: "is followed by everyone"},
		{User: casualReader, Note: "asks where a post went", Author: noisyAccount, ID: mutedPost},
		{User: casualReader, Note: "reads a thread", ThreadAuthor: member(1), ThreadID: "flat-loaf-3"},
	}
}

// Network is one run of the demo. It is not safe for concurrent use.
type Network struct {
	client  *client.Client
	members int
	random  *rand.Rand
	posted  int
	// latest is the newest plain post, which the next repost, quote or new conversation refers to.
	latest *fanlinev1.PostRef
	// threadEnd is what the next reply answers, and depth counts the replies so far.
	threadEnd *fanlinev1.PostRef
	depth     int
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
		follow(listReader, member(i))
	}
	follow(casualReader, celebrity)
	follow(casualReader, noisyAccount)
	follow(listReader, celebrity)
	follow(listReader, noisyAccount)
	return edges
}

// Seed stores the follows, the readers' choices and the first posts. refresh must reload the server's cached counts: it is
// called before the posts, so that the very first post is sampled.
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
	if err := n.seedChoices(ctx); err != nil {
		return err
	}
	if _, err := n.client.WaitCaughtUp(ctx); err != nil {
		return fmt.Errorf("wait for the follows to be counted: %w", err)
	}
	if err := refresh(ctx); err != nil {
		return fmt.Errorf("reload the counts: %w", err)
	}
	posts := openingPosts()
	for range celebrityEvery {
		posts = append(posts, n.nextPost())
	}
	for _, post := range posts {
		if err := n.create(ctx, post); err != nil {
			return err
		}
	}
	return n.moveMarker(ctx)
}

const (
	// beat is the time between two posts, and between two reads.
	beat = 100 * time.Millisecond
	// markerEvery is how many posts there are to each move of the list reader's marker.
	markerEvery = 50
)

// Run posts and reads until ctx ends or a call fails. Call Seed first.
func (n *Network) Run(ctx context.Context) error {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		err := n.create(ctx, n.nextPost())
		if err == nil {
			_, err = n.client.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: member(n.random.IntN(n.authors()))})
		}
		if err == nil && n.posted%markerEvery == 0 {
			err = n.moveMarker(ctx)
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
