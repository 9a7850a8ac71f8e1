//go:build linux

package faults

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// sweepHolder returns the process that holds the first group's lease. It is the one that sends the holder's name to the
// database.
func (r *run) sweepHolder(ctx context.Context) (holder *process, err error) {
	all, s := slices.Concat(r.apis, r.workers), &search{}
	seek := func(s *search) {
		for _, p := range all {
			p.links[databaseService].sought.Store(s)
		}
	}
	defer seek(nil)
	err = await(ctx, "the sweep lease to be renewed", func() bool {
		var name string
		if r.cluster.scan(ctx, `SELECT holder FROM %s.sweeps WHERE shard = 0 AND number = 0`, &name) != nil || name == "" {
			return false
		}
		if name != string(s.text) {
			s = &search{text: []byte(name)}
			seek(s)
		}
		if at := slices.IndexFunc(all, func(p *process) bool { return p.links[databaseService] == s.sender.Load() }); at >= 0 {
			holder = all[at]
		}
		return holder != nil
	})
	return holder, err
}

// loseHolder harms the sweep lease's holder, and meanwhile posts through a process that cannot queue the job. Only a sweep
// can find that job, and the watermark must pass it.
func (r *run) loseHolder(harm func(ctx context.Context, p *process, during func() error) error) func(context.Context) error {
	return func(ctx context.Context) error {
		s, err := r.newWatch(ctx)
		if err != nil {
			return err
		}
		holder, err := r.sweepHolder(ctx)
		if err != nil {
			return err
		}
		r.t.Logf("%s holds the lease", holder.name)
		poster := r.apis[0]
		if poster == holder {
			poster = r.apis[1]
		}
		return harm(ctx, holder, func() error {
			defer poster.links[redisService].cut(false)()
			w := r.own
			if err := w.through(poster, func() error { return w.sendDirect(ctx, w.newPost(s.reader+"a")) }); err != nil {
				return err
			}
			posted := domain.MicrosOf(time.Now())
			if err := await(ctx, "the watermark to pass a lost job", func() bool {
				var watermark int64
				if _, err = s.look(ctx, poster, time.Second); err != nil { // keeps the reader from falling idle
					return true
				}
				return r.cluster.scan(ctx, `SELECT watermark FROM %s.meta WHERE name = 'outbox'`, &watermark) == nil && domain.Micros(watermark) > posted ||
					!sleep(ctx, 200*time.Millisecond)
			}); err != nil {
				return err
			}
			return errors.Join(err, s.sees(ctx, poster, len(s.posts)+1))
		})
	}
}

func (r *run) whileDead(ctx context.Context, p *process, during func() error) error {
	p.kill()
	return errors.Join(during(), p.start(ctx))
}

// whilePaused first lets p answer its writes, since one without a version would count as new when p woke.
func (r *run) whilePaused(ctx context.Context, p *process, during func() error) error {
	p.withdrawn.Store(true)
	defer p.withdrawn.Store(false)
	if err := errors.Join(await(ctx, p.name+" to answer its writes", func() bool { return p.writing.Load() == 0 }), p.cmd.Process.Signal(syscall.SIGSTOP)); err != nil {
		return err
	}
	return errors.Join(during(), p.cmd.Process.Signal(syscall.SIGCONT))
}

func (r *run) whileWithoutRedis(ctx context.Context, p *process, during func() error) error {
	return r.without(ctx, p, redisService, during)
}
