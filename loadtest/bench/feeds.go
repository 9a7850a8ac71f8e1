package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
)

const plainPage, mixedPage = "A plain home page", "A home page with replies and topics"

// feedKind is a kind of page, with its bound in plain home pages and its candidate queries in PostgreSQL.
type feedKind struct {
	name    string
	reads   []feedRead
	atMost  float64
	queries []pgfeed.Query
}

func (b *bench) feeds(ctx context.Context, s storage) (string, []table.Figure, error) {
	readers, accounts, posts := b.size(s.pick(200, 20), 3), b.size(s.pick(1000, 300), 150), b.size(s.pick(30_000, 1200), 300)
	plain := func() *feedData { return newFeedData(readers, accounts, posts) }
	d, mixedReaders, talkers, strangers := plain(), ids("mixed", readers), ids("talker", accounts), ids("stranger", accounts)
	d.addConversations(mixedReaders, talkers, posts)
	d.addTopics(strangers, posts)
	var roots []pgfeed.Post
	for _, host := range ids("host", b.size(s.pick(50, 4), 1)) {
		roots = append(roots, d.addThread(host, strangers))
	}
	for _, reader := range d.readers {
		d.addList(reader, d.some(slices.Concat(d.authors, talkers), 50))
		d.hide(reader, strangers)
	}
	home, mixed := d.homeReads(d.readers), d.homeReads(mixedReaders)
	kinds := []feedKind{
		{mixedPage, mixed, 1.5, nil},
		{"A list of 50", d.listReads(d.readers), 2, pgfeed.ListQueries()},
		{"A topic", d.topicReads(s.pick(20, 3)), 2, pgfeed.TopicQueries()},
		{"A thread of 100", d.threadReads(roots), 2, pgfeed.ThreadQueries()},
	}
	data := fmt.Sprintf("%v, and as many who also follow 10 topics, in whose pages %.0f%% of the items have a parent", d, 100*parentShare(mixed))

	figures, err := b.againstPrevious(ctx, s, plain())
	if err = errors.Join(err, b.rowCleanup.run()); err != nil { // its servers must not run beside the next
		return "", nil, err
	}
	deployed, protocols, err := b.serveData(ctx, s, current, "", d)
	if err != nil {
		return "", nil, err
	}
	var contenders []contender
	for _, p := range protocols {
		contenders = append(contenders, p.reading(ctx, plainPage, home))
		for _, kind := range kinds {
			contenders = append(contenders, p.reading(ctx, kind.name, kind.reads))
		}
	}
	if s == embedded {
		best, about, err := b.bestFeedQueries(ctx, d.Data, kinds)
		if err != nil {
			return "", nil, err
		}
		contenders, data = append(contenders, best...), data+about
	}
	b.progress("reading")
	times, err := b.alternate(b.size(200, readers), 8*time.Second, contenders)
	if err != nil {
		return "", nil, err
	}
	for _, kind := range kinds {
		for _, p := range protocols {
			figures = append(figures, times.slower(p.label(kind.name), "a plain home page", p.label(plainPage), kind.atMost))
			if times[kind.name] != nil {
				figures = append(figures, times.faster(p.label(kind.name), "PostgreSQL", kind.name, 2))
			}
		}
	}
	if s == embedded {
		return data, figures, nil
	}
	counts, err := b.warmPartitions(ctx, deployed, protocols[0], []feedKind{{name: plainPage, reads: home}, kinds[0]})
	return data, append(figures,
		table.Figure{Label: "Partitions read for a plain home page", Fanline: counts[plainPage]},
		table.Figure{Label: "The same, with replies and topics", Fanline: counts[mixedPage], AtMost: new(6.0)}), err
}

func parentShare(reads []feedRead) float64 {
	var replies, items float64
	for _, read := range reads {
		for _, it := range read.want {
			if items++; it.parent != "" {
				replies++
			}
		}
	}
	return replies / items
}

// againstPrevious times plain home pages on this program and on --previous, each with its own store of the same data.
func (b *bench) againstPrevious(ctx context.Context, s storage, d *feedData) ([]table.Figure, error) {
	if b.Previous == "" {
		return nil, nil
	}
	_, old, err := b.serveData(ctx, s, previous, b.Previous, d)
	if err != nil {
		return nil, err
	}
	_, protocols, err := b.serveData(ctx, s, current, "", d)
	if err != nil {
		return nil, err
	}
	var contenders []contender
	home := d.homeReads(d.readers)
	for i, p := range protocols {
		contenders = append(contenders, p.reading(ctx, plainPage, home), old[i].reading(ctx, previous, home))
	}
	times, err := b.alternate(b.size(400, len(home)), 5*time.Second, contenders)
	var figures []table.Figure
	for _, p := range protocols {
		figures = append(figures, times.slower(p.label(plainPage), previous, p.label(previous), 1.1))
	}
	return figures, err
}

// bestFeedQueries loads PostgreSQL, checks and times every candidate query, and returns each kind's fastest under its name.
func (b *bench) bestFeedQueries(ctx context.Context, data pgfeed.Data, kinds []feedKind) (best []contender, about string, err error) {
	pg, err := pgfeed.Start(ctx, 1)
	if err != nil {
		return nil, "", err
	}
	b.rowCleanup.add(pg.Close)
	version, err := pg.Version(ctx)
	if err = errors.Join(err, pg.Load(ctx, data), pg.LoadReplyIndexes(ctx)); err != nil {
		return nil, "", err
	}
	about = "; " + version
	for _, kind := range kinds {
		var candidates []contender
		for _, q := range kind.queries {
			candidates = append(candidates, querying(ctx, pg, q, kind.reads))
		}
		if len(candidates) == 0 {
			continue
		}
		times, err := b.alternate(20, 700*time.Millisecond, candidates)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", kind.name, err)
		}
		fastest := slices.MinFunc(candidates, func(a, b contender) int {
			return cmp.Compare(table.Median(times[a.name]), table.Median(times[b.name]))
		})
		best, about = append(best, contender{kind.name, fastest.call}), about+fmt.Sprintf("; %s: %s", strings.ToLower(kind.name), fastest.name)
	}
	return best, about, nil
}

// warmPartitions counts the partitions that a page of each kind reads. Pages are read at 50 a second, so that what a cache
// reloads after a time is not spread over an unusual number of them. Background reads are included.
func (b *bench) warmPartitions(ctx context.Context, d deployment, p protocol, kinds []feedKind) (series, error) {
	counts, pages := series{}, b.size(200, 10)
	for _, kind := range kinds {
		read := p.reading(ctx, kind.name, kind.reads)
		n, err := partitions(ctx, d.Config, 0, func() error {
			began := time.Now()
			return each(ctx, 1, pages, func(i int) error {
				_, err := read.call(i)
				return errors.Join(err, pause(ctx, time.Until(began.Add(time.Duration(i)*time.Second/50))))
			})
		})
		if err != nil {
			return nil, err
		}
		counts.add(kind.name, n/float64(pages))
	}
	return counts, nil
}
