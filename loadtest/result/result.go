// Package result is what a load test found, in the form of result.json. Every figure is measured, except those
// under Derived.
package result

import (
	"time"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Format is the value of Result.Format.
const Format = "fanline-loadtest/1"

// Result is one invocation of a scenario.
type Result struct {
	Format  string    `json:"format"`
	Verdict Verdict   `json:"verdict"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Scenario is as it ran, after scaling and flags. Saved on its own, it is a scenario file.
	Scenario scenario.Scenario `json:"scenario"`
	Build    Build             `json:"build"`
	// Hardware is the generator's machine, where throwaway servers run too.
	Hardware Hardware    `json:"hardware"`
	Target   Target      `json:"target"`
	Graph    graph.Stats `json:"graph"`
	// GraphFile is the name of the edge list, or empty for a synthetic graph.
	GraphFile string `json:"graphFile,omitempty"`
	// HeavyAbove is the follow count past which a reader counts as heavy, in every arm.
	HeavyAbove int64    `json:"heavyAbove"`
	Arms       []Arm    `json:"arms"`
	Notes      []string `json:"notes,omitempty"`
	// Unfinished is the error that kept the remaining runs from being made, if any.
	Unfinished string `json:"unfinished,omitempty"`
}

// Build identifies the generator's program, which throwaway servers share.
type Build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
}

// Hardware describes a machine.
type Hardware struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memoryBytes"`
}

// Target is what was driven.
type Target struct {
	// Kind is embedded or cluster for throwaway servers, else existing.
	Kind string `json:"kind"`
	// Store is pebble, cassandra or scylladb, as the server reports it.
	Store    string `json:"store"`
	Version  string `json:"version"`
	Protocol string `json:"protocol"`
	// Workers and ReplicationFactor are set for a throwaway cluster.
	Workers           int `json:"workers,omitempty"`
	ReplicationFactor int `json:"replicationFactor,omitempty"`
	// LocalDatabase says that its database shared the generator's machine.
	LocalDatabase bool `json:"localDatabase,omitempty"`
	// IDPrefix begins every account made on an existing server.
	IDPrefix string `json:"idPrefix,omitempty"`
}

// Arm is the runs of one set of server settings.
type Arm struct {
	Name     string   `json:"name"`
	Settings Settings `json:"settings"`
	Checks   []Check  `json:"checks,omitempty"`
	Runs     []Run    `json:"runs"`
}

// Settings are those in force, as the server reports them.
type Settings struct {
	// Fanout is pipeline or classic, or both if the workers differ. It is empty if no worker had reported.
	Fanout              string  `json:"fanout,omitempty"`
	FollowLimit         int64   `json:"followLimit"`
	PullThreshold       int64   `json:"pullThreshold"`
	TimelineLength      int64   `json:"timelineLength"`
	CacheRefreshSeconds float64 `json:"cacheRefreshSeconds"`
}

// Run is one repeat of an arm.
type Run struct {
	// SeedSeconds is how long the graph took to import and settle, for this run or for an earlier one that it shares.
	SeedSeconds float64 `json:"seedSeconds"`
	// Measurement is, in a search, the highest step that held, or the lowest if none did.
	Measurement
	Saturation   *Saturation   `json:"saturation,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
	// Disk is set for a throwaway embedded server, and in a validation for a cluster.
	Disk *Disk `json:"disk,omitempty"`
}

// Verification is the comparison of served timelines with the facts, after the load.
type Verification struct {
	Readers int `json:"readers"`
	Items   int `json:"items"`
	// Differences describes each wrong timeline.
	Differences []string `json:"differences,omitempty"`
}

// Disk is a stopped server's data directory, with only the graph and again after the run. No compaction is forced.
type Disk struct {
	Seeded Usage `json:"seeded"`
	Final  Usage `json:"final"`
	// Flushed says that nothing of Final was only in a log or in memory.
	Flushed bool `json:"flushed,omitempty"`
	// Posts and Rows were written between the two, history and warm-up included.
	Posts int64 `json:"posts"`
	Rows  int64 `json:"rows"`
}

// Usage is the size of a directory's files. LogBytes is the part of it in write-ahead logs.
type Usage struct {
	Bytes    int64 `json:"bytes"`
	LogBytes int64 `json:"logBytes"`
}

// Saturation is a search for the highest rate that holds.
type Saturation struct {
	// Multiple is that rate over the scenario's load, or 0 if no rate held.
	Multiple float64 `json:"multiple"`
	Offered  Rates   `json:"offered"`
	// AtLeast is set when the server's own limit was not reached: the generator gave out, or the steps ran out.
	AtLeast bool `json:"atLeast,omitempty"`
	// Limit says what failed at the next rate up.
	Limit string `json:"limit"`
	Steps []Step `json:"steps"`
}

// Step is one rate of a search. It held if it has no failures.
type Step struct {
	Multiple float64  `json:"multiple"`
	Failures []string `json:"failures,omitempty"`
	Measurement
}

// Rules returns the settings that decide which rows a post costs.
func (s Settings) Rules() cost.Settings {
	return cost.Settings{FollowLimit: s.FollowLimit, PullThreshold: s.PullThreshold}
}
