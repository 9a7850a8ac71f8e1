package cqlstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// A log has a partition for each minute, and a notice sorts by the time at which its writer began. It lands a little
// later, perhaps behind a place that a follower has passed. So a writer that took longer than landWithin writes the notice
// again, and a follower always reads again from that far back, and from as far again as two clocks may differ.
const (
	landWithin = time.Second
	lookBack   = landWithin + MaxSkew
	// A log is kept for noticesKept. A follower that is further behind than maxBehind starts afresh.
	noticesKept = 15 * time.Minute
	maxBehind   = 10 * time.Minute
)

// Announce implements store.Notices.
func (s *Store) Announce(ctx context.Context, topic store.Topic, notice domain.Notice) error {
	body, err := cbor.Marshal(notice)
	if err != nil {
		return err
	}
	for range 5 {
		began := time.Now()
		id := domain.RecordID{Time: s.options.Clock.Now(), Nonce: rand.Uint64()}
		err := s.query(ctx, `INSERT INTO notices (topic, slice, id, body) VALUES (?, ?, ?, ?) USING TTL ?`,
			int8(topic), int64(id.Time/sliceMicros), id.Append(nil), body, int(noticesKept.Seconds())).Exec()
		if err != nil || time.Since(began) <= landWithin {
			return err
		}
	}
	return errors.New("the database is too slow to take a notice")
}

// Follow implements store.Notices.
func (s *Store) Follow(ctx context.Context, topic store.Topic, from store.LogPlace, hear func(domain.Notice)) (store.LogPlace, error) {
	next := store.LogPlace{At: s.options.Clock.Now(), Heard: make(map[domain.RecordID]bool, len(from.Heard))}
	if next.Gap = from.At < next.At.Add(-maxBehind); next.Gap {
		return next, nil
	}
	start := domain.RecordID{Time: from.At.Add(-lookBack)}
	for slice := start.Time / sliceMicros; slice <= next.At.Add(MaxSkew)/sliceMicros; slice++ {
		var unheard [][]byte
		var raw []byte
		err := rows(s.query(ctx, `SELECT id FROM notices WHERE topic = ? AND slice = ? AND id >= ?`, int8(topic), int64(slice), start.Append(nil)), func() error {
			id, err := domain.DecodeRecordID(raw)
			if id.Time >= next.At.Add(-lookBack) {
				next.Heard[id] = true
			}
			if !from.Heard[id] {
				unheard = append(unheard, slices.Clone(raw))
			}
			return err
		}, &raw)
		for ; err == nil && len(unheard) > 0; unheard = unheard[min(maxIn, len(unheard)):] {
			q := s.query(ctx, `SELECT body FROM notices WHERE topic = ? AND slice = ? AND id IN ?`, int8(topic), int64(slice), unheard[:min(maxIn, len(unheard))])
			err = rows(q, func() error {
				var notice domain.Notice
				err := cbor.Unmarshal(raw, &notice)
				hear(notice)
				return err
			}, &raw)
		}
		if err != nil {
			return from, err
		}
	}
	return next, nil
}
