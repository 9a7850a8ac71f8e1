package relations

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
)

// atOnce is how many of a call's relations are read or backfilled at the same time.
const atOnce = 32

// HandlerStore is what a Handler needs of a database.
type HandlerStore interface {
	Reader
	PutRelations(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error)
	PurgeRelations(ctx context.Context, keys []domain.RelationKey) error
	HasPosts(ctx context.Context) (bool, error)
	Outdate(ctx context.Context, readers []string) error
}

// Handler implements outbox.Handler for follows, mutes and blocks.
type Handler struct {
	store    HandlerStore
	backfill func(context.Context, domain.Relation) error
	signal   func(...domain.Subject)
	recounts *parallel.Batcher[domain.RelationKey]
}

// NewHandler returns a handler that has backfill put a followed account's posts in its follower's timeline, and recount
// bring the counts up to date with follows. Calls of recount do not overlap. signal wakes streams.
func NewHandler(s HandlerStore, backfill func(context.Context, domain.Relation) error, recount func(context.Context, []domain.RelationKey) error,
	signal func(...domain.Subject),
) *Handler {
	return &Handler{s, backfill, signal, parallel.NewBatcher(recount, 0)}
}

// Apply implements outbox.Handler. A live follow has its backfill before it is acknowledged.
func (h *Handler) Apply(ctx context.Context, steps []outbox.Step, history bool) error {
	winners := make([]domain.Relation, 0, len(steps))
	place, places := make(map[domain.RelationKey]int, len(steps)), make([]int, len(steps))
	for i, s := range steps {
		at, seen := place[s.Relation.RelationKey]
		if !seen {
			at, winners = len(winners), append(winners, *s.Relation)
			place[s.Relation.RelationKey] = at
		} else if s.Relation.Over(winners[at].RelationState) == domain.Applied {
			winners[at].RelationState = s.Relation.RelationState
		}
		places[i] = at
	}
	stored, err := h.store.PutRelations(ctx, winners)
	if err != nil {
		return domain.Wrap("store relations", err)
	}
	failpoint.Pass(failpoint.RelationStored)
	defer h.wakeStreams(winners, history) // after the backfill, which says whether a followed author is pulled
	for i, s := range steps {
		state := &stored[places[i]]
		if s.Result.Outcome = s.Relation.Over(*state); s.Result.Outcome == domain.Applied {
			*state = s.Relation.RelationState
		}
		if s.Result.Relation = *state; !history {
			s.Result.Brief = new(s.Change)
		}
	}
	var follows, lifted []domain.Relation
	for i, r := range winners {
		switch {
		case r.RelationState != stored[i]:
		case r.Kind == domain.Follows && r.Active():
			follows = append(follows, r)
		case r.Kind != domain.Follows && !r.Lasting():
			lifted = append(lifted, r)
		}
	}
	restored, err := h.followsBehind(ctx, lifted)
	if err != nil {
		return err
	}
	follows = append(follows, restored...)
	if history {
		return h.outdate(ctx, follows)
	}
	return parallel.Each(ctx, atOnce, follows, func(ctx context.Context, _ int, follow domain.Relation) error {
		return h.backfill(ctx, follow)
	})
}

func (h *Handler) wakeStreams(relations []domain.Relation, history bool) {
	var subjects []domain.Subject
	for _, r := range relations {
		if r.Kind == domain.Blocks {
			subjects = append(subjects, domain.SubjectOf(domain.OwnChoices, r.Target))
		}
		if !history || r.Kind != domain.Follows || !r.Active() { // an imported follow brings nothing new
			subjects = append(subjects, domain.SubjectOf(domain.OwnChoices, r.User))
		}
	}
	h.signal(subjects...)
}

// followsBehind returns the follows that undone blocks, and mutes that are undone or will end, had silenced.
// A rebuild skips such accounts, so the
// follower's window may lack their posts.
func (h *Handler) followsBehind(ctx context.Context, lifted []domain.Relation) ([]domain.Relation, error) {
	var follows []domain.Relation
	for _, r := range lifted {
		follows = append(follows, domain.Relation{RelationKey: domain.RelationKey{Kind: domain.Follows, User: r.User, Target: r.Target}})
		if r.Kind == domain.Blocks {
			follows = append(follows, domain.Relation{RelationKey: domain.RelationKey{Kind: domain.Follows, User: r.Target, Target: r.User}})
		}
	}
	err := ReadStates(ctx, h.store, follows)
	return slices.DeleteFunc(follows, func(r domain.Relation) bool { return !r.Active() }), err
}

// outdate marks the windows that imported follows may leave with holes. A graph that is loaded before any post
// leaves none.
func (h *Handler) outdate(ctx context.Context, follows []domain.Relation) error {
	if found, err := h.store.HasPosts(ctx); !found || err != nil {
		return domain.Wrap("look for posts", err)
	}
	readers := make([]string, len(follows))
	for i, follow := range follows {
		readers[i] = follow.User
	}
	slices.Sort(readers)
	return domain.Wrap("mark timelines outdated", h.store.Outdate(ctx, slices.Compact(readers)))
}

// FollowUp implements outbox.Handler.
func (h *Handler) FollowUp(ctx context.Context, _ *outbox.Job, changes []domain.Change) error {
	var follows []domain.RelationKey
	for _, c := range changes {
		if c.Relation.Kind == domain.Follows {
			follows = append(follows, c.Relation.RelationKey)
		}
	}
	return h.recounts.Do(ctx, follows)
}

// Purge implements outbox.Handler.
func (h *Handler) Purge(ctx context.Context, changes []domain.Change) error {
	keys := make([]domain.RelationKey, len(changes))
	for i, c := range changes {
		keys[i] = c.Relation.RelationKey
	}
	slices.SortFunc(keys, domain.RelationKey.Compare)
	if err := h.store.PurgeRelations(ctx, slices.Compact(keys)); err != nil {
		return fmt.Errorf("purge relations: %w", err)
	}
	return h.FollowUp(ctx, nil, changes)
}
