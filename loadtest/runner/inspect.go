package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/verify"
)

const (
	heavyReadersRead = 5
	verifiedAtRandom = 50
	verifiedHeaviest = 2
	verifiedDepth    = 200
)

// readHeavyReaders finds what the heaviest readers lost, by reading their timelines. It counts only sampled posts,
// which nothing but sampling can hide.
func (r *Runner) readHeavyReaders(ctx context.Context, posts []ackedPost) ([]result.HeavyReader, error) {
	var readers []result.HeavyReader
	for _, a := range r.Graph.Heaviest(min(20*heavyReadersRead, r.Graph.Accounts())) {
		if r.Population.Idle(a) { // a read would wake them for the next phase
			continue
		}
		reader := result.HeavyReader{Reader: r.Graph.ID(a), Follows: len(r.Graph.Follows(a))}
		if int64(reader.Follows) <= r.HeavyAbove || len(readers) == heavyReadersRead {
			break
		}
		window, err := r.readWindow(ctx, reader.Reader)
		if err != nil {
			return nil, fmt.Errorf("read the timeline of %q: %w", reader.Reader, err)
		}
		reader.KeepProbability = window.keepProbability
		for _, post := range posts {
			if post.sampled && post.sortTime.After(window.oldest) && r.Graph.Has(a, post.author) {
				reader.Offered++
				if window.posts[domain.PostKey{Author: r.Graph.ID(post.author), ID: post.id}] {
					reader.Seen++
				}
			}
		}
		readers = append(readers, reader)
	}
	return readers, nil
}

// window is the newest part of a timeline: it has every served post that is newer than oldest.
type window struct {
	posts           map[domain.PostKey]bool
	oldest          time.Time
	keepProbability float64
}

// readWindow stays within the stored part of the timeline.
func (r *Runner) readWindow(ctx context.Context, reader string) (window, error) {
	w := window{posts: map[domain.PostKey]bool{}, oldest: time.Now().AddDate(1, 0, 0)}
	depth := min(r.settings.GetTimelineLength()/2, 2000)
	request := &fanlinev1.GetTimelineRequest{User: reader, PageSize: int32(max(1, min(100, depth)))}
	for {
		page, err := r.Control.GetTimeline(ctx, request)
		if err != nil {
			return w, err
		}
		if request.GetPageToken() == "" {
			w.keepProbability = page.GetKeepProbability()
		}
		if page.GetTruncated() {
			return w, nil
		}
		for _, item := range page.GetItems() {
			post := item.GetPost()
			w.posts[domain.PostKey{Author: post.GetAuthor(), ID: post.GetId()}], w.oldest = true, post.GetSortTime().AsTime()
		}
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			w.oldest = time.Time{}
			return w, nil
		}
		if int64(len(w.posts)) >= depth {
			return w, nil
		}
	}
}

// Verify has the server compare timelines with the facts, for the heaviest readers and for others at random.
func (r *Runner) Verify(ctx context.Context) (*result.Verification, error) {
	r.Progress("verifying timelines", "")
	var users []string
	for _, a := range r.Graph.Heaviest(verifiedHeaviest) {
		users = append(users, r.Graph.ID(a))
	}
	random := rand.New(rand.NewPCG(r.Seed, 0x766572696679))
	for range verifiedAtRandom {
		users = append(users, r.Graph.ID(graph.Account(random.IntN(r.Graph.Active()))))
	}
	for _, celebrity := range r.Graph.Celebrities()[:min(len(r.Graph.Celebrities()), 5)] {
		followers := r.Graph.Followers(celebrity)
		users = append(users, r.Graph.ID(followers[random.IntN(len(followers))]))
	}
	depth := int(min(verifiedDepth, r.settings.GetTimelineLength()))
	report, err := verify.Run(ctx, r.Control, verify.Options{Users: users, Depth: depth})
	if err != nil {
		return nil, err
	}
	v := &result.Verification{Readers: report.Readers, Items: report.Items}
	for _, d := range report.Differences {
		v.Differences = append(v.Differences, fmt.Sprintf("reader %q: %d missing, %d extra, %d out of order",
			d.User, len(d.Missing), len(d.Extra), len(d.Misordered)))
	}
	return v, nil
}
