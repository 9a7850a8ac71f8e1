package server_test

import (
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/services/server"
)

// A story is a test that runs on both deployments, as a subtest named after its function. A keyspace takes seconds to
// make, so stories share one and keep apart by a prefix on their account ids.
type story = func(*scene)

// The limits of a story's servers, small enough to cross with a few calls.
const (
	storyLength        = 10
	storyFollowLimit   = 5
	storyPullThreshold = 4
	storyGatherFollows = 30
)

func storySettings(all *taps) servertest.Option {
	return func(c *server.Config) {
		c.TimelineLength, c.FollowLimit, c.PullThreshold = storyLength, storyFollowLimit, storyPullThreshold
		c.Tuning.GatherFollows, c.Tuning.WrapStore, c.Tuning.WrapQueue = storyGatherFollows, all.wrapStore, all.wrapQueue
		c.WriteKeys, c.ReadKeys = []string{"write-key"}, []string{"read-key"}
		if change := plantedMutant().settings; change != nil {
			change(c)
		}
	}
}

func storyName(s story) string {
	name := runtime.FuncForPC(reflect.ValueOf(s).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}

func onBothDeployments(t *testing.T, run func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Node)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { run(t, servertest.Embedded) })
	t.Run("cluster", func(t *testing.T) { run(t, servertest.Cluster) })
}

// TestTogether runs its stories at the same time on the same processes. A story that holds a gate must not drain.
func TestTogether(t *testing.T) {
	stories := slices.Concat(erasureStories(), changeFeedStories(), raceStories(), knownFaultStories(), postStories(),
		visibilityStories(), flagStories(), replyStories(), refreshStories(), samplingStories(), pagingStories(), eventStories(), verifyStories(), inputStories(), accessStories(),
		feedStories())
	onBothDeployments(t, func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Node) {
		all := newTaps()
		node := start(t, storySettings(all))
		var running errgroup.Group // t.Parallel would run only as many as there are cores, and stories mostly wait
		running.SetLimit(8)
		for i, tell := range stories {
			running.Go(func() error {
				t.Run(storyName(tell), func(t *testing.T) { tell(&scene{t, node, all, "s" + strconv.Itoa(i) + "-", node.Config}) })
				return nil
			})
		}
		_ = running.Wait()
	})
}

// TestAlone runs the stories that count, pause or restart a whole deployment. Each starts its own processes.
func TestAlone(t *testing.T) {
	stories := slices.Concat(outageStories(), strategyStories(), rebuildStories(), costStories(), overloadStories(), clockStories(), recoveryStories(),
		cacheStories(), streamStories(), idleStories()) // the cutoff that idle stories raise stays in the keyspace
	onBothDeployments(t, func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Node) {
		stopped := start(t)
		stopped.Stop(t)
		stopped.Config.Role = server.RoleAll
		for i, tell := range stories {
			t.Run(storyName(tell), func(t *testing.T) {
				all, node := newTaps(), *stopped
				storySettings(all)(&node.Config)
				node.Config.DataDir, node.Config.Tuning.Grace = t.TempDir(), 500*time.Millisecond
				tell(&scene{t, &node, all, "s" + strconv.Itoa(i) + "-", node.Config})
			})
		}
	})
}
