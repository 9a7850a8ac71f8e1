package pebblestore_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
)

// A power cut keeps what was synced and any part of the rest. Each round writes changes in the server's order, cuts the
// power, and goes on with what is left.
func TestLosingUnsyncedWritesLosesNothingAcknowledged(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(1, 2)), vfs.NewCrashableMem()
	var acknowledged []*domain.Record
	undone := 0
	for round := range 24 {
		s, err := pebblestore.Open("store", pebblestore.Options{
			TimelineLength: 1000, CacheBytes: 1 << 20, Clock: domain.NewClock(time.Now), Log: slog.New(slog.DiscardHandler), FS: disk,
		})
		if err != nil {
			t.Fatalf("open after cut %d: %v", round, err)
		}
		undone += checkAndRecover(t, s, acknowledged)
		for range 1 + random.IntN(8) {
			record := &domain.Record{Changes: []domain.Change{nthChange(len(acknowledged), random.IntN(3))}}
			if err := errors.Join(s.Begin(t.Context(), store.Changes, []*domain.Record{record}), storeFact(t, s, record)); err != nil {
				t.Fatal(err)
			}
			acknowledged = append(acknowledged, record)
			finishWork(t, s, record)
		}
		disk = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (round % 2), RNG: random})
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if undone == 0 {
		t.Error("no cut undid any work, so nothing unsynced was lost")
	}
}

func nthChange(n, kind int) domain.Change {
	id, stamp := fmt.Sprint("id", n), domain.Stamp{Version: 1}
	return [...]domain.Change{
		{Post: &domain.Post{PostKey: domain.PostKey{Author: "author", ID: id}, Stamp: stamp, Text: id}},
		{Account: &domain.Account{ID: id, Stamp: stamp, Hidden: true}},
		{Relation: &domain.Relation{
			RelationKey: domain.RelationKey{Kind: domain.Follows, User: id, Target: "author"}, RelationState: domain.NewRelationState(domain.Follows, stamp, true, false, false),
		}},
	}[kind]
}

func storeFact(t *testing.T, s store.Store, record *domain.Record) error {
	change := record.Changes[0]
	switch {
	case change.Post != nil:
		return s.UpdatePost(t.Context(), change.Post.PostKey, func(stored *domain.Post) *domain.Post {
			post, _ := domain.MergePost(stored, change, record.ID)
			return post
		})
	case change.Account != nil:
		return s.UpdateAccount(t.Context(), change.Account.ID, func(domain.Account) domain.Account { return *change.Account })
	}
	_, err := s.PutRelations(t.Context(), []domain.Relation{*change.Relation})
	return err
}

// finishWork makes a worker's writes, none of which is synced.
func finishWork(t *testing.T, s store.Store, record *domain.Record) {
	var err error
	if post := record.Changes[0].Post; post != nil {
		err = s.Append(t.Context(), store.BatchFor("reader", domain.Entry{PostKey: post.PostKey, Time: record.ID.Time}))
	}
	if err = errors.Join(err, s.Finish(t.Context(), store.Changes, record)); err != nil {
		t.Fatal(err)
	}
}

// checkAndRecover repeats the work of the unfinished records, and returns their number. It repeats no fact.
func checkAndRecover(t *testing.T, s store.Store, acknowledged []*domain.Record) int {
	ctx := t.Context()
	pending, err := s.Pending(ctx, store.Changes, len(acknowledged))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range pending {
		record, err := s.Record(ctx, store.Changes, p.ID)
		if err != nil {
			t.Fatal(err)
		}
		finishWork(t, s, record)
	}
	window, errWindow := s.Window(ctx, "reader", domain.Since(0), 1000)
	counts, errCounts := s.Counts(ctx, []string{"author"})
	watermark, errWatermark := s.Watermark(ctx)
	finished, _, errFinished := s.Finished(ctx, domain.RecordID{}, watermark, 1000)
	if err := errors.Join(errWindow, errCounts, errWatermark, errFinished); err != nil {
		t.Fatal(err)
	}
	var followers, posts int
	for n, record := range acknowledged {
		var kept bool
		switch change := record.Changes[0]; {
		case change.Post != nil:
			posts++
			stored, err := s.Posts(ctx, []domain.PostKey{change.Post.PostKey})
			kept = err == nil && stored[0] != nil && stored[0].Text == change.Post.Text && slices.Contains(window.Entries, stored[0].Entry())
		case change.Account != nil:
			stored, err := s.Accounts(ctx, []string{change.Account.ID})
			kept = err == nil && stored[0] == *change.Account
		default:
			followers++
			relationships, err := s.Relationships(ctx, change.Relation.User, []string{"author"})
			kept = err == nil && relationships[0].Follow == change.Relation.RelationState
		}
		if told := slices.ContainsFunc(finished, func(r *domain.Record) bool { return r.ID == record.ID }); !kept || !told {
			t.Fatalf("acknowledged change %d: stored with its rows %t, in the change feed %t", n, kept, told)
		}
	}
	if counts[0].Followers != int64(followers) || len(window.Entries) != posts {
		t.Fatalf("%d followers and %d rows, want %d and %d", counts[0].Followers, len(window.Entries), followers, posts)
	}
	return len(pending)
}

// fullDisk has no room for a table.
type fullDisk struct{ vfs.FS }

func (d fullDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasSuffix(name, ".sst") {
		return nil, &os.PathError{Op: "create", Path: name, Err: syscall.ENOSPC}
	}
	return d.FS.Create(name, category)
}

func TestOpeningOnAFullDiskEndsTheProcess(t *testing.T) {
	const child = "FANLINE_TEST_FULL_DISK"
	if os.Getenv(child) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		cmd.Env = append(os.Environ(), child+"=1")
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "check the disk's free space") {
			t.Fatalf("ended with %v, and said %.500s", err, out)
		}
		return
	}
	options := pebblestore.Options{TimelineLength: 10, Clock: domain.NewClock(time.Now), Log: slog.Default(), FS: fullDisk{vfs.NewMem()}}
	for range 2 { // the second turns the first one's log into a table
		s, err := pebblestore.Open("store", options)
		if err == nil {
			err = s.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
