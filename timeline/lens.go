package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// lens holds the facts that one request has loaded, as they bear on one viewer.
type lens struct {
	service *Service
	viewer  string // empty for a stranger

	self      party
	parties   map[string]*party
	favorites []string // sorted; nil until needed
	failure   error    // why some facts are missing
}

// party is an account as it stands to the viewer.
type party struct {
	account fact[feed.Account]
	tie     feed.Tie
}

// subject is a post, or nil if none is stored, with the facts around it.
type subject struct {
	fact[*feed.Post]
	original *subject // of a repost or quote
	// loadAround sets the rest. answered is set only in a home timeline, for someone else's reply; see answers.
	author, answered *party
}

func (s *Service) newLens(viewer string, size int) *lens {
	l := &lens{service: s, viewer: viewer, parties: make(map[string]*party, size)}
	l.parties[viewer] = &l.self
	return l
}

func (l *lens) loadPosts(ctx context.Context, keys []feed.PostKey) []subject {
	own := func(key feed.PostKey) bool { return key.Author == l.viewer }
	subjects := make([]subject, len(keys))
	if err := l.service.facts.posts.fill(ctx, keys, own, func(i int) *fact[*feed.Post] { return &subjects[i].fact }); err != nil {
		l.failure = fmt.Errorf("read posts: %w", err)
	}
	return subjects
}

// loadListed returns the posts of entries that are stored and not deleted, with their originals.
func (l *lens) loadListed(ctx context.Context, entries []feed.Entry) []subject {
	keys := make([]feed.PostKey, len(entries))
	for i, e := range entries {
		keys[i] = e.PostKey
	}
	subjects := l.loadPosts(ctx, keys)
	var early []feed.PostKey
	var at []int
	for i, s := range subjects {
		// A row is written after its post. So this was cached as unknown before it arrived, or has been erased.
		if s.read && s.value == nil {
			early, at = append(early, keys[i]), append(at, i)
			l.service.facts.posts.forget(keys[i])
		}
	}
	for i, s := range l.loadPosts(ctx, early) {
		subjects[at[i]] = s
	}
	subjects = slices.DeleteFunc(subjects, func(s subject) bool { return s.value == nil || s.value.Deleted })
	l.loadOriginals(ctx, subjects)
	return subjects
}

// loadOriginals loads what stored posts repost or quote.
func (l *lens) loadOriginals(ctx context.Context, subjects []subject) {
	var keys []feed.PostKey
	var at []int
	for i, s := range subjects {
		if key := s.value.Original(); key != nil {
			keys, at = append(keys, *key), append(at, i)
		}
	}
	originals := l.loadPosts(ctx, keys)
	for i := range originals {
		subjects[at[i]].original = &originals[i]
	}
}

// arrival says whether a listed post has arrived, as a refresh counts it, and when. A hidden post has not, and a repost
// arrives with its original if that comes later.
func (s *subject) arrival() (feed.Micros, bool) {
	post, original := s.value, s.value
	if post.RepostOf != nil {
		original = s.original.value
	}
	if original == nil || original.Hidden || post.Hidden {
		return 0, false
	}
	return max(post.Arrival(), original.Arrival()), true
}

// loadAround loads all else that judging these stored posts needs, in a number of store calls that does not depend on
// how many they are. It fails only if the viewer's relations cannot be read.
func (l *lens) loadAround(ctx context.Context, subjects []subject, r rules) error {
	if len(subjects) == 0 {
		return nil
	}
	others, met := make([]string, 0, len(subjects)+8), make([]*party, 0, len(subjects)+8)
	var spare []party
	meet := func(id string) *party {
		p := l.parties[id]
		if p == nil {
			if len(spare) == 0 {
				spare = make([]party, len(subjects))
			}
			p, spare = &spare[0], spare[1:]
			l.parties[id], others, met = p, append(others, id), append(met, p)
		}
		return p
	}
	var replies []*subject
	for i := range subjects {
		for _, s := range [...]*subject{&subjects[i], subjects[i].original} {
			if s == nil || s.value == nil {
				continue
			}
			if s.author = meet(s.value.Author); r.home && s.value.ReplyTo != nil && s.author != &l.self {
				replies = append(replies, s)
			}
		}
	}
	for i, account := range l.answers(ctx, replies) {
		if account != "" {
			replies[i].answered = meet(account)
		}
	}
	if l.viewer != "" && len(others) > 0 {
		ties, err := l.service.store.Ties(ctx, l.viewer, others)
		if err != nil {
			return fmt.Errorf("read the viewer's relations: %w", err)
		}
		for i, p := range met {
			p.tie = ties[i]
		}
	}
	if l.viewer != "" && !l.self.account.read {
		others, met = append(others, l.viewer), append(met, &l.self)
	}
	err := l.service.facts.accounts.fill(ctx, others, func(string) bool { return false }, func(i int) *fact[feed.Account] { return &met[i].account })
	if err != nil {
		l.failure = fmt.Errorf("read accounts: %w", err)
	}
	if r.keep < 1 && l.favorites == nil && slices.ContainsFunc(subjects, func(s subject) bool {
		return s.author.tie.Follow.Favorite() && !feed.Keeps(l.viewer, s.value.PostKey, r.keep)
	}) {
		favorites, err := l.service.favorites(ctx, l.viewer)
		l.favorites = favorites
		return err
	}
	return nil
}

// favorites returns the favorites that count, sorted and never nil.
func (s *Service) favorites(ctx context.Context, reader string) ([]string, error) {
	favorites := []string{}
	for page, err := range store.Pages(ctx, s.store, store.List{User: reader, Kind: feed.Favorites}, store.AllRanges, "", 2*feed.MaxFavorites) {
		if err != nil {
			return nil, fmt.Errorf("list favorites: %w", err)
		}
		ids := store.ActiveIDs(slices.DeleteFunc(slices.Clone(page), func(m store.Member) bool { return !m.Favorite() }))
		ties, err := s.store.Ties(ctx, reader, ids)
		if err != nil {
			return nil, fmt.Errorf("check favorites: %w", err)
		}
		for i, id := range ids {
			if ties[i].Follow.Favorite() {
				favorites = append(favorites, id)
			}
		}
		if len(favorites) >= feed.MaxFavorites {
			return favorites[:feed.MaxFavorites], nil
		}
	}
	return favorites, nil
}
