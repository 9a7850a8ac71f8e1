package changes

import (
	"context"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// rebuildsAtOnce keeps a task's rebuilds from crowding out reads.
const rebuildsAtOnce = 4

// Rebuild has workers rebuild some readers' timelines, or all if there are none.
func (l *Log) Rebuild(ctx context.Context, readers []string) error {
	if err := l.outbox.Admit(true); err != nil {
		return err
	}
	return l.outbox.Submit(ctx, feed.Task{Rebuild: readers, RebuildAll: len(readers) == 0})
}

func (l *Log) runTask(ctx context.Context, record *feed.Record) error {
	if len(record.Task.Rebuild) > 0 {
		return l.rebuild(ctx, record.Task.Rebuild)
	}
	checkpoints, err := l.store.Checkpoints(ctx, record.ID)
	if err != nil {
		return wrap("read a checkpoint", err)
	}
	save := func(cursor []byte) error {
		return wrap("save a checkpoint", l.store.SaveCheckpoint(ctx, record.ID, 0, feed.Checkpoint{Cursor: cursor}))
	}
	if record.Task.RebuildAll {
		return l.rebuildAll(ctx, checkpoints[0].Cursor, save)
	}
	return l.erase(ctx, record.Task.Erase, checkpoints[0].Cursor, save)
}

func (l *Log) rebuild(ctx context.Context, readers []string) error {
	return parallel.Each(ctx, rebuildsAtOnce, readers, func(ctx context.Context, _ int, reader string) error {
		return l.timelines.Rebuild(ctx, reader)
	})
}

func (l *Log) rebuildAll(ctx context.Context, cursor []byte, save func([]byte) error) error {
	for {
		readers, next, err := store.ScanReaders(ctx, l.store, cursor)
		if err != nil {
			return wrap("list readers", err)
		}
		if err := l.rebuild(ctx, readers); err != nil || len(next) == 0 {
			return err
		}
		if err := save(next); err != nil {
			return err
		}
		cursor = next
	}
}
