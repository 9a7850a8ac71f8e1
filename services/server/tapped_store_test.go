package server_test

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// tappedStore is a real store whose calls pass their points.
type tappedStore struct {
	store.Store
	taps *taps
}

func (all *taps) wrapStore(s store.Store) store.Store {
	all.locked(func() { all.real = s })
	return plantedMutant().wrap(tappedStore{s, all})
}

func (s tappedStore) Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error) {
	var authors []string
	for _, key := range keys {
		authors = append(authors, key.Author)
	}
	if err := s.taps.pass(ctx, atPosts, authors...); err != nil {
		return nil, err
	}
	return s.Store.Posts(ctx, keys)
}

func (s tappedStore) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	if err := s.taps.pass(ctx, atAccounts, ids...); err != nil {
		return nil, err
	}
	return s.Store.Accounts(ctx, ids)
}

func (s tappedStore) Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error) {
	if err := s.taps.pass(ctx, atRelationships, user); err != nil {
		return nil, err
	}
	return s.Store.Relationships(ctx, user, others)
}

func (s tappedStore) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	if err := s.taps.pass(ctx, atWindow, reader); err != nil {
		return store.Window{}, err
	}
	w, err := s.Store.Window(ctx, reader, span, limit)
	s.taps.locked(func() {
		if edit := s.taps.windows[reader]; edit != nil {
			edit(&w)
		}
	})
	return w, err
}

func (s tappedStore) Header(ctx context.Context, reader string) (domain.Header, error) {
	if err := s.taps.pass(ctx, atHeader, reader); err != nil {
		return domain.Header{}, err
	}
	return s.Store.Header(ctx, reader)
}

func (s tappedStore) Counts(ctx context.Context, users []string) ([]domain.Count, error) {
	if err := s.taps.pass(ctx, atCounts, users...); err != nil {
		return nil, err
	}
	return s.Store.Counts(ctx, users)
}

func (s tappedStore) ScanCounted(ctx context.Context, atLeast domain.Count, cursor []byte) ([]string, []byte, error) {
	if err := s.taps.pass(ctx, atCounts); err != nil {
		return nil, nil, err
	}
	return s.Store.ScanCounted(ctx, atLeast, cursor)
}

func (s tappedStore) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	if err := s.taps.pass(ctx, atFeeds, authors...); err != nil {
		return nil, err
	}
	feeds, err := s.Store.Feeds(ctx, authors, span, limit)
	s.taps.locked(func() {
		for i := range feeds {
			if edit := s.taps.feeds[authors[i]]; edit != nil {
				feeds[i] = edit(feeds[i])
			}
		}
	})
	return feeds, cmp.Or(err, s.taps.pass(ctx, afterFeeds, authors...))
}

func (s tappedStore) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	before := atMembers
	if list.Kind == domain.Followers {
		before = atFollowers
	}
	if err := s.taps.pass(ctx, before, list.User); err != nil {
		return nil, err
	}
	members, err := s.Store.Members(ctx, list, part, after, limit)
	if at, tapped := map[domain.Kind]point{domain.Followers: afterFollowers, domain.BlockedBy: afterLastList}[list.Kind]; tapped {
		err = cmp.Or(err, s.taps.pass(ctx, at, list.User))
	}
	return members, err
}

func (s tappedStore) UpdatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	if err := s.taps.pass(ctx, atUpdatePost, key.Author); err != nil {
		return err
	}
	return s.Store.UpdatePost(ctx, key, update)
}

func (s tappedStore) CreatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	if err := s.taps.pass(ctx, atUpdatePost, key.Author); err != nil {
		return err
	}
	return s.Store.CreatePost(ctx, key, update)
}

func (s tappedStore) Follow(ctx context.Context, topic store.Topic, from store.LogPlace, hear func(domain.Notice)) (store.LogPlace, error) {
	var failure error
	s.taps.locked(func() { failure = s.taps.deaf })
	if failure != nil {
		return from, failure
	}
	return s.Store.Follow(ctx, topic, from, hear)
}

func (s tappedStore) PutRelations(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error) {
	if err := s.taps.pass(ctx, atPutRelations, relations[0].User); err != nil {
		return nil, err
	}
	return s.Store.PutRelations(ctx, relations)
}

func (s tappedStore) PurgeRelations(ctx context.Context, keys []domain.RelationKey) error {
	var targets []string
	for _, key := range keys {
		targets = append(targets, key.Target)
	}
	if err := s.taps.pass(ctx, atPurgeRelations, targets...); err != nil {
		return err
	}
	return s.Store.PurgeRelations(ctx, keys)
}
