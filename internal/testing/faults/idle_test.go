//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	idleAfter = 3 * time.Second
	sleepers  = 3
	// hotReaders is how many of the accounts read all the time, so that their pages are cached in every API process.
	hotReaders = 2
)

func sleeperName(n int) string { return fmt.Sprint("sleeper", n) }

// sleeper is a reader who stays away until they are idle, again and again.
type sleeper struct {
	*run
	name   string
	visits int
	token  string    // the newerPageToken of their last visit
	left   time.Time // when that visit ended
}

// visit checks a refresh with the old token and the timeline to below its stored window. They take turns to come first.
func (s *sleeper) visit(ctx context.Context) error {
	old, left := s.token, s.left
	tokens := []string{old, ""}
	if s.visits++; old == "" {
		tokens = tokens[1:]
	} else if s.visits%2 == 0 {
		tokens = []string{"", old}
	}
	for _, token := range tokens {
		seen, err := s.readOn(ctx, token)
		if err != nil {
			return fmt.Errorf("read the timeline of %s: %w", s.name, err)
		}
		if token != "" {
			seen.since = left
			s.refreshes.Add(1)
		} else if !seen.page.GetDegraded() {
			s.token, s.left = seen.page.GetNewerPageToken(), time.Now()
		}
		if page := seen.page; !page.GetDegraded() && (page.GetBuilding() || page.GetTruncated()) {
			return fmt.Errorf("%s came back to a page that is building (%t) or truncated (%t)", s.name, page.GetBuilding(), page.GetTruncated())
		}
		if err := s.judge(seen); err != nil {
			return fmt.Errorf("on a return (a refresh: %t): %w", token != "", err)
		}
	}
	return nil
}

// readOn joins the pages from a token into one.
func (s *sleeper) readOn(ctx context.Context, token string) (seen reading, err error) {
	err = s.insist(ctx, func() error {
		seen = s.ledger.beginReading(s.name, s.bound)
		for page, err := range s.api.TimelinePages(ctx, &fanlinev1.GetTimelineRequest{User: s.name, PageSize: 100, PageToken: token}) {
			if err != nil {
				return err
			}
			if seen.page == nil {
				seen.page = &fanlinev1.Page{NewerPageToken: page.GetNewerPageToken()}
			}
			all := seen.page
			all.Items, all.NextPageToken = append(all.Items, page.GetItems()...), page.GetNextPageToken()
			all.Degraded, all.Building, all.Truncated = all.GetDegraded() || page.GetDegraded(), all.GetBuilding() || page.GetBuilding(), all.GetTruncated() || page.GetTruncated()
			if len(all.GetItems()) > timelineLength {
				break
			}
		}
		return nil
	})
	return seen, err
}

// sawIdling waits until the servers' counters show that rows were skipped and that readers returned.
func (r *run) sawIdling(ctx context.Context, processes []*process) error {
	counted := func(name string) error {
		positive := regexp.MustCompile(`(?m)^` + name + `(\{.*\})? [1-9]`)
		return await(ctx, name+" to rise", func() bool {
			for _, p := range processes {
				if positive.MatchString(p.get("/metrics")) {
					return true
				}
			}
			return !sleep(ctx, 200*time.Millisecond)
		})
	}
	return errors.Join(counted("fanline_timeline_rows_skipped_total"), counted("fanline_readers_returned_total"),
		await(ctx, "readers to return with old tokens", func() bool { return r.refreshes.Load() >= sleepers }))
}
