package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/store/cqlstore"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/services/server"
)

// cassandra returns the CQL servers that the environment names, or else starts one that lasts for the invocation.
func (b *bench) cassandra(ctx context.Context) ([]string, error) {
	if b.cqlHosts == nil {
		b.cqlHosts = strings.Fields(strings.ReplaceAll(os.Getenv("FANLINE_TEST_SCYLLA"), ",", " "))
	}
	if len(b.cqlHosts) > 0 {
		return b.cqlHosts, nil
	}
	local := func(ctx context.Context, command string) (string, error) {
		cmd := exec.CommandContext(ctx, "deploy/local", command)
		cmd.Stderr = os.Stderr
		cmd.Env = append(os.Environ(), "FANLINE_LOCAL_DIR="+filepath.Join(b.dir, "cluster"),
			"FANLINE_LOCAL_CQL_PORT=auto", "FANLINE_LOCAL_STORAGE_PORT=auto", "FANLINE_LOCAL_REDIS_PORT=auto")
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("deploy/local %s: %w", command, err)
		}
		return string(out), nil
	}
	b.finalCleanup.add(func() error {
		_, err := local(context.WithoutCancel(ctx), "clean")
		return err
	})
	if _, err := local(ctx, "start"); err != nil {
		return nil, err
	}
	exports, err := local(ctx, "env")
	if err != nil {
		return nil, err
	}
	found := regexp.MustCompile(`FANLINE_TEST_SCYLLA=(\S+)`).FindStringSubmatch(exports)
	if found == nil {
		return nil, fmt.Errorf("deploy/local env names no CQL server: %s", exports)
	}
	b.cqlHosts = strings.Split(found[1], ",")
	return b.cqlHosts, nil
}

// cluster returns the settings of a push-only node on a keyspace and a Redis that last for the row.
func (b *bench) cluster(ctx context.Context) (server.Config, error) {
	c, err := b.emptyCluster(ctx)
	if err != nil {
		return c, err
	}
	return c, server.Migrate(ctx, *c.Cluster, min(len(b.cqlHosts), 3))
}

// emptyCluster is cluster before its keyspace is made.
func (b *bench) emptyCluster(ctx context.Context) (server.Config, error) {
	c := pushOnly("")
	hosts, err := b.cassandra(ctx)
	if err != nil {
		return c, err
	}
	redis, err := b.redis(ctx)
	if err != nil {
		return c, err
	}
	cluster := server.Cluster{
		Database: cqlstore.Connection{Hosts: hosts, Keyspace: "bench_" + strings.ToLower(rand.Text()[:12]), Log: c.Log},
		Batching: cqlstore.BatchAuto, Redis: redis.URL, Lease: 15 * time.Second,
	}
	b.rowCleanup.add(func() error { return server.Drop(context.WithoutCancel(ctx), cluster) })
	c.Cluster = &cluster
	return c, nil
}

func (b *bench) onCluster(n *node) string {
	return fmt.Sprintf("one Fanline process; store: %s, nodes: %d", n.store.Info().Name, len(b.cqlHosts))
}

func (b *bench) clusterSustained(ctx context.Context) (string, []table.Figure, error) {
	g, err := newNetwork(b.size(2000, 20))
	if err != nil {
		return "", nil, err
	}
	config, err := b.cluster(ctx)
	if err != nil {
		return "", nil, err
	}
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	if err := n.follow(ctx, g.edges); err != nil {
		return "", nil, err
	}
	past, err := newHistory(ctx, n.remote, config.TimelineLength, 1)
	if err != nil {
		return "", nil, err
	}
	data := fmt.Sprintf("%v, every timeline full at %d; %s", g, config.TimelineLength, b.onCluster(n))
	if err := past.fill(ctx, n.store, g.ids, 4); err != nil {
		return "", nil, err
	}
	deliveries := map[string]int{"even": b.size(40_000, 200), "popular": b.size(120_000, 200)}
	if err := n.close(); err != nil {
		return "", nil, err
	}
	// Rounds that are not counted let the database's JVM compile every way's hot paths. Each round starts one way later.
	warmUps, ways, rates := b.size(3, 1), []string{"classic", "coalesced", "batched"}, series{}
	for run := range warmUps + b.Runs {
		if run == warmUps {
			clear(rates)
		}
		for i := range ways {
			way := ways[(run+i)%len(ways)]
			config.Baseline, config.Cluster.Batching = nil, cqlstore.BatchOff
			switch way {
			case "classic":
				config.Baseline = baseline.Classic
			case "batched":
				config.Cluster.Batching = cqlstore.BatchOn
			}
			if n, err = b.start(ctx, config); err != nil {
				return "", nil, err
			}
			for _, m := range mixes() {
				posts := m.burst(g, run, deliveries[m.name])
				var sent []string
				seconds, err := b.timeFanline(way+"-"+m.name, func() (err error) {
					sent, err = posts.sendTo(ctx, n.remote)
					return err
				})
				if err != nil {
					return "", nil, fmt.Errorf("%s: %w", way, err)
				}
				if err := posts.check(ctx, sent, n.newest); err != nil {
					return "", nil, fmt.Errorf("%s: %w", way, err)
				}
				rates.add(way+m.name, float64(posts.deliveries)/seconds)
			}
			if err := n.close(); err != nil {
				return "", nil, err
			}
		}
	}
	var figures []table.Figure
	for _, m := range mixes() {
		gain := func(label, way, against string) table.Figure {
			return table.Figure{Label: label, Unit: "/s", Fanline: rates[way+m.name], Against: against, Baseline: rates[against+m.name], Relation: table.Ratio}
		}
		both := gain("Deliveries when "+m.label, "batched", "classic")
		both.AtLeast, both.Chart = new(3.0), "Cluster deliveries when "+m.label
		coalescing := gain("Of that, coalescing alone", "coalesced", "classic")
		coalescing.AtLeast = both.AtLeast
		figures = append(figures, both, coalescing, gain("Of that, multi-partition batches", "batched", "coalesced"))
		first := m.burst(g, warmUps, deliveries[m.name])
		data += fmt.Sprintf("; when %s, %s posts make %s deliveries", m.label, page.Count(len(first.authors)), page.Count(first.deliveries))
	}
	return data, figures, nil
}

func (b *bench) clusterPages(ctx context.Context) (string, []table.Figure, error) {
	config, err := b.cluster(ctx)
	if err != nil {
		return "", nil, err
	}
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	a := audience{100, ids("light", b.size(50, 2))}
	l := &pageData{authors: b.size(300, 100), posts: b.size(600, 80), audiences: []audience{a}}
	if err := l.seed(ctx, n.remote); err != nil {
		return "", nil, err
	}
	read, s := a.overGRPC(ctx, n.remote), series{}
	for range b.Runs {
		if err := each(ctx, pageCallers, len(a.readers), read); err != nil {
			return "", nil, err
		}
		var pages atomic.Int64
		reads, err := partitions(ctx, config, 0, func() error {
			return profiled(b.nextProfile("read"), func() error {
				rate, err := throughput(ctx, pageCallers, b.span(3*time.Second), func(i int) error {
					pages.Add(1)
					return read(i)
				})
				s.add("rate", rate)
				return err
			})
		})
		if err != nil {
			return "", nil, err
		}
		s.add("partitions", reads/float64(pages.Load()))
	}
	return fmt.Sprintf("%v; %s", l, b.onCluster(n)), []table.Figure{
		{Label: "Partitions read for a page", Fanline: s["partitions"], AtMost: new(4.0)},
		{Label: "Pages", Unit: "/s", Fanline: s["rate"]},
	}, nil
}

func (b *bench) clusterPull(ctx context.Context) (string, []table.Figure, error) {
	config, err := b.cluster(ctx)
	if err != nil {
		return "", nil, err
	}
	c := &followerSet{celebrity: id("star", 0), followers: b.size(4000, 200), small: ids("small", 1)}
	config.PullThreshold, config.Role = int64(c.followers), server.RoleAPI
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	config.Role = server.RoleWorker
	worker, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	if err := errors.Join(n.follow(ctx, followersOf(c.celebrity, "fan", c.followers)), n.follow(ctx, followersOf(c.small[0], c.small[0], smallFollowers)),
		n.server.RefreshCounts(ctx), worker.server.RefreshCounts(ctx)); err != nil {
		return "", nil, err
	}
	figure, err := b.pulledAgainstPushed(ctx, n, c, b.size(10, 2))
	figure.Relation, figure.AtMost = table.Excess, new(250.0)
	return fmt.Sprintf("Only %s followers, with the pull threshold lowered to match; an API node and a worker; store: %s",
		page.Count(c.followers), n.store.Info().Name), []table.Figure{figure}, err
}
