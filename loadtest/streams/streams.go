// Package streams keeps many readers' streams open, and says when a post has reached those that it is due to.
package streams

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const opensInFlight = 32

// Set is open streams. One that breaks is not opened again, which would hide the failure. It is safe for concurrent use.
type Set struct {
	cancel    context.CancelFunc
	receivers sync.WaitGroup

	mu       sync.Mutex
	expected map[string]*Delivery // by post id
	broken   []error
}

// Open returns once each reader's stream has sent its first event, for which it waits up to limit. via gives the client of the
// i-th reader.
func Open(ctx context.Context, readers []string, limit time.Duration, via func(i int) *client.Client) (*Set, error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &Set{cancel: cancel, expected: map[string]*Delivery{}}
	opening, failed := errgroup.WithContext(ctx)
	opening.SetLimit(opensInFlight)
	for i := 0; i < len(readers) && failed.Err() == nil; i++ {
		opening.Go(func() error {
			defer time.AfterFunc(limit, cancel).Stop()
			stream, err := via(i).WatchTimeline(ctx, &fanlinev1.WatchTimelineRequest{User: readers[i]})
			if err == nil {
				_, err = stream.Recv()
			}
			if err != nil {
				return fmt.Errorf("open stream %d of %d within %v: %w", i+1, len(readers), limit, err)
			}
			s.receivers.Go(func() { s.receive(readers[i], stream) })
			return nil
		})
	}
	if err := opening.Wait(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Set) receive(reader string, stream fanlinev1.FanlineService_WatchTimelineClient) {
	for {
		event, err := stream.Recv()
		now := time.Now()
		s.mu.Lock()
		if err != nil {
			s.broken = append(s.broken, err)
			s.mu.Unlock()
			return
		}
		for _, item := range event.GetItems().GetItems() {
			if d := s.expected[item.GetPost().GetId()]; d != nil && d.waiting[reader] {
				d.arrivals[reader] = now
				if delete(d.waiting, reader); len(d.waiting) == 0 {
					s.end(item.GetPost().GetId(), nil)
				}
			}
		}
		s.mu.Unlock()
	}
}

// Broken returns why each stream that has ended did so. Ask before Close.
func (s *Set) Broken() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken[:len(s.broken):len(s.broken)]
}

// Close ends the streams.
func (s *Set) Close() {
	s.cancel()
	s.receivers.Wait()
}

// Delivery is one post on its way to some streams.
type Delivery struct {
	set      *Set
	postID   string
	waiting  map[string]bool
	arrivals map[string]time.Time
	ended    chan struct{}
	err      error
}

// Expect says that a post is due to at least one reader. Call it before sending the post, which may reach a stream before it
// is acknowledged.
func (s *Set) Expect(postID string, readers []string) *Delivery {
	d := &Delivery{set: s, postID: postID, waiting: map[string]bool{}, arrivals: map[string]time.Time{}, ended: make(chan struct{})}
	for _, reader := range readers {
		d.waiting[reader] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected[postID] = d
	return d
}

// Abandon makes the wait for a post fail with err, unless it is over.
func (s *Set) Abandon(postID string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(postID, err)
}

// end needs mu.
func (s *Set) end(postID string, err error) {
	if d := s.expected[postID]; d != nil {
		delete(s.expected, postID)
		d.err = err
		close(d.ended)
	}
}

// Wait returns when the post reached each reader, or an error if ctx ends before it has reached them all.
func (d *Delivery) Wait(ctx context.Context) (map[string]time.Time, error) {
	select {
	case <-d.ended:
	case <-ctx.Done():
		d.set.Abandon(d.postID, ctx.Err())
	}
	return d.arrivals, d.err
}
