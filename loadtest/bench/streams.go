package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/daemon"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/streams"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const streamsPerConnection = 100

// streamData is readers who each follow the same number of authors.
type streamData struct {
	deployment
	profiles         string // the API process's --pprof-addr
	readers, authors []string
	followers        map[string][]string
	posts            int
}

// streams runs once, with a new server for each protocol.
func (b *bench) streams(ctx context.Context, s storage) (string, []table.Figure, error) {
	deployed, err := b.deployOn(ctx, s, current, "")
	port, portErr := daemon.FreePort()
	if err = errors.Join(err, portErr); err != nil {
		return "", nil, err
	}
	follows, rounds := s.pick(5, 1), s.pick(1, 2)
	d := streamData{deployment: deployed, profiles: "127.0.0.1:" + port, readers: ids("reader", b.size(10_000, 20)), followers: map[string][]string{}}
	d.authors, d.apiFlags = ids("author", max(follows, len(d.readers)*follows/100)), []string{"--pprof-addr=" + d.profiles}
	d.posts = rounds * len(d.authors)
	edges := following(d.readers, d.authors, follows)
	for reader, author := range edges {
		d.followers[author] = append(d.followers[author], reader)
	}
	b.progress("seeding")
	p, err := b.serve(ctx, d.deployment)
	if err != nil {
		return "", nil, err
	}
	if err := errors.Join(p.follow(ctx, edges), p.close()); err != nil {
		return "", nil, err
	}
	var figures []table.Figure
	for i := range []string{viaGRPC, viaREST} {
		more, err := b.holdStreams(ctx, d, i)
		if err != nil {
			return "", nil, err
		}
		figures = append(figures, more...)
	}
	return fmt.Sprintf("%s streams; %d posts, one after another, each to about %d of them; %d items for each stream",
		page.Count(len(d.readers)), d.posts, len(d.readers)*follows/len(d.authors), follows*rounds), figures, nil
}

// holdStreams measures a new server while every reader has a stream open over one of the protocols.
func (b *bench) holdStreams(ctx context.Context, d streamData, protocolIndex int) (figures []table.Figure, err error) {
	api, err := b.serve(ctx, d.deployment)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, api.close()) }()
	protocols, err := b.protocols(api)
	if err != nil {
		return nil, err
	}
	p := protocols[protocolIndex]
	clients := []*client.Client{p.Client}
	for p.name == viaGRPC && len(clients)*streamsPerConnection < len(d.readers) {
		r, err := dial(api.addr, api.key)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		clients = append(clients, r.Client)
	}
	before, err := memoryOf(ctx, api.pid, d.profiles)
	if err != nil {
		return nil, err
	}
	b.progress("opening streams over %s", p.name)
	open, err := streams.Open(ctx, d.readers, time.Minute, func(i int) *client.Client { return clients[i%len(clients)] })
	if err != nil {
		return nil, err
	}
	defer open.Close()
	weigh := func(when string) error {
		now, err := memoryOf(ctx, api.pid, d.profiles)
		figure := func(what string, growth float64) table.Figure {
			return table.Figure{Label: p.label(what + when), Unit: "KiB", Fanline: []float64{growth / 1024 / float64(len(d.readers))}, AtMost: new(64.0)}
		}
		figures = append(figures, figure("Resident memory", now.resident-before.resident), figure("Go heap and stacks", now.live-before.live))
		return err
	}
	if err := weigh(" for a new stream"); err != nil {
		return nil, err
	}
	b.progress("posting")
	streamed, visible, err := d.deliver(ctx, p.remote, open)
	if err = errors.Join(err, weigh(" for a stream that has sent items")); err != nil {
		return nil, err
	}
	figures = append(figures, table.Figure{
		Label: p.label("Acknowledgement to stream, P99"), Unit: "ms", Fanline: []float64{streamed},
		Against: "post-to-visible", Baseline: []float64{visible}, Relation: table.Excess, AtMost: new(50.0),
	})
	if d.Cluster != nil && p.name == viaGRPC {
		b.progress("counting reads while nothing happens")
		if err := errors.Join(p.drain(ctx), pause(ctx, 5*time.Second)); err != nil { // the reads that follow the last post end
			return nil, err
		}
		span := b.span(time.Minute) // a stream polls about once in this time
		n, err := partitions(ctx, d.Config, 0, func() error { return pause(ctx, span) })
		if err != nil {
			return nil, err
		}
		figures = append(figures, table.Figure{
			Label: "Partitions read for a quiet stream in a minute", Fanline: []float64{n / span.Minutes() / float64(len(d.readers))}, AtMost: new(4.0),
		})
	}
	if broken := open.Broken(); len(broken) > 0 {
		return nil, fmt.Errorf("%d streams broke, the first with: %w", len(broken), broken[0])
	}
	return figures, nil
}

// deliver has the authors post in turn, and fails unless each post reaches every follower's stream. For one follower of each, it
// times the post from its acknowledgement to their stream, and from its sending to their read. It returns the P99s in milliseconds.
func (d streamData) deliver(ctx context.Context, r remote, open *streams.Set) (streamed, visible float64, err error) {
	var toStream, toRead latency.Recorder
	err = each(ctx, 1, d.posts, func(i int) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		author, postID := d.authors[i%len(d.authors)], newPostID()
		followers := d.followers[author]
		probe, delivery, began := followers[i%len(followers)], open.Expect(postID, followers), time.Now()
		if _, err := r.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: author, Id: postID, Text: postText}); err != nil {
			return err
		}
		acknowledged := time.Now()
		if err := r.awaitPost(ctx, began, probe, postID); err != nil {
			return err
		}
		toRead.Record(time.Since(began))
		arrivals, err := delivery.Wait(ctx)
		if err != nil {
			return fmt.Errorf("a post reached %d of %d streams: %w", len(arrivals), len(followers), err)
		}
		toStream.Record(arrivals[probe].Sub(acknowledged))
		return nil
	})
	return latency.Millis(toStream.Histogram().Quantile(0.99)), latency.Millis(toRead.Histogram().Quantile(0.99)), err
}

// memory is a process's bytes. live is its Go heap and stacks after a collection.
type memory struct{ resident, live float64 }

func memoryOf(ctx context.Context, pid int32, profiles string) (memory, error) {
	running, err := process.NewProcessWithContext(ctx, pid)
	if err != nil {
		return memory{}, err
	}
	info, err := running.MemoryInfoWithContext(ctx)
	if err != nil {
		return memory{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+profiles+"/debug/pprof/heap?gc=1&debug=1", nil)
	if err != nil {
		return memory{}, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return memory{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	found := regexp.MustCompile(`(?s)# HeapAlloc = (\d+).*# Stack = (\d+)`).FindSubmatch(text)
	if found == nil {
		return memory{}, errors.Join(err, errors.New("the server's heap profile has no totals"))
	}
	heap, heapErr := strconv.ParseFloat(string(found[1]), 64)
	stacks, stacksErr := strconv.ParseFloat(string(found[2]), 64)
	return memory{float64(info.RSS), heap + stacks}, errors.Join(err, heapErr, stacksErr)
}
