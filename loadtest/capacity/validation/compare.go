package validation

import (
	"slices"
	"strings"

	"github.com/fanline/fanline/loadtest/capacity"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/workload"
)

// planned reports whether a step of a search is within the load that a plan allows. Nearer saturation, rows for one reader wait
// together and are written as one partition.
func planned(s *result.Saturation, step int) bool {
	return step == 0 || s.Steps[step].Multiple <= 0.7*s.Multiple
}

// prediction is for a search: partitions for its planned steps, and memory for its first. busy is the cores that its load takes at the end.
type prediction struct{ rows, reads, writes, memory, disk, busy float64 }

// predict knows a run's graph, how often each account posts, and how many calls of each kind were made. It sees no post, and
// nothing that the servers counted.
func predict(g *graph.Graph, r *result.Result, c *capacity.Costs) (out prediction, err error) {
	s, set, run := r.Scenario, r.Arms[0].Settings, r.Arms[0].Runs[0]
	p, err := capacity.OfGraph(g, workload.AuthorWeights(g, s.Load.AuthorBias, s.Seed))
	if err != nil {
		return out, err
	}
	settings, length := set.Rules(), int(set.TimelineLength)
	posts, pages := float64(s.History)+s.Load.Posts*s.Warmup.Std().Seconds(), s.Load.Reads*s.Warmup.Std().Seconds()
	for i, step := range run.Saturation.Steps {
		rates, seconds := step.Achieved, step.Seconds
		rates.Posts, rates.Reads = max(rates.Posts, 1), max(rates.Reads, 1)
		w := capacity.Workload{
			PostsPerDay: rates.Posts * 86400, FollowsPerDay: rates.Follows * 86400, PeakFactor: 1, Reads: rates.Reads, Active: 1, CacheMiB: 512, NodeVCPUs: 1,
			Days: (posts/rates.Posts + seconds/2) / 86400, Uptime: pages/rates.Reads + seconds/2, TextBytes: s.Load.TextBytes, PageSize: s.Load.PageSize, TimelineLength: length,
		}
		uncached := p.Traffic(settings, w, c)
		t := p.WithCaches(uncached, settings, w, c, 1, w.CacheMiB*(1<<20))
		posts, pages = posts+rates.Posts*seconds, pages+rates.Reads*seconds
		if out.busy = c.Busy(r.Target, t.Work, length) * s.Load.Posts / rates.Posts; i == 0 {
			if out.memory = c.ProcessMemory(t, w, 1); r.Target.Store == capacity.Pebble {
				w.Uptime += seconds / 2
				out.memory = p.SizeEmbedded(uncached, settings, w, c).Memory.Value
			}
		}
		out.rows += t.Rows * seconds
		if q := t.Queries(length).WithPolling(c.Polling.Value, 2); planned(run.Saturation, i) {
			out.reads, out.writes = out.reads+q.PartitionsRead()*seconds, out.writes+q.PartitionsWritten()*seconds
		}
		out.disk = c.Bytes(r.Target.Store, capacity.StoredBy(r, posts, posts*t.Rows/t.Posts)).Value
	}
	return out, nil
}

// compare calibrates on all results but the last, and predicts that.
func (r *Report) compare(g *graph.Graph, saturation bool) error {
	first, last := r.Results[len(r.Results)-2], r.Results[len(r.Results)-1]
	c := capacity.Assume(strings.Replace(first.Target.Store, capacity.Pebble, capacity.ScyllaDB, 1), readP99)
	c.Calibrate(capacity.Evidence{Results: r.Results[:len(r.Results)-1]})
	c.RepostShare.Value = 0 // as in these workloads
	r.Hardware, r.Workloads = first.Hardware, [2]string{describe(first), describe(last)}
	small, err := graph.Generate(first.Scenario.Graph, first.Scenario.Seed)
	if err != nil {
		return err
	}
	known, _ := predict(small, first, c) // a generated graph always has posts
	c.Memory.Value += float64(first.Arms[0].Runs[0].Saturation.Steps[0].ResidentBytes) - known.memory
	predicted, err := predict(g, last, c)

	run, all, quorum := last.Arms[0].Runs[0], float64(last.Target.ReplicationFactor), float64(last.Target.ReplicationFactor/2+1)
	var measured prediction
	for i, step := range run.Saturation.Steps {
		measured.rows += float64(step.Server.RowsWritten)
		if d := step.Database; d != nil && d.Reads != nil && planned(run.Saturation, i) {
			measured.reads, measured.writes = measured.reads+float64(d.Reads.Total), measured.writes+float64(d.Writes.Total)
		}
	}
	if run.Disk != nil {
		measured.disk = float64(run.Disk.Final.Bytes - run.Disk.Final.LogBytes)
	}
	add := func(name string, predicted, measured, bound float64) {
		r.Comparisons = append(r.Comparisons, Comparison{Name: name, Predicted: predicted, Measured: measured, Bound: bound})
	}
	add("rows written", predicted.rows, measured.rows, 0.1)
	add("disk, bytes", predicted.disk, measured.disk, 0.2)
	add("memory, bytes", predicted.memory, float64(run.Saturation.Steps[0].ResidentBytes), 0.2)
	holdsTo := c.EmbeddedHoldsTo
	if last.Target.Store != capacity.Pebble {
		add("partitions read", predicted.reads*quorum, measured.reads, 0.1)
		add("partitions written", predicted.writes*all, measured.writes, 0.1)
		holdsTo = c.ClusterHoldsTo
	}
	if rate := last.Scenario.Load.Posts * holdsTo.Value * float64(last.Hardware.Cores) / predicted.busy; saturation {
		within := capacity.Range{Low: rate / capacity.MeasuredWithin, Likely: rate, High: rate * capacity.MeasuredWithin}
		r.Comparisons = append(r.Comparisons, Comparison{"saturation, posts/s", rate, run.Saturation.Offered.Posts, 0.25, &within})
		r.Notes = append(slices.Clone(c.Notes), "In the predicted workload: "+run.Saturation.Limit)
	}
	return err
}
