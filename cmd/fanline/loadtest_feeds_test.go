package main

import (
	"io"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/scenario"
)

const feedsScenario = `
graph: {accounts: 60, heavyFollowers: [{count: 2, degree: 60}]}
history: 40
warmup: 200ms
duration: 3s
load: {
  posts: 30, reads: 50, follows: 2, repostShare: 0.1, replyShare: 0.3, topicShare: 0.8, topics: 5, topicFollowerShare: 0.5, followedTopics: 2,
  listOwnerShare: 0.1, listMembers: 10, listReadShare: 0.2, topicReadShare: 0.2, threadReadShare: 0.3, streamShare: 0.5
}
limits: {sendLag: 1m, request: 1m, visible: 30s}
thresholds: [errors<0.1%, postStream.p99<30s, listRead.p99<1m]
`

func feedMetrics() []scenario.Metric {
	return []scenario.Metric{scenario.ListRead, scenario.TopicRead, scenario.ThreadRead, scenario.PostStream}
}

func checkFeedsRun(t *testing.T, args ...string) {
	t.Helper()
	r, out, err := runLoadtest(t.Context(), t, feedsScenario, io.Discard, append(args, "--follow-limit=35")...)
	if err != nil {
		t.Fatal(err, out)
	}
	run := r.Arms[0].Runs[0]
	for _, metric := range append(feedMetrics(), scenario.PostVisible) {
		if timing := run.Timings[metric]; timing.Count == 0 || timing.Errors() > 0 || !strings.Contains(out, metric.Label()) {
			t.Errorf("%s has %d samples and %d errors in:\n%s", metric, timing.Count, timing.Errors(), out)
		}
	}
	if run.Derived.Deviation > 0.03 || run.Verification.Items == 0 {
		t.Errorf("derived %+v, counted %+v, verified %+v", run.Derived, run.Server, run.Verification)
	}
}

func TestLoadtestMeasuresEveryFeedOverBothProtocols(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	checkFeedsRun(t, "--protocol=grpc")
	checkFeedsRun(t, "--protocol=rest")
}

func TestLoadtestMeasuresEveryFeedOnAThrowawayCluster(t *testing.T) {
	t.Parallel()
	checkFeedsRun(t, "--scylla", strings.Join(testenv.Scylla(t), ","), "--redis", testenv.Redis(t))
}
