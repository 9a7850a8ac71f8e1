package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Evidence is load tests, and what they cannot say of themselves.
type Evidence struct {
	Results []*result.Result
	// DatabaseVCPUs is the size of a database on other machines, or 0 if unknown. Replicas is for results that do not record it.
	DatabaseVCPUs, Replicas int
}

// observation is one usable measurement. edge says that it is the highest step of a search to hold the P99 target.
type observation struct {
	result.Measurement
	of     *result.Result
	length int
	edge   bool
}

// Calibrate replaces assumptions with what load tests measured. A measurement prices only the store that it ran on:
// Pebble's price the embedded server, and one CQL database's never price another.
func (c *Costs) Calibrate(e Evidence) {
	byStore := map[string][]observation{}
	for _, r := range e.Results {
		byStore[r.Target.Store] = append(byStore[r.Target.Store], c.observations(r)...)
	}
	if all := byStore[Pebble]; len(all) > 0 {
		fitCPU(&c.Embedded, all, func(o observation) float64 { return o.Server.CPUSeconds })
		fitCPU(&c.Generator, all, func(o observation) float64 { return o.Generator.CPUSeconds })
		setByEdge(&c.EmbeddedHoldsTo, all, func(o observation) float64 {
			if o.of.Target.Kind != "embedded" {
				return 0 // the server's machine is unknown
			}
			return min(1, c.Busy(o.of.Target, WorkOf(o.Measurement), 0)/o.Seconds/float64(max(1, o.of.Hardware.Cores)))
		})
		c.fitDisk(Pebble, all)
		c.note("Pebble's measurements price the embedded server alone, and no part of a cluster.")
	}
	other := map[string]string{ScyllaDB: Cassandra, Cassandra: ScyllaDB}[c.Database]
	if all := byStore[c.Database]; len(all) > 0 {
		c.calibrateProcesses(all)
		c.calibrateDatabase(all, e)
		c.fitDisk(c.Database, all)
	} else if row := c.Worker[perRow]; len(byStore[other]) > 0 {
		c.calibrateProcesses(byStore[other])
		c.Worker[perRow] = row // rows are batched for Cassandra and not for ScyllaDB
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

// observations returns a result's usable measurements. Work costs far less on a busy machine, where calls share wake-ups and
// batches, so of a search only the steps near the highest that held are used.
func (c *Costs) observations(r *result.Result) (all []observation) {
	const near = 0.7
	var busy float64
	for _, arm := range r.Arms {
		for _, run := range arm.Runs {
			steps, edge := []result.Step{{Measurement: run.Measurement}}, 0.0
			if run.Saturation != nil {
				steps = slices.Clone(run.Saturation.Steps)
			}
			steps = slices.DeleteFunc(steps, func(step result.Step) bool {
				errors, total := step.Timings.Errors()
				return !step.Drained || errors*100 > total || arm.Settings.Fanout == "classic" || r.Verdict == result.Wrong
			})
			for _, step := range steps {
				if read, _ := step.Timings[scenario.TimelineRead].Quantile(0.99); len(step.Failures) == 0 && read <= c.P99 {
					edge = max(edge, step.Multiple)
				}
			}
			for _, step := range steps {
				if edge == 0 || len(step.Failures) == 0 && step.Multiple >= near*edge && step.Multiple <= edge {
					all = append(all, observation{step.Measurement, r, int(max(1, arm.Settings.TimelineLength)), edge > 0 && step.Multiple == edge})
					busy += step.Server.CPUSeconds
				}
			}
			if len(all) > 0 && run.Saturation != nil && (edge == 0 || run.Saturation.AtLeast) {
				c.note("%s did not find the highest load with a read P99 under %v, so that load is assumed or too low.", r.Scenario.Name, c.P99)
			}
		}
	}
	if len(all) == 0 {
		c.note("%s was not used: it has no pipeline run that drained with correct timelines and under 1%% errors.", r.Scenario.Name)
	} else if busy < 1 || r.Verdict == result.Invalid {
		c.note("%s used under a second of processor time or is marked invalid, so costs fitted to it are rough.", r.Scenario.Name)
	}
	return all
}

// WorkOf returns the work of a measurement, with the reads that watched its posts.
func WorkOf(m result.Measurement) cost.Work {
	const probePage = 5
	reads, probes := m.Achieved.Reads*m.Seconds, float64(m.Probes.Reads)
	return cost.Work{
		Posts: m.Achieved.Posts*m.Seconds + float64(m.Timings[scenario.DeleteAck].Count), ListPages: float64(m.Server.PostsPushed),
		Rows: float64(m.Server.RowsWritten), Dropped: float64(m.Server.RowsDropped + m.Server.RowsSkipped),
		Pages: reads + probes, Items: reads*m.ItemsPerPage + probes*probePage, Follows: m.Achieved.Follows * m.Seconds,
	}
}

// Busy returns the processor time of some work in a load test: Fanline's, the generator's and a cluster's database's.
func (c *Costs) Busy(on result.Target, w cost.Work, length int) float64 {
	if on.Store == Pebble {
		return c.Embedded.Seconds(w).Value + c.Generator.Seconds(w).Value
	}
	return c.API.Seconds(w).Value + c.Worker.Seconds(w).Value + c.Generator.Seconds(w).Value + c.DatabaseSeconds(w.Queries(length), on.ReplicationFactor, length)
}

func sourceOf(o observation) string {
	if o.of.Target.Kind == "existing" || o.of.Hardware.CPU == "" {
		return "with " + o.of.Target.Store
	}
	return "with " + o.of.Target.Store + " on " + o.of.Hardware.CPU
}

func fitCPU(p *Prices, all []observation, cpu func(observation) float64) {
	samples := make([]sample, len(all))
	for i, o := range all {
		samples[i] = sample{cpuAmounts(WorkOf(o.Measurement)), cpu(o), o.Seconds}
	}
	p.fit(samples, sourceOf(all[0]))
}

// setByEdge sets a cost to the median of a figure over the searches' highest steps, where that is positive.
func setByEdge(c *Cost, all []observation, figure func(observation) float64) bool {
	var values []float64
	for _, o := range all {
		if o.edge && figure(o) > 0 {
			values = append(values, figure(o))
		}
	}
	if slices.Sort(values); len(values) > 0 {
		*c = Cost{Figure{values[(len(values)-1)/2], Measured}, "the highest step that held, " + sourceOf(all[0])}
	}
	return len(values) > 0
}

// StoredBy returns what a load test stored. Its posts' ids are counters, which halve a CQL timeline's rows.
// Its follows came in bulk, so the change feed holds just their ids.
func StoredBy(r *result.Result, posts, rows float64) Stored {
	mix, untrimmed := r.Scenario.Load, float64(r.Graph.Accounts)*float64(max(1, r.Arms[0].Settings.TimelineLength))/3
	rows = untrimmed * math.Log1p((rows+posts)/untrimmed) // the heaviest readers' windows are full long before the mean one is
	if r.Target.Store != Pebble {
		rows /= 2
	}
	return Stored{
		Follows: 1.3 * float64(r.Graph.Edges), Accounts: float64(r.Graph.Accounts), Posts: posts, Rows: rows, Changes: posts,
		IDBytes: cmp.Or(r.Graph.IDBytes, 32), TextBytes: float64(mix.TextBytes) * (1 - mix.RepostShare),
	}
}

// fitDisk scales all sizes alike, to the tables that the runs left.
func (c *Costs) fitDisk(store string, all []observation) {
	p, _ := c.sizes(store)
	var measured, expected float64
	for _, o := range slices.CompactFunc(slices.Clone(all), func(a, b observation) bool { return a.of == b.of }) {
		if d := o.of.Arms[0].Runs[0].Disk; d != nil && d.Flushed && o.of.Graph.Edges >= 10_000 {
			measured += float64(d.Final.Bytes - d.Final.LogBytes)
			expected += c.Bytes(store, StoredBy(o.of, float64(d.Posts), float64(d.Rows))).Value
		}
	}
	for k := 0; k < len(p) && measured > 0; k++ {
		p[k] = Cost{Figure{p[k].Value * measured / expected, Extrapolated}, "scaled to the tables of runs " + sourceOf(all[0])}
	}
}

func (c *Costs) calibrateProcesses(all []observation) {
	fitCPU(&c.Generator, all, func(o observation) float64 { return o.Generator.CPUSeconds })
	for role, prices := range map[string]*Prices{"api": &c.API, "worker": &c.Worker} {
		fitCPU(prices, all, func(o observation) (seconds float64) {
			for _, node := range o.Server.Nodes {
				if node.Role == "all" {
					c.note("Processes with --role all do not show the API's processor time apart from the workers', so both stay assumed.")
					return 0
				}
				if node.Role == role {
					seconds += node.CPUSeconds
				}
			}
			return seconds
		})
	}
}

// calibrateDatabase fits a database on the generator's machine to the processor time that nothing else used. Of one elsewhere, only
// the highest rate is known.
func (c *Costs) calibrateDatabase(all []observation, e Evidence) {
	replicas := func(o observation) int { return cmp.Or(o.of.Target.ReplicationFactor, e.Replicas) }
	queries := func(o observation) cost.Queries {
		q := WorkOf(o.Measurement).Queries(o.length)
		if d := o.Database; d != nil && d.Reads != nil { // in a small graph, rows for one reader often share a write
			q.Reads = float64(d.Reads.Total) / float64(replicas(o)/2+1)
			q.Rows = min(q.Rows, float64(d.Writes.ByTable["timelines"])/float64(replicas(o)))
		}
		return q
	}
	var samples []sample
	for _, o := range all {
		if machine := o.Generator.MachineBusy * float64(o.of.Hardware.Cores) * o.Seconds; o.of.Target.LocalDatabase {
			samples = append(samples, sample{c.databaseAmounts(queries(o), replicas(o), o.length), machine - o.Server.CPUSeconds - o.Generator.CPUSeconds, o.Seconds})
		}
	}
	setByEdge(&c.Polling, all, func(o observation) (reads float64) {
		for _, table := range []string{"outbox", "jobs", "sweeps", "notices"} {
			reads += float64(cmp.Or(cmp.Or(o.Database, new(result.Database)).Reads, new(result.Partitions)).ByTable[table])
		}
		return reads / o.Seconds / float64(1+o.of.Target.Workers)
	})
	row := Cost{Figure{1 / c.Operations.Value, Assumed}, ""}
	prices := Prices{row, row, row}
	if prices.fit(samples, sourceOf(all[0])); prices[0] != row {
		c.Operations = Cost{Figure{1 / prices[0].Value, prices[0].Basis}, prices[0].Source}
		for i, relative := range []*Cost{&c.Statement, &c.Conditional, &c.Read, &c.ScannedRow} {
			fitted := prices[1+i/2]
			*relative = Cost{Figure{relative.Value * fitted.Value / prices[0].Value, fitted.Basis}, fitted.Source}
		}
		setByEdge(&c.ClusterHoldsTo, all, func(o observation) float64 { return o.Generator.MachineBusy })
	} else if e.DatabaseVCPUs > 0 && setByEdge(&c.Operations, all, func(o observation) float64 {
		return c.DatabaseSeconds(queries(o), replicas(o), o.length) * c.Operations.Value / o.Seconds / float64(e.DatabaseVCPUs)
	}) {
		c.ClusterHoldsTo = Cost{Figure{1, Measured}, "db.operations is the rate that held the target"}
	} else {
		c.note("The database's speed stays assumed: that needs a `saturate` result on %s, and --measured-vcpus.", c.Database)
	}
}
