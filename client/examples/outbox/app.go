package main

import (
	"context"
	"database/sql"
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	_ "modernc.org/sqlite"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// seq becomes the event's version, so it must never go back. Without AUTOINCREMENT, SQLite would reuse the numbers
// of delivered rows, and Fanline would drop new events as stale.
const schema = `
CREATE TABLE IF NOT EXISTS posts   (author TEXT, id TEXT, text TEXT NOT NULL, PRIMARY KEY (author, id));
CREATE TABLE IF NOT EXISTS follows (user TEXT, target TEXT, PRIMARY KEY (user, target));
CREATE TABLE IF NOT EXISTS outbox  (seq INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB NOT NULL, rejected TEXT);`

type app struct{ db *sql.DB }

func openApp(ctx context.Context, path string) (*app, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &app{db}, nil
}

//nolint:unparam // the example has one author
func (a *app) publish(ctx context.Context, author, id, text string) error {
	post := &fanlinev1.EventData{Author: author, Id: id, Text: &text, CreatedAt: timestamppb.Now()}
	return a.change(ctx, client.PostCreated, post, `INSERT INTO posts VALUES (?, ?, ?)`, author, id, text)
}

//nolint:unparam // the example has one reader
func (a *app) follow(ctx context.Context, user, target string) error {
	follow := &fanlinev1.EventData{User: user, Target: target}
	return a.change(ctx, client.Followed, follow, `INSERT OR REPLACE INTO follows VALUES (?, ?)`, user, target)
}

func (a *app) unfollow(ctx context.Context, user, target string) error {
	follow := &fanlinev1.EventData{User: user, Target: target}
	return a.change(ctx, client.Unfollowed, follow, `DELETE FROM follows WHERE user = ? AND target = ?`, user, target)
}

// change commits one statement together with the event that describes it.
func (a *app) change(ctx context.Context, eventType string, data *fanlinev1.EventData, statement string, args ...any) error {
	event, err := proto.Marshal(&fanlinev1.Event{
		EventType: eventType, Data: data, UpdatedAt: timestamppb.Now(), Source: "outbox-example",
	})
	if err != nil {
		return err
	}
	tx, err := a.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit

	// The row goes first. In a database with many writers its lock then puts one entity's sequence numbers in the
	// order of its commits.
	if _, err := tx.ExecContext(ctx, statement, args...); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (event) VALUES (?)`, event); err != nil {
		return err
	}
	return tx.Commit()
}
