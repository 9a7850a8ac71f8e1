package main

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
)

// network is a generated graph with its ids at hand.
type network struct {
	*graph.Graph
	ids []string
	// followersUpTo is the running total of the accounts' followers.
	followersUpTo []int
}

func newNetwork(accounts int) (network, error) {
	g, err := graph.Generate(graph.Spec{Accounts: accounts}, 1)
	if err != nil {
		return network{}, err
	}
	return networkOf(g), nil
}

func networkOf(g *graph.Graph) network {
	n := network{g, make([]string, g.Accounts()), make([]int, g.Accounts())}
	total := 0
	for a := range n.ids {
		total += len(g.Followers(graph.Account(a)))
		n.ids[a], n.followersUpTo[a] = g.ID(graph.Account(a)), total
	}
	return n
}

func (n network) edges(yield func(string, string) bool) {
	for follower, followee := range n.All() {
		if !yield(n.ids[follower], n.ids[followee]) {
			return
		}
	}
}

func (n network) String() string {
	return fmt.Sprintf("Bluesky-shaped graph of %s accounts and %s follows", page.Count(n.Accounts()), page.Count(n.Edges()))
}

// checkCounts compares some accounts' counts with the graph's.
func (n network) checkCounts(ctx context.Context, counts func(context.Context, string) (follows, followers int64, err error)) error {
	const sample = 40
	return each(ctx, 4, sample, func(i int) error {
		a := graph.Account(i * n.Accounts() / sample)
		follows, followers, err := counts(ctx, n.ids[a])
		if err == nil && (int(follows) != len(n.Follows(a)) || int(followers) != len(n.Followers(a))) {
			return fmt.Errorf("%s has %d follows and %d followers, not %d and %d", n.ids[a], follows, followers, len(n.Follows(a)), len(n.Followers(a)))
		}
		return err
	})
}
