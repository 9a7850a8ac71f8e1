// Package events hands facts out: the change feed, and the export.
//
// The change feed is the outbox's finished records, read up to the watermark. A finished record only names what
// changed, and the feed sends that entity's state as it is now. So it never tells of a change that lost, and never
// repeats text that has been deleted or erased since.
package events

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
)

const (
	// pageBytes is the content after which a page ends early.
	pageBytes = 2 << 20
	// margin keeps a token from being honoured so close to the end of retention that its records expire under the read.
	margin = 5 * time.Minute
)

// Service serves the change feed and the export.
type Service struct {
	store   store.Store
	clock   *feed.Clock
	places  token.Sealer[place]
	exports token.Sealer[exportPlace]
}

// New returns a service.
func New(s store.Store, clock *feed.Clock) *Service {
	secret := s.Info().Secret
	return &Service{
		store: s, clock: clock,
		places: token.NewSealer[place](secret, "events"), exports: token.NewSealer[exportPlace](secret, "export"),
	}
}

// place is the next record of the feed, and how many of its changes have been sent.
type place struct {
	From feed.RecordID `cbor:"1,keyasint"`
	Skip int           `cbor:"2,keyasint,omitempty"`
}

// Page is some entities' whole states. Create is set on a post's first appearance.
type Page struct {
	Changes  []feed.Change
	Next     string
	CaughtUp bool
}

// Changes returns a page of the change feed. Without a token it starts at the oldest change retained, or now.
func (s *Service) Changes(ctx context.Context, pageToken string, fromNow bool, size int) (Page, error) {
	at, err := s.places.Open(pageToken)
	if err != nil {
		return Page{}, err
	}
	watermark, err := s.store.Watermark(ctx)
	if err != nil {
		return Page{}, fmt.Errorf("read the watermark: %w", err)
	}
	oldest := s.clock.Now().Add(margin - store.Retention)
	switch {
	case pageToken == "" && fromNow:
		at.From.Time = watermark + 1
	case pageToken == "":
		at.From.Time = max(oldest.Add(time.Hour), s.store.Info().Created)
	case at.From.Time < oldest:
		return Page{}, &feed.Error{Kind: feed.Expired, Reason: "PAGE_TOKEN_EXPIRED", Field: "pageToken", Message: fmt.Sprintf(
			"is older than the %.0f hours that changes are kept: take a token with fromNow, read an export, and go on from that token", store.Retention.Hours())}
	}
	records, next, err := s.store.Finished(ctx, at.From, watermark, size+at.Skip)
	if err != nil {
		return Page{}, fmt.Errorf("read finished changes: %w", err)
	}
	var named []mention
	for _, r := range records {
		for i, change := range r.Changes {
			if r.ID != at.From || i >= at.Skip {
				named = append(named, mention{change, r.Origin(), place{r.ID, i}})
			}
		}
	}
	var page Page
	for bytes, left := 0, size; len(named) > 0 && left > 0 && bytes < pageBytes; {
		group := named[:min(len(named), left, 100)]
		current, err := s.current(ctx, group)
		if err != nil {
			return Page{}, err
		}
		for _, change := range current {
			if change.Post != nil {
				bytes += len(change.Post.Text) + len(change.Post.Attributes)
			}
		}
		page.Changes, named, left = append(page.Changes, current...), named[len(group):], left-len(group)
	}
	if at = (place{From: next}); len(named) > 0 {
		at = named[0].at
	}
	page.CaughtUp = at.From.Time > watermark
	page.Next, err = s.places.Seal(at)
	return page, err
}

// mention is a finished record's note that an entity may have changed.
type mention struct {
	feed.Change
	origin feed.RecordID
	at     place
}

// current returns the stored state of each entity mentioned, but for those that have none.
func (s *Service) current(ctx context.Context, mentions []mention) ([]feed.Change, error) {
	var keys []feed.PostKey
	var ids []string
	for _, m := range mentions {
		if m.Post != nil {
			keys = append(keys, m.Post.PostKey)
		} else if m.Account != nil {
			ids = append(ids, m.Account.ID)
		}
	}
	posts, err := s.store.Posts(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("read changed posts: %w", err)
	}
	accounts, err := s.store.Accounts(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read changed accounts: %w", err)
	}
	states := make([]feed.Change, len(mentions))
	for i, m := range mentions {
		if m.Post != nil {
			states[i].Post, states[i].Create = posts[0], posts[0] != nil && posts[0].Origin == m.origin
			posts = posts[1:]
		} else if m.Account != nil {
			states[i].Account, accounts = &accounts[0], accounts[1:]
		}
	}
	err = parallel.Each(ctx, 16, mentions, func(ctx context.Context, i int, m mention) error {
		if m.Relation == nil {
			return nil
		}
		ties, err := s.store.Ties(ctx, m.Relation.User, []string{m.Relation.Target})
		if err == nil && ties[0].Of(m.Relation.Kind).Known() {
			states[i].Relation = &feed.Relation{RelationKey: m.Relation.RelationKey, Link: *ties[0].Of(m.Relation.Kind)}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read changed relations: %w", err)
	}
	return s.withoutErased(ctx, slices.DeleteFunc(states, func(c feed.Change) bool { return c == feed.Change{} }))
}

// withoutErased drops the posts and relations of accounts whose erasure has not removed them yet.
func (s *Service) withoutErased(ctx context.Context, changes []feed.Change) ([]feed.Change, error) {
	erased, err := store.ErasedAmong(ctx, s.store, changes)
	return slices.DeleteFunc(changes, func(c feed.Change) bool {
		_, gone := erased.Of(c)
		return gone && c.Account == nil
	}), err
}
