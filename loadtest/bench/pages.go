package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const pageCallers = 16

// reading returns a call that reads the audience's first pages in turn, and fails on a short one.
func (a audience) reading(read func(reader string) (items int, err error)) func(int) error {
	return func(i int) error {
		items, err := read(a.readers[i%len(a.readers)])
		if err == nil && items != pageSize {
			return fmt.Errorf("a page has %d items, not %d", items, pageSize)
		}
		return err
	}
}

func (r remote) page(ctx context.Context, reader string) (*fanlinev1.Page, error) {
	return r.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: reader, PageSize: pageSize})
}

func (a audience) overGRPC(ctx context.Context, r remote) func(int) error {
	return a.reading(func(reader string) (int, error) {
		page, err := r.page(ctx, reader)
		return len(page.GetItems()), err
	})
}

func (a audience) overSQL(ctx context.Context, pg *pgfeed.Server, q pgfeed.Query) func(int) error {
	return a.reading(func(reader string) (int, error) {
		page, err := pg.Page(ctx, q, reader)
		return len(page), err
	})
}

// side is one system whose rate of pages is measured. phase, if set, names its CPU profile.
type side struct {
	name, phase string
	callers     int
	call        func(int) error
}

// measureRates has each side read every reader's page once, and then measures the sides' rates in turn.
func (b *bench) measureRates(ctx context.Context, a audience, sides ...side) (series, error) {
	for _, s := range sides {
		if err := each(ctx, s.callers, len(a.readers), s.call); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	rates := series{}
	for _, s := range slices.Repeat(sides, b.Runs) {
		var profile string
		if s.phase != "" {
			profile = b.nextProfile(s.phase)
		}
		err := profiled(profile, func() error {
			rate, err := throughput(ctx, s.callers, b.span(1500*time.Millisecond), s.call)
			rates.add(s.name, rate)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return rates, nil
}

// bestQuery checks that every query gives Fanline's pages, tries each with few and with many connections, and returns
// the fastest.
func (b *bench) bestQuery(ctx context.Context, n *node, pg *pgfeed.Server, a audience) (best side, name string, err error) {
	var bestRate float64
	for _, q := range pgfeed.Queries() {
		for _, reader := range a.readers[:min(10, len(a.readers))] {
			want, err := n.newest(ctx, reader, pageSize)
			got, sqlErr := pg.Page(ctx, q, reader)
			if err = errors.Join(err, sqlErr); err != nil {
				return best, "", fmt.Errorf("%s: %w", q.Name, err)
			}
			if !slices.EqualFunc(got, want, func(p pgfeed.Post, id string) bool { return p.ID == id }) {
				return best, "", fmt.Errorf("the %s and Fanline give %s different pages", q.Name, reader)
			}
		}
		call := a.overSQL(ctx, pg, q)
		if err := each(ctx, pageCallers, 2*pageCallers, call); err != nil { // connects and prepares
			return best, "", err
		}
		for _, callers := range []int{4, pageCallers} {
			rate, err := throughput(ctx, callers, b.span(300*time.Millisecond), call)
			if err != nil {
				return best, "", err
			}
			if rate > bestRate {
				bestRate, best, name = rate, side{name: "postgres", callers: callers, call: call}, q.Name
			}
		}
	}
	return best, name, nil
}

func (b *bench) pages(ctx context.Context) (string, []table.Figure, error) {
	pg, err := pgfeed.Start(ctx, pageCallers)
	if err != nil {
		return "", nil, err
	}
	b.rowCleanup.add(pg.Close)
	n, l, err := b.openPageData(ctx)
	if err != nil {
		return "", nil, err
	}
	rows := l.Data
	for _, a := range l.audiences {
		for _, reader := range a.readers {
			rows.Follows = append(rows.Follows, pgfeed.Pair{From: reader, To: reader})
		}
	}
	version, err := pg.Version(ctx)
	if err = errors.Join(err, pg.Load(ctx, rows)); err != nil {
		return "", nil, err
	}
	l.Data = pgfeed.Data{} // a large live heap would make garbage collection rarer, and flatter the server
	data := fmt.Sprintf("%v; %s", l, version)
	var figures []table.Figure
	for _, a := range l.audiences {
		postgres, query, err := b.bestQuery(ctx, n, pg, a)
		if err != nil {
			return "", nil, err
		}
		rates, err := b.measureRates(ctx, a, side{"fanline", strconv.Itoa(a.follows), pageCallers, a.overGRPC(ctx, n.remote)}, postgres)
		if err != nil {
			return "", nil, err
		}
		label := fmt.Sprintf("Pages at %s follows", page.Count(a.follows))
		data += fmt.Sprintf("; best at %s: %s on %d connections", page.Count(a.follows), query, postgres.callers)
		figures = append(figures, table.Figure{
			Label: label, Unit: "/s", Fanline: rates["fanline"], Against: "PostgreSQL", Baseline: rates["postgres"],
			Relation: table.Ratio, AtLeast: new(2.0), Chart: label,
		})
	}
	return data, figures, nil
}

// overREST counts a page's items without parsing it, so that the client's cost hides little of the server's.
func (a audience) overREST(ctx context.Context, web *http.Client, addr, key string) func(int) error {
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return a.reading(func(reader string) (int, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s/v1/users/%s/timeline?pageSize=%d", addr, reader, pageSize), nil)
		if err != nil {
			return 0, err
		}
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := web.Do(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		body := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(body)
		body.Reset()
		if _, err = body.ReadFrom(response.Body); err == nil && response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", response.Status, body)
		}
		return bytes.Count(body.Bytes(), []byte(postText[:16])), err
	})
}

func (b *bench) rest(ctx context.Context) (string, []table.Figure, error) {
	n, l, err := b.openPageData(ctx)
	if err != nil {
		return "", nil, err
	}
	l.Data = pgfeed.Data{} // a large live heap would make garbage collection rarer, and flatter the server
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: pageCallers}}
	defer web.CloseIdleConnections()
	var figures []table.Figure
	for _, a := range l.audiences {
		rates, err := b.measureRates(ctx, a, side{"fanline", strconv.Itoa(a.follows), pageCallers, a.overREST(ctx, web, n.server.HTTPAddr, n.key)})
		if err != nil {
			return "", nil, err
		}
		figures = append(figures, table.Figure{Label: fmt.Sprintf("Pages at %s follows", page.Count(a.follows)), Unit: "/s", Fanline: rates["fanline"]})
	}
	return l.String(), figures, nil
}
