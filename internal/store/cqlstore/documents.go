package cqlstore

import (
	"context"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/gocql/gocql"
)

// documents is a table of values that change by compare-and-set: posts or accounts.
type documents[T any] struct {
	*Store
	table string
}

func (d documents[T]) get(ctx context.Context, ids []string) ([]*T, error) {
	return lookUp(ctx, ids, func(ctx context.Context, id string) (*T, error) {
		stored, _, err := d.read(ctx, id)
		return stored, err
	})
}

func (d documents[T]) read(ctx context.Context, id string) (stored *T, revision int64, err error) {
	var body []byte
	err = rows(d.query(ctx, `SELECT revision, body FROM `+d.table+` WHERE id = ?`, id),
		func() error { return cbor.Unmarshal(body, &stored) }, &revision, &body)
	return stored, revision, err
}

// update stores what change returns, unless that is its argument, and returns the value that is then stored. For a row
// that is likely new, it tries the insert before it reads.
func (d documents[T]) update(ctx context.Context, id string, likelyNew bool, change func(stored *T) *T) (_ *T, err error) {
	for attempt := range 16 {
		var stored *T
		var revision int64
		read := attempt > 0 || !likelyNew
		if read {
			if stored, revision, err = d.read(ctx, id); err != nil {
				return nil, err
			}
		}
		switch next := change(stored); {
		case next != stored:
			if applied, err := d.replace(ctx, id, revision, next); applied || err != nil {
				return next, err
			}
		case read:
			return stored, nil
		}
	}
	return nil, fmt.Errorf("a row of %s is being changed by too many writers at once", d.table)
}

// replace stores next if the row still has a revision, which is 0 for no row.
func (d documents[T]) replace(ctx context.Context, id string, revision int64, next *T) (bool, error) {
	body, err := cbor.Marshal(next)
	if err != nil {
		return false, err
	}
	if revision == 0 {
		return d.conditional(ctx, `INSERT INTO `+d.table+` (id, revision, body) VALUES (?, 1, ?) IF NOT EXISTS`, id, body)
	}
	return d.conditional(ctx, `UPDATE `+d.table+` SET revision = ?, body = ? WHERE id = ? IF revision = ?`, revision+1, body, id, revision)
}

func (d documents[T]) remove(ctx context.Context, id string) error {
	_, err := d.conditional(ctx, `DELETE FROM `+d.table+` WHERE id = ? IF EXISTS`, id)
	return err
}

// conditional is never retried by the driver: a second attempt would report the first one's success as a conflict.
func (d documents[T]) conditional(ctx context.Context, stmt string, args ...any) (bool, error) {
	return d.query(ctx, stmt, args...).Idempotent(false).RetryPolicy(&gocql.SimpleRetryPolicy{}).MapScanCAS(map[string]any{})
}

func (d documents[T]) scan(ctx context.Context, cursor []byte) (values []*T, next []byte, err error) {
	var body []byte
	next, err = page(d.query(ctx, `SELECT body FROM `+d.table), cursor, 100, func() error {
		values = append(values, new(T))
		return cbor.Unmarshal(body, values[len(values)-1])
	}, &body)
	return values, next, err
}
