// Package events takes facts in as events, and hands them out: the change feed, and the export.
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

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
	"github.com/fanline/fanline/services/preferences"
	"github.com/fanline/fanline/services/relations"
)

const (
	// pageBytes is the content after which a page ends early.
	pageBytes = 1 << 20
	// goalLifetime is how long a place keeps its Goal before taking a new one. It is longer than the watermark's usual lag.
	goalLifetime = 15 * time.Second
	// A poll that finds nothing waits for the watermark in growing pauses, of up to longestPause.
	longestPause = 600 * time.Millisecond
)

// Store is what a Service needs of a database.
type Store interface {
	store.AccountReader
	store.ListReader
	relations.Reader
	store.Preferences
	Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error)
	ScanPosts(ctx context.Context, cursor []byte) ([]*domain.Post, []byte, error)
	ScanAccounts(ctx context.Context, cursor []byte) ([]domain.Account, []byte, error)
	ScanRelations(ctx context.Context, cursor []byte) ([]domain.Relation, []byte, error)
	Watermark(ctx context.Context) (domain.Micros, error)
	Quiet(ctx context.Context, watermark domain.Micros) (bool, error)
	Finished(ctx context.Context, from domain.RecordID, until domain.Micros, limit int) ([]*domain.Record, domain.RecordID, error)
	Retained() domain.Micros
	Info() store.Info
}

// Service takes events, and serves the change feed and the export.
type Service struct {
	store       Store
	outbox      *outbox.Outbox
	preferences *preferences.Service
	places      token.Sealer[place]
	exports     token.Sealer[exportPlace]
}

// New returns a service.
func New(s Store, o *outbox.Outbox, p *preferences.Service) *Service {
	secret := s.Info().Secret
	return &Service{
		store: s, outbox: o, preferences: p,
		places: token.NewSealer[place](secret, "events"), exports: token.NewSealer[exportPlace](secret, "export"),
	}
}

// place is the next record of the feed, and how many of its changes have been sent.
type place struct {
	From domain.RecordID `cbor:"1,keyasint"`
	Skip int             `cbor:"2,keyasint,omitempty"`
	// Owed is a time before which the consumer needs no more changes. While nothing is written the watermark stands
	// still, and From with it; Owed keeps the token from expiring then.
	Owed domain.Micros `cbor:"3,keyasint,omitempty"`
	// Goal is when the consumer's run of polls began, or zero if the last one caught up.
	Goal domain.Micros `cbor:"4,keyasint,omitempty"`
}

// Event is an entity's whole state. Create is set on a post's first appearance.
type Event struct {
	domain.Change
	Imported bool // the change came from an import, not from a live write
}

// Page is a part of the change feed or of an export.
type Page struct {
	Events   []Event
	Next     string
	CaughtUp bool
}

// Changes returns a page of the change feed. Without a token it starts at the oldest change retained, or now.
//
// The feed ends at the watermark, which lags behind the present and stands still behind an unfinished job. A consumer
// has caught up when it has had all that was acknowledged before its run of polls began. Until then a poll that finds
// nothing waits a little for the watermark, so that the consumer's loop does not spin.
func (s *Service) Changes(ctx context.Context, pageToken string, fromNow bool, size int) (Page, error) {
	at, err := s.places.Open(pageToken)
	if err != nil {
		return Page{}, err
	}
	now := s.outbox.Clock.Now()
	watermark, err := s.store.Watermark(ctx)
	if err != nil {
		return Page{}, fmt.Errorf("read the watermark: %w", err)
	}
	switch retained := s.store.Retained(); {
	case pageToken == "" && fromNow:
		at = place{From: domain.RecordID{Time: watermark + 1}, Owed: now}
	case pageToken == "":
		at.From.Time = max(retained.Add(time.Hour), s.store.Info().Created)
	case max(at.From.Time, at.Owed) < retained:
		return Page{}, &domain.Error{Kind: domain.Expired, Reason: "PAGE_TOKEN_EXPIRED", Field: "pageToken", Message: fmt.Sprintf(
			"is older than the %.0f hours that changes are kept: take a token with fromNow, read an export, and go on from that token", store.Retention.Hours())}
	}
	if at.Goal < now.Add(-goalLifetime) {
		at.Goal = now
	}
	var page Page
	for pause := 8 * time.Millisecond; ; pause *= 4 {
		if page.Events, err = s.read(ctx, &at, watermark, size); err != nil {
			return Page{}, err
		}
		if at.From.Time <= watermark {
			break
		}
		if page.CaughtUp, err = s.catchUp(ctx, &at, watermark, now); err != nil {
			return Page{}, err
		}
		if page.CaughtUp || len(page.Events) > 0 || pause > longestPause || pageToken == "" {
			break
		}
		parallel.Sleep(ctx, pause)
		if watermark, err = s.store.Watermark(ctx); err != nil {
			return Page{}, fmt.Errorf("read the watermark: %w", err)
		}
	}
	if pageToken == "" && fromNow {
		at.Goal = 0
	}
	page.Next, err = s.places.Seal(at)
	return page, err
}

// catchUp reports whether a consumer that has read up to the watermark has caught up, and notes that in its place.
func (s *Service) catchUp(ctx context.Context, at *place, watermark, now domain.Micros) (bool, error) {
	if watermark < at.Goal {
		quiet, err := s.store.Quiet(ctx, watermark)
		if err != nil || !quiet {
			return false, domain.Wrap("look for unfinished changes", err)
		}
		at.Owed = now
	}
	at.Goal = 0
	return true, nil
}

// read returns the next events up to the watermark, and moves at past them.
func (s *Service) read(ctx context.Context, at *place, watermark domain.Micros, size int) (events []Event, err error) {
	records, next, err := s.store.Finished(ctx, at.From, watermark, size+at.Skip)
	if err != nil {
		return nil, fmt.Errorf("read finished changes: %w", err)
	}
	var named []mention
	for _, r := range records {
		for i, change := range r.Changes {
			if r.ID != at.From || i >= at.Skip {
				named = append(named, mention{change, r, i})
			}
		}
	}
	for bytes, left := 0, size; len(named) > 0 && left > 0 && bytes < pageBytes; {
		current, err := s.current(ctx, named[:min(len(named), left, 100)])
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(current) && bytes < pageBytes; i, named, left = i+1, named[1:], left-1 {
			if post := current[i].Post; post != nil {
				bytes += post.ContentBytes()
			}
			if current[i] != (domain.Change{}) {
				events = append(events, Event{current[i], named[0].record.History})
			}
		}
	}
	if at.From, at.Skip = next, 0; len(named) > 0 {
		at.From, at.Skip = named[0].record.ID, named[0].index
	}
	return s.withoutErased(ctx, events)
}

// mention is a finished record's note that an entity may have changed.
type mention struct {
	domain.Change
	record *domain.Record
	index  int
}

// current returns the stored state of each entity mentioned, or the zero Change if it has none.
func (s *Service) current(ctx context.Context, mentions []mention) ([]domain.Change, error) {
	var keys []domain.PostKey
	var ids []string
	var chosen []domain.PreferenceKey
	for _, m := range mentions {
		switch {
		case m.Post != nil:
			keys = append(keys, m.Post.PostKey)
		case m.Account != nil:
			ids = append(ids, m.Account.ID)
		case m.Preference != nil:
			chosen = append(chosen, m.Preference.PreferenceKey)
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
	choices, err := s.store.Preferences(ctx, chosen)
	if err != nil {
		return nil, fmt.Errorf("read changed preferences: %w", err)
	}
	states := make([]domain.Change, len(mentions))
	for i, m := range mentions {
		switch {
		case m.Post != nil:
			states[i].Post, states[i].Create = posts[0], posts[0] != nil && posts[0].Origin == m.record.Origin()
			if posts[0] != nil && posts[0].Deleted { // a deleted post's replyTo is stored only for the visibility of replies
				states[i].Post = &domain.Post{PostKey: m.Post.PostKey, Stamp: posts[0].Stamp, Deleted: true}
			}
			if posts[0] != nil && posts[0].Awaited {
				states[i] = domain.Change{}
			}
			posts = posts[1:]
		case m.Account != nil:
			states[i].Account, accounts = &accounts[0], accounts[1:]
		case m.Preference != nil:
			if choices[0].Known {
				states[i].Preference = &domain.Preference{PreferenceKey: m.Preference.PreferenceKey, PreferenceState: choices[0]}
			}
			choices = choices[1:]
		}
	}
	err = parallel.Each(ctx, 16, mentions, func(ctx context.Context, i int, m mention) error {
		if m.Relation == nil {
			return nil
		}
		relationships, err := s.store.Relationships(ctx, m.Relation.User, []string{m.Relation.Target})
		if err == nil && relationships[0].Of(m.Relation.Kind).Known() {
			states[i] = domain.Change{Relation: &domain.Relation{RelationKey: m.Relation.RelationKey, RelationState: *relationships[0].Of(m.Relation.Kind)}, Existed: m.Existed}
		}
		return err
	})
	return states, domain.Wrap("read changed relations", err)
}

// withoutErased drops the facts of accounts whose erasure has not removed them yet.
func (s *Service) withoutErased(ctx context.Context, events []Event) ([]Event, error) {
	changes := make([]domain.Change, len(events))
	for i, e := range events {
		changes[i] = e.Change
	}
	erased, err := store.ErasedAmong(ctx, s.store, changes)
	return slices.DeleteFunc(events, func(e Event) bool {
		_, gone := erased.Of(e.Change)
		return gone
	}), err
}
