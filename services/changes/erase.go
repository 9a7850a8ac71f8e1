package changes

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

const (
	erasePage = 500
	// erasuresAtOnce bounds the erasures that use the store. Many more can wait for the watermark together.
	erasuresAtOnce = 16
)

// erase removes all that an account wrote and all relations with it. What is purged is not found again, so a repeat
// resumes by itself. The exception is a page of relations that was being purged, which the checkpoint holds.
func (l *Log) erase(ctx context.Context, id string, checkpoint []byte, save func([]byte) error) error {
	if err := l.inTurn(ctx, func() error { return l.eraseFacts(ctx, id, checkpoint, save) }); err != nil {
		return err
	}
	if err := l.erasures.do(ctx, []string{id}); err != nil {
		return err
	}
	return l.inTurn(ctx, func() error {
		if err := l.store.PurgeAccount(ctx, id); err != nil {
			return wrap("purge an account", err)
		}
		return wrap("mark an account erased", l.store.UpdateAccount(ctx, id, func(account feed.Account) feed.Account {
			account.State = feed.Erased
			return account
		}))
	})
}

func (l *Log) inTurn(ctx context.Context, do func() error) error {
	select {
	case l.erasing <- struct{}{}:
		defer func() { <-l.erasing }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Log) eraseFacts(ctx context.Context, id string, checkpoint []byte, save func([]byte) error) error {
	for span := feed.Since(0); ; {
		feeds, err := l.store.Feeds(ctx, []string{id}, span, erasePage)
		if err != nil {
			return wrap("list an erased account's posts", err)
		}
		if len(feeds[0]) == 0 {
			break
		}
		if err := l.purgePosts(ctx, feed.EntriesOf(feeds[0])); err != nil {
			return err
		}
		span = span.Below(feeds[0][len(feeds[0])-1].Entry)
	}
	failpoint.Pass(failpoint.Erasing)
	return l.eraseRelations(ctx, id, checkpoint, save)
}

func (l *Log) purgePosts(ctx context.Context, entries []feed.Entry) error {
	err := l.store.PurgePosts(ctx, entries)
	for _, e := range entries {
		l.timelines.Changed(feed.Change{Post: &feed.Post{PostKey: e.PostKey}})
	}
	return wrap("purge posts", err)
}

func (l *Log) eraseRelations(ctx context.Context, id string, checkpoint []byte, save func([]byte) error) error {
	if len(checkpoint) > 0 {
		var keys []feed.RelationKey
		if err := cbor.Unmarshal(checkpoint, &keys); err != nil {
			return wrap("read an erasure's checkpoint", err)
		}
		if err := l.purgeRelations(ctx, keys); err != nil {
			return err
		}
	}
	for kind := feed.Follows; kind <= feed.BlockedBy; kind++ {
		for page, err := range store.Pages(ctx, l.store, store.List{User: id, Kind: kind}, store.AllRanges, "", erasePage) {
			if err != nil {
				return wrap("list an erased account's relations", err)
			}
			keys := make([]feed.RelationKey, len(page))
			for i, m := range page {
				if keys[i] = (feed.RelationKey{Kind: kind, User: id, Target: m.ID}); kind > feed.Blocks {
					keys[i] = feed.RelationKey{Kind: kind.Reverse(), User: m.ID, Target: id}
				}
			}
			if checkpoint, err = cbor.Marshal(keys); err == nil {
				err = save(checkpoint)
			}
			if err == nil {
				err = l.purgeRelations(ctx, keys)
			}
			if err != nil {
				return err
			}
		}
	}
	return save(nil)
}

// purgeRelations takes keys of one kind.
func (l *Log) purgeRelations(ctx context.Context, keys []feed.RelationKey) error {
	if err := l.store.PurgeRelations(ctx, keys); err != nil || keys[0].Kind != feed.Follows {
		return wrap("purge relations", err)
	}
	return l.recounts.do(ctx, keys)
}

// outlastWrites waits for every change begun so far, which includes the posts on their way to accounts that are being
// erased and those accounts' own last writes. The ones that were parked instead of finishing then lose their text.
func (l *Log) outlastWrites(ctx context.Context, _ []string) error {
	if err := l.awaitChanges(ctx, l.Now()); err != nil {
		return err
	}
	parked, err := l.store.Pending(ctx, store.Parked, math.MaxInt32)
	for i := 0; err == nil && i < len(parked); i++ {
		err = l.redactParked(ctx, parked[i].ID)
	}
	return wrap("remove erased text from parked jobs", err)
}

func (l *Log) redactParked(ctx context.Context, id feed.RecordID) error {
	record, err := l.store.Record(ctx, store.Parked, id)
	if record == nil || err != nil {
		return err
	}
	redacted, err := l.Redact(ctx, record)
	if redacted == record || err != nil {
		return err
	}
	redacted.Failures++ // which orders the writes of one record
	return l.store.Postpone(ctx, store.Parked, redacted)
}

// Redact implements fanout.Handler. It also purges the posts, which a job that failed half-way may have stored where
// the erasure's scan does not look. It returns record itself if there is nothing to remove.
func (l *Log) Redact(ctx context.Context, record *feed.Record) (*feed.Record, error) {
	erased, err := store.ErasedAmong(ctx, l.store, record.Changes)
	if err != nil {
		return nil, err
	}
	redacted := *record
	redacted.Changes = slices.Clone(record.Changes)
	var keys []feed.PostKey
	for i, c := range record.Changes {
		if _, gone := erased.Of(c); gone && c.Post != nil && !c.Post.Deleted {
			redacted.Changes[i], keys = feed.Change{Post: &feed.Post{PostKey: c.Post.PostKey, Deleted: true}}, append(keys, c.Post.PostKey)
		}
	}
	if len(keys) == 0 {
		return record, nil
	}
	_, stored, err := l.postsOwed(ctx, record, keys, erased)
	if err != nil {
		return nil, err
	}
	return &redacted, l.purgePosts(ctx, stored)
}

func (l *Log) awaitChanges(ctx context.Context, moment feed.Micros) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		watermark, err := l.store.Watermark(ctx)
		if err != nil || watermark >= moment {
			return wrap("read the watermark", err)
		}
		if quiet, err := l.store.Quiet(ctx, watermark); quiet || err != nil {
			return wrap("look for unfinished changes", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
