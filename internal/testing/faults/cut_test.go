//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// service is what a process can be cut from.
type service string

const (
	redisService    service = "Redis"
	databaseService service = "the database"
)

// without runs during while p is cut from a service, once the cut is seen to bite. Like a load balancer, the clients leave
// a process for as long as it is not ready.
func (r *run) without(ctx context.Context, p *process, from service, during func() error) error {
	// A worker keeps its jobs until a silent database times out, which takes too long for the short run.
	silent := r.own.random.IntN(2) == 0 && (r.plan.patient || from == redisService || slices.Contains(r.apis, p))
	r.t.Logf("%s is cut from %s, silently: %t", p.name, from, silent)
	mend := p.links[from].cut(silent)
	defer mend()
	if from == redisService {
		return errors.Join(during(), await(ctx, p.name+" to miss Redis", func() bool { return p.links[from].stopped.Load() > 0 }))
	}
	says := func(answer string) error {
		return await(ctx, p.name+"'s /readyz to say "+answer, func() bool { return strings.Contains(p.readiness(), answer) })
	}
	noticed := make(chan error, 1)
	go func() {
		err := says("out of reach")
		p.withdrawn.Store(true)
		noticed <- err
	}()
	defer p.withdrawn.Store(false)
	err := errors.Join(during(), <-noticed)
	mend()
	return errors.Join(err, says("ok"))
}

// watch is a reader whose page every API process has cached.
type watch struct {
	*run
	reader string
	posts  []*fanlinev1.Event // three by one author, and one each by two more
}

func (r *run) newWatch(ctx context.Context) (*watch, error) {
	w := r.own
	s := &watch{run: r, reader: fmt.Sprint("watcher", w.version)}
	var follows []*fanlinev1.Event
	for i, author := range []string{"a", "a", "a", "b", "c"} {
		if s.posts = append(s.posts, w.newPost(s.reader+author)); i >= 2 {
			follows = append(follows, w.event(client.Followed, &fanlinev1.EventData{User: s.reader, Target: s.reader + author}))
		}
	}
	if err := errors.Join(w.sendEvents(ctx, s.posts), w.sendEvents(ctx, follows)); err != nil {
		return nil, err
	}
	for _, p := range r.apis {
		if err := errors.Join(s.sees(ctx, p, len(s.posts)), s.sees(ctx, p, len(s.posts))); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// look checks the page, if p serves one in time, and returns it.
func (s *watch) look(ctx context.Context, p *process, timeout time.Duration) (*fanlinev1.Page, error) {
	seen := s.ledger.beginReading(s.reader, s.bound)
	page, err := p.once(timeout).GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: s.reader})
	if passing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	seen.page = page
	return page, s.judge(seen)
}

// sees checks p's pages until one is whole and has this many items.
func (s *watch) sees(ctx context.Context, p *process, items int) error {
	var failure error
	err := await(ctx, fmt.Sprintf("%s to show %s %d items", p.name, s.reader, items), func() bool {
		var page *fanlinev1.Page
		page, failure = s.look(ctx, p, 10*time.Second)
		return failure != nil || page != nil && !page.GetDegraded() && len(page.GetItems()) == items
	})
	return errors.Join(err, failure)
}

func (s *watch) edit() *fanlinev1.Event {
	d := s.posts[0].GetData()
	return s.own.event(client.PostUpdated, &fanlinev1.EventData{Author: d.GetAuthor(), Id: d.GetId(), Text: new(fmt.Sprint("edit ", s.own.version)), Hidden: new(false)})
}

// change has p edit, delete and hide a post, hide an author, and have another block the reader. One item is left.
func (s *watch) change(ctx context.Context, p *process) error {
	w, deleted, hidden := s.own, s.posts[1].GetData(), s.posts[2].GetData()
	return w.through(p, func() error {
		return errors.Join(
			w.sendDirect(ctx, s.edit()),
			w.sendDirect(ctx, w.event(client.PostDeleted, &fanlinev1.EventData{Author: deleted.GetAuthor(), Id: deleted.GetId()})),
			w.sendDirect(ctx, w.event(client.PostUpdated, &fanlinev1.EventData{Author: hidden.GetAuthor(), Id: hidden.GetId(), Text: hidden.Text, Hidden: new(true)})),
			w.sendDirect(ctx, w.event(client.UserUpdated, &fanlinev1.EventData{User: s.reader + "b", Private: new(false), Hidden: new(true)})),
			w.sendDirect(ctx, w.event(client.Blocked, &fanlinev1.EventData{User: s.reader + "c", Target: s.reader})))
	})
}

// outlast reads from p again and again, up to a read that begins after the bound.
func (s *watch) outlast(ctx context.Context, p *process) error {
	for end := time.Now().Add(s.bound); ; {
		last := time.Now().After(end)
		if _, err := s.look(ctx, p, time.Second); err != nil || last || !sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// through sends the writes of a function to one process.
func (w *writer) through(p *process, writes func() error) error {
	defer func(api *client.Client) { w.api = api }(w.api)
	w.api = client.Wrap(p.conn.Load(), client.Options{APIKey: apiKey})
	return writes()
}

func (r *run) writerAndReader() (writer, reader *process) {
	n := r.own.random.IntN(2)
	return r.apis[n], r.apis[1-n]
}

// cutWriter cuts the process that changes what another has cached. Without Redis it must go on, and without the database
// it must acknowledge nothing more.
func (r *run) cutWriter(ctx context.Context, from service) error {
	writer, reader := r.writerAndReader()
	s, err := r.newWatch(ctx)
	if err != nil {
		return err
	}
	shows := func() error { return errors.Join(s.outlast(ctx, reader), s.sees(ctx, reader, 1)) }
	if from == redisService {
		return r.without(ctx, writer, from, func() error { return errors.Join(s.change(ctx, writer), shows()) })
	}
	if err := s.change(ctx, writer); err != nil {
		return err
	}
	err = r.without(ctx, writer, from, func() error {
		if err := shows(); err != nil {
			return err
		}
		edit, once := s.edit(), *r.own
		r.ledger.send(edit, time.Now())
		once.api = writer.once(500 * time.Millisecond)
		if _, err := once.call(ctx, edit); !passing(err) {
			return errors.Join(fmt.Errorf("%s, without the database, did not ask for an edit to be sent again", writer.name), err)
		}
		return r.own.through(reader, func() error { return r.own.sendDirect(ctx, edit) })
	})
	return errors.Join(err, s.sees(ctx, writer, 1))
}

// cutReader cuts a process whose cached page another changes. Without the database it may refuse, but not show the old page.
func (r *run) cutReader(ctx context.Context, from service) error {
	writer, reader := r.writerAndReader()
	s, err := r.newWatch(ctx)
	if err != nil {
		return err
	}
	err = r.without(ctx, reader, from, func() error {
		if err := errors.Join(s.change(ctx, writer), s.outlast(ctx, reader)); err != nil || from == databaseService {
			return err
		}
		return s.sees(ctx, reader, 1)
	})
	return errors.Join(err, s.sees(ctx, reader, 1))
}

// cutWorker mends the cut only when the other worker has finished the jobs that this one held.
func (r *run) cutWorker(ctx context.Context, from service) error {
	return r.unnoticed(func() error {
		return r.without(ctx, r.pick(r.workers), from, func() error {
			return errors.Join(r.progress(ctx, r.plan.writesPerFault), r.catchUp(ctx))
		})
	})
}
