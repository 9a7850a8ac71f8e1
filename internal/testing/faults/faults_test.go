//go:build linux

package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/testenv"
)

const (
	timelineLength = 150
	lease          = 2 * time.Second
	cacheRefresh   = time.Second
	// clusterBound is the promise for others' deletes, edits and flags in a cluster.
	clusterBound = 2 * time.Second
)

// plan sizes one deployment's run.
type plan struct {
	rounds         int   // each injects every kind of fault once
	writesPerFault int64 // acknowledged after each fault before the next
	accounts, fans int   // that write and read; of the large accounts' followers, those that are audited
	batch          int   // events in a call
	pause          time.Duration
	redisDown      time.Duration
	pulled         bool // an account is large enough to be pulled, which doubles the import
}

func plans(full bool) (embedded, cluster plan) {
	embedded = plan{rounds: 1, writesPerFault: 100, accounts: 120, fans: 50, batch: 30, pause: 40 * time.Millisecond, pulled: true}
	cluster = plan{rounds: 1, writesPerFault: 20, accounts: 24, fans: 50, batch: 6, pause: 200 * time.Millisecond, redisDown: 3 * time.Second}
	if full {
		embedded.rounds, embedded.writesPerFault, embedded.fans, embedded.batch = 12, 600, 200, 100
		cluster.rounds, cluster.writesPerFault, cluster.fans, cluster.redisDown, cluster.pulled = 2, 50, 200, time.Minute, true
	}
	return embedded, cluster
}

func TestFaultsLoseNothingAcknowledged(t *testing.T) {
	size := os.Getenv("FANLINE_TEST_FAULTS")
	if size == "" {
		testenv.Skip(t, "starts and kills servers: set FANLINE_TEST_FAULTS to short or full")
	}
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("FANLINE_TEST_FAULTS_SEED"), "1"), 10, 64)
	if err != nil || size != "short" && size != "full" {
		t.Fatal("FANLINE_TEST_FAULTS must be short or full, and FANLINE_TEST_FAULTS_SEED a number")
	}
	binary, full := faultyBinary(t), size == "full"
	embeddedPlan, clusterPlan := plans(full)
	embedded, clustered := newRun(embeddedPlan, seed, binary), newRun(clusterPlan, seed, binary)
	t.Cleanup(func() { // runs when both deployments are done
		faults, writes := report(t, seed, embedded, clustered)
		if full && embedded.t != nil && clustered.t != nil && (faults < 200 || writes < 100_000) {
			t.Error("a full run needs 200 faults and 100,000 acknowledged writes")
		}
	})
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		embedded.t, embedded.dir = t, t.TempDir()
		embedded.apis = embedded.processes("server", 1, "--data-dir="+filepath.Join(embedded.dir, "data"))
		embedded.workers = embedded.apis
		embedded.test(embedded.apis)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		r := clustered
		r.t, r.dir, r.bound, r.cluster = t, t.TempDir(), clusterBound, startCluster(t, full || os.Getenv("CI") == "true")
		r.cluster.keyspace = fmt.Sprint("faults_", time.Now().Unix())
		database := []string{"--scylla=" + r.cluster.hosts, "--keyspace=" + r.cluster.keyspace}
		if _, err := execute(environment(), binary, append([]string{"migrate", "--replication-factor=3"}, database...)...); err != nil {
			t.Fatal(err)
		}
		node := slices.Concat(database, []string{"--redis=" + r.cluster.redisURL, "--lease=" + lease.String()})
		r.apis = r.processes("api", 2, slices.Concat(node, []string{"--role=api"})...)
		r.workers = r.processes("worker", 2, slices.Concat(node, []string{"--role=worker"})...)
		r.test(slices.Concat(r.apis, r.workers))
	})
}

// faultyBinary returns a fanline that is built with the tag faults.
func faultyBinary(t *testing.T) string {
	binary := os.Getenv("FANLINE_TEST_FAULTS_BINARY")
	if binary == "" {
		binary = filepath.Join(t.TempDir(), "fanline")
		if _, err := execute(nil, "go", "build", "-tags=faults", "-o", binary, "../../../cmd/fanline"); err != nil {
			t.Fatal(err)
		}
	}
	return binary
}

func newRun(p plan, seed uint64, binary string) *run {
	r := &run{plan: p, seed: seed, binary: binary, ledger: newLedger(), balancer: &balancer{}, injected: map[string]int{}, large: []string{star}}
	r.api, r.own = client.Wrap(r.balancer, client.Options{APIKey: apiKey}), r.newWriter(writers+1, true)
	for n := range p.accounts {
		r.readers = append(r.readers, fmt.Sprint("u", n))
	}
	if p.pulled {
		r.large = append(r.large, idol)
	}
	return r
}

func (r *run) processes(role string, count int, args ...string) (all []*process) {
	args = append(args, fmt.Sprint("--follow-limit=", followLimit), fmt.Sprint("--pull-threshold=", pullThreshold),
		fmt.Sprint("--timeline-length=", timelineLength), "--cache-refresh="+cacheRefresh.String())
	for n := range count {
		all = append(all, &process{name: fmt.Sprint(role, n+1), binary: r.binary, args: args, dir: r.dir, points: filepath.Join(r.dir, role+"-points")})
	}
	return all
}

func (r *run) test(processes []*process) {
	r.balancer.nodes = r.apis
	ctx, fail := context.WithCancelCause(r.t.Context())
	err := r.endure(ctx, fail, processes)
	fail(nil)
	for _, p := range processes {
		p.kill()
		if log, _ := os.ReadFile(p.logPath()); err != nil {
			r.t.Logf("the log of %s ends:\n%s", p.name, log[max(0, len(log)-4000):])
		}
	}
	if err != nil {
		r.t.Fatal(err)
	}
}

// endure runs the load through the faults and audits what is left. A client that finds something wrong calls fail.
func (r *run) endure(ctx context.Context, fail context.CancelCauseFunc, processes []*process) error {
	began := time.Now()
	note := func(what string) {
		r.t.Logf("%4.0f s, %6d writes: %s", time.Since(began).Seconds(), r.writes(), what)
	}
	for _, p := range processes {
		if err := p.start(ctx); err != nil {
			return err
		}
	}
	note("import")
	if err := r.importGraph(ctx); err != nil {
		return err
	}
	var consumer sync.WaitGroup
	defer consumer.Wait()
	defer fail(nil)
	consumer.Go(func() { fail(r.followFeed(ctx)) })

	stop := r.startLoad(ctx, fail)
	defer stop()
	for range r.plan.rounds {
		faults := r.faults()
		r.own.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, f := range faults {
			note(f.name)
			err := f.inject(ctx)
			if err == nil {
				err = r.progress(ctx, r.plan.writesPerFault)
			}
			if at := slices.IndexFunc(processes, (*process).dead); at >= 0 {
				err = errors.Join(err, fmt.Errorf("%s has ended: %v", processes[at].name, processes[at].cmd.ProcessState))
			}
			if err != nil {
				fail(err)
				return fmt.Errorf("at the fault %q: %w", f.name, context.Cause(ctx))
			}
			r.injected[f.name]++
		}
	}
	stop()
	note("drain and audit")
	err := r.audit(ctx)
	note("done")
	return cmp.Or(context.Cause(ctx), err)
}

// report prints the totals by deployment and kind, and returns the grand totals.
func report(t *testing.T, seed uint64, embedded, cluster *run) (faults, writes int64) {
	var out strings.Builder
	row := func(name string, of func(*run) int64) int64 {
		fmt.Fprintf(&out, "%-40s %9d %9d %9d\n", name, of(embedded), of(cluster), of(embedded)+of(cluster))
		return of(embedded) + of(cluster)
	}
	fmt.Fprintf(&out, "seed %d\n%-40s %9s %9s %9s\n", seed, "", "embedded", "cluster", "total")
	kinds := maps.Clone(embedded.injected)
	maps.Copy(kinds, cluster.injected)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		row(kind, func(r *run) int64 { return int64(r.injected[kind]) })
	}
	faults = row("all faults", func(r *run) (sum int64) {
		for _, n := range r.injected {
			sum += int64(n)
		}
		return sum
	})
	row("writes acknowledged as direct calls", func(r *run) int64 { return r.direct.Load() })
	row("writes acknowledged as events", func(r *run) int64 { return r.byEvent.Load() })
	writes = row("all acknowledged writes", (*run).writes)
	row("pages checked under load", func(r *run) int64 { return r.pages.Load() })
	row("of those, degraded", func(r *run) int64 { return r.degraded.Load() })
	row("attempts answered with 503", func(r *run) int64 { return r.balancer.refused.Load() })
	t.Log(out.String())
	return faults, writes
}
