package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// following has each reader follow so many of the authors, the same ones on every call.
func following(readers, authors []string, follows int) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, reader := range readers {
			for _, at := range random.Perm(len(authors))[:follows] {
				if !yield(reader, authors[at]) {
					return
				}
			}
		}
	}
}

// posting returns a call with which the authors post in turn.
func (r remote) posting(ctx context.Context, authors []string) func(int) error {
	return func(i int) error {
		_, err := r.post(ctx, authors[i%len(authors)])
		return err
	}
}

func (r remote) postMany(ctx context.Context, authors []string, n int) error {
	return errors.Join(each(ctx, 32, n, r.posting(ctx, authors)), r.drain(ctx))
}

// medianMillis makes n calls one after another.
func medianMillis(n int, call func(int) error) (float64, error) {
	times := make([]float64, n)
	for i := range times {
		began := time.Now()
		if err := call(i); err != nil {
			return 0, err
		}
		times[i] = time.Since(began).Seconds() * 1000
	}
	return table.Median(times), nil
}

// clusterReads runs once, whatever --runs says: counts vary little.
func (b *bench) clusterReads(ctx context.Context) (string, []table.Figure, error) {
	d, err := b.deploy(ctx, current, "")
	if err != nil {
		return "", nil, err
	}
	p, err := b.serve(ctx, d)
	if err != nil {
		return "", nil, err
	}
	a, authors := audience{40, ids("reader", b.size(1500, 20))}, ids("author", b.size(1500, 60))
	posts, calls, s := len(authors)*5/3, b.size(200, 10), series{}
	b.progress("seeding")
	read := func(i int) error {
		_, err := p.page(ctx, a.readers[i%len(a.readers)])
		return err
	}
	if err := errors.Join(p.follow(ctx, following(a.readers, authors, a.follows)), p.postMany(ctx, authors, posts),
		each(ctx, pageCallers, len(a.readers), read)); err != nil {
		return "", nil, err
	}
	idle, err := b.idleReads(ctx, d.Config)
	if err != nil {
		return "", nil, err
	}
	count := func(name string, call func(int) error) error {
		b.progress("counting: %s", name)
		n, err := partitions(ctx, d.Config, idle, func() error {
			began := time.Now()
			// Asking whether the work has ended would itself read, so it gets time, and the question comes afterwards.
			return errors.Join(each(ctx, 8, calls, func(i int) error {
				return errors.Join(pause(ctx, time.Until(began.Add(time.Duration(i)*time.Second/20))), call(i))
			}), pause(ctx, 2*time.Second))
		})
		s.add(name, n/float64(calls))
		status, statusErr := p.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
		if status.GetPendingJobs() > 0 {
			statusErr = fmt.Errorf("%s: %d jobs had not ended when the count did", name, status.GetPendingJobs())
		}
		return errors.Join(err, statusErr)
	}
	if err := errors.Join(count("warm", read), p.close()); err != nil {
		return "", nil, err
	}
	if p, err = b.serve(ctx, d); err != nil {
		return "", nil, err
	}
	stars := ids("star", calls)
	err = errors.Join(pause(ctx, b.span(2*time.Second)), count("cold", read), count("post", p.posting(ctx, authors)), p.postMany(ctx, stars, 2*calls),
		count("follow", func(i int) error {
			_, err := p.Follow(ctx, &fanlinev1.FollowRequest{User: a.readers[i%len(a.readers)], Target: stars[i]})
			return err
		}))
	if err != nil {
		return "", nil, err
	}
	b.progress("counting: 8 processes")
	for range 3 {
		if _, err := b.serve(ctx, d); err != nil {
			return "", nil, err
		}
	}
	eight, err := b.idleReads(ctx, d.Config)
	return fmt.Sprintf("%s readers with %d follows; %s posts by %s authors; %d calls of each kind at 20 a second; an API process and a worker",
			page.Count(len(a.readers)), a.follows, page.Count(posts), page.Count(len(authors)), calls), []table.Figure{
			{Label: "Partitions read for a page", Fanline: s["warm"], AtMost: new(4.0)},
			{Label: "The same, in a new process", Fanline: s["cold"]},
			{Label: "Partitions read for a post", Fanline: s["post"], AtMost: new(5.0)},
			{Label: "Partitions read for a follow", Fanline: s["follow"], AtMost: new(9.0)},
			{Label: "Partitions read when idle", Unit: "/s", Fanline: []float64{idle}, AtMost: new(30.0)},
			{
				Label: "The same, with 8 processes", Unit: "/s", Fanline: []float64{eight},
				Against: "2 processes", Baseline: []float64{idle}, Relation: table.Ratio, AtMost: new(2.0),
			},
		}, err
}

func (b *bench) clusterPulled(ctx context.Context) (string, []table.Figure, error) {
	a, authors, stars := audience{35, ids("reader", b.size(200, 20))}, ids("author", 200), ids("star", b.size(15_000, 150))
	followed, configs, s := stars[:5], map[string]server.Config{}, series{}
	ways := []string{"none", "pulled"}
	for _, way := range ways {
		b.progress("seeding: %s", way)
		config, err := b.cluster(ctx)
		if err != nil {
			return "", nil, err
		}
		marked := 0
		if config.IdleAfter = server.Defaults().IdleAfter; way == "pulled" {
			config.PullThreshold, marked = int64(len(a.readers)), len(stars)
		}
		n, err := b.start(ctx, config)
		if err != nil {
			return "", nil, err
		}
		err = errors.Join(each(ctx, 32, marked, func(i int) error { return n.store.MarkPulled(ctx, stars[i]) }),
			n.follow(ctx, following(a.readers, authors, a.follows)), n.follow(ctx, following(a.readers, followed, len(followed))),
			n.server.RefreshCounts(ctx), n.postMany(ctx, append(followed[:5:5], authors...), 2*(len(followed)+len(authors))), n.postMany(ctx, followed, 10),
			each(ctx, pageCallers, 5*len(a.readers), a.overGRPC(ctx, n.remote)))
		totals, totalsErr := n.totals(ctx)
		if err = errors.Join(err, totalsErr, n.close()); err != nil {
			return "", nil, err
		}
		if (totals.GetPostsPulled() > 0) != (marked > 0) {
			return "", nil, fmt.Errorf("%s: %d posts were pulled", way, totals.GetPostsPulled())
		}
		configs[way] = config
	}
	for run := range b.Runs {
		for i := range ways {
			way := ways[(run+i)%len(ways)]
			n, err := b.start(ctx, configs[way])
			if err != nil {
				return "", nil, err
			}
			first, firstErr := medianMillis(len(a.readers), a.overGRPC(ctx, n.remote))
			warm, err := medianMillis(10*len(a.readers), a.overGRPC(ctx, n.remote))
			if err = errors.Join(firstErr, err, n.close()); err != nil {
				return "", nil, err
			}
			s.add("first"+way, first)
			s.add("warm"+way, warm)
		}
	}
	figure := func(label, name string, atMost *float64) table.Figure {
		return table.Figure{Label: label, Unit: "ms", Fanline: s[name+"pulled"], Against: "none pulled", Baseline: s[name+"none"], Relation: table.Ratio, AtMost: atMost}
	}
	return fmt.Sprintf("%s pulled authors; %d readers who follow 5 of them and %d others", page.Count(len(stars)), len(a.readers), a.follows),
		[]table.Figure{figure("A page, median", "warm", new(1.5)), figure("A reader's first page in a process, median", "first", nil)}, nil
}

func (b *bench) clusterReturn(ctx context.Context) (string, []table.Figure, error) {
	config, err := b.cluster(ctx)
	if err != nil {
		return "", nil, err
	}
	config.IdleAfter = server.Defaults().IdleAfter
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	authors, s := ids("author", 1000), series{}
	audiences := []audience{{100, ids("light", b.size(30, 2))}, {1000, ids("heavy", b.size(15, 2))}}
	b.progress("seeding")
	for _, a := range audiences {
		if err := n.follow(ctx, following(a.readers, authors, a.follows)); err != nil {
			return "", nil, err
		}
	}
	if err := n.postMany(ctx, authors, len(authors)); err != nil {
		return "", nil, err
	}
	idle, err := b.idleReads(ctx, config)
	if err != nil {
		return "", nil, err
	}
	measure := func(name string, a audience, pages int) error {
		reads, err := partitions(ctx, config, idle, func() error {
			ms, err := medianMillis(pages, a.overGRPC(ctx, n.remote))
			s.add(fmt.Sprint(name, a.follows), ms)
			return err
		})
		s.add(fmt.Sprint(name, "reads", a.follows), reads/float64(pages))
		return err
	}
	for run := range b.Runs {
		b.progress("run %d", run+1)
		for _, a := range audiences { // the first reads rebuild the windows of readers who returned in the last run
			err = errors.Join(err, each(ctx, 4, 2*len(a.readers), a.overGRPC(ctx, n.remote)), measure("ordinary", a, 10*len(a.readers)))
		}
		err = errors.Join(err, n.store.RaiseIdleBefore(ctx, domain.MicrosOf(time.Now())), pause(ctx, 2*time.Second), n.postMany(ctx, authors, b.size(len(authors), 50)))
		for _, a := range audiences {
			before, beforeErr := n.totals(ctx)
			err = errors.Join(err, beforeErr, measure("return", a, len(a.readers)))
			if after, afterErr := n.totals(ctx); afterErr != nil || after.GetGathers()-before.GetGathers() < int64(len(a.readers)) {
				err = errors.Join(err, afterErr, errors.New("not every reader was idle"))
			}
			more := s[fmt.Sprint("returnreads", a.follows)][run] - s[fmt.Sprint("ordinaryreads", a.follows)][run]
			s.add(fmt.Sprint("each", a.follows), more/float64(a.follows))
		}
		if err = errors.Join(err, pause(ctx, 3500*time.Millisecond)); err != nil {
			return "", nil, err
		}
	}
	var figures []table.Figure
	for i, a := range audiences {
		at := fmt.Sprintf(", at %s follows", page.Count(a.follows))
		figures = append(figures, table.Figure{Label: "More partitions read for each follow" + at, Fanline: s[fmt.Sprint("each", a.follows)], AtMost: new(1.0)},
			table.Figure{
				Label: "First page" + at, Unit: "ms", Fanline: s[fmt.Sprint("return", a.follows)], Against: "an ordinary page",
				Baseline: s[fmt.Sprint("ordinary", a.follows)], Relation: table.Ratio, AtMost: new([]float64{15, 100}[i]),
			})
	}
	return fmt.Sprintf("%d and %d readers of 1,000 authors, who post before and during their absence; %s",
		len(audiences[0].readers), len(audiences[1].readers), b.onCluster(n)), figures, nil
}

// clusterMemory runs once. At full scale the posts would overrun the target if the cache kept them all.
func (b *bench) clusterMemory(ctx context.Context) (string, []table.Figure, error) {
	const postBytes, perPage = 60_000, 16 // a page ends early at about a megabyte
	cacheMiB := b.size(48, 8)
	authors, text := ids("author", 10*cacheMiB<<20/postBytes/perPage+1), strings.Repeat(postText, postBytes)[:postBytes]
	d, err := b.deploy(ctx, current, "")
	if err != nil {
		return "", nil, err
	}
	p, err := b.serve(ctx, d, fmt.Sprint("--cache-mib=", cacheMiB))
	if err != nil {
		return "", nil, err
	}
	b.progress("making %d posts", perPage*len(authors))
	err = each(ctx, 8, perPage*len(authors), func(i int) error {
		_, err := p.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: authors[i%len(authors)], Id: newPostID(), Text: text})
		return err
	})
	api, apiErr := process.NewProcessWithContext(ctx, p.pid)
	if err = errors.Join(err, apiErr, p.drain(ctx)); err != nil {
		return "", nil, err
	}
	b.progress("reading")
	peak, err := peakResident(ctx, api, func() error {
		return each(ctx, 8, 2*len(authors), func(i int) error {
			posts, err := p.newest(ctx, authors[i%len(authors)], perPage)
			if err == nil && len(posts) != perPage {
				return fmt.Errorf("a page has %d items, not %d", len(posts), perPage)
			}
			return err
		})
	})
	return fmt.Sprintf("%s posts of %s bytes, each read twice in pages of %d by 8 callers; --cache-mib %d",
			page.Count(perPage*len(authors)), page.Count(postBytes), perPage, cacheMiB),
		[]table.Figure{{Label: "Peak resident memory", Unit: "MiB", Fanline: []float64{peak}, AtMost: new(float64(cacheMiB + 300))}}, err
}
