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
	"regexp"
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
	name           string
	nodes          int            // of the database; none when embedded
	nodesOnly      bool           // it leaves to another run the faults that one node is enough for
	rounds         int            // each injects every kind of fault once
	count          int            // of faults, in place of rounds
	only           *regexp.Regexp // the kinds to inject
	writesPerFault int64          // acknowledged after each fault before the next
	accounts, fans int            // that write and read; of the large accounts' followers, those that are audited
	batch          int            // events in a call
	pause          time.Duration
	redisDown      time.Duration
	patient        bool // it has time for faults that last as long as the driver's timeouts
	pulled         bool // an account is large enough to be pulled, which doubles the import
}

func planFor(deployment string, full bool) (p plan, known bool) {
	if deployment == "embedded" {
		p = plan{name: deployment, rounds: 1, writesPerFault: 100, accounts: 120, fans: 50, batch: 30, pause: 40 * time.Millisecond, pulled: true}
		if full {
			p.rounds, p.writesPerFault, p.fans, p.batch = 12, 600, 200, 100
		}
		return p, true
	}
	p = plan{name: deployment, rounds: 1, writesPerFault: 20, accounts: 24, fans: 50, batch: 6, pause: 200 * time.Millisecond, redisDown: 3 * time.Second}
	if full {
		p.rounds, p.writesPerFault, p.fans, p.redisDown, p.pulled, p.patient = 2, 50, 200, time.Minute, true, true
	}
	p.nodes, known = map[string]int{"cluster": 1, "replicated": 3}[deployment]
	return p, known
}

func setting(name, otherwise string) string {
	return cmp.Or(os.Getenv("FANLINE_TEST_FAULTS_"+name), otherwise)
}

// plans returns the runs that the environment asks for.
func plans(t *testing.T, full bool) (all []plan) {
	count, err := strconv.Atoi(setting("COUNT", "0"))
	if err != nil || count < 0 {
		t.Fatal("FANLINE_TEST_FAULTS_COUNT must be a number of faults")
	}
	only, err := regexp.Compile(setting("ONLY", ""))
	if err != nil {
		t.Fatal("FANLINE_TEST_FAULTS_ONLY:", err)
	}
	usual := "cluster,replicated,embedded"
	if full {
		usual = "replicated,embedded"
	}
	names := strings.Split(setting("DEPLOYMENTS", usual), ",")
	for _, name := range names {
		p, known := planFor(name, full)
		if !known {
			t.Fatalf("FANLINE_TEST_FAULTS_DEPLOYMENTS takes embedded, cluster and replicated, not %q", name)
		}
		p.count, p.only, p.nodesOnly = count, only, p.nodes == 3 && slices.Contains(names, "cluster")
		p.pulled = !p.nodesOnly && (p.pulled || count > 0)
		all = append(all, p)
	}
	if len(names) > 1 && slices.Contains(names, "cluster") && slices.Contains(names, "replicated") && setting("CLUSTER", "") != "" {
		t.Fatal("FANLINE_TEST_FAULTS_CLUSTER is one cluster: set FANLINE_TEST_FAULTS_DEPLOYMENTS to cluster or to replicated")
	}
	return all
}

// summary is the last line of the output.
var summary string

func TestMain(m *testing.M) {
	m.Run()
	fmt.Print(summary)
}

func TestFaultsLoseNothingAcknowledged(t *testing.T) {
	size := os.Getenv("FANLINE_TEST_FAULTS")
	if size == "" {
		testenv.Skip(t, "starts and kills servers: set FANLINE_TEST_FAULTS to short or full")
	}
	seed, err := strconv.ParseUint(setting("SEED", "1"), 10, 64)
	if err != nil || size != "short" && size != "full" {
		t.Fatal("FANLINE_TEST_FAULTS must be short or full, and FANLINE_TEST_FAULTS_SEED a number")
	}
	full := size == "full"
	planned, binary := plans(t, full), faultyBinary(t)
	var runs []*run
	for _, p := range planned {
		runs = append(runs, newRun(p, seed, binary))
	}
	// The runs mostly wait, so all go at once, whatever -parallel says.
	var group sync.WaitGroup
	for _, r := range runs {
		group.Go(func() { t.Run(r.plan.name, func(t *testing.T) { r.deploy(t, full || os.Getenv("CI") == "true") }) })
	}
	group.Wait()
	faults, writes := report(t, seed, runs)
	whole := setting("COUNT", "")+setting("ONLY", "")+setting("DEPLOYMENTS", "") == "" && !slices.ContainsFunc(runs, func(r *run) bool { return r.t == nil })
	if full && whole && (faults < 200 || writes < 100_000) {
		t.Error("a full run needs 200 faults and 100,000 acknowledged writes")
	}
}

func (r *run) deploy(t *testing.T, required bool) {
	r.t, r.dir = t, t.TempDir()
	if r.plan.nodes == 0 {
		r.apis = r.processes("server", 1, "--data-dir="+filepath.Join(r.dir, "data"))
		r.workers = r.apis
		r.test(r.apis)
		return
	}
	r.bound, r.cluster = clusterBound, startCluster(t, r.plan.nodes, required)
	r.cluster.keyspace = fmt.Sprint("faults_", time.Now().Unix())
	keyspace := "--keyspace=" + r.cluster.keyspace
	if _, err := execute(environment(), r.binary, "migrate", fmt.Sprint("--replication-factor=", r.plan.nodes), "--scylla="+r.cluster.hosts, keyspace); err != nil {
		t.Fatal(err)
	}
	r.apis = r.processes("api", 2, keyspace, "--lease="+lease.String(), "--role=api")
	r.workers = r.processes("worker", 2, keyspace, "--lease="+lease.String(), "--role=worker")
	all := slices.Concat(r.apis, r.workers)
	for _, p := range all {
		r.cluster.connect(t, p)
	}
	r.test(all)
}

// schedule returns the faults to inject: rounds of every kind, each in an order of its own.
func (r *run) schedule() (all []fault) {
	kinds := slices.DeleteFunc(r.faults(), func(f fault) bool { return !r.plan.only.MatchString(f.name) })
	count := cmp.Or(r.plan.count, r.plan.rounds*len(kinds))
	for len(kinds) > 0 && len(all) < count {
		r.own.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		all = append(all, kinds[:min(len(kinds), count-len(all))]...)
	}
	return all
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
	r.serverTime.Store(time.Now().UnixMicro())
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
		fmt.Sprint("--timeline-length=", timelineLength), "--cache-refresh="+cacheRefresh.String(), "--idle-after="+idleAfter.String())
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
	var err error
	if r.stream, err = r.newStream(ctx); err != nil {
		return err
	}
	var consumer sync.WaitGroup
	defer consumer.Wait()
	defer fail(nil)
	consumer.Go(func() { fail(r.followFeed(ctx)) })
	consumer.Go(func() { fail(r.stream.listen(ctx)) })

	stop := r.startLoad(ctx, fail)
	defer stop()
	first := time.Now()
	for _, f := range r.schedule() {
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
		r.injecting = time.Since(first)
	}
	if err := r.sawIdling(ctx, processes); err != nil {
		fail(err)
		return context.Cause(ctx)
	}
	stop()
	note("drain and audit")
	err = r.audit(ctx)
	note("done")
	return cmp.Or(context.Cause(ctx), err)
}

// report prints the totals by deployment and kind, and returns the grand totals.
func report(t *testing.T, seed uint64, runs []*run) (faults, writes int64) {
	var out strings.Builder
	row := func(name string, of func(*run) int64) (total int64) {
		fmt.Fprintf(&out, "%-40s", name)
		for _, r := range runs {
			fmt.Fprintf(&out, " %10d", of(r))
			total += of(r)
		}
		fmt.Fprintf(&out, " %10d\n", total)
		return total
	}
	fmt.Fprintf(&out, "seed %d\n%-40s", seed, "")
	kinds := map[string]int{}
	var clustered, violations int
	for _, r := range runs {
		fmt.Fprintf(&out, " %10s", r.plan.name)
		maps.Copy(kinds, r.injected)
		for _, n := range r.injected {
			clustered += n * min(r.plan.nodes, 1)
		}
		if r.t != nil && r.t.Failed() { // a run stops at its first
			violations++
		}
	}
	fmt.Fprintf(&out, " %10s\n", "total")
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
	row("refreshes after an absence", func(r *run) int64 { return r.refreshes.Load() })
	row("times that the stream was opened", func(r *run) int64 { return r.balancer.streams.Load() })
	row("seconds of faults", func(r *run) int64 { return int64(r.injecting.Seconds()) })
	t.Log(out.String())
	summary += fmt.Sprintf("seed=%d faults=%d on_cluster=%d writes=%d violations=%d\n", seed, faults, clustered, writes, violations)
	return faults, writes
}
