package runner

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// knownServer answers at once, except for the faults that a test gives it, so that the right measurements are known.
type knownServer struct {
	grpc.ClientConnInterface
	// before runs ahead of every call of the load, and may stall or fail it.
	before func(ctx context.Context, request any) error
	// delay is how long a post takes to reach a reader.
	delay       func(reader string) time.Duration
	followLimit int64
	// lostReply is returned for each post, after storing it.
	lostReply error

	graph    *graph.Graph
	accounts map[string]graph.Account

	mu               sync.Mutex
	timelines        map[string][]*fanlinev1.Post
	written, dropped int64
}

func (s *knownServer) Invoke(ctx context.Context, _ string, request, reply any, _ ...grpc.CallOption) error {
	switch request.(type) {
	case *fanlinev1.GetStatsRequest, *fanlinev1.GetStatusRequest:
	default:
		if s.before != nil {
			if err := s.before(ctx, request); err != nil {
				return err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := request.(type) {
	case *fanlinev1.GetStatsRequest:
		stats := reply.(*fanlinev1.Stats)
		stats.FollowLimit, stats.TimelineLength = s.followLimit, 800
		stats.Nodes = []*fanlinev1.NodeStats{{RowsWritten: s.written, RowsDropped: s.dropped}}
	case *fanlinev1.CreatePostRequest:
		s.post(r, reply.(*fanlinev1.Post))
		return s.lostReply
	case *fanlinev1.GetTimelineRequest:
		page := reply.(*fanlinev1.Page)
		for _, post := range slices.Backward(s.timelines[r.GetUser()]) {
			if s.delay == nil || time.Since(post.GetSortTime().AsTime()) >= s.delay(r.GetUser()) {
				page.Items = append(page.Items, &fanlinev1.Item{Post: post})
			}
		}
	}
	return nil
}

func (s *knownServer) post(r *fanlinev1.CreatePostRequest, post *fanlinev1.Post) {
	post.Author, post.Id, post.SortTime = r.GetUser(), r.GetId(), timestamppb.Now()
	for _, a := range s.graph.Followers(s.accounts[r.GetUser()]) {
		reader, p := s.graph.ID(a), sampling.KeepProbability(s.followLimit, int64(len(s.graph.Follows(a))))
		if sampling.Keeps(reader, domain.PostKey{Author: post.Author, ID: post.Id}, p) {
			s.timelines[reader] = append(s.timelines[reader], post)
			s.written++
		} else {
			s.dropped++
		}
	}
}

// runner returns a runner of s. Send lag is not held against it, since tests share their machine.
func (s *knownServer) runner(t *testing.T, spec graph.Spec) *Runner {
	t.Helper()
	g, err := graph.Generate(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	s.graph, s.accounts, s.timelines = g, map[string]graph.Account{}, map[string][]*fanlinev1.Post{}
	for a := range graph.Account(g.Accounts()) {
		s.accounts[g.ID(a)] = a
	}
	limits := scenario.Default().Limits
	limits.SendLag = workload.Duration(time.Minute)
	c := client.Wrap(s, client.Options{MaxAttempts: 1})
	r, err := New(t.Context(), Config{
		Load: c, Control: c, Graph: g, Population: workload.NewPopulation(g, 0.25, 1), Limits: limits,
		Seed: 1, Shards: 8, HeavyAbove: 40, Progress: func(string, string) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}
