package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/timeline"
)

const (
	// HeartbeatEvery is how long a stream is silent at most.
	HeartbeatEvery = 15 * time.Second
	// A stream polls about every slowPoll, in case a signal was lost, and every quickPoll while none can arrive. After a
	// failure, or when signals may just have been lost, it polls within retryWithin.
	slowPoll    = time.Minute
	quickPoll   = 10 * time.Second
	retryWithin = 2 * time.Second
	// restBetween lets the signals of a busy timeline share a refresh.
	restBetween = 20 * time.Millisecond
	// Remembered is how many of the items that it sent last a stream can report as removed.
	Remembered = 200
	// readTimeout bounds one read, as a call's deadline does.
	readTimeout = 30 * time.Second
)

// Timelines is what streams need of the read side.
type Timelines interface {
	Arrivals(ctx context.Context, reader string, q timeline.Query, resumed bool) (timeline.Arrivals, error)
	Withdrawn(ctx context.Context, reader string, q timeline.Query, keys []domain.PostKey) ([]domain.PostKey, error)
	CatchUp()
}

// Event has items or a removal, or with neither is a heartbeat.
type Event struct {
	// ID is a newerPageToken from which all that follows this event can be had again.
	ID      string
	Items   *timeline.Page
	Removed *domain.PostKey
}

// Service runs streams.
type Service struct {
	hub       *Hub
	timelines Timelines
	limit     int64
	// reading keeps a signal to thousands of streams from crowding out calls.
	reading parallel.Slots
	closing chan struct{}
	// Close ends every stream, and refuses new ones.
	Close func()
}

// New returns a service that allows limit streams at once.
func New(hub *Hub, timelines Timelines, limit int) *Service {
	s := &Service{hub: hub, timelines: timelines, limit: int64(limit), reading: make(parallel.Slots, 8*runtime.GOMAXPROCS(0)), closing: make(chan struct{})}
	s.Close = sync.OnceFunc(func() { close(s.closing) })
	return s
}

// Open returns how many streams are open.
func (s *Service) Open() int64 { return s.hub.open.Load() }

// stream is one client's. Its query's token is the refresh point that the client has everything up to.
type stream struct {
	*Service
	watcher
	reader string
	query  timeline.Query
	send   func(Event) error

	merged   []domain.Subject
	sent     []sentItem // oldest first
	started  bool       // something has been sent
	lastSend time.Time
}

// sentItem is an item, and the subjects by which it can be withdrawn.
type sentItem struct {
	domain.PostKey
	authors [2]domain.Subject
}

// sendError is the client's failure, as opposed to a read's.
type sendError struct{ error }

func (e sendError) Unwrap() error { return e.error }

// Watch sends what arrives in a reader's timeline after the newerPageToken in q, or from now on, until ctx ends or the
// process stops. Once it has sent anything it outlasts failures of the store.
func (s *Service) Watch(ctx context.Context, reader string, q timeline.Query, send func(Event) error) error {
	defer s.hub.open.Add(-1)
	if s.hub.open.Add(1) > s.limit {
		return domain.Overload("STREAM_LIMIT", fmt.Sprintf("this process has its limit of %d streams open (--max-streams); retry, on another if there is one", s.limit))
	}
	st := &stream{Service: s, watcher: watcher{woken: make(chan struct{}, 1)}, reader: reader, query: q, send: send}
	defer s.hub.watch(&st.watcher, nil, 0)
	st.watch(s.hub.signals.Load())
	select {
	case <-s.closing:
		return &domain.Error{Kind: domain.Unavailable, Reason: "SHUTTING_DOWN", Message: "this process is stopping; retry"}
	default:
	}
	err := st.serve(ctx, catchUp|refresh)
	if _, gone := errors.AsType[sendError](err); gone || err != nil && !st.started {
		return err
	}
	if s.hub.relay != nil { // the workers hear of a new stream a moment after it opens
		st.wake(pollSoon)
	}
	return st.run(ctx)
}

func (st *stream) run(ctx context.Context) error {
	timer, nextPoll := time.NewTimer(0), st.nextPoll()
	defer timer.Stop()
	for {
		timer.Reset(min(time.Until(nextPoll), HeartbeatEvery-time.Since(st.lastSend)))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-st.closing:
			return nil
		case <-st.woken:
		case <-timer.C:
		}
		due := work(st.due.Swap(0))
		if !time.Now().Before(nextPoll) {
			due, nextPoll = due|catchUp|recheck|refresh, st.nextPoll()
		}
		if due&pollSoon != 0 && time.Until(nextPoll) > retryWithin {
			nextPoll = time.Now().Add(retryWithin/4 + rand.N(retryWithin*3/4))
		}
		var err error
		if due&^pollSoon != 0 {
			err = st.serve(ctx, due)
			parallel.Sleep(ctx, restBetween)
		}
		if _, gone := errors.AsType[sendError](err); !gone && time.Since(st.lastSend) >= HeartbeatEvery {
			err = st.emit(Event{})
		}
		if _, gone := errors.AsType[sendError](err); gone {
			return err
		}
	}
}

func (st *stream) nextPoll() time.Time {
	every := slowPoll
	if relay := st.hub.relay; relay != nil && !relay.listening.Load() {
		every = quickPoll
	}
	return time.Now().Add(every*3/4 + rand.N(every/2))
}

// serve does some work on a goroutine of its own, so that the stream's, which mostly waits, keeps a small stack.
func (st *stream) serve(ctx context.Context, due work) error {
	done := make(chan error)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = sendError{fmt.Errorf("a stream panicked: %v", cause)}
			}
			done <- err
		}()
		since := st.hub.signals.Load()
		if due&catchUp != 0 {
			st.timelines.CatchUp()
		}
		if due&recheck != 0 && len(st.sent) > 0 {
			err = st.recheck(ctx)
		}
		if due&refresh != 0 && err == nil {
			err = st.refresh(ctx)
		}
		if st.watch(since); err != nil {
			st.wake(pollSoon)
		}
	}()
	return <-done
}

func (st *stream) read(ctx context.Context, do func(context.Context) error) error {
	return st.reading.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		return do(ctx)
	})
}

// refresh sends the pages of one refresh. They come newest first, so only the last can move the client's token.
func (st *stream) refresh(ctx context.Context) error {
	for q, behind := st.query, !st.started; ; {
		var a timeline.Arrivals
		err := st.read(ctx, func(ctx context.Context) (err error) {
			a, err = st.timelines.Arrivals(ctx, st.reader, q, q.Token != "" && q.Token == st.query.Token)
			return err
		})
		if err != nil {
			return err
		}
		if st.merged = st.merged[:0]; a.Unsettled {
			st.wake(pollSoon)
		}
		for _, feed := range a.Merged {
			st.merged = append(st.merged, feed.Subject())
		}
		if q.Token, a.Next = a.Next, ""; q.Token == "" {
			st.query.Token = a.Newer
		}
		if a.Items, a.Newer = st.remember(a.Items), st.query.Token; len(a.Items) > 0 {
			err, behind = st.emit(Event{Items: &a.Page}), q.Token != ""
		} else if q.Token == "" && behind {
			err = st.emit(Event{})
		}
		if err != nil || q.Token == "" {
			return err
		}
		select {
		case <-st.closing:
			return nil
		default:
		}
	}
}

// remember notes items as sent, and returns those that had not been.
func (st *stream) remember(items []timeline.Item) []timeline.Item {
	items = slices.DeleteFunc(items, func(item timeline.Item) bool {
		return slices.ContainsFunc(st.sent, func(s sentItem) bool { return s.PostKey == item.Post.PostKey })
	})
	kept := st.sent[max(0, len(st.sent)+len(items)-Remembered):]
	if len(items) > 0 {
		st.sent = append(make([]sentItem, 0, len(kept)+len(items)), kept...)
	}
	for _, item := range slices.Backward(items) {
		shown := cmp.Or(item.Post.RepostOf, &item.Post.PostKey)
		st.sent = append(st.sent, sentItem{item.Post.PostKey, [...]domain.Subject{
			domain.SubjectOf(domain.AuthorFacts, item.Post.Author), domain.SubjectOf(domain.AuthorFacts, shown.Author),
		}})
	}
	return items
}

func (st *stream) recheck(ctx context.Context) error {
	keys := make([]domain.PostKey, len(st.sent))
	for i, item := range st.sent {
		keys[i] = item.PostKey
	}
	err := st.read(ctx, func(ctx context.Context) (err error) {
		keys, err = st.timelines.Withdrawn(ctx, st.reader, st.query, keys)
		return err
	})
	for i := 0; err == nil && i < len(keys); i++ {
		st.sent = slices.DeleteFunc(st.sent, func(s sentItem) bool { return s.PostKey == keys[i] })
		err = st.emit(Event{Removed: &keys[i]})
	}
	return err
}

func (st *stream) emit(e Event) error {
	e.ID, st.started, st.lastSend = st.query.Token, true, time.Now()
	if err := st.send(e); err != nil {
		return sendError{err}
	}
	return nil
}

// watch subscribes to all that can add to the timeline, or withdraw what has been sent.
func (st *stream) watch(since uint64) {
	subjects := append(make([]domain.Subject, 0, 4+len(st.merged)+2*len(st.sent)), domain.PulledSet(),
		domain.SubjectOf(domain.NewRows, st.reader), domain.SubjectOf(domain.OwnChoices, st.reader), domain.SubjectOf(domain.AuthorFacts, st.reader))
	for _, item := range st.sent {
		subjects = append(subjects, item.authors[:]...)
	}
	st.hub.watch(&st.watcher, append(subjects, st.merged...), since)
}
