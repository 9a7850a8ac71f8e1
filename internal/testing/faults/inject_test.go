//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store/cqlstore"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// fault harms the deployment, makes sure that the harm was done, and ends it.
type fault struct {
	name   string
	inject func(context.Context) error
}

func (r *run) faults() []fault {
	ofNodes := []fault{{"database node cut off", r.cutOffNode}, {"two database nodes down", r.stopNodes}}
	if r.plan.nodesOnly {
		return ofNodes
	}
	all := []fault{{"lost replies", r.loseReplies}}
	at := func(processes []*process, points ...failpoint.Point) {
		for _, point := range points {
			all = append(all, fault{"kill -9 at " + string(point), func(ctx context.Context) error { return r.killAt(ctx, processes, point) }})
		}
	}
	at(r.apis, failpoint.Recorded, failpoint.PostStored, failpoint.RelationStored, failpoint.Applied)
	at(r.workers, failpoint.Received, failpoint.Split, failpoint.PageWritten, failpoint.Recounted, failpoint.Erasing, failpoint.Worked, failpoint.Finished)
	if r.cluster == nil {
		return append(all, fault{"kill -9 at random", r.killAny(r.apis)}, fault{"disk refuses writes", r.fillDisk}, fault{"clock stepped back", r.stepClockBack})
	}
	if r.plan.nodes == 3 {
		all = append(all, ofNodes...)
	}
	for _, from := range []service{redisService, databaseService} {
		cut := func(who string, inject func(context.Context, service) error) fault {
			return fault{who + " cut from " + string(from), func(ctx context.Context) error { return inject(ctx, from) }}
		}
		all = append(all, cut("writer", r.cutWriter), cut("reader", r.cutReader), cut("worker", r.cutWorker))
	}
	return append(all,
		fault{"lease holder killed", r.loseHolder(r.whileDead)}, fault{"lease holder paused", r.loseHolder(r.whilePaused)},
		fault{"lease holder cut from Redis", r.loseHolder(r.whileWithoutRedis)},
		fault{"kill -9 of an API process at random", r.killAny(r.apis)}, fault{"kill -9 of a worker at random", r.killAny(r.workers)},
		fault{"worker paused past its lease", r.pauseWorker}, fault{"clocks skewed", r.skewClocks},
		fault{"clock jumps", r.jumpClock}, fault{"partition unwritable", r.denyPartition},
		fault{"Redis emptied", r.emptyRedis}, fault{"Redis restarted", r.restartRedis},
		fault{"Redis restored from an older dump", r.restoreRedis}, fault{"Redis down", r.stopRedis},
		fault{"Redis cut off", r.cutOffRedis},
	)
}

// progress waits until n more writes are acknowledged and a few more pages are checked.
func (r *run) progress(ctx context.Context, n int64) error {
	writes, pages := r.writes()+n, r.pages.Load()+3
	return await(ctx, "writes and reads to succeed", func() bool { return r.writes() >= writes && r.pages.Load() >= pages })
}

// catchUp waits until all that was acknowledged by now is delivered.
func (r *run) catchUp(ctx context.Context) error {
	now := time.Now()
	return await(ctx, "the workers to catch up", func() bool {
		from := r.caughtUpFrom.Load()
		return from != nil && from.After(now)
	})
}

// settle waits until pages owe all that was acknowledged by now.
func (r *run) settle(ctx context.Context) error {
	now := time.Now()
	return await(ctx, "every process to hear of the deliveries", func() bool { return r.ledger.beginReading("", 0).delivered.After(now) })
}

// unnoticed runs harm, and fails if a call begun meanwhile fails after a default client's retries.
func (r *run) unnoticed(harm func() error) error {
	began := time.Now()
	err := harm()
	if call := r.gaveUp.Load(); err == nil && call != nil && call.began.After(began) {
		return fmt.Errorf("a call failed after its retries: %w", call.err)
	}
	return err
}

func (r *run) loseReplies(ctx context.Context) error {
	r.balancer.toLose.Store(12)
	return await(ctx, "replies to be lost", func() bool { return r.balancer.toLose.Load() <= 0 })
}

func (r *run) pick(processes []*process) *process {
	return processes[r.own.random.IntN(len(processes))]
}

func (r *run) killAny(processes []*process) func(context.Context) error {
	return func(ctx context.Context) error {
		sleep(ctx, time.Duration(r.own.random.Int64N(int64(200*time.Millisecond))))
		return r.pick(processes).restart(ctx)
	}
}

func (r *run) killAt(ctx context.Context, processes []*process, point failpoint.Point) error {
	trigger := filepath.Join(processes[0].points, string(point))
	if err := os.WriteFile(trigger, nil, 0o600); err != nil {
		return err
	}
	// The kill may come before the provoking call is answered, which then needs the restart.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	provoked := make(chan error, 1)
	go func() { provoked <- r.provoke(ctx, point) }()
	var victim int
	err := await(ctx, "a process to reach "+string(point), func() bool {
		victim = slices.IndexFunc(processes, (*process).dead)
		return victim >= 0
	})
	if _, still := os.Stat(trigger); err == nil && still == nil {
		err = fmt.Errorf("%s ended before it reached %s", processes[victim].name, point)
	}
	if err == nil {
		err = processes[victim].restart(ctx)
	}
	if err != nil {
		cancel()
	}
	return errors.Join(err, <-provoked)
}

// provoke makes the writes that lead to the hand-offs which the load does not reach.
func (r *run) provoke(ctx context.Context, point failpoint.Point) error {
	w := r.own
	switch point {
	case failpoint.Split, failpoint.PageWritten:
		// Some of the audited followers wake up, so that there are rows to write.
		if err := parallel.Each(ctx, 4, make([]struct{}, 16), func(ctx context.Context, n int, _ struct{}) error {
			return r.read(ctx, fan(n*fanout.SharedFrom/r.plan.fans))
		}); err != nil {
			return err
		}
		return w.sendDirect(ctx, w.newPost(star))
	case failpoint.Erasing:
		leaver, friend := fmt.Sprint("leaver", w.version), r.readers[w.random.IntN(len(r.readers))]
		if err := w.sendEvents(ctx, []*fanlinev1.Event{
			w.event(client.Followed, &fanlinev1.EventData{User: friend, Target: leaver}),
			w.event(client.Followed, &fanlinev1.EventData{User: leaver, Target: friend}),
			w.newPost(leaver), w.newPost(leaver),
		}); err != nil {
			return err
		}
		return w.sendDirect(ctx, w.event(client.UserErased, &fanlinev1.EventData{User: leaver}))
	default:
		return nil
	}
}

// fillDisk makes every write to a file fail, as on a full disk, with a limit that needs no privilege to set.
func (r *run) fillDisk(ctx context.Context) error {
	p := r.apis[0]
	before, err := os.ReadFile(p.logPath())
	if err != nil {
		return err
	}
	if _, err := execute(nil, "prlimit", fmt.Sprint("--pid=", p.cmd.Process.Pid), "--fsize=0"); err != nil {
		return err
	}
	if err := await(ctx, "the server to stop", p.dead); err != nil {
		return err
	}
	log, err := os.ReadFile(p.logPath())
	if err != nil {
		return err
	}
	if said := string(log[len(before):]); !strings.Contains(said, "check the disk's free space") {
		return fmt.Errorf("the server stopped without naming the disk: %.2000s", said)
	}
	return p.restart(ctx)
}

// pauseWorker wakes a worker only when the other has finished the jobs that it held.
func (r *run) pauseWorker(ctx context.Context) error {
	worker := r.pick(r.workers).cmd.Process
	if err := worker.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	sleep(ctx, lease)
	err := r.catchUp(ctx)
	return errors.Join(err, worker.Signal(syscall.SIGCONT))
}

// skewClocks sets the API processes' clocks nearly as far apart as is allowed, or swaps them. They stay so.
func (r *run) skewClocks(ctx context.Context) error {
	offset := cqlstore.MaxSkew/2 - 50*time.Millisecond
	if r.apis[0].clock > 0 {
		offset = -offset
	}
	r.apis[0].clock, r.apis[1].clock = offset, -offset
	return errors.Join(r.apis[0].restart(ctx), r.apis[1].restart(ctx))
}

// stepClockBack sets an embedded server's clock an hour back, restarts it so, and sets it right again.
func (r *run) stepClockBack(ctx context.Context) error {
	p := r.apis[0]
	return errors.Join(p.stepClock(-time.Hour), r.progress(ctx, r.plan.writesPerFault), p.restart(ctx), r.catchUp(ctx), p.stepClock(0))
}

// jumpClock sets a worker's clock an hour ahead and an API process's an hour back. Both must say so, and nobody notice.
func (r *run) jumpClock(ctx context.Context) error {
	worker, api := r.pick(r.workers), r.pick(r.apis)
	both := func(answer string) error {
		return await(ctx, "/readyz to say "+answer, func() bool {
			return strings.Contains(worker.readiness(), answer) && strings.Contains(api.readiness(), answer)
		})
	}
	return r.unnoticed(func() error {
		return errors.Join(worker.stepClock(time.Hour), api.stepClock(-time.Hour), both("clock is off"), r.progress(ctx, r.plan.writesPerFault),
			worker.stepClock(0), api.stepClock(0), both("ok"), r.feedCatchesUp(ctx))
	})
}

// feedCatchesUp posts, and waits until the change feed has told of that.
func (r *run) feedCatchesUp(ctx context.Context) error {
	post := r.own.newPost("marker")
	if err := r.own.sendDirect(ctx, post); err != nil {
		return err
	}
	return await(ctx, "the change feed to go on", func() bool {
		r.feedMu.Lock()
		defer r.feedMu.Unlock()
		return r.feed.Get(keyOf(post)) != nil
	})
}
