package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/server"
)

const (
	pageSize = 50
	// waitLimit bounds a wait for something that takes seconds.
	waitLimit = 10 * time.Minute
)

// remote drives a server through its public API.
type remote struct{ *client.Client }

func dial(addr, key string) (remote, error) {
	c, err := client.New(addr, client.Options{APIKey: key, Timeout: waitLimit, OverloadPatience: waitLimit})
	return remote{c}, err
}

// node is a server in this process.
type node struct {
	remote
	server *server.Server
	store  store.Store
	key    string
	close  func() error
}

// pushOnly returns the default settings, but with sampling, pull and the skipping of idle readers off.
func pushOnly(dir string) server.Config {
	c := server.Defaults()
	c.HTTPAddr, c.GRPCAddr, c.AdminKeys, c.DataDir = "127.0.0.1:0", "127.0.0.1:0", []string{rand.Text()}, dir
	c.FollowLimit, c.PullThreshold, c.IdleAfter = 0, 0, 0
	c.Log = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return c
}

func startNode(ctx context.Context, c server.Config) (n *node, err error) {
	n = &node{key: c.AdminKeys[0]}
	c.Tuning.WrapStore = func(s store.Store) store.Store {
		n.store = s
		return s
	}
	if n.server, err = server.Start(ctx, c); err != nil {
		return nil, err
	}
	if n.remote, err = dial(n.server.GRPCAddr, n.key); err != nil {
		return nil, errors.Join(err, n.server.Close())
	}
	n.close = sync.OnceValue(func() error { return errors.Join(n.Close(), n.server.Close()) })
	return n, nil
}

// start starts a server that lasts until it is closed or the row ends.
func (b *bench) start(ctx context.Context, c server.Config) (*node, error) {
	n, err := startNode(ctx, c)
	if err == nil {
		b.rowCleanup.add(n.close)
	}
	return n, err
}

func (n *node) pebble() *pebblestore.Store { return n.store.(*pebblestore.Store) }

func (r remote) post(ctx context.Context, author string) (*fanlinev1.Post, error) {
	return r.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: author, Id: newPostID(), Text: postText})
}

// drain waits until all work is stored. It looks often near the end, and seldom at a long backlog, which is costly
// to count.
func (r remote) drain(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < waitLimit; {
		status, err := r.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
		switch {
		case err != nil:
			return err
		case status.GetFailedJobs() > 0:
			return fmt.Errorf("%d jobs failed", status.GetFailedJobs())
		case status.GetPendingJobs() == 0:
			return nil
		}
		time.Sleep(max(time.Millisecond, time.Since(began)/100, time.Duration(min(status.GetPendingJobs(), 5000))*10*time.Microsecond))
	}
	return fmt.Errorf("the work did not drain in %v", waitLimit)
}

// newest returns the post ids at the top of a timeline.
func (r remote) newest(ctx context.Context, reader string, n int) ([]string, error) {
	page, err := r.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: reader, PageSize: int32(n)})
	posts := make([]string, len(page.GetItems()))
	for i, item := range page.GetItems() {
		posts[i] = item.GetPost().GetId()
	}
	return posts, err
}

// postUntilSeen posts, and reads a follower's timeline until the post is there.
func (r remote) postUntilSeen(ctx context.Context, author, reader string) error {
	began := time.Now()
	post, err := r.post(ctx, author)
	if err != nil {
		return err
	}
	return r.awaitPost(ctx, began, reader, post.GetId())
}

// awaitPost reads a timeline until it has the post that was sent when began.
func (r remote) awaitPost(ctx context.Context, began time.Time, reader, postID string) error {
	for time.Since(began) < time.Minute {
		if top, err := r.newest(ctx, reader, 10); err != nil || slices.Contains(top, postID) {
			return err
		}
		if waited := time.Since(began); waited > 10*time.Millisecond { // polling must not become the load
			time.Sleep(waited / 20)
		}
	}
	return fmt.Errorf("a post did not reach %s in a minute", reader)
}

// totals returns the counters of the process that answers.
func (r remote) totals(ctx context.Context) (*fanlinev1.NodeStats, error) {
	stats, err := r.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
	if err != nil {
		return nil, err
	}
	return stats.GetNodes()[0], nil
}

// writesRows runs work, and fails unless fan-out wrote at least so many rows meanwhile.
func (r remote) writesRows(ctx context.Context, rows int, work func() error) error {
	before, err := r.totals(ctx)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	after, err := r.totals(ctx)
	if wrote := after.GetRowsWritten() - before.GetRowsWritten(); err == nil && wrote < int64(rows) {
		return fmt.Errorf("fan-out wrote %d rows of %d", wrote, rows)
	}
	return err
}

// importList does what fanline import does, and fails unless every edge was new.
func (r remote) importList(ctx context.Context, list io.Reader) error {
	summary, err := importer.Import(ctx, r.Client, list, importer.Options{})
	if err != nil {
		return err
	}
	if f := summary.Follows; f.Added != f.Read {
		return fmt.Errorf("the import added %d of %d edges", f.Added, f.Read)
	}
	return r.drain(ctx)
}

// follow imports edges as they are generated.
func (r remote) follow(ctx context.Context, edges iter.Seq2[string, string]) error {
	list, w := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() { w.CloseWithError(writeEdges(w, edges)) })
	defer writing.Wait()
	defer list.Close()
	return r.importList(ctx, list)
}
