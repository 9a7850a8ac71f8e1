package cqlstore

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Changes are spread over partitions by minute and shard. Finishing one overwrites it with its place in the change
// feed, which then expires, so a scan meets no tombstones. Tasks and parked jobs are few, live in a table of their own
// with the section in place of the minute, and are deleted.
//
// The shards come in groups, each of which one process sweeps. Their number grows with the rate of changes, and never
// falls. A record's nonce says which shard it is in, so whoever reads the number after a record was begun will find it.
const (
	sliceMicros = 60_000_000
	groupShards = 8
	maxGroups   = 16

	// unfinishedKept is how long an unfinished record of posts is kept. Tombstones are kept as long, so a replica that
	// missed the overwrite cannot bring a post's text back. Other records hold no text, and wait for good.
	unfinishedKept = 30 * 24 * time.Hour

	// beginTimeout is how long after its id was taken a record may land and still be acknowledged.
	beginTimeout = 3 * time.Second
	// retireAfter is how old a moment must be before no acknowledged record can still land in it.
	retireAfter = MaxSkew + beginTimeout

	// A record's writes are ordered by timestamps counted from its id: one for each failure, then this.
	finishedAt = 1000
)

// place is where a record's row lives.
type place struct {
	table string
	slice int64
	shard int8
}

func (s *Store) placeOf(section store.Section, id domain.RecordID) place {
	switch {
	case section != store.Changes:
		return place{"jobs", int64(section), int8(id.Nonce % groupShards)}
	case id.Time < s.groupedFrom():
		return place{"outbox", int64(id.Time) / sliceMicros, int8(id.Nonce % groupShards)}
	}
	return place{"outbox", int64(id.Time) / sliceMicros, int8(id.Nonce % (maxGroups * groupShards))}
}

// groupedFrom is a time after every record of format 1, whose nonces are wholly random and which has only one group.
func (s *Store) groupedFrom() domain.Micros { return s.meta.upgraded.Add(time.Hour) }

func (s *Store) putRecords(ctx context.Context, section store.Section, records ...*domain.Record) error {
	all := partitions[place]{}
	for _, r := range records {
		body, err := cbor.Marshal(r)
		if err != nil {
			return err
		}
		step, ttl := min(r.Failures, finishedAt-1), time.Duration(0)
		if r.Done {
			step, ttl = finishedAt, store.Retention
		} else if section == store.Changes && !slices.ContainsFunc(r.Changes, func(c domain.Change) bool { return c.Post == nil }) {
			ttl = unfinishedKept
		}
		at := s.placeOf(section, r.ID)
		all.at(at).add(len(body)+128, `INSERT INTO `+at.table+` (slice, shard, id, lane, weight, not_before, done, body)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?) USING TIMESTAMP ? AND TTL ?`,
			at.slice, at.shard, r.ID.Append(nil), int8(r.Lane()), r.Size(), int64(r.NotBefore), r.Done, body, int64(r.ID.Time)+int64(step), int(ttl.Seconds()))
	}
	return s.write(ctx, all.list()...)
}

// Begin implements store.Outbox.
func (s *Store) Begin(ctx context.Context, section store.Section, records []*domain.Record) error {
	// The deadline starts before the ids are taken, so that a pause between the two counts against it.
	deadline := time.Now().Add(beginTimeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// A clock that is slower than MaxSkew allows is pulled forward, so that it does not write into retired time.
	if seen := s.shared.Load().watermark; s.options.Clock.Now() < seen.Add(beginTimeout) {
		s.options.Clock.After(seen.Add(retireAfter))
	}
	for _, r := range records {
		shard := rand.Uint64N(uint64(s.shared.Load().groups * groupShards))
		r.ID = domain.RecordID{Time: s.options.Clock.Now(), Nonce: rand.Uint64()&^(maxGroups*groupShards-1) | shard}
	}
	if err := s.putRecords(ctx, section, records...); err != nil {
		return err
	}
	if time.Now().After(deadline) {
		return fmt.Errorf("an outbox record took more than %v to store", beginTimeout)
	}
	return nil
}

// Record implements store.Outbox.
func (s *Store) Record(ctx context.Context, section store.Section, id domain.RecordID) (record *domain.Record, err error) {
	at := s.placeOf(section, id)
	var body []byte
	err = rows(s.query(ctx, `SELECT body FROM `+at.table+` WHERE slice = ? AND shard = ? AND id = ?`, at.slice, at.shard, id.Append(nil)),
		func() error { return cbor.Unmarshal(body, &record) }, &body)
	return record, err
}

// Postpone implements store.Outbox.
func (s *Store) Postpone(ctx context.Context, section store.Section, record *domain.Record) error {
	return s.putRecords(ctx, section, record)
}

// Finish implements store.Outbox. Checkpoints are left to expire.
func (s *Store) Finish(ctx context.Context, section store.Section, record *domain.Record) error {
	if section == store.Changes {
		return s.putRecords(ctx, section, record.Finished())
	}
	at := s.placeOf(section, record.ID)
	return s.query(ctx, `DELETE FROM jobs USING TIMESTAMP ? WHERE slice = ? AND shard = ? AND id = ?`,
		int64(record.ID.Time)+finishedAt, at.slice, at.shard, record.ID.Append(nil)).Exec()
}

// SaveCheckpoint implements store.Outbox.
func (s *Store) SaveCheckpoint(ctx context.Context, id domain.RecordID, part int, at domain.Checkpoint) error {
	return s.query(ctx, `INSERT INTO checkpoints (id, part, position, done) VALUES (?, ?, ?, ?) USING TTL ?`,
		id.Append(nil), part, append([]byte{}, at.Cursor...), at.Done, int(store.Retention.Seconds())).Exec()
}

// Checkpoints implements store.Outbox.
func (s *Store) Checkpoints(ctx context.Context, id domain.RecordID) (map[int]domain.Checkpoint, error) {
	all := map[int]domain.Checkpoint{}
	var part int
	var at domain.Checkpoint
	return all, rows(s.query(ctx, `SELECT part, position, done FROM checkpoints WHERE id = ?`, id.Append(nil)), func() error {
		all[part], at = at, domain.Checkpoint{}
		return nil
	}, &part, &at.Cursor, &at.Done)
}
