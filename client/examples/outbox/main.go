// Command outbox is a small app that owns its data in SQLite and feeds Fanline through a transactional outbox.
//
//	FANLINE_API_KEY=$(cat fanline-data/api-key) go run ./client/examples/outbox app.db
//
// Each change and its event are committed in one transaction (app.go), so neither can exist without the other. A
// relay then delivers the events at least once (relay.go). Nothing is lost while Fanline is down: run the command
// without a server, and then with one.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/fanline/fanline/client"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: outbox DATABASE")
	}
	addr := cmp.Or(os.Getenv("FANLINE_SERVER"), "127.0.0.1:7071")
	if err := run(context.Background(), os.Args[1], addr, os.Getenv("FANLINE_API_KEY"), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path, addr, key string, out io.Writer) error {
	a, err := openApp(ctx, path)
	if err != nil {
		return err
	}
	defer a.db.Close()
	if err := errors.Join(
		a.follow(ctx, "reader", "author"),
		a.unfollow(ctx, "reader", "author"),
		a.follow(ctx, "reader", "author"),
		a.publish(ctx, "author", rand.Text(), "hello from the outbox"),
	); err != nil {
		return err
	}

	c, err := client.New(addr, client.Options{APIKey: key})
	if err != nil {
		return err
	}
	defer c.Close()
	// A real app calls relay in a loop, apart from its request handlers.
	delivered, err := relay(ctx, a.db, c)
	fmt.Fprintf(out, "events delivered: %d\n", delivered)
	return err
}
