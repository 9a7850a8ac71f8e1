package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/edgelist"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const maxBatchEdges = 5000

// FollowCounts sum up an edge list. Unless a call failed, Read is the sum of the other counts.
type FollowCounts struct {
	// Layout says in one line how the file was read.
	Layout                             string
	Read, Added, Duplicates, SelfLoops int64
	// Overridden counts follows that a live unfollow or an erasure has ended, which an import does not revive.
	Overridden int64
}

func importFollows(ctx context.Context, c *client.Client, text io.Reader, columns string) (*FollowCounts, error) {
	edges, err := edgelist.NewReader(text, edgelist.Options{Columns: columns})
	if err != nil {
		return nil, err
	}
	var (
		mu     sync.Mutex
		counts FollowCounts
	)
	out := startLanes(ctx, maxBatchEdges, func(ctx context.Context, batch []*fanlinev1.Edge) error {
		got, err := c.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: batch})
		if err != nil {
			return fmt.Errorf("store follows: %w", err)
		}
		mu.Lock()
		defer mu.Unlock()
		counts.Added += got.GetAdded()
		counts.Duplicates += got.GetDuplicates()
		counts.SelfLoops += got.GetSelfLoops()
		counts.Overridden += got.GetOverridden()
		return nil
	})

	var (
		read  int64
		fault error
	)
	for {
		edge, err := edges.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				fault = err
			}
			break
		}
		read++
		row := &fanlinev1.Edge{Follower: edge.Follower, Followee: edge.Followee}
		if !out.add(edge.Follower, row, len(edge.Follower)+len(edge.Followee)) {
			break
		}
	}
	err = errors.Join(fault, out.finish())
	counts.Read, counts.Layout = read, edges.Layout()
	return &counts, err
}
