package capacity

import (
	"cmp"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/bounds"
)

// Workload is what a deployment must carry, and on what. Its fields are named after the command's flags.
type Workload struct {
	// Posts, with reposts, and follows peak at PeakFactor times their mean. The rates for each second are already the peak's.
	PostsPerDay   float64 `json:"postsPerDay"`
	FollowsPerDay float64 `json:"followsPerDay"`
	PeakFactor    float64 `json:"peakFactor"`
	Reads         float64 `json:"readsPerSecond"`
	Refreshes     float64 `json:"refreshesPerSecond"`
	ListReads     float64 `json:"listReadsPerSecond"`
	TopicReads    float64 `json:"topicReadsPerSecond"`
	Streams       float64 `json:"streams"`
	TopicsPerPost float64 `json:"topicsPerPost"`
	Active        float64 `json:"activeShare"`

	Days           float64 `json:"days"`
	TextBytes      int     `json:"textBytes"`
	PageSize       int     `json:"pageSize"`
	TimelineLength int     `json:"timelineLength"`
	CacheMiB       float64 `json:"cacheMiB"`
	Replicas       int     `json:"replicationFactor"`
	NodeVCPUs      int     `json:"nodeVcpus"`
	NodeDisk       float64 `json:"nodeDiskBytes"`
	ProcessVCPUs   int     `json:"processVcpus"`
	NodePrice      float64 `json:"nodePrice,omitempty"`
	ProcessPrice   float64 `json:"processPrice,omitempty"`

	FollowLimits   []int64       `json:"followLimits"`
	PullThresholds []int64       `json:"pullThresholds"`
	PushTarget     time.Duration `json:"pushTargetNanoseconds"`
	MaxSampled     float64       `json:"maxSampled"`
	MinSaving      float64       `json:"minSaving"`
	// NotGiven lists the flags whose values are guesses, which widens their ranges.
	NotGiven []string `json:"notGiven,omitempty"`
	// Uptime is the seconds for which the caches have been filling, or 0 for as long as they need.
	Uptime float64 `json:"-"`
}

func (w Workload) validate() error {
	const perSecond, share, money = "a second", "(a share)", "a month"
	least := func(list []int64) float64 { return float64(slices.Min(append([]int64{0}, list...))) }
	return cmp.Or(
		bounds.Check("--peak-factor", w.PeakFactor, 1, 1000, "times the mean"), bounds.Check("--posts-per-day", w.PostsPerDay, 1, 1e12, "posts"),
		bounds.Check("--follows-per-day", w.FollowsPerDay, 0, 1e12, "follows"), bounds.Check("--reads", w.Reads, 0, 1e9, perSecond),
		bounds.Check("--refreshes", w.Refreshes, 0, 1e9, perSecond), bounds.Check("--list-reads", w.ListReads, 0, 1e9, perSecond),
		bounds.Check("--topic-reads", w.TopicReads, 0, 1e9, perSecond), bounds.Check("--streams", w.Streams, 0, 1e10, "open streams"),
		bounds.Check("--topics-per-post", w.TopicsPerPost, 0, 11, "topics and parents"), bounds.Check("--active", w.Active, 0.001, 1, share),
		bounds.Check("--days", w.Days, 1, 36500, "days"), bounds.Check("--text-bytes", w.TextBytes, 0, 1<<20, "bytes"),
		bounds.Check("--page-size", w.PageSize, 1, 100, "items"), bounds.Check("--timeline-length", w.TimelineLength, 1, 100_000, "entries"),
		bounds.Check("--cache-mib", w.CacheMiB, 8, 1e7, "MiB"), bounds.Check("--replication-factor", w.Replicas, 1, 9, "copies"),
		bounds.Check("--node-vcpus", w.NodeVCPUs, 1, 4096, "vCPUs"), bounds.Check("--node-disk", w.NodeDisk/1e9, 1, 1e7, "GB"),
		bounds.Check("--process-vcpus", w.ProcessVCPUs, 1, 4096, "vCPUs"), bounds.Check("--node-price", w.NodePrice, 0, 1e9, money),
		bounds.Check("--process-price", w.ProcessPrice, 0, 1e9, money),
		bounds.Check("--push-target", w.PushTarget.Seconds(), 0.001, secondsPerDay, "seconds"),
		bounds.Check("--max-sampled", w.MaxSampled, 0, 1, share), bounds.Check("--min-saving", w.MinSaving, 0, 1, share),
		bounds.Check("--follow-limits", len(w.FollowLimits), 0, 12, "values"),
		bounds.Check("--pull-thresholds", len(w.PullThresholds), 1, 12, "values"),
		bounds.Check("each of --follow-limits", least(w.FollowLimits), 0, 1e18, "follows"),
		bounds.Check("each of --pull-thresholds", least(w.PullThresholds), 0, 1e18, "followers"),
	)
}

const secondsPerDay = 86400

func (w Workload) peak(perDay float64) float64 { return perDay / secondsPerDay * w.PeakFactor }

// times returns the workload of more users, or fewer, who each do the same.
func (w Workload) times(factor float64) Workload {
	for _, rate := range []*float64{&w.PostsPerDay, &w.FollowsPerDay, &w.Reads, &w.Refreshes, &w.ListReads, &w.TopicReads, &w.Streams} {
		*rate *= factor
	}
	return w
}
