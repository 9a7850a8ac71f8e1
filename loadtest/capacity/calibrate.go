package capacity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

const pebble = "pebble"

// Under minCalibrationSeconds of processor time, a server's idle work is much of what was measured.
const minCalibrationSeconds = 2

// Evidence is load tests, and what they cannot say of themselves.
type Evidence struct {
	Results []*result.Result
	// DatabaseVCPUs is the size of the whole database behind the cluster results, or 0 if unknown.
	DatabaseVCPUs int
	// Replicas is their replication factor, where a result does not record it.
	Replicas int
}

// observation is one usable measurement.
type observation struct {
	result.Measurement
	of       *result.Result
	settings result.Settings
	// edge says that it is the highest step of a search to hold the P99 target; capped, that the server failed above it.
	edge, capped bool
}

// Calibrate replaces assumptions with what load tests measured. A measurement prices only the store that it ran on:
// Pebble's price the embedded server, and one CQL database's never price another.
func (c *Costs) Calibrate(e Evidence) {
	byStore := map[string][]observation{}
	for _, r := range e.Results {
		usable := c.observations(r)
		if len(usable) == 0 {
			c.note("%s on %s was not used: it has no pipeline run that drained with correct timelines and under 1%% errors.", r.Scenario.Name, r.Target.Store)
		} else if r.Verdict == result.Invalid {
			c.note("%s on %s is marked invalid. Its processor time and disk were used, but no invalid step's latency.", r.Scenario.Name, r.Target.Store)
		}
		var busy float64
		for _, o := range usable {
			busy += o.Server.CPUSeconds
		}
		if len(usable) > 0 && busy < minCalibrationSeconds {
			c.note("%s on %s used under %d s of processor time, so costs fitted to it are rough and likely too high. Run it longer or harder.",
				r.Scenario.Name, r.Target.Store, minCalibrationSeconds)
		}
		byStore[r.Target.Store] = append(byStore[r.Target.Store], usable...)
	}
	if all := byStore[pebble]; len(all) > 0 {
		c.calibrateEmbedded(all)
		c.calibrateDisk(e.Results)
		c.note("Pebble's measurements price the embedded server alone, and no part of a cluster.")
	}
	other := map[string]string{ScyllaDB: Cassandra, Cassandra: ScyllaDB}[c.Database]
	if all := byStore[c.Database]; len(all) > 0 {
		c.calibrateProcesses(all)
		c.calibrateDatabase(all, e)
	} else if all := byStore[other]; len(all) > 0 {
		// Rows are batched for Cassandra and not for ScyllaDB.
		row := c.Worker.Row
		c.calibrateProcesses(all)
		c.Worker.Row = row
	}
	if len(byStore[other]) > 0 {
		c.note("Runs on %s say nothing of %s: they price neither the database nor a worker's rows. To plan for %[1]s, use --database %[1]s.", other, c.Database)
	}
}

func (c *Costs) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

func (c *Costs) observations(r *result.Result) (all []observation) {
	for _, arm := range r.Arms {
		if arm.Settings.Fanout == "classic" || r.Verdict == result.Wrong {
			continue
		}
		for _, run := range arm.Runs {
			steps := []result.Step{{Measurement: run.Measurement}}
			if run.Saturation != nil {
				steps = run.Saturation.Steps
			}
			edge, highest := -1, 0.0
			for _, step := range steps {
				if errors, total := step.Timings.Errors(); !step.Drained || errors*100 > total {
					continue
				}
				read, _ := step.Timings[scenario.TimelineRead].Quantile(0.99)
				if len(step.Failures) == 0 && read <= c.P99 && step.Multiple > highest {
					edge, highest = len(all), step.Multiple
				}
				all = append(all, observation{Measurement: step.Measurement, of: r, settings: arm.Settings})
			}
			if edge >= 0 {
				all[edge].edge, all[edge].capped = true, !run.Saturation.AtLeast || highest < run.Saturation.Multiple
			} else if run.Saturation != nil {
				c.note("No step of %s on %s held its thresholds with a read P99 under %v, so the load at which that holds is assumed.", r.Scenario.Name, r.Target.Store, c.P99)
			}
		}
	}
	return all
}

// WorkOf returns the work of a measurement, with the reads that watched its posts.
func WorkOf(m result.Measurement) Work {
	const probePage = 5
	reads, probes := m.Achieved.Reads*m.Seconds, float64(m.Probes.Reads)
	return Work{
		Posts: m.Achieved.Posts*m.Seconds + float64(m.Timings[scenario.DeleteAck].Count),
		Rows:  float64(m.Server.RowsWritten), Dropped: float64(m.Server.RowsDropped + m.Server.RowsSkipped),
		Pages: reads + probes, Items: reads*m.ItemsPerPage + probes*probePage, Follows: m.Achieved.Follows * m.Seconds,
	}
}

func samplesOf(all []observation, cpu func(observation) float64) []sample {
	samples := make([]sample, len(all))
	for i, o := range all {
		samples[i] = sample{WorkOf(o.Measurement), cpu(o), o.Seconds}
	}
	return samples
}

func sourceOf(o observation) string {
	if o.of.Target.Kind == "existing" {
		return "with " + o.of.Target.Store
	}
	return "with " + o.of.Target.Store + " on " + cmp.Or(o.of.Hardware.CPU, "an unknown processor")
}

// edgeOf returns the median of a figure over the searches' highest steps. Where it is not positive they are left out.
func edgeOf(all []observation, figure func(observation) float64) (value float64, source string) {
	var values []float64
	source = "the highest step that held, "
	for _, o := range all {
		if o.edge && figure(o) > 0 {
			if values = append(values, figure(o)); !o.capped {
				source = "at least: the server's limit was not reached, "
			}
		}
	}
	if len(values) == 0 {
		return 0, ""
	}
	slices.Sort(values)
	return values[(len(values)-1)/2], source + sourceOf(all[0])
}

func (c *Costs) calibrateEmbedded(all []observation) {
	c.Embedded.fit(samplesOf(all, func(o observation) float64 { return o.Server.CPUSeconds }), sourceOf(all[0]))
	c.Generator.fit(samplesOf(all, func(o observation) float64 { return o.Generator.CPUSeconds }), sourceOf(all[0]))
	load, source := edgeOf(all, func(o observation) float64 {
		if o.of.Target.Kind != "embedded" || o.of.Hardware.Cores < 1 {
			return 0 // the server's machine is unknown
		}
		w := WorkOf(o.Measurement)
		return (c.Embedded.Seconds(w).Value + c.Generator.Seconds(w).Value) / o.Seconds / float64(o.of.Hardware.Cores)
	})
	if load > 0 {
		c.EmbeddedHoldsTo = Cost{Figure{min(load, 1), Measured}, source}
	}
}

// calibrateDisk finds the size of a follow. A stopped server's tables hold its graph, and its newest posts are still in
// the log. Older ones can only add to the tables, so the least figure is the best, from a run where they are few.
func (c *Costs) calibrateDisk(results []*result.Result) {
	var sizes []float64
	for _, r := range results {
		follows := float64(r.Graph.Edges)
		for _, arm := range r.Arms {
			for _, run := range arm.Runs {
				d := run.Disk
				if d == nil || follows < 10_000 || d.Final.Bytes <= d.Final.LogBytes {
					continue
				}
				tables := float64(d.Final.Bytes - d.Final.LogBytes)
				if c.Pebble.Bytes(Stored{Posts: float64(d.Posts), Rows: float64(d.Rows), Changes: float64(d.Posts)}).Value < tables/2 {
					sizes = append(sizes, tables/follows)
				}
			}
		}
	}
	if len(sizes) > 0 {
		c.Pebble.Follow = Cost{Figure{slices.Min(sizes), Measured}, "a load test's tables over its follows"}
	}
}

func (c *Costs) calibrateProcesses(all []observation) {
	source := sourceOf(all[0])
	all = slices.DeleteFunc(slices.Clone(all), func(o observation) bool {
		return slices.ContainsFunc(o.Server.Nodes, func(n result.Node) bool { return n.Role == "all" })
	})
	if len(all) == 0 {
		c.note("Processes with --role all do not show the API's processor time apart from the workers', so both stay assumed.")
	}
	for role, cpu := range map[string]*CPU{"api": &c.API, "worker": &c.Worker} {
		cpu.fit(samplesOf(all, func(o observation) (seconds float64) {
			for _, node := range o.Server.Nodes {
				if node.Role == role {
					seconds += node.CPUSeconds
				}
			}
			return seconds
		}), source)
	}
}

func (c *Costs) calibrateDatabase(all []observation, e Evidence) {
	operations, source := edgeOf(all, func(o observation) float64 {
		h := History{TimelineLength: int(max(1, o.settings.TimelineLength))}
		q := queriesOf(WorkOf(o.Measurement), Traffic{ListPages: 1}, h, c)
		if d := o.Database; d != nil && d.Reads != nil {
			// A small test's caches are warmer than a plan assumes, so take the reads that were counted.
			q.reads = float64(d.Reads.Total) / float64(max(1, o.of.Target.ReplicationFactor)/2+1)
		}
		return q.operations(cmp.Or(o.of.Target.ReplicationFactor, e.Replicas), h, c) / o.Seconds
	})
	if operations == 0 || e.DatabaseVCPUs == 0 {
		c.note("The database's speed stays assumed: that needs a `saturate` result on %s, and --measured-vcpus.", c.Database)
		return
	}
	c.Operations = Cost{Figure{operations / float64(e.DatabaseVCPUs), Measured}, source}
	c.ClusterHoldsTo = Cost{Figure{1, Measured}, "db.operations is the rate that held the target"}
}
