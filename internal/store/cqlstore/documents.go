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
	return lookUp(ctx, ids, func(ctx context.Context, group []string, found map[string]*T) error {
		var id string
		var body []byte
		return rows(d.query(ctx, `SELECT id, body FROM `+d.table+` WHERE id IN ?`, group), func() error {
			found[id] = new(T)
			return cbor.Unmarshal(body, found[id])
		}, &id, &body)
	})
}

// update stores what change returns, unless that is its argument, and returns the value that is then stored.
func (d documents[T]) update(ctx context.Context, id string, change func(stored *T) *T) (*T, error) {
	for range 16 {
		var revision int64
		var body []byte
		var stored *T
		err := rows(d.query(ctx, `SELECT revision, body FROM `+d.table+` WHERE id = ?`, id),
			func() error { return cbor.Unmarshal(body, &stored) }, &revision, &body)
		if err != nil {
			return nil, err
		}
		next := change(stored)
		if next == stored {
			return stored, nil
		}
		if body, err = cbor.Marshal(next); err != nil {
			return nil, err
		}
		var applied bool
		if stored == nil {
			applied, err = d.conditional(ctx, `INSERT INTO `+d.table+` (id, revision, body) VALUES (?, 1, ?) IF NOT EXISTS`, id, body)
		} else {
			applied, err = d.conditional(ctx, `UPDATE `+d.table+` SET revision = ?, body = ? WHERE id = ? IF revision = ?`, revision+1, body, id, revision)
		}
		if applied || err != nil {
			return next, err
		}
	}
	return nil, fmt.Errorf("a row of %s is being changed by too many writers at once", d.table)
}

func (d documents[T]) remove(ctx context.Context, id string) error {
	_, err := d.conditional(ctx, `DELETE FROM `+d.table+` WHERE id = ? IF EXISTS`, id)
	return err
}

// conditional is never retried by the driver: a second attempt would report the first one's success as a conflict.
func (d documents[T]) conditional(ctx context.Context, stmt string, args ...any) (bool, error) {
	return d.query(ctx, stmt, args...).RetryPolicy(&gocql.SimpleRetryPolicy{}).MapScanCAS(map[string]any{})
}

func (d documents[T]) scan(ctx context.Context, cursor []byte) (values []*T, next []byte, err error) {
	var body []byte
	next, err = page(d.query(ctx, `SELECT body FROM `+d.table), cursor, 100, func() error {
		values = append(values, new(T))
		return cbor.Unmarshal(body, values[len(values)-1])
	}, &body)
	return values, next, err
}
