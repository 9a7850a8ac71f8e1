package capacity

import (
	"errors"
	"fmt"
	"time"
)

// Workload is what a deployment must carry, and on what.
type Workload struct {
	// PostsPerDay includes reposts. Posts and follows peak at PeakFactor times their mean; Reads is already the peak.
	PostsPerDay   float64 `json:"postsPerDay"`
	FollowsPerDay float64 `json:"followsPerDay"`
	PeakFactor    float64 `json:"peakFactor"`
	Reads         float64 `json:"readsPerSecond"`
	// Days of posts are on disk.
	Days           float64 `json:"days"`
	TextBytes      int     `json:"textBytes"`
	PageSize       int     `json:"pageSize"`
	TimelineLength int     `json:"timelineLength"`

	Replicas     int     `json:"replicationFactor"`
	NodeVCPUs    int     `json:"nodeVcpus"`
	NodeDisk     float64 `json:"nodeDiskBytes"`
	ProcessVCPUs int     `json:"processVcpus"`

	// FollowLimits and PullThresholds are the candidates. Lossless is always one.
	FollowLimits   []int64 `json:"followLimits"`
	PullThresholds []int64 `json:"pullThresholds"`
	// A candidate must push its largest post within PushTarget, and sample at most the share MaxSampled of readers.
	PushTarget time.Duration `json:"pushTargetNanoseconds"`
	MaxSampled float64       `json:"maxSampled"`
	// MinSaving is the share of all vCPUs that more loss must save to be recommended.
	MinSaving float64 `json:"minSaving"`
}

const maxCandidates = 12

func (w Workload) validate() error {
	for _, r := range []struct {
		name           string
		value, low, to float64
	}{
		{"posts a day", w.PostsPerDay, 1, 1e12}, {"follows a day", w.FollowsPerDay, 0, 1e12}, {"the peak factor", w.PeakFactor, 1, 1000},
		{"reads a second", w.Reads, 0, 1e9}, {"days", w.Days, 1, 36500}, {"text bytes", float64(w.TextBytes), 0, 1 << 20},
		{"the page size", float64(w.PageSize), 1, 100}, {"the timeline length", float64(w.TimelineLength), 1, 100_000},
		{"the replication factor", float64(w.Replicas), 1, 9}, {"a node's vCPUs", float64(w.NodeVCPUs), 1, 4096},
		{"a node's disk in bytes", w.NodeDisk, 1e9, 1e16}, {"a process's vCPUs", float64(w.ProcessVCPUs), 1, 4096},
		{"the push target in seconds", w.PushTarget.Seconds(), 0.001, 86400},
		{"the share of readers sampled", w.MaxSampled, 0, 1}, {"the least saving", w.MinSaving, 0, 1},
		{"the number of follow limits", float64(len(w.FollowLimits)), 0, maxCandidates},
		{"the number of pull thresholds", float64(len(w.PullThresholds)), 1, maxCandidates},
	} {
		if !(r.value >= r.low && r.value <= r.to) {
			return fmt.Errorf("%s must be from %.10g to %.10g, not %.10g", r.name, r.low, r.to, r.value)
		}
	}
	for _, list := range [][]int64{w.FollowLimits, w.PullThresholds} {
		for _, n := range list {
			if n < 0 {
				return errors.New("a follow limit or pull threshold cannot be negative; 0 turns it off")
			}
		}
	}
	return nil
}

const secondsPerDay = 86400

func (w Workload) peak(perDay float64) float64 { return perDay / secondsPerDay * w.PeakFactor }

func (w Workload) history() History {
	return History{Posts: w.PostsPerDay * w.Days, TimelineLength: w.TimelineLength, PageSize: w.PageSize}
}
