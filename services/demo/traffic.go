package demo

import (
	"context"
	"fmt"
	"time"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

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
