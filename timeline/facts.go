package timeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

// viewerFacts holds the facts that one request has loaded, as they bear on one viewer.
type viewerFacts struct {
	service *Service
	viewer  string // empty for a stranger

	self      account
	accounts  map[string]*account
	favorites []string // sorted; nil until needed
	failure   error    // why some facts are missing
	// ownUnchanged says that the viewer has changed no post so lately that the cache may not know.
	ownUnchanged bool
}

// account is an account as it stands to the viewer.
type account struct {
	id           string
	flags        loaded[domain.Account]
	relationship domain.Relationship
}

// candidate is a post, or nil if none is stored, with the facts around it.
type candidate struct {
	loaded[*domain.Post]
	original *candidate // of a repost or quote
	// loadAround sets the rest. answered is set only where mutes apply, for someone else's reply; see answers.
	parent           *candidate
	author, answered *account
}

func (s *Service) newViewerFacts(viewer string, size int) *viewerFacts {
	f := &viewerFacts{service: s, viewer: viewer, accounts: make(map[string]*account, size)}
	f.accounts[viewer] = &f.self
	return f
}

func (f *viewerFacts) loadPosts(ctx context.Context, keys []domain.PostKey) []candidate {
	own := func(key domain.PostKey) bool { return !f.ownUnchanged && key.Author == f.viewer }
	candidates := make([]candidate, len(keys))
	if err := f.service.cache.posts.fill(ctx, keys, own, func(i int) *loaded[*domain.Post] { return &candidates[i].loaded }); err != nil {
		f.failure = fmt.Errorf("read posts: %w", err)
	}
	return candidates
}

// loadListed returns the posts of entries that are stored and not deleted, with their originals.
func (f *viewerFacts) loadListed(ctx context.Context, entries []domain.Entry) []candidate {
	keys := make([]domain.PostKey, len(entries))
	for i, e := range entries {
		keys[i] = e.PostKey
	}
	candidates := f.loadPosts(ctx, keys)
	var early []domain.PostKey
	var at []int
	for i, s := range candidates {
		// A row is written after its post. So this was cached as unknown before it arrived, or has been erased.
		if s.read && s.value == nil {
			early, at = append(early, keys[i]), append(at, i)
			f.service.cache.posts.forget(keys[i])
		}
	}
	for i, s := range f.loadPosts(ctx, early) {
		candidates[at[i]] = s
	}
	candidates = slices.DeleteFunc(candidates, func(s candidate) bool { return s.value == nil || s.value.Deleted })
	f.loadOriginals(ctx, candidates)
	return candidates
}

// loadOriginals loads what posts repost or quote.
func (f *viewerFacts) loadOriginals(ctx context.Context, candidates []candidate) {
	f.loadLinked(ctx, candidates, (*domain.Post).Original, func(s, to *candidate) { s.original = to })
}

// loadLinked loads the post that each stored one refers to, if any, links the two, and returns those loaded.
func (f *viewerFacts) loadLinked(ctx context.Context, candidates []candidate, ref func(*domain.Post) *domain.PostKey, link func(s, to *candidate)) []candidate {
	var keys []domain.PostKey
	var at []int
	for i := range candidates {
		if post := candidates[i].value; post != nil && ref(post) != nil {
			keys, at = append(keys, *ref(post)), append(at, i)
		}
	}
	linked := f.loadPosts(ctx, keys)
	for i := range linked {
		link(&candidates[at[i]], &linked[i])
	}
	return linked
}

// checkAll loads the facts of some posts and checks each. It fails rather than answer without them.
func (f *viewerFacts) checkAll(ctx context.Context, keys []domain.PostKey, r *rules) ([]Item, []Verdict, error) {
	all := f.loadPosts(ctx, keys)
	f.loadOriginals(ctx, all)
	if err := cmp.Or(f.loadAround(ctx, all, r), f.failure); err != nil {
		return nil, nil, err
	}
	items, verdicts := make([]Item, len(all)), make([]Verdict, len(all))
	for i := range all {
		items[i], verdicts[i] = f.check(&all[i], r)
	}
	return items, verdicts, nil
}

// arrival says whether a listed post has arrived, as a refresh counts it, and when. A hidden post has not, and a repost
// arrives with its original if that comes later.
func (s *candidate) arrival() (domain.Micros, bool) {
	post, original := s.value, s.value
	if post.RepostOf != nil {
		original = s.original.value
	}
	if original == nil || original.Hidden || post.Hidden {
		return 0, false
	}
	return max(post.Arrival(), original.Arrival()), true
}

// loadAround loads all else that checking these stored posts needs, in a number of store calls that does not depend on
// how many they are. It fails only if the viewer's relations cannot be read.
func (f *viewerFacts) loadAround(ctx context.Context, candidates []candidate, r *rules) error {
	if len(candidates) == 0 {
		return nil
	}
	others, met := make([]string, 0, len(candidates)+8), make([]*account, 0, len(candidates)+8)
	var spare []account
	meet := func(id string) *account {
		p := f.accounts[id]
		if p == nil {
			if len(spare) == 0 {
				spare = make([]account, len(candidates))
			}
			p, spare = &spare[0], spare[1:]
			p.id = id
			f.accounts[id], others, met = p, append(others, id), append(met, p)
		}
		return p
	}
	var replies []*candidate
	for i := range candidates {
		for _, s := range [...]*candidate{&candidates[i], candidates[i].original} {
			if s == nil || s.value == nil {
				continue
			}
			if s.author = meet(s.value.Author); r.mutes && s.value.ReplyTo != nil && s.author != &f.self {
				replies = append(replies, s)
			}
		}
	}
	if r.parents {
		parents := f.loadLinked(ctx, candidates, func(p *domain.Post) *domain.PostKey { return p.ReplyTo }, func(s, to *candidate) { s.parent = to })
		for i := range parents {
			if parents[i].value != nil {
				parents[i].author = meet(parents[i].value.Author)
			}
		}
	}
	for i, id := range f.answers(ctx, replies) {
		if id != "" {
			replies[i].answered = meet(id)
		}
	}
	if f.viewer != "" && len(others) > 0 {
		relationships, err := f.service.store.Relationships(ctx, f.viewer, others)
		if err != nil {
			return fmt.Errorf("read the viewer's relations: %w", err)
		}
		for i, p := range met {
			if p.relationship = relationships[i]; p.relationship.Mute.Expires != 0 {
				p.relationship.Mute = p.relationship.Mute.At(f.service.config.Clock.Now())
			}
		}
	}
	if f.viewer != "" && !f.self.flags.read {
		others, met = append(others, f.viewer), append(met, &f.self)
	}
	err := f.service.cache.accounts.fill(ctx, others, nil, func(i int) *loaded[domain.Account] { return &met[i].flags })
	if err != nil {
		f.failure = fmt.Errorf("read accounts: %w", err)
	}
	if r.keep < 1 && f.favorites == nil && slices.ContainsFunc(candidates, func(s candidate) bool {
		return s.value != nil && s.author.relationship.Follow.Favorite() && !sampling.Keeps(f.viewer, s.value.PostKey, r.keep)
	}) {
		favorites, err := f.service.config.Sampling.Favorites(ctx, f.viewer)
		f.favorites = favorites
		return err
	}
	return nil
}
