package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/rest"
)

const viaGRPC, viaREST = "gRPC", "REST"

// protocol is a client of one server.
type protocol struct {
	remote
	name string
	// parsing totals the nanoseconds that the client has spent on parsing JSON.
	parsing *atomic.Int64
}

// protocols returns a gRPC and a REST client, in that order.
func (b *bench) protocols(p *pair) ([]protocol, error) {
	conn, err := rest.New("http://"+p.httpAddr, nil)
	if err != nil {
		return nil, err
	}
	b.rowCleanup.add(func() error { conn.Close(); return nil })
	web := &parseTimer{Conn: conn}
	return []protocol{
		{p.remote, viaGRPC, new(atomic.Int64)},
		{remote{client.Wrap(web, client.Options{APIKey: p.key, Timeout: waitLimit, MaxAttempts: 1})}, viaREST, &web.parsing},
	}, nil
}

type parseTimer struct {
	*rest.Conn
	parsing atomic.Int64
}

func (c *parseTimer) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	text, err := c.Fetch(ctx, method, request)
	if err != nil {
		return err
	}
	defer func(began time.Time) { c.parsing.Add(int64(time.Since(began))) }(time.Now())
	return rest.Decode(text, reply)
}

// time returns how long calls take, with no others under way. It leaves out the client's parsing of JSON, which costs about
// the same on both sides of a ratio and would pull it towards 1.
func (p protocol) time(calls func() error) (time.Duration, error) {
	parsed, began := p.parsing.Load(), time.Now()
	err := calls()
	return time.Since(began) - time.Duration(p.parsing.Load()-parsed), err
}

// contender makes the i-th call of its kind, checks the answer, and returns the time of the call alone.
type contender struct {
	name string
	call func(i int) (time.Duration, error)
}

// alternate returns each contender's median milliseconds for each run. They take turns of a few calls, so that a change in the
// machine's speed affects them alike. The first warm calls of each are not counted.
func (b *bench) alternate(warm int, span time.Duration, contenders []contender) (series, error) {
	const turn = 5
	next := 0
	round := func(times series) error {
		for _, c := range contenders {
			for i := range turn {
				took, err := c.call(next + i)
				if err != nil {
					return fmt.Errorf("%s: %w", c.name, err)
				}
				times.add(c.name, latency.Millis(took))
			}
		}
		next += turn
		return nil
	}
	for next < warm {
		if err := round(series{}); err != nil {
			return nil, err
		}
	}
	medians := series{}
	for range b.Runs {
		times := series{}
		for end := time.Now().Add(b.span(span)); len(times) == 0 || time.Now().Before(end); {
			if err := round(times); err != nil {
				return nil, err
			}
		}
		for name, values := range times {
			medians.add(name, table.Median(values))
		}
	}
	return medians, nil
}

// slower bounds how many times as long one side takes as another, and faster how many times as fast it must be.
func (s series) slower(name, against, baseline string, atMost float64) table.Figure {
	return table.Figure{Label: name, Unit: "ms", Fanline: s[name], Against: against, Baseline: s[baseline], Relation: table.Ratio, AtMost: &atMost}
}

func (s series) faster(name, against, baseline string, atLeast float64) table.Figure {
	return table.Figure{Label: name, Unit: "ms", Fanline: s[name], Against: against, Baseline: s[baseline], Relation: table.Speedup, AtLeast: &atLeast}
}

// label names a figure of this protocol.
func (p protocol) label(what string) string { return what + ", " + p.name }
