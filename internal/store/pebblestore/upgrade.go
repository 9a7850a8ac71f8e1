package pebblestore

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/store"
)

// upgrade brings a store from format 1. It stamps the new format first, so that the old release refuses a store that is
// half done, and starts again from the top after a crash.
func (s *Store) upgrade() error {
	if err := s.changeMeta(func(m *meta) { m.Format, m.Upgrading = store.Format, true }); err != nil {
		return err
	}
	var newest domain.Micros
	noteID := func(_ *pebble.Batch, key, _ []byte) error {
		id, err := domain.DecodeRecordID(key[len(key)-domain.RecordIDBytes:])
		newest = max(newest, id.Time)
		return err
	}
	for _, step := range []struct {
		space byte
		visit func(b *pebble.Batch, key, value []byte) error
	}{
		{accountSpace, upgradeAccount}, {postSpace, upgradePost}, {timelineSpace, upgradeWindow},
		{outboxSpace, s.upgradeRecord}, {outboxSpace, noteID}, {doneSpace, noteID},
	} {
		for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
			err := s.write(pebble.NoSync, func(b *pebble.Batch) (err error) {
				_, cursor, err = scan(s, step.space, cursor, scanPage, func(key, value []byte) (struct{}, bool, error) {
					return struct{}{}, false, step.visit(b, key, value)
				})
				return err
			})
			if err != nil {
				return fmt.Errorf("upgrade to format %d: %w", store.Format, err)
			}
		}
		failpoint.Pass(failpoint.Upgrading)
	}
	return s.changeMeta(func(m *meta) { m.Reserved, m.Upgrading, m.Upgraded = newest, false, s.clock.After(newest) })
}

func upgradeAccount(b *pebble.Batch, key, value []byte) error {
	var account domain.Account
	if err := cbor.Unmarshal(value, &account); err != nil {
		return err
	}
	return setCBOR(b, key, new(store.UpgradeAccount(account)))
}

func upgradePost(b *pebble.Batch, key, value []byte) (err error) {
	var post *domain.Post
	if err := cbor.Unmarshal(value, &post); err != nil {
		return err
	}
	if post.ReplyTo != nil {
		err = errors.Join(enter(b, feedSpace, post.FeedEntry()), enterShared(b, post))
	}
	if next := store.UpgradePost(post); next != post {
		err = errors.Join(err, setCBOR(b, key, next))
	}
	return err
}

// upgradeRecord enters a late post by arrival if its fan-out is yet to run, and so will name it there.
func (s *Store) upgradeRecord(b *pebble.Batch, _, value []byte) error {
	var record domain.Record
	if err := cbor.Unmarshal(value, &record); err != nil || record.Lane() != domain.SmallLane {
		return err
	}
	post, err := getCBOR[domain.Post](s, postKey(record.Changes[0].Post.PostKey))
	if post == nil {
		return err
	}
	if entry, late := post.Late(); late {
		return enter(b, lateFeedSpace, entry)
	}
	return nil
}

func upgradeWindow(b *pebble.Batch, key, value []byte) error {
	header, _ := splitWindow(value)
	if sampling, sampled := store.UpgradeSampling(header.Sampling.Epochs[0]); sampled {
		return b.Merge(key, appendHeader(nil, domain.Header{Stale: 1, Sampling: sampling}), nil)
	}
	return nil
}
