package timeline

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// MaxPageSize is the most items that a page or a count has.
const MaxPageSize = 100

// Query asks for a page.
type Query struct {
	Size  int
	Token string
	// Without a token, a page starts directly below From, or above it if Newer is set. No cursor is that end of the list.
	From                           domain.Cursor
	Newer                          bool
	ExcludeReplies, ExcludeReposts bool
	Languages                      []string // canonical
	Unsampled                      bool     // home timelines only
	// Inspect marks an operator's look at a home timeline, which does not count as its reader's read.
	Inspect bool
}

// Page is a stretch of a list, newest first.
type Page struct {
	Items                         []Item
	Next, Newer                   string
	Keep                          float64
	Truncated, Degraded, Building bool
}

// request is one read of a list: what was asked, the facts loaded so far, and what the sources have found to be missing.
type request struct {
	*Service
	query Query
	scope []string
	at    position
	view  view // read before any entry
	facts *viewerFacts
	rules rules

	truncated, degraded, building bool
	idle                          bool // the reader is, and this read has not changed that
}

func (s *Service) newRequest(ctx context.Context, viewer string, q Query, scope ...string) (*request, error) {
	at, err := s.tokens.Open(q.Token, scope...)
	if err != nil {
		return nil, err
	}
	return &request{
		Service: s, query: q, scope: scope, at: at, view: s.view(ctx), facts: s.newViewerFacts(viewer, q.Size+q.Size/2),
		rules: rules{keep: 1, parents: true, languages: q.Languages, excludeReplies: q.ExcludeReplies, excludeReposts: q.ExcludeReposts},
	}, nil
}

// excludes reports whether the request has found that it cannot show any of an author's posts.
func (r *request) excludes(author string) bool { return r.facts.excludes(author, &r.rules) }

// pager returns the pager of a list with this source, at the place that the request's token holds.
func (r *request) pager(from source) *pager {
	if since := r.at.Since; since != nil {
		from = &refresh{source: from, facts: r.facts, since: since, late: *cmp.Or(r.at.Late, new(domain.ArrivedSince(since.Watermark)))}
	}
	return &pager{request: r, source: from, shown: r.at.Shown, above: r.at.Above, rest: *cmp.Or(r.at.Rest, new(domain.Since(0)))}
}

// page fills a page and seals its tokens.
func (p *pager) page(ctx context.Context) (Page, error) {
	at, before := p.at, cmp.Or(p.at.Since, new(refreshPoint))
	if at.first() {
		at.Newer = refreshPointAt(max(p.view.watermark, before.Watermark))
	}
	p.newer, p.maxBytes = at.Newer, pageBytes
	items, err := p.items(ctx)
	if err != nil {
		return Page{}, err
	}
	page := Page{Items: items, Keep: p.rules.keep, Truncated: p.truncated, Building: p.building}
	if at.first() {
		p.finishNewer(ctx) // looks past the page's end
	}
	if page.Degraded = p.degraded || p.facts.failure != nil; page.Degraded {
		p.config.Stats.DegradedReads.Add(1)
		p.config.Log.DebugContext(ctx, "a page is degraded", "error", p.facts.failure)
	}
	newer := *at.Newer
	if page.Degraded || page.Building { // what this page missed must still come up in the next refresh
		at.Newer = cmp.Or(at.Since, refreshPointAt(newer.Watermark))
		newer = *at.Newer
	} else if newer.see(before.Seen); p.more() { // the later pages have yet to look at these
		for _, key := range before.Waiting {
			newer.wait(key)
		}
	}
	if page.Newer, err = p.tokens.Seal(position{Since: &newer}, p.scope...); err != nil || !p.more() {
		return page, err
	}
	next := position{Rest: &p.rest, Shown: p.shown, Since: at.Since, Newer: at.Newer}
	if p.above != nil {
		next = position{Above: p.above, Newer: at.Newer}
	}
	if r, refreshing := p.source.(*refresh); refreshing {
		next.Late = &r.late
	}
	page.Next, err = p.tokens.Seal(next, p.scope...)
	return page, err
}
