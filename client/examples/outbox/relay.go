package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// batchSize keeps even the largest posts, of 64 KiB, under a request's limit of 4 MiB.
const batchSize = 50

// relay delivers events until the outbox is empty, and returns how many Fanline accepted. A row is deleted only
// after Fanline has answered for it, so a crash repeats events, and their versions make that harmless.
func relay(ctx context.Context, db *sql.DB, c *client.Client) (delivered int, err error) {
	for {
		events, err := undelivered(ctx, db)
		if err != nil || len(events) == 0 {
			return delivered, err
		}
		reply, err := c.ApplyEvents(ctx, &fanlinev1.EventBatch{Events: events})
		if err != nil {
			return delivered, fmt.Errorf("the events stay in the outbox: %w", err)
		}
		for i, result := range reply.GetResults() {
			seq := events[i].GetVersion()
			if result.GetOutcome() == fanlinev1.EventResult_INVALID {
				// Sending it again cannot help. Keep it for a person, out of the others' way.
				log.Printf("event %d is invalid: %q", seq, result.GetReason())
				_, err = db.ExecContext(ctx, `UPDATE outbox SET rejected = ? WHERE seq = ?`, result.GetReason(), seq)
			} else {
				// APPLIED, DUPLICATE and STALE all mean that Fanline has this state or a newer one.
				delivered++
				_, err = db.ExecContext(ctx, `DELETE FROM outbox WHERE seq = ?`, seq)
			}
			if err != nil {
				return delivered, err
			}
		}
	}
}

// undelivered returns the oldest events, each with its sequence number as its version.
func undelivered(ctx context.Context, db *sql.DB) ([]*fanlinev1.Event, error) {
	rows, err := db.QueryContext(ctx, `SELECT seq, event FROM outbox WHERE rejected IS NULL ORDER BY seq LIMIT ?`, batchSize)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var events []*fanlinev1.Event
	for rows.Next() {
		var (
			seq     int64
			encoded []byte
		)
		if err := rows.Scan(&seq, &encoded); err != nil {
			return nil, err
		}
		event := &fanlinev1.Event{}
		if err := proto.Unmarshal(encoded, event); err != nil {
			return nil, fmt.Errorf("outbox row %d: %w", seq, err)
		}
		event.Version = seq
		events = append(events, event)
	}
	return events, rows.Err()
}
