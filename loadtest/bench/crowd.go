package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

const (
	crowdFollows      = 20
	current, previous = "Fanline", "previous release"
	everyone, aThird  = "all active", "a third active"
)

// crowd is the large data set that cluster-cpu, cluster-saturate and cluster-sustained-idle share. Readers who have
// fallen idle cannot be made active again cheaply, so the first of those rows takes the first two's measurements.
type crowd struct {
	deployment
	all, third network // third has only the follows of the active readers
	values     series
	notes      map[string]string // by row
	err        error
}

func (c *crowd) String() string {
	return fmt.Sprintf("%s accounts with %d follows each, whose followers are skewed as on Bluesky", page.Count(c.all.Accounts()), crowdFollows)
}

func (b *bench) wants(row string) bool { return len(b.Only) == 0 || slices.Contains(b.Only, row) }

func (b *bench) openCrowd(ctx context.Context) (*crowd, error) {
	if b.crowd == nil {
		b.crowd = &crowd{values: series{}, notes: map[string]string{}}
		b.crowd.err = b.studyCrowd(ctx, b.crowd)
	}
	return b.crowd, b.crowd.err
}

// crowdGraph gives every step-th account the same follows, whatever the step.
func (b *bench) crowdGraph(ctx context.Context, shape network, step int) (network, error) {
	file, err := os.Create(filepath.Join(b.dir, "crowd.csv"))
	if err != nil {
		return network{}, err
	}
	popular := mixes()[1]
	err = writeEdges(file, func(yield func(string, string) bool) {
		for a := 0; a < shape.Accounts(); a += step {
			random, followed := rand.New(rand.NewPCG(uint64(a), 3)), map[graph.Account]bool{graph.Account(a): true}
			for len(followed) <= crowdFollows {
				if to := popular.author(shape, random); !followed[to] {
					if followed[to] = true; !yield(shape.ids[a], shape.ids[to]) {
						return
					}
				}
			}
		}
	})
	if err = errors.Join(err, file.Close()); err != nil {
		return network{}, err
	}
	g, err := graph.ReadFile(ctx, file.Name(), "")
	if err != nil {
		return network{}, err
	}
	return networkOf(g), nil
}

func (b *bench) studyCrowd(ctx context.Context, c *crowd) error {
	shape, err := newNetwork(b.size(50_000, 200))
	if err != nil {
		return err
	}
	if c.all, err = b.crowdGraph(ctx, shape, 1); err != nil {
		return err
	}
	if c.third, err = b.crowdGraph(ctx, shape, 3); err != nil {
		return err
	}
	// The previous release goes first. Its keyspace is then upgraded, so Fanline has the same data and a little more.
	loaded := b.wants("cluster-cpu") || b.wants("cluster-saturate")
	name, program := current, ""
	if b.Previous != "" && loaded {
		name, program = previous, b.Previous
	}
	c.deployment, err = b.deploy(ctx, name, program)
	if b.finalCleanup, b.rowCleanup = append(b.finalCleanup, b.rowCleanup...), nil; err != nil {
		return err
	}
	if err := b.seedCrowd(ctx, c, c.deployment); err != nil {
		return err
	}
	load := func(g network, activity string) error {
		if !loaded {
			return nil
		}
		return domain.Wrap(c.name+", "+activity, b.loadCrowd(ctx, c, c.deployment, g, activity))
	}
	if name == previous {
		if err := errors.Join(load(c.all, everyone), load(c.third, aThird)); err != nil {
			return err
		}
		if c.deployment, err = b.migrate(ctx, c.Config, current, ""); err != nil {
			return err
		}
	}
	if err := errors.Join(load(c.all, everyone), b.idleTwoThirds(ctx, c)); err != nil {
		return err
	}
	return load(c.third, aThird)
}

func (b *bench) seedCrowd(ctx context.Context, c *crowd, d deployment) error {
	p, err := b.serve(ctx, d)
	if err != nil {
		return err
	}
	b.progress("%s: importing %s follows", d.name, page.Count(c.all.Edges()))
	said := time.Now()
	err = runner.Seed(ctx, p.Client, c.all.Graph, waitLimit, func(string, string) {})
	if err != nil {
		return err
	}
	past := mixes()[0].burst(c.all, -1, 24*c.all.Accounts())
	b.progress("%s: imported in %v; making %s posts", d.name, time.Since(said).Round(time.Second), page.Count(len(past.authors)))
	_, err = past.send(ctx, 32, func(author string) (string, error) {
		post, err := p.post(ctx, author)
		return post.GetId(), err
	})
	return errors.Join(err, p.drain(ctx), p.close())
}

// idleTwoThirds leaves the store as a month would in which only a third of the readers read.
func (b *bench) idleTwoThirds(ctx context.Context, c *crowd) error {
	b.progress("leaving a third of the readers active")
	n, err := b.start(ctx, c.Config)
	if err != nil {
		return err
	}
	cutoff := domain.MicrosOf(time.Now())
	err = each(ctx, 64, c.third.Accounts(), func(a int) error {
		if len(c.third.Follows(graph.Account(a))) == 0 {
			return nil
		}
		read := domain.LastRead{Reader: c.third.ids[a], At: domain.MicrosOf(time.Now())}
		return errors.Join(n.store.MarkRead(ctx, read), n.store.MergeHeader(ctx, read.Reader, domain.Header{LastRead: read.At}))
	})
	return errors.Join(err, n.store.RaiseIdleBefore(ctx, cutoff), n.close())
}

// loadCrowd starts one side, warms it, and measures it under the load generator, in which only g's followers read.
func (b *bench) loadCrowd(ctx context.Context, c *crowd, d deployment, g network, activity string) error {
	s, err := scenario.Load("saturate")
	if err != nil {
		return err
	}
	s.Saturate = &scenario.Search{Steps: 6, Precision: 0.2}
	began := time.Now()
	p, err := b.serve(ctx, d)
	if err != nil {
		return err
	}
	p.Admin = nodesSince{p.Admin, began}
	load, err := client.New(p.addr, client.Options{APIKey: d.AdminKeys[0], Timeout: s.Limits.Request.Std(), MaxAttempts: 1})
	if err != nil {
		return err
	}
	defer load.Close()
	r, err := runner.New(ctx, runner.Config{
		Load: load, Control: p.Client, Graph: g.Graph, Population: workload.NewPopulation(g.Graph, s.Load.AuthorBias, s.Seed),
		Limits: s.Limits, Seed: s.Seed, Shards: s.Shards, HeavyAbove: math.MaxInt64, Progress: func(string, string) {},
	})
	if err != nil {
		return err
	}
	side := d.name + ", " + activity
	phase := func(name string, n int, mix workload.Mix, length time.Duration) workload.Phase {
		return workload.Phase{Name: fmt.Sprint(name, n, "-", d.name[:1], g.Edges()), Mix: mix, Length: b.span(length)}
	}
	steady := s.Load
	steady.Follows, steady.Probes = 0, 0
	b.progress("%s: warming up", side)
	if err := r.Warm(ctx, phase("warm", 0, steady, 30*time.Second)); err != nil {
		return err
	}
	for run := 0; run < b.Runs && b.wants("cluster-cpu"); run++ {
		if err := b.measureCPU(ctx, c, r, side, phase("cpu", run, steady, 15*time.Second)); err != nil {
			return err
		}
	}
	if b.wants("cluster-saturate") {
		found, err := loadtest.HighestRate(s, func(n int, multiple float64) (result.Measurement, error) {
			b.progress("%s: trying %.0f reads a second", side, multiple*s.Load.Reads)
			return r.Measure(ctx, "", phase("step", n, s.Load.Times(multiple), s.Duration.Std()))
		})
		if err != nil {
			return err
		}
		b.progress("%s: held %.0f reads a second. %s", side, found.Offered.Reads, found.Limit)
		if c.values.add("held"+side, found.Offered.Reads); found.AtLeast {
			c.notes["cluster-saturate"] += fmt.Sprintf("; %s: only a lower bound", side)
		}
	}
	return errors.Join(p.drain(ctx), p.close())
}

// nodesSince leaves out the reports of processes that ended before a time. The generator would wait for them to report
// again, and reject the step in which they expire.
type nodesSince struct {
	fanlinev1.AdminServiceClient
	began time.Time
}

func (n nodesSince) GetStats(ctx context.Context, r *fanlinev1.GetStatsRequest, options ...grpc.CallOption) (*fanlinev1.Stats, error) {
	stats, err := n.AdminServiceClient.GetStats(ctx, r, options...)
	if err == nil {
		stats.Nodes = slices.DeleteFunc(stats.Nodes, func(node *fanlinev1.NodeStats) bool { return node.GetReportedAt().AsTime().Before(n.began) })
	}
	return stats, err
}

// onRead calls a function before each read of a timeline.
type onRead struct {
	fanlinev1.FanlineServiceClient
	call func()
}

func (o onRead) GetTimeline(ctx context.Context, r *fanlinev1.GetTimelineRequest, options ...grpc.CallOption) (*fanlinev1.Page, error) {
	o.call()
	return o.FanlineServiceClient.GetTimeline(ctx, r, options...)
}

func (b *bench) measureCPU(ctx context.Context, c *crowd, r *runner.Runner, side string, phase workload.Phase) error {
	clock, err := b.databaseCPU(ctx)
	if err != nil {
		return err
	}
	var unread atomic.Pointer[error]
	now := func() float64 {
		seconds, err := clock()
		if err != nil {
			unread.Store(&err)
		}
		return seconds
	}
	for range b.size(20, 1) { // the compaction of earlier writes must not be counted
		if before := now(); pause(ctx, time.Second) != nil || now()-before < 0.2 {
			break
		}
	}
	// Measure waits for the nodes' reports before and after the load, which must not be counted either.
	const tail = time.Second
	var before float64
	after, plain := make(chan float64, 1), r.Load.FanlineServiceClient
	r.Load.FanlineServiceClient = onRead{plain, sync.OnceFunc(func() {
		before = now()
		time.AfterFunc(phase.Length+tail, func() { after <- now() })
	})}
	m, err := r.Measure(ctx, "", phase)
	if r.Load.FanlineServiceClient = plain; err != nil {
		return err
	}
	if m.Achieved.Reads == 0 {
		return fmt.Errorf("no read succeeded: %v", m.Errors)
	}
	seconds := <-after - before
	if m.DrainSeconds > tail.Seconds() {
		seconds = now() - before
	}
	if err := unread.Load(); err != nil {
		return *err
	}
	rate := m.Achieved.Posts + m.Achieved.Reads
	c.values.add("cpu"+side, 1000*seconds/(rate*m.Seconds))
	c.values.add("rate"+side, rate)
	c.values.add("items"+side, m.ItemsPerPage)
	failed, _ := m.Timings.Errors()
	b.progress("%s: %.2f CPU seconds, %.0f requests a second, %d failed, read P99 %s", side, seconds, rate, failed, m.Timings[scenario.TimelineRead].Format(0.99))
	if failed > 0 || m.FellBehind() || !m.Drained {
		c.notes["cluster-cpu"] += fmt.Sprintf("; %s did not hold the rate (%d requests failed)", side, failed)
	}
	return nil
}

// figure sets Fanline against the previous release, if that gave a value to divide by. The targets are ratios.
func (c *crowd) figure(label, unit, name, activity string, atLeast, atMost *float64) table.Figure {
	f := table.Figure{Label: label + ", " + activity, Unit: unit, Fanline: c.values[name+current+", "+activity]}
	if old := c.values[name+previous+", "+activity]; len(old) > 0 && slices.Min(old) > 0 {
		f.Against, f.Baseline, f.Relation, f.AtLeast, f.AtMost = previous, old, table.Ratio, atLeast, atMost
	}
	return f
}

func (b *bench) clusterCPU(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.openCrowd(ctx)
	if err != nil {
		return "", nil, err
	}
	const label = "Database CPU for a completed request"
	figures := []table.Figure{c.figure(label, "ms", "cpu", everyone, nil, new(0.5)), c.figure(label, "ms", "cpu", aThird, nil, new(0.25))}
	for _, activity := range []string{everyone, aThird} {
		figures = append(figures, c.figure("Completed requests", "/s", "rate", activity, nil, nil), c.figure("Items in a page", "", "items", activity, nil, nil))
	}
	return c.String() + "; 50 posts and 500 reads a second" + c.notes[b.row], figures, nil
}

func (b *bench) clusterSaturate(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.openCrowd(ctx)
	if err != nil {
		return "", nil, err
	}
	return c.String() + "; 10 posts and 2 follows for every 100 reads" + c.notes[b.row], []table.Figure{
		c.figure("Reads held", "/s", "held", aThird, new(2.0), nil), c.figure("Reads held", "/s", "held", everyone, nil, nil),
	}, nil
}

func (b *bench) clusterSustainedIdle(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.openCrowd(ctx)
	if err != nil {
		return "", nil, err
	}
	activeFollowers := map[string]int{}
	for a, id := range c.third.ids {
		activeFollowers[id] = len(c.third.Followers(graph.Account(a)))
	}
	deliveries := map[string]int{"even": b.size(60_000, 400), "popular": b.size(300_000, 2000)}
	ways, rates, data := []string{"classic", everyone, aThird}, series{}, c.String()
	for run := range b.Runs {
		for i := range ways {
			way, config := ways[(run+i)%len(ways)], c.Config
			switch way {
			case "classic":
				config.Baseline = baseline.Classic
			case aThird:
				config.IdleAfter = server.Defaults().IdleAfter
			}
			n, err := b.start(ctx, config)
			if err != nil {
				return "", nil, err
			}
			// The warm-up also has the worker load the active readers.
			warmUp := mixes()[1].burst(c.all, -2-run, deliveries["even"])
			warmUp.deliveries = 0
			if _, err := warmUp.sendTo(ctx, n.remote); err != nil {
				return "", nil, err
			}
			for _, m := range mixes() {
				posts, active := m.burst(c.all, run, deliveries[m.name]), 0
				for _, author := range posts.authors {
					active += activeFollowers[c.all.ids[author]]
				}
				all := posts.deliveries
				if way == aThird {
					posts.deliveries = active
				}
				// Timelines are not read back, since a read would wake its reader. sendTo checks the count of rows.
				seconds, err := b.timeFanline(m.name, func() error {
					_, err := posts.sendTo(ctx, n.remote)
					return err
				})
				if err != nil {
					return "", nil, fmt.Errorf("%s: %w", way, err)
				}
				b.progress("%s, %s: %.1f s", way, m.label, seconds)
				rates.add(way+m.name+everyone, float64(all)/seconds)
				rates.add(way+m.name+aThird, float64(active)/seconds)
				if run == 0 && i == 0 {
					data += fmt.Sprintf("; when %s, %s posts make %s deliveries, %s to active readers",
						m.label, page.Count(len(posts.authors)), page.Count(all), page.Count(active))
				}
			}
			if err := n.close(); err != nil {
				return "", nil, err
			}
		}
	}
	var figures []table.Figure
	for _, m := range mixes() {
		figure := func(way string, atLeast *float64) table.Figure {
			return table.Figure{
				Label: "Deliveries when " + m.label + ", " + way, Unit: "/s", Fanline: rates[way+m.name+way],
				Against: "classic", Baseline: rates["classic"+m.name+way], Relation: table.Ratio, AtLeast: atLeast,
			}
		}
		figures = append(figures, figure(aThird, new(5.0)), figure(everyone, nil))
	}
	return data, figures, nil
}
