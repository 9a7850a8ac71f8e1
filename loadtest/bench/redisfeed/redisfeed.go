// Package redisfeed is the baseline of Mastodon's design: a sorted set for each reader, written through pipelines.
//
// The server saves nothing to disk. That favours it, and keeps a background save out of the other side's timings.
package redisfeed

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/loadtest/daemon"
)

const (
	// Connections is how many pipelines keep the server's one thread busy.
	Connections = 8
	// MaxCallers is how many posts can be published at once, each on its own connection.
	MaxCallers = 64
	pipelined  = 1000
)

// Server is a private Redis.
type Server struct {
	// URL is its address.
	URL    string
	client *redis.Client
	length int
	stop   func() error
	dir    string
}

// Start starts a server whose timelines are trimmed to length.
func Start(ctx context.Context, length int) (*Server, error) {
	port, err := daemon.FreePort()
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "redis://127.0.0.1:" + port, length: length, stop: func() error { return nil }}
	if s.dir, err = os.MkdirTemp("", "fanline-bench-redis-"); err != nil {
		return nil, err
	}
	s.client = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port, PoolSize: MaxCallers + Connections, ReadTimeout: time.Minute})
	cmd := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", s.dir, "--save", "", "--appendonly", "no")
	stop, err := daemon.Start(ctx, "Redis", s.dir, cmd, func() error { return s.client.Ping(ctx).Err() })
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.stop = stop
	return s, nil
}

// Close ends the server.
func (s *Server) Close() error {
	return errors.Join(s.client.Close(), s.stop(), os.RemoveAll(s.dir))
}

// Version names the server's release.
func (s *Server) Version(ctx context.Context) string {
	return "Redis " + s.client.InfoMap(ctx, "server").Item("Server", "redis_version")
}

// Clear deletes everything.
func (s *Server) Clear(ctx context.Context) error { return s.client.FlushAll(ctx).Err() }

// AddFollowers adds to an author's follower set.
func (s *Server) AddFollowers(ctx context.Context, author string, followers []string) error {
	for some := range slices.Chunk(followers, 10*pipelined) {
		if err := s.client.SAdd(ctx, "followers:"+author, some).Err(); err != nil {
			return err
		}
	}
	return nil
}

// Post is a post with its time in microseconds.
type Post struct {
	Author, ID, Text string
	Time             int64
}

// Fill puts posts straight into a reader's timeline.
func (s *Server) Fill(ctx context.Context, reader string, posts []Post) error {
	members := make([]redis.Z, len(posts))
	for i, p := range posts {
		members[i] = redis.Z{Score: float64(p.Time), Member: p.ID}
	}
	return s.client.ZAdd(ctx, "home:"+reader, members...).Err()
}

// Publish stores a post and adds it to every follower's timeline. It scans on while earlier pages are being written.
func (s *Server) Publish(ctx context.Context, p Post) error {
	first := s.client.Pipeline()
	first.Set(ctx, "post:"+p.ID, p.Text, 0)
	scan := first.SScan(ctx, "followers:"+p.Author, 0, "", pipelined)
	if _, err := first.Exec(ctx); err != nil {
		return err
	}
	var writers errgroup.Group
	writers.SetLimit(Connections)
	for {
		readers, cursor, err := scan.Result()
		if err != nil || cursor == 0 {
			return errors.Join(err, s.deliver(ctx, p, append(readers, p.Author)), writers.Wait())
		}
		writers.Go(func() error { return s.deliver(ctx, p, readers) })
		scan = s.client.SScan(ctx, "followers:"+p.Author, cursor, "", pipelined)
	}
}

// deliver trims a timeline once in a tenth of its length of writes, on average.
func (s *Server) deliver(ctx context.Context, p Post, readers []string) error {
	var score, member any = strconv.FormatInt(p.Time, 10), p.ID // boxed once
	pipe := s.client.Pipeline()
	for _, reader := range readers {
		key := "home:" + reader
		_ = pipe.Process(ctx, redis.NewIntCmd(ctx, "zadd", key, score, member)) // Exec reports
		if rand.IntN(s.length) < 10 {
			pipe.ZRemRangeByRank(ctx, key, 0, int64(-s.length-1))
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// Newest returns the ids at the top of a timeline.
func (s *Server) Newest(ctx context.Context, reader string, n int) ([]string, error) {
	return s.client.ZRangeArgs(ctx, redis.ZRangeArgs{Key: "home:" + reader, Start: 0, Stop: n - 1, Rev: true}).Result()
}

// Import adds each "follower,followee" line to a set in both directions.
func (s *Server) Import(ctx context.Context, edges io.Reader) error {
	var writers errgroup.Group
	writers.SetLimit(Connections)
	send := func(lines []string) {
		writers.Go(func() error {
			pipe := s.client.Pipeline()
			for _, line := range lines {
				follower, followee, _ := strings.Cut(line, ",")
				pipe.SAdd(ctx, "follows:"+follower, followee)
				pipe.SAdd(ctx, "followers:"+followee, follower)
			}
			_, err := pipe.Exec(ctx)
			return err
		})
	}
	var lines []string
	scanner := bufio.NewScanner(edges)
	for scanner.Scan() {
		if lines = append(lines, scanner.Text()); len(lines) == pipelined {
			send(lines)
			lines = make([]string, 0, pipelined)
		}
	}
	send(lines)
	return errors.Join(scanner.Err(), writers.Wait())
}

// Counts returns the sizes of an account's two sets.
func (s *Server) Counts(ctx context.Context, user string) (follows, followers int64, err error) {
	out, in := s.client.SCard(ctx, "follows:"+user), s.client.SCard(ctx, "followers:"+user)
	return out.Val(), in.Val(), errors.Join(out.Err(), in.Err())
}
