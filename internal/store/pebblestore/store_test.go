package pebblestore

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/storetest"
)

func testOptions() Options {
	return Options{TimelineLength: storetest.Length, CacheBytes: 1 << 20, Clock: domain.NewClock(time.Now), Log: slog.Default()}
}

func TestConformance(t *testing.T) {
	s, err := Open(t.TempDir(), testOptions())
	if err != nil {
		t.Fatal(err)
	}
	storetest.Run(t, s)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestRefusesANewerFormat(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, testOptions())
	if err != nil {
		t.Fatal(err)
	}
	s.meta.Format = store.Format + 1
	if err := s.write(pebble.Sync, func(b *pebble.Batch) error { return setCBOR(b, []byte{metaSpace}, &s.meta) }); err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir, testOptions()); err == nil || !strings.Contains(err.Error(), "upgrade fanline") {
		t.Fatalf("got %v", err)
	}
}

// Compaction may merge any run of operands first, from either end.
func TestMergingWindowsIsAssociative(t *testing.T) {
	merge := func(operands ...[]byte) []byte {
		m, _ := merger(4).Merge([]byte{timelineSpace}, operands[0])
		for _, operand := range operands[1:] {
			_ = m.MergeOlder(operand)
		}
		value, _, _ := m.Finish(false)
		return value
	}
	operand := rapid.Custom(func(t *rapid.T) []byte {
		if rapid.IntRange(0, 4).Draw(t, "kind") == 0 {
			return appendHeader(nil, domain.Header{Horizon: domain.Micros(rapid.IntRange(0, 4).Draw(t, "horizon")), Stale: 1})
		}
		h := handleOf(domain.Entry{Time: domain.Micros(rapid.IntRange(1, 9).Draw(t, "time")), PostKey: domain.PostKey{ID: fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "id"))}})
		return append([]byte{0}, h[:]...)
	})
	for seed := range 500 {
		operands := rapid.SliceOfN(operand, 2, 20).Example(seed)
		cut := 1 + seed%(len(operands)-1)
		if whole, parts := merge(operands...), merge(merge(operands[cut:]...), merge(operands[:cut]...)); !bytes.Equal(whole, parts) {
			t.Fatalf("seed %d: %x at once, %x in parts", seed, whole, parts)
		}
	}
}

func TestAKeyThatIsMergedIntoAgainAndAgainStaysQuickToRead(t *testing.T) {
	s, err := Open(t.TempDir(), Options{TimelineLength: 10, CacheBytes: 1 << 20, Clock: domain.NewClock(time.Now), Log: slog.Default(), FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const changes = 5000
	for n := range int64(changes) {
		state := domain.NewRelationState(domain.Follows, domain.Stamp{Version: n}, n%2 == 1, false, false)
		_, err := s.PutRelations(t.Context(), []domain.Relation{{RelationKey: domain.RelationKey{Kind: domain.Follows, User: "r", Target: "a"}, RelationState: state}})
		if err = errors.Join(err, s.MergeHeader(t.Context(), "r", domain.Header{Follows: n + 1})); err != nil {
			t.Fatal(err)
		}
	}
	for _, key := range [][]byte{idKey(nil, countSpace, "r"), idKey(nil, countSpace, "a"), idKey(nil, timelineSpace, "r")} {
		it, err := s.db.NewIter(nil)
		if err != nil {
			t.Fatal(err)
		}
		if it.SeekGE(key); it.Stats().InternalStats.PointCount > changes/5 {
			t.Errorf("reading %q merges %d operands", key, it.Stats().InternalStats.PointCount)
		}
		_ = it.Close()
	}
	header, _ := s.Header(t.Context(), "r")
	if counts, _ := s.Counts(t.Context(), []string{"r"}); counts[0].Follows != 1 || header.Follows != changes {
		t.Errorf("got %+v and %+v", counts, header)
	}
}
