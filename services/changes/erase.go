package changes

import (
	"context"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

const erasePage = 500

// erase removes all that an account wrote and all relations with it. What is purged is not found again, so a repeat
// resumes by itself. The exception is a page of relations that was being purged, which the checkpoint holds.
func (l *Log) erase(ctx context.Context, id string, checkpoint []byte, save func([]byte) error) error {
	for span := feed.Since(0); ; {
		feeds, err := l.store.Feeds(ctx, []string{id}, span, erasePage)
		if err != nil {
			return wrap("list an erased account's posts", err)
		}
		if len(feeds[0]) == 0 {
			break
		}
		if err := l.purgePosts(ctx, feeds[0]); err != nil {
			return err
		}
		span = span.Below(feeds[0][len(feeds[0])-1])
	}
	failpoint.Pass(failpoint.Erasing)
	if err := l.eraseRelations(ctx, id, checkpoint, save); err != nil {
		return err
	}
	// Posts on their way to this reader, and the account's own last writes, all belong to records begun by now.
	if err := l.awaitWatermark(ctx, l.Now()); err != nil {
		return err
	}
	if err := l.store.PurgeAccount(ctx, id); err != nil {
		return wrap("purge an account", err)
	}
	return wrap("mark an account erased", l.store.UpdateAccount(ctx, id, func(account feed.Account) feed.Account {
		account.State = feed.Erased
		return account
	}))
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

func (l *Log) awaitWatermark(ctx context.Context, moment feed.Micros) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		watermark, err := l.store.Watermark(ctx)
		if err != nil || watermark >= moment {
			return wrap("read the watermark", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
