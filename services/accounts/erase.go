package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/store"
)

const (
	erasePage = 500
	// erasuresAtOnce bounds the erasures that use the store. Many more can wait for the outbox together.
	erasuresAtOnce = 16
)

// RunErasure is the outbox.TaskHandler that removes all that an account wrote and all relations with it. What is purged
// is not found again, so a repeat resumes by itself.
func (s *Service) RunErasure(ctx context.Context, job *outbox.Job) error {
	id := job.Task.Erase
	if err := s.outbox.AwaitPrompt(ctx); err != nil {
		return err
	}
	err := s.erasing.Do(ctx, func() error {
		if err := s.erasePosts(ctx, id); err != nil {
			return err
		}
		failpoint.Pass(failpoint.Erasing)
		return s.eraseRelations(ctx, job)
	})
	if err != nil {
		return err
	}
	// Posts on their way to this reader, and the account's own last writes, all belong to records begun by now.
	if err := s.outbox.Outlast(ctx); err != nil {
		return err
	}
	return s.erasing.Do(ctx, func() error {
		if err := s.store.PurgeAccount(ctx, id); err != nil {
			return fmt.Errorf("purge an account: %w", err)
		}
		err := s.store.UpdateAccount(ctx, id, func(account domain.Account) domain.Account {
			account.State = domain.Erased
			return account
		})
		if err = cmp.Or(err, s.changed(ctx, domain.Notice{Accounts: []string{id}})); err != nil {
			return fmt.Errorf("mark an account erased: %w", err)
		}
		return domain.Wrap("purge an account", s.store.PurgeAccount(ctx, id)) // of a read that was being recorded meanwhile
	})
}

func (s *Service) erasePosts(ctx context.Context, id string) error {
	for span := domain.Since(0); ; {
		feeds, err := s.store.Feeds(ctx, []string{id}, span, erasePage)
		if err != nil || len(feeds[0]) == 0 {
			return domain.Wrap("list an erased account's posts", err)
		}
		posts := make([]domain.Change, len(feeds[0]))
		for i, e := range feeds[0] {
			posts[i].Post, span = &domain.Post{PostKey: e.PostKey, SortTime: e.Time}, span.Below(e.Entry)
		}
		if err := s.outbox.Purge(ctx, posts); err != nil {
			return err
		}
	}
}

// eraseRelations keeps the page that it is purging as the job's checkpoint, since half of a purged relation cannot be
// found from the other half.
func (s *Service) eraseRelations(ctx context.Context, job *outbox.Job) error {
	purge := func(keys []domain.RelationKey) error {
		relations := make([]domain.Change, len(keys))
		for i, key := range keys {
			relations[i].Relation = &domain.Relation{RelationKey: key}
		}
		return s.outbox.Purge(ctx, relations)
	}
	id, keys := job.Task.Erase, []domain.RelationKey(nil)
	checkpoint, err := job.Checkpoint(ctx)
	if len(checkpoint) > 0 {
		err = cbor.Unmarshal(checkpoint, &keys)
	}
	if err = cmp.Or(err, purge(keys)); err != nil {
		return err
	}
	var own, reverse []domain.Kind
	for _, sides := range domain.RelationKinds() {
		own, reverse = append(own, sides[0]), append(reverse, sides[1])
	}
	for _, kind := range slices.Concat(own, reverse) {
		for page, err := range store.Pages(ctx, s.store, store.List{User: id, Kind: kind}, store.AllRanges, "", erasePage) {
			if err != nil {
				return fmt.Errorf("list an erased account's relations: %w", err)
			}
			keys = make([]domain.RelationKey, len(page))
			for i, m := range page {
				if keys[i] = (domain.RelationKey{Kind: kind, User: id, Target: m.ID}); slices.Contains(reverse, kind) {
					keys[i] = domain.RelationKey{Kind: kind.Reverse(), User: m.ID, Target: id}
				}
			}
			if checkpoint, err = cbor.Marshal(keys); err == nil {
				err = job.Save(ctx, checkpoint)
			}
			if err == nil {
				err = purge(keys)
			}
			if err != nil {
				return err
			}
		}
	}
	return job.Save(ctx, nil)
}
