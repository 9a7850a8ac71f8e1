//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// watcher follows caster, the large accounts and liveTopic, which tagger posts under.
const (
	watcher   = "watcher"
	caster    = "caster"
	tagger    = "tagger"
	liveTopic = "live"
)

// liveStream is the watcher's stream, which is resumed through every fault, and the client that posts for it.
type liveStream struct {
	*writer
	token string

	mu       sync.Mutex
	received map[domain.PostKey]bool
}

// newStream takes the token that the stream starts from, so it must come before any post.
func (r *run) newStream(ctx context.Context) (*liveStream, error) {
	s := &liveStream{writer: r.newWriter(writers+2, true), received: map[domain.PostKey]bool{}}
	if err := s.sendDirect(ctx, s.event(client.TopicFollowed, &fanlinev1.EventData{User: watcher, Topic: liveTopic})); err != nil {
		return nil, err
	}
	return s, r.insist(ctx, func() error {
		page, err := r.api.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: watcher})
		s.token = page.GetNewerPageToken()
		return err
	})
}

// post makes a post of any visibility, which reaches the watcher by a follow, by a topic, or not at all.
func (s *liveStream) post(ctx context.Context) error {
	e := s.newPost([]string{caster, tagger}[s.random.IntN(2)])
	e.Data.Visibility = []fanlinev1.Visibility{fanlinev1.Visibility_PUBLIC, fanlinev1.Visibility_FOLLOWERS, fanlinev1.Visibility_DIRECT}[s.random.IntN(3)]
	e.Data.Topics, e.Data.Audience = []string{liveTopic}, [][]string{{watcher}, {heavy}}[s.random.IntN(2)]
	return s.sendDirect(ctx, e)
}

// listen keeps the stream open until ctx ends.
func (s *liveStream) listen(ctx context.Context) error {
	api := client.Wrap(s.balancer, client.Options{APIKey: apiKey, MaxAttempts: 1000, MaxBackoff: 500 * time.Millisecond})
	for ctx.Err() == nil {
		for event, err := range api.Watch(ctx, &fanlinev1.WatchTimelineRequest{User: watcher, PageToken: s.token}) {
			if status.Code(err) == codes.Canceled { // the suite closes a killed process's connection
				break
			}
			if err != nil {
				return fmt.Errorf("watch a timeline: %w", err)
			}
			s.token = event.GetId()
			s.mu.Lock()
			for _, item := range event.GetItems().GetItems() {
				s.received[entryOf(item.GetPost()).PostKey] = true
			}
			s.mu.Unlock()
		}
	}
	return nil
}

// audit waits until the stream has brought all of the watcher's timeline. caster and tagger change no post, so it must have
// brought no other of theirs.
func (s *liveStream) audit(ctx context.Context, facts model.Facts) error {
	owed := map[domain.PostKey]bool{}
	for _, item := range facts.Timeline(watcher, model.View{Keep: 1}) {
		owed[item.Post.PostKey] = true
	}
	var found []string
	err := await(ctx, "the stream to bring every post", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		found = nil
		for key := range owed {
			if !s.received[key] {
				found = append(found, fmt.Sprintf("%v never came", key))
			}
		}
		whole := len(found) == 0
		for key := range s.received {
			if !owed[key] && (key.Author == caster || key.Author == tagger) {
				found = append(found, fmt.Sprintf("%v came, and is not for the watcher", key))
			}
		}
		return whole
	})
	return errors.Join(err, problems("the stream", found))
}
