package runner

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Measure runs a phase against a server with no backlog, and waits for all of its work. Stage names it in progress.
func (r *Runner) Measure(ctx context.Context, stage string, phase workload.Phase) (result.Measurement, error) {
	m := result.Measurement{
		Seconds: phase.Length.Seconds(),
		Offered: result.Rates{Posts: phase.Mix.Posts, Reads: phase.Mix.Reads, Follows: phase.Mix.Follows},
	}
	r.Progress(stage, phase.Length.String())
	statusBefore, err := r.Control.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
	if err != nil {
		return m, fmt.Errorf("read the server's status: %w", err)
	}
	before, err := r.freshStats(ctx)
	if err != nil {
		return m, err
	}
	streams, err := r.openStreams(ctx, phase.Mix.Feeds)
	if err != nil {
		return m, err
	}
	defer streams.Close()
	databaseWork := r.countPartitions(ctx)
	runtime.GC() // of what seeding left, so that it does not delay the first requests
	cpuBefore := readCPU(ctx)

	d := r.newDrive(phase)
	d.streams = streams
	failedJobs := int64(0)
	stop := watchBacklog(ctx, r.Control, min(d.tally.interval, phase.Length/9), func(s *fanlinev1.Status) {
		m.Backlog = append(m.Backlog, result.Backlog{
			At: time.Since(d.start).Seconds(), Jobs: s.GetPendingJobs(), OldestSeconds: s.GetOldestPendingAge().AsDuration().Seconds(),
		})
		failedJobs = s.GetFailedJobs() - statusBefore.GetFailedJobs()
		r.Progress(stage, d.describe(s))
	})
	d.send(ctx)
	m.Generator = readCPU(ctx).since(cpuBefore)
	d.requests.Wait()
	m.Drained, err = drain(ctx, r.Control, r.Limits.Drain.Std())
	m.DrainSeconds = (time.Since(d.start) - phase.Length).Seconds()
	d.wait()
	d.countBrokenStreams()
	stop()
	if err != nil {
		return m, err
	}
	if m.Database = databaseWork(); r.Resident != nil {
		m.ResidentBytes = r.Resident(ctx)
	}
	after, err := r.freshStats(ctx)
	if err != nil {
		return m, err
	}

	served := between(before, after)
	served.Seconds = time.Since(d.start).Seconds()
	d.summarise(&m, served)
	r.posts += int64(len(d.tally.posts))
	m.Invalid = r.invalidReasons(m, served.lost, failedJobs)
	if m.Drained {
		m.HeavyReaders, err = r.readHeavyReaders(ctx, d.tally.posts)
	}
	return m, err
}

func (d *drive) describe(s *fanlinev1.Status) string {
	timings := d.tally.timings()
	errors, _ := timings.Errors()
	clock := fmt.Sprintf("%.0f/%.0f s", time.Since(d.start).Seconds(), d.phase.Length.Seconds())
	if time.Since(d.start) > d.phase.Length {
		clock = "draining"
	}
	return fmt.Sprintf("%s, P99 read %s, visible %s, backlog %d, errors %d", clock,
		timings[scenario.TimelineRead].Format(0.99), timings[scenario.PostVisible].Format(0.99), s.GetPendingJobs(), errors)
}

func (d *drive) summarise(m *result.Measurement, served interval) {
	t := d.tally
	m.Timings, m.Latency, m.Errors, m.Server = t.timings(), t.overTime(), t.causes, served.Server
	m.Served, m.Refused = t.underOverload()
	for metric, h := range map[scenario.Metric]latency.Histogram{scenario.FanoutPage: served.page, scenario.FanoutWhole: served.whole} {
		if h.Count() > 0 {
			m.Timings[metric] = result.NewTiming(h)
		}
	}
	succeeded := func(metric scenario.Metric) float64 {
		return float64(m.Timings[metric].Count - m.Timings[metric].Errors())
	}
	reads := succeeded(scenario.TimelineRead) + succeeded(scenario.ListRead) + succeeded(scenario.TopicRead) + succeeded(scenario.ThreadRead)
	m.Achieved = result.Rates{
		Posts: succeeded(scenario.PostAck) / m.Seconds, Reads: reads / m.Seconds,
		Follows: succeeded(scenario.FollowAck) / m.Seconds,
	}
	m.ItemsPerPage = float64(t.items.Load()) / max(1, succeeded(scenario.TimelineRead))
	m.Probes = result.Probes{Reads: t.probeReads.Load(), NoReader: t.noReader.Load()}
	m.Generator.SendLag = result.NewTiming(t.sendLag.Histogram())
	m.Derived = d.derive(t.posts, m.Seconds, served.Server)
}

// invalidReasons returns the reasons not to trust a measurement.
func (r *Runner) invalidReasons(m result.Measurement, lostNodes int, failedJobs int64) []string {
	var reasons []string
	add := func(format string, args ...any) {
		reasons = append(reasons, fmt.Sprintf(format, args...))
	}
	if lag := m.Generator.SendLag.Histogram.Quantile(0.99); lag > r.Limits.SendLag.Std() {
		add("the generator sent late (P99 %s, limit %v), with the machine %.0f%% busy",
			latency.Format(lag), r.Limits.SendLag, 100*m.Generator.MachineBusy)
	}
	if cores := float64(runtime.GOMAXPROCS(0)); m.Generator.CPUSeconds > 0.9*cores*m.Seconds {
		add("the generator used %.1f of its %.0f cores", m.Generator.CPUSeconds/m.Seconds, cores)
	}
	for _, metric := range scenario.Metrics() {
		if n := m.Timings[metric].Dropped; n > 0 {
			add("%d of the requests for %s were never sent: the generator was far behind, or had %d in flight", n, metric.Label(), r.Limits.InFlight)
			break
		}
	}
	if !m.Drained {
		add("the backlog had not drained after %v, so the slowest fan-outs are not counted", r.Limits.Drain)
	}
	if want := m.Derived.RowsSkipped; m.Drained && want >= 100 && m.Server.RowsSkipped < want/2 {
		add("the server skipped %d rows of the %d meant for idle readers, so they were not idle", m.Server.RowsSkipped, want)
	}
	if lostNodes > 0 {
		add("%d server nodes stopped reporting, so their work is not counted", lostNodes)
	}
	if failedJobs > 0 {
		add("%d jobs failed on the server, so their work is not counted", failedJobs)
	}
	return reasons
}
