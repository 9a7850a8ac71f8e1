package timeline

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Up to fewAuthors pulled authors are checked against a reader's relations, in one read. For more, the reader's follows
// are listed, so the cost never grows with the authors that the reader does not follow.
const fewAuthors = 100

// pulled knows the accounts that are too large to push, and which of them each reader follows.
type pulled struct {
	store Store

	mu      sync.RWMutex
	authors []string // in the order in which this process heard of them; nobody leaves
	set     map[string]bool

	followed *otter.Cache[string, followedAuthors]
}

// followedAuthors is the pulled authors that a reader followed. An unfollow need not reach it, as each post is checked.
type followedAuthors struct {
	counters [2]int64 // of the reader's header
	checked  int      // how many of the pulled authors
	authors  []string
}

func newPulled(s Store, bytes uint64) *pulled {
	return &pulled{store: s, set: map[string]bool{}, followed: otter.Must(&otter.Options[string, followedAuthors]{
		MaximumWeight: bytes,
		Weigher:       func(reader string, f followedAuthors) uint32 { return uint32(220 + len(reader) + 64*len(f.authors)) },
	})}
}

// add notes that authors are pulled.
func (p *pulled) add(authors []string) {
	if len(authors) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, author := range authors {
		if !p.set[author] {
			author = strings.Clone(author)
			p.set[author], p.authors = true, append(p.authors, author)
		}
	}
}

func (p *pulled) all() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.authors
}

func (p *pulled) has(author string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.set[author]
}

// followedBy returns the pulled authors that a reader follows. follows is their cached count, which may be 0.
func (p *pulled) followedBy(ctx context.Context, reader string, header domain.Header, follows int64) ([]string, error) {
	all, counters := p.all(), [...]int64{header.Follows, header.Stale}
	known, found := p.followed.GetIfPresent(reader)
	if !found || known.counters != counters {
		known = followedAuthors{counters: counters}
	}
	if known.checked >= len(all) {
		return known.authors, nil
	}
	var err error
	if unchecked := all[known.checked:]; int64(len(unchecked)) <= max(fewAuthors, follows/4) {
		var more []string
		more, err = p.followedAmong(ctx, reader, unchecked)
		known.authors = slices.Compact(slices.Sorted(slices.Values(append(more, known.authors...))))
	} else {
		known.authors, err = p.pulledAmongFollows(ctx, reader)
	}
	if known.checked = len(all); err == nil {
		p.followed.Set(strings.Clone(reader), known)
	}
	return known.authors, err
}

func (p *pulled) followedAmong(ctx context.Context, reader string, authors []string) (followed []string, err error) {
	relationships, err := p.store.Relationships(ctx, reader, authors)
	for i := range relationships {
		if relationships[i].Follow.Active() {
			followed = append(followed, authors[i])
		}
	}
	return followed, err
}

func (p *pulled) pulledAmongFollows(ctx context.Context, reader string) (followed []string, err error) {
	for page, err := range store.Pages(ctx, p.store, store.List{User: reader, Kind: domain.Follows}, store.AllRanges, "", 2000) {
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			if m.Active() && p.has(m.ID) {
				followed = append(followed, strings.Clone(m.ID))
			}
		}
	}
	return followed, nil
}
