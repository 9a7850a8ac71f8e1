package capacity

import (
	"fmt"
	"math"

	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/page"
)

// maxBacklog is the server's default: the most jobs that can wait in Redis.
const maxBacklog = 200_000

// Candidate is the load and the machines under one follow limit and pull threshold. Rates are per second, at peak.
type Candidate struct {
	Settings
	// TimelineWrites are fan-out's rows. DatabaseWrites and DatabaseReads are all partitions touched, before replication.
	TimelineWrites Figure `json:"timelineWritesPerSecond"`
	DatabaseWrites Figure `json:"databaseWritesPerSecond"`
	DatabaseReads  Figure `json:"databaseReadsPerSecond"`
	// Hottest is the busiest timeline's rows, which take the share HottestLoad of a shard.
	Hottest     Figure `json:"hottestPartitionWritesPerSecond"`
	HottestLoad Figure `json:"hottestPartitionShardShare"`

	// The Sampled readers lose the share Lost of their posts, and the heaviest MostLost.
	Sampled      Figure `json:"readersSampled"`
	SampledShare Figure `json:"shareOfReadersSampled"`
	Lost         Figure `json:"shareOfPostsLost"`
	MostLost     Figure `json:"shareLostByHeaviest"`

	// Disk is all replicas'. Each count of machines includes one that is down.
	Disk    Figure `json:"diskBytes"`
	Redis   Figure `json:"redisBytes"`
	Workers Figure `json:"workers"`
	API     Figure `json:"apiProcesses"`
	Nodes   Figure `json:"databaseNodes"`
	VCPUs   Figure `json:"vcpus"`
	// NodesSetBy is load, disk or replication. ReadShare is the part of the database's load that pages cause.
	NodesSetBy string `json:"nodesSetBy"`
	ReadShare  Figure `json:"shareOfDatabaseLoadFromPages"`
	// LargestPush is the seconds to push the largest pushed account's post, with what the peak leaves spare.
	LargestPush Figure `json:"largestPushSeconds"`
	// Problems are the targets that it misses.
	Problems []string `json:"problems,omitempty"`

	Embedded Embedded `json:"embedded"`
}

// Embedded is the same load on one embedded server of a node's size.
type Embedded struct {
	VCPUs Figure `json:"vcpusBusy"`
	Disk  Figure `json:"diskBytes"`
	// Saturation is the multiple of the peak at which it stops holding the P99 target.
	Saturation Figure   `json:"saturationMultiple"`
	Problems   []string `json:"problems,omitempty"`
}

// Saturation returns the multiple of a second's work at which an embedded server stops holding the P99 target, on
// cores that also give others seconds to other programs for that work.
func (c *Costs) Saturation(w Work, cores, others float64) Figure {
	busy := c.Embedded.Seconds(w)
	return derive(cores*c.EmbeddedHoldsTo.Value/(busy.Value+others), busy.Basis, c.EmbeddedHoldsTo.Basis)
}

func (p *Plan) size(s Settings, t Traffic) Candidate {
	w, c, graph, h := p.Workload, p.costs, p.population.Basis, p.Workload.history()
	t = t.withActive(c.Active.Value)
	work := t.Work(w.peak(w.PostsPerDay), w.Reads, w.peak(w.FollowsPerDay))
	q := queriesOf(work, t, h, c)
	rowsBasis := graph
	if c.Active.Value < 1 {
		rowsBasis = c.Active.Basis
	}
	hottest := work.Posts * t.Hottest
	out := Candidate{
		Settings: s, TimelineWrites: derive(work.Rows, rowsBasis),
		DatabaseWrites: derive(q.writes+q.conditional+q.trims, rowsBasis), DatabaseReads: derive(q.reads+q.trims, graph, c.CacheHits.Basis),
		Hottest:     derive(hottest, graph),
		HottestLoad: derive(hottest*(1+trimsPerRow(h)*trimCost(h, c))/c.Operations.Value, graph, c.Operations.Basis),
		Sampled:     Figure{t.Sampled, graph}, SampledShare: Figure{t.Sampled / t.Readers, graph},
		Lost: derive(t.Lost, graph), MostLost: derive(t.MostLost, graph),
		Redis: derive((t.Sampled+t.LargeAuthors)*c.RedisMember.Value+maxBacklog*c.RedisJob.Value, c.RedisMember.Basis),
	}

	stored := Stored{
		Follows: p.population.Follows, Posts: h.Posts, TextBytes: float64(w.TextBytes) * (1 - c.RepostShare.Value), Rows: t.RowsKept,
		Changes: (w.PostsPerDay + w.FollowsPerDay) * min(w.Days, store.Retention.Hours()/24),
	}
	out.Embedded = p.sizeEmbedded(work, t, stored)
	// A CQL window has grown by half, on average, since its last trim.
	stored.Rows += t.FullRows / 2
	oneCopy := c.CQL.Bytes(stored)
	out.Disk = derive(oneCopy.Value*float64(w.Replicas), graph, oneCopy.Basis)

	load := min(c.Ceiling.Value, c.ClusterHoldsTo.Value)
	processes := func(busy Figure) Figure {
		return derive(1+max(1, math.Ceil(busy.Value/load/float64(w.ProcessVCPUs))), graph, busy.Basis)
	}
	workersBusy := c.Worker.Seconds(work)
	out.Workers, out.API = processes(workersBusy), processes(c.API.Seconds(work))

	operations, perNode := q.operations(w.Replicas, h, c), c.Operations.Value*float64(w.NodeVCPUs)
	out.ReadShare = derive(queriesOf(t.Work(0, w.Reads, 0), t, h, c).operations(w.Replicas, h, c)/operations, graph, c.CacheHits.Basis)
	out.Nodes, out.NodesSetBy = derive(float64(w.Replicas), graph, c.Operations.Basis), "replication"
	if n := 1 + math.Ceil(operations/load/perNode); n > out.Nodes.Value {
		out.Nodes.Value, out.NodesSetBy = n, "load"
	}
	if n := math.Ceil(out.Disk.Value / c.DiskFill.Value / w.NodeDisk); n > out.Nodes.Value {
		out.Nodes, out.NodesSetBy = derive(n, out.Disk.Basis), "disk"
	}

	// One post's ranges reach at most that many workers. More are added for it while that can meet the target.
	byDatabase := t.LargestPushed * float64(w.Replicas) / (out.Nodes.Value*perNode - operations)
	byWorkers := func(n float64) float64 {
		return t.LargestPushed * c.Worker.Row.Value / 1e6 / (min(n, listRanges) * (float64(w.ProcessVCPUs) - workersBusy.Value/n))
	}
	for n := out.Workers.Value; n <= listRanges; n++ {
		if max(byDatabase, byWorkers(n)) <= w.PushTarget.Seconds() {
			out.Workers.Value = n
			break
		}
	}
	out.LargestPush = derive(max(byDatabase, byWorkers(out.Workers.Value)), graph, c.Worker.Row.Basis, c.Operations.Basis)
	out.VCPUs = derive(out.Nodes.Value*float64(w.NodeVCPUs)+(out.Workers.Value+out.API.Value)*float64(w.ProcessVCPUs),
		out.Nodes.Basis, out.Workers.Basis, out.API.Basis)

	if out.LargestPush.Value > w.PushTarget.Seconds() {
		out.Problems = append(out.Problems, "slow push")
	}
	// Its shard also has an even part of everything else.
	if out.HottestLoad.Value+operations/perNode/max(1, out.Nodes.Value-1) > c.ClusterHoldsTo.Value && out.HottestLoad.Value > 0.05 {
		out.Problems = append(out.Problems, "hot shard")
	}
	if out.SampledShare.Value > w.MaxSampled {
		out.Problems = append(out.Problems, "many sampled")
	}
	return out
}

func (p *Plan) sizeEmbedded(work Work, t Traffic, stored Stored) Embedded {
	w, c, graph := p.Workload, p.costs, p.population.Basis
	cores := min(float64(w.NodeVCPUs), c.EmbeddedCores.Value)
	busy, disk, saturation := c.Embedded.Seconds(work), c.Pebble.Bytes(stored), c.Saturation(work, cores, 0)
	e := Embedded{
		VCPUs: derive(busy.Value, graph, busy.Basis), Disk: derive(disk.Value, graph, disk.Basis),
		Saturation: derive(saturation.Value, graph, saturation.Basis),
	}
	if room := cores * min(c.Ceiling.Value, c.EmbeddedHoldsTo.Value); busy.Value > room {
		e.Problems = append(e.Problems, fmt.Sprintf("it would keep %s vCPUs busy (%s), and should keep at most %s", page.Significant(busy.Value), e.VCPUs.Basis, page.Significant(room)))
	}
	if room := min(w.NodeDisk*c.DiskFill.Value, c.EmbeddedBytes.Value); disk.Value > room {
		e.Problems = append(e.Problems, fmt.Sprintf("it would store %s (%s), and should store at most %s", size(disk.Value), e.Disk.Basis, size(room)))
	}
	if t.LargestPushed*c.Embedded.Row.Value/1e6 > w.PushTarget.Seconds() {
		e.Problems = append(e.Problems, "its largest push would miss the target")
	}
	return e
}
