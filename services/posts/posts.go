// Package posts turns direct calls about posts into changes.
package posts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/store"
)

// Service creates, reads, edits and deletes posts. Its callers check ids.
type Service struct {
	Store interface {
		store.AccountReader
		Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	}
	Outbox *outbox.Outbox
}

// Create stores a post once. Its identity is its id, or else requestID; with neither it gets a random id.
func (s Service) Create(ctx context.Context, post domain.Post, requestID string) (*domain.Post, error) {
	identity := "id"
	if post.ID == "" {
		post.ID, identity = idFor(post.Author, cmp.Or(requestID, rand.Text())), "requestId"
	}
	if err := post.Check(); err != nil {
		return nil, err
	}
	if post.RepostOf != nil {
		originals, err := s.Store.Posts(ctx, []domain.PostKey{*post.RepostOf})
		if err != nil {
			return nil, fmt.Errorf("read a repost's original: %w", err)
		}
		if originals[0] != nil && originals[0].RepostOf != nil {
			return nil, domain.InvalidField("INVALID_REPOST", "repostOf", "names a repost; repost its original instead")
		}
	}
	result, err := s.Outbox.CommitOne(ctx, domain.Change{Post: &post, Create: true})
	switch {
	case err != nil:
		return nil, err
	case result.Post.Deleted:
		return nil, &domain.Error{Kind: domain.Conflict, Reason: "POST_DELETED", Field: identity, Message: "names a deleted post, and deleting is final"}
	case !result.Post.RepeatedBy(post):
		return nil, &domain.Error{Kind: domain.Conflict, Reason: "POST_EXISTS", Field: identity, Message: "already names a post with other content"}
	}
	return result.Post, nil
}

// idFor derives an id from a request's key, so that a retry names the same post on any node and at any time.
func idFor(author, key string) string {
	sum := sha256.Sum256([]byte(author + "\x00" + key))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:15]))
}

// Get returns a post that is not deleted, even a hidden one.
func (s Service) Get(ctx context.Context, key domain.PostKey) (*domain.Post, error) {
	posts, err := s.Store.Posts(ctx, []domain.PostKey{key})
	if err != nil {
		return nil, fmt.Errorf("read a post: %w", err)
	}
	accounts, err := s.Store.Accounts(ctx, []string{key.Author})
	if err != nil {
		return nil, fmt.Errorf("read a post's author: %w", err)
	}
	if posts[0] == nil || posts[0].Deleted || accounts[0].Gone() {
		return nil, domain.PostNotFound(key)
	}
	return posts[0], nil
}

// Patch is an edit. Nil fields stay as they are.
type Patch struct {
	Text, Attributes, Language *string
	Audience, Topics           *[]string
	Visibility                 domain.Visibility // which only narrows
	Hidden                     *bool
	Version                    *int64
}

// Update edits a post and returns its winning state, which is the stored one if the patch's version is older. It starts
// again when another edit gets in between its read and its write.
func (s Service) Update(ctx context.Context, key domain.PostKey, patch Patch) (*domain.Post, error) {
	for range 8 {
		stored, err := s.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		next := *stored
		next.Text, next.Attributes = *cmp.Or(patch.Text, &next.Text), *cmp.Or(patch.Attributes, &next.Attributes)
		next.Audience, next.Topics = *cmp.Or(patch.Audience, &next.Audience), *cmp.Or(patch.Topics, &next.Topics)
		next.Language, next.Visibility = *cmp.Or(patch.Language, &next.Language), max(patch.Visibility, next.Visibility)
		next.Stamp, next.Imported = stored.NextStamp(patch.Version, s.Outbox.Clock.Now()), false
		next.SetTakedown(domain.NameFlag(patch.Hidden, next.Stamp))
		if err := next.Check(); err != nil {
			return nil, err
		}
		switch result, err := s.Outbox.CommitOne(ctx, domain.Change{Post: &next, Base: &stored.Stamp}); {
		case err != nil:
			return nil, err
		case result.Post.Deleted:
			return nil, domain.PostNotFound(key)
		case result.Outcome != domain.Contested:
			return result.Post, nil
		}
	}
	return nil, &domain.Error{Kind: domain.Unavailable, Reason: "CONTENDED", Message: "too many writers are changing it at once; retry"}
}

// Delete deletes a post for good, whether or not it has arrived.
func (s Service) Delete(ctx context.Context, key domain.PostKey, version *int64) error {
	posts, err := s.Store.Posts(ctx, []domain.PostKey{key})
	if err != nil {
		return fmt.Errorf("read a post: %w", err)
	}
	stamp := cmp.Or(posts[0], &domain.Post{}).Next(version, s.Outbox.Clock.Now())
	_, err = s.Outbox.Commit(ctx, domain.Change{Post: &domain.Post{PostKey: key, Stamp: stamp, Deleted: true}})
	return err
}
