package sampling_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
)

const reader = "reader"

// rig is one process's policy on a real store. Sampling has no clock: its time passes in refreshes of the counts.
type rig struct {
	*testing.T
	*sampling.Policy
	store  *countedHeaders
	board  followcache.Board
	counts *followcache.Cache
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, store: &countedHeaders{stepped: stepped{Store: embedded(t), follows: new(int64)}}, board: followcache.NewLocalBoard()}
	var err error
	r.counts, err = followcache.New(t.Context(), followcache.Config{FollowLimit: followLimit, LargeFrom: 1000, Log: slog.Default()}, r.store, r.board)
	r.must(err)
	r.Policy = sampling.New(followLimit, r.counts, r.store)
	return r
}

type countedHeaders struct {
	stepped
	reads   int
	failure error
}

func (s *countedHeaders) Header(ctx context.Context, reader string) (domain.Header, error) {
	s.reads++
	header, err := s.Store.Header(ctx, reader)
	return header, errors.Join(err, s.failure)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// follows sets the reader's count, and refreshes the cached counts some times.
func (r *rig) follows(count int64, refreshes int) {
	*r.store.follows = count
	r.must(r.board.Put(r.Context(), []domain.Count{{User: reader, Follows: count}}))
	for range refreshes {
		r.must(r.counts.Refresh(r.Context()))
	}
}

func (r *rig) header() domain.Header {
	header, err := r.store.Store.Header(r.Context(), reader)
	r.must(err)
	return header
}

// unlucky returns an entry that the reader drops at any probability up to a half.
func unlucky() (e domain.FeedEntry) {
	for n := 0; e.ID == "" || sampling.Keeps(reader, e.PostKey, 0.5); n++ {
		e.PostKey = domain.PostKey{Author: "author", ID: fmt.Sprint(n)}
	}
	return e
}

func following(favorite bool) []store.Member {
	return []store.Member{{ID: reader, RelationState: domain.NewRelationState(domain.Follows, domain.Stamp{}, true, favorite, false)}}
}

func (r *rig) drop() {
	r.Helper()
	if _, dropped, err := r.Sample(r.Context(), unlucky(), following(false)); err != nil || dropped != 1 {
		r.Fatalf("dropped %d, %v", dropped, err)
	}
}

func (r *rig) want(stated float64, dueToRise bool) {
	r.Helper()
	if got, due := r.Stated(reader, r.header()), r.DueToRise(r.Context(), reader, r.header()); got != stated || due != dueToRise {
		r.Fatalf("the stated probability is %v and due to rise: %v; want %v and %v", got, due, stated, dueToRise)
	}
}

func TestFavoritesAndRepliesToTheReaderAreNeverDropped(t *testing.T) {
	r := newRig(t)
	r.follows(4*followLimit, 1)
	reply := unlucky()
	reply.Answers = reader
	ofFavorite, _, err := r.Sample(t.Context(), unlucky(), following(true))
	r.must(err)
	ofReply, _, err := r.Sample(t.Context(), reply, following(false))
	if all := slices.Concat(ofFavorite, ofReply); err != nil || len(all) != 2 || r.header().Sampling != (domain.Sampling{}) {
		t.Errorf("kept by %q and %q, %v, with the header %+v", ofFavorite, ofReply, err, r.header())
	}
}

func TestAPostIsNotDroppedUnlessTheDropCanBeNoted(t *testing.T) {
	r := newRig(t)
	r.follows(4*followLimit, 1)
	r.store.failure = errors.New("no replica answers")
	if _, _, err := r.Sample(t.Context(), unlucky(), following(false)); !errors.Is(err, r.store.failure) {
		t.Fatalf("sampling ended with %v", err)
	}
	r.store.failure = nil
	r.drop()
	r.follows(followLimit, 1)
	r.want(0.25, false)
}

func TestAHeaderIsReadAgainOnlyForALowerProbabilityOrAfterTheFenceMoves(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct {
		name   string
		before func()
		reads  int
	}{
		{"the first drop", func() { r.follows(2*followLimit, 1) }, 1},
		{"another drop", func() {}, 0},
		{"a lower probability", func() { r.follows(4*followLimit, 1) }, 1},
		{"a higher one", func() { r.follows(2*followLimit, 1) }, 0},
		{"a moved fence", func() { r.must(r.store.RaiseFence(t.Context())) }, 1},
	} {
		step.before()
		r.store.reads = 0
		if r.drop(); r.store.reads != step.reads {
			t.Errorf("%s read the header %d times, want %d", step.name, r.store.reads, step.reads)
		}
	}
}

func TestAProbabilityRisesOnlyOnceItDoublesOldSnapshotsAreGoneAndTheRebuildHasEnded(t *testing.T) {
	r := newRig(t)
	r.follows(4*followLimit, 3)
	r.drop()
	r.follows(3*followLimit, 3)
	r.want(0.25, false)
	r.follows(2*followLimit, 2)
	r.want(0.25, false)
	r.follows(2*followLimit, 1)
	r.want(0.25, true)
	refill, err := r.Rebuild(t.Context(), reader, r.header())
	r.must(err)
	r.want(0.25, true)
	r.must(r.store.MergeHeader(t.Context(), reader, domain.Header{Sampling: refill.End(true)}))
	r.want(0.5, false)
}

func TestTheStoredCountOverrulesASnapshotThatCallsForARise(t *testing.T) {
	r := newRig(t)
	r.follows(4*followLimit, 1)
	r.drop()
	r.follows(followLimit, 3)
	r.want(0.25, true)
	r.follows(4*followLimit, 0)
	r.want(0.25, false)
}
