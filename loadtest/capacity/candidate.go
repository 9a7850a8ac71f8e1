package capacity

import (
	"fmt"
	"math"

	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/page"
)

// streamBytes is the memory of an open stream over REST, the larger kind.
const streamBytes = 64 << 10

// Settings are compared on a usual node, so that the size of the caller's does not decide them.
const usualVCPUs, usualDisk = 16, 3e12

// The problems of a cluster.
const slowPush, hotShard, manySampled = "slow push", "hot shard", "many sampled"

// Candidate is the load and the machines under one follow limit and pull threshold. Rates are per second, at peak.
type Candidate struct {
	cost.Settings
	TimelineWrites Figure `json:"timelineWritesPerSecond"`
	DatabaseWrites Figure `json:"databaseWritesPerSecond"`
	DatabaseReads  Figure `json:"databaseReadsPerSecond"`
	Hottest        Figure `json:"hottestPartitionWritesPerSecond"`
	HottestLoad    Figure `json:"hottestPartitionShardShare"`
	Sampled        Figure `json:"readersSampled"`
	SampledShare   Figure `json:"shareOfReadersSampled"`
	Lost           Figure `json:"shareOfPostsLost"`
	MostLost       Figure `json:"shareLostByHeaviest"`
	CacheHits      Figure `json:"shareOfPostsCached"`
	// Memory is one API process's, and Disk all replicas'. Each count of machines includes one that is down.
	Memory       Figure `json:"apiMemoryBytes"`
	Disk         Figure `json:"diskBytes"`
	Redis        Figure `json:"redisBytes"`
	Workers      Figure `json:"workers"`
	API          Figure `json:"apiProcesses"`
	Nodes        Figure `json:"databaseNodes"`
	NodesForLoad Figure `json:"databaseNodesForLoad"`
	NodesForDisk Figure `json:"databaseNodesForDisk"`
	VCPUs        Figure `json:"vcpus"`
	// NodesSetBy is load, disk or replication. ReadShare is the part of the database's load that pages cause.
	NodesSetBy string `json:"nodesSetBy"`
	ReadShare  Figure `json:"shareOfDatabaseLoadFromPages"`
	// LargestPush is the seconds to push the largest pushed account's post, with what the peak leaves spare.
	LargestPush Figure `json:"largestPushSeconds"`
	// Problems are the targets that it misses.
	Problems []string `json:"problems,omitempty"`
	Embedded Embedded `json:"embedded"`

	// load is in vCPUs, and expense adds those that come with the disks and the replicas. Both are the same for any size of machine.
	load, expense float64
	// used is the share that it needs of its nodes' vCPUs or disks, whichever is greater.
	used float64
}

// Embedded is the same load on one embedded server of a node's size.
type Embedded struct {
	VCPUs  Figure `json:"vcpusBusy"`
	Disk   Figure `json:"diskBytes"`
	Memory Figure `json:"memoryBytes"`
	// Saturation is the multiple of the peak at which it stops holding the P99 target.
	Saturation Figure   `json:"saturationMultiple"`
	Problems   []string `json:"problems,omitempty"`

	// used is the share that it needs of its vCPUs or its disk, whichever is greater.
	used float64
}

// ProcessMemory is for one of some processes. The collector lets the heap grow to twice what is in use, but not far past the caches' size.
func (c *Costs) ProcessMemory(t Traffic, w Workload, processes float64) float64 {
	return c.Memory.Value + min(2*t.Cached, t.Cached+200<<20) + w.Streams/processes*streamBytes
}

// Size returns the machines that some settings need.
func (p *Population) Size(s cost.Settings, w Workload, c *Costs) Candidate {
	graph, t, load := p.Basis, p.Traffic(s, w, c), min(c.Ceiling.Value, c.ClusterHoldsTo.Value)
	workersBusy, forStreams := c.Worker.Seconds(t.Work), w.Streams/c.Streams.Value
	processes := func(busy Figure, atLeast float64) Figure {
		return derive(1+math.Ceil(max(1, atLeast, busy.Value/load/float64(w.ProcessVCPUs))), graph, busy.Basis)
	}
	out := Candidate{
		Settings: s, TimelineWrites: derive(t.Rows, graph), Hottest: derive(t.Hottest, graph), HottestLoad: derive(t.Hottest/c.Operations.Value, graph, c.Operations.Basis),
		Sampled: Figure{t.Heavy, graph}, SampledShare: Figure{t.Heavy / t.Readers, graph}, Lost: derive(t.Lost, graph), MostLost: derive(t.MostLost, graph),
		Redis:   derive((t.Heavy+t.LargeAuthors)*c.RedisMember.Value+overload.DefaultMaxBacklog*c.RedisJob.Value, c.RedisMember.Basis),
		Workers: processes(workersBusy, 1), API: processes(c.API.Seconds(t.Work), forStreams),
	}
	out.Embedded = p.SizeEmbedded(t, s, w, c)
	// Misses need more processes, which miss a little more again. Only the first of those steps is counted.
	t = p.WithCaches(t, s, w, c, out.API.Value, w.CacheMiB*(1<<20))
	apiBusy := c.API.Seconds(t.Work)
	out.API = processes(apiBusy, forStreams)
	q, oneCopy := t.Queries(w.TimelineLength).WithPolling(c.Polling.Value, out.API.Value+out.Workers.Value), c.Bytes(c.Database, t.Stored)
	busy, pages := c.DatabaseSeconds(q, w.Replicas, w.TimelineLength), cost.Work{Pages: t.Pages, Refreshes: t.Refreshes, Items: t.Items, Misses: t.Misses}
	out.DatabaseWrites, out.DatabaseReads = derive(q.PartitionsWritten(), graph), derive(q.PartitionsRead(), graph)
	out.CacheHits, out.Memory = derive(t.Hits, graph), derive(c.ProcessMemory(t, w, out.API.Value), graph, c.Memory.Basis)
	out.ReadShare = derive(c.DatabaseSeconds(pages.Queries(w.TimelineLength), w.Replicas, w.TimelineLength)/busy, graph, c.Read.Basis)
	out.Disk = derive(oneCopy.Value*float64(w.Replicas), graph, oneCopy.Basis)
	// One node is spare, and the fewest processes have as many vCPUs again.
	out.load = 2*usualVCPUs + (busy+apiBusy.Value+workersBusy.Value)/load
	out.expense = out.load + max(0, (max(float64(w.Replicas), out.Disk.Value/c.DiskFill.Value/usualDisk)-1)*usualVCPUs-busy/load)

	out.NodesForLoad = derive(1+math.Ceil(busy/load/float64(w.NodeVCPUs)), graph, c.Operations.Basis)
	if out.Nodes, out.NodesSetBy = out.NodesForLoad, "load"; out.Nodes.Value <= float64(w.Replicas) {
		out.Nodes.Value, out.NodesSetBy = float64(w.Replicas), "replication"
	}
	if out.NodesForDisk = derive(math.Ceil(out.Disk.Value/c.DiskFill.Value/w.NodeDisk), out.Disk.Basis); out.NodesForDisk.Value > out.Nodes.Value {
		out.Nodes, out.NodesSetBy = out.NodesForDisk, "disk"
	}
	out.used = max(busy/load/float64(w.NodeVCPUs)/(out.Nodes.Value-1), out.Disk.Value/c.DiskFill.Value/w.NodeDisk/out.Nodes.Value)
	// One post's ranges reach at most that many workers. More are added for it while that can meet the target.
	rows := t.LargestPushed * w.Active
	push := func(workers float64) float64 {
		return max(rows*float64(w.Replicas)/c.Operations.Value/(out.Nodes.Value*float64(w.NodeVCPUs)-busy),
			rows*c.Worker[perRow].Value/1e6/min(workers, cost.Ranges)/(float64(w.ProcessVCPUs)-workersBusy.Value/workers))
	}
	for push(out.Workers.Value) > w.PushTarget.Seconds() && push(max(out.Workers.Value, cost.Ranges)) <= w.PushTarget.Seconds() {
		out.Workers.Value++
	}
	out.LargestPush = derive(push(out.Workers.Value), graph, c.Worker[perRow].Basis, c.Operations.Basis)
	out.VCPUs = derive(out.Nodes.Value*float64(w.NodeVCPUs)+(out.Workers.Value+out.API.Value)*float64(w.ProcessVCPUs), out.Nodes.Basis, out.Workers.Basis, out.API.Basis)
	for i, missed := range []bool{out.LargestPush.Value > w.PushTarget.Seconds(), t.Hottest > c.HotRows.Value, out.SampledShare.Value > w.MaxSampled} {
		if missed {
			out.Problems = append(out.Problems, [...]string{slowPush, hotShard, manySampled}[i])
		}
	}
	return out
}

// SizeEmbedded puts traffic on one server, which gives three quarters of its cache to Pebble's blocks.
func (p *Population) SizeEmbedded(t Traffic, s cost.Settings, w Workload, c *Costs) (e Embedded) {
	cores, cache := min(float64(w.NodeVCPUs), c.EmbeddedCores.Value), w.CacheMiB*(1<<20)
	t = p.WithCaches(t, s, w, c, 1, cache/4)
	busy, disk := c.Embedded.Seconds(t.Work), c.Bytes(Pebble, t.Stored)
	e.Disk, e.VCPUs = derive(disk.Value, p.Basis, disk.Basis), derive(busy.Value*(1+c.Tenfold.Value*math.Log10(max(1, disk.Value/1e9))), p.Basis, busy.Basis)
	e.Saturation = derive(cores*c.EmbeddedHoldsTo.Value/max(e.VCPUs.Value, 1e-9), e.VCPUs.Basis, c.EmbeddedHoldsTo.Basis)
	e.Memory = derive(c.ProcessMemory(t, w, 1)+min(cache*3/4, disk.Value), p.Basis, c.Memory.Basis)
	allowed, room := cores*min(c.Ceiling.Value, c.EmbeddedHoldsTo.Value), w.NodeDisk*c.EmbeddedFill.Value
	if e.used = max(e.VCPUs.Value/allowed, disk.Value/room); e.VCPUs.Value > allowed {
		e.Problems = append(e.Problems, fmt.Sprintf("it would keep %s vCPUs busy, and should keep at most %s of the %g that it can use",
			page.Significant(e.VCPUs.Value), page.Significant(allowed), cores))
	}
	if disk.Value > room {
		e.Problems = append(e.Problems, fmt.Sprintf("it would store %s, and its disk has room for %s", size(disk.Value), size(room)))
	}
	if push := t.LargestPushed * w.Active * c.Embedded[perRow].Value / 1e6; push > w.PushTarget.Seconds() {
		e.Problems = append(e.Problems, "its largest push would take "+page.Seconds(push))
	}
	if w.Streams > c.Streams.Value {
		e.Problems = append(e.Problems, fmt.Sprintf("it holds at most %s streams, unless you raise --max-streams and assume process.streams to match", page.Count(c.Streams.Value)))
	}
	return e
}
