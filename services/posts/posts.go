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

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/services/changes"
)

// Service creates, reads, edits and deletes posts. Its callers check ids.
type Service struct {
	Store store.Store
	Log   *changes.Log
}

// Create stores a post once. Its identity is its id, or else requestID; with neither it gets a random id.
func (s Service) Create(ctx context.Context, post feed.Post, requestID string) (*feed.Post, error) {
	identity := "id"
	if post.ID == "" {
		post.ID, identity = idFor(post.Author, cmp.Or(requestID, rand.Text())), "requestId"
	}
	if err := post.Check(); err != nil {
		return nil, err
	}
	if post.RepostOf != nil {
		originals, err := s.Store.Posts(ctx, []feed.PostKey{*post.RepostOf})
		if err != nil {
			return nil, fmt.Errorf("read a repost's original: %w", err)
		}
		if originals[0] != nil && originals[0].RepostOf != nil {
			return nil, feed.InvalidField("INVALID_REPOST", "repostOf", "names a repost; repost its original instead")
		}
	}
	result, err := s.Log.CommitOne(ctx, feed.Change{Post: &post, Create: true})
	switch {
	case err != nil:
		return nil, err
	case result.Post.Deleted:
		return nil, &feed.Error{Kind: feed.Conflict, Reason: "POST_DELETED", Field: identity, Message: "names a deleted post, and deleting is final"}
	case !result.Post.RepeatedBy(post):
		return nil, &feed.Error{Kind: feed.Conflict, Reason: "POST_EXISTS", Field: identity, Message: "already names a post with other content"}
	}
	return result.Post, nil
}

// idFor derives an id from a request's key, so that a retry names the same post on any node and at any time.
func idFor(author, key string) string {
	sum := sha256.Sum256([]byte(author + "\x00" + key))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:15]))
}

// Get returns a post that is not deleted, even a hidden one.
func (s Service) Get(ctx context.Context, key feed.PostKey) (*feed.Post, error) {
	posts, err := s.Store.Posts(ctx, []feed.PostKey{key})
	if err != nil {
		return nil, fmt.Errorf("read a post: %w", err)
	}
	accounts, err := s.Store.Accounts(ctx, []string{key.Author})
	if err != nil {
		return nil, fmt.Errorf("read a post's author: %w", err)
	}
	if posts[0] == nil || posts[0].Deleted || accounts[0].Gone() {
		return nil, feed.PostNotFound(key)
	}
	return posts[0], nil
}

// Patch is an edit. Nil fields stay as they are.
type Patch struct {
	Text, Attributes *string
	Hidden           *bool
	Version          *int64
}

// Update edits a post and returns its winning state, which is the stored one if the patch's version is older.
func (s Service) Update(ctx context.Context, key feed.PostKey, patch Patch) (*feed.Post, error) {
	result, err := s.Log.Revise(ctx, func() (feed.Change, error) {
		stored, err := s.Get(ctx, key)
		if err != nil {
			return feed.Change{}, err
		}
		next := *stored
		next.Text, next.Attributes = *cmp.Or(patch.Text, &next.Text), *cmp.Or(patch.Attributes, &next.Attributes)
		next.Stamp, next.Imported = stored.NextStamp(patch.Version, s.Log.Now()), false
		next.SetTakedown(feed.NameFlag(patch.Hidden, next.Stamp))
		return feed.Change{Post: &next, Base: &stored.Stamp}, next.Check()
	})
	if err == nil && result.Post.Deleted {
		return nil, feed.PostNotFound(key)
	}
	return result.Post, err
}

// Delete deletes a post for good, whether or not it has arrived.
func (s Service) Delete(ctx context.Context, key feed.PostKey, version *int64) error {
	posts, err := s.Store.Posts(ctx, []feed.PostKey{key})
	if err != nil {
		return fmt.Errorf("read a post: %w", err)
	}
	stamp := cmp.Or(posts[0], &feed.Post{}).Next(version, s.Log.Now())
	_, err = s.Log.Commit(ctx, feed.Change{Post: &feed.Post{PostKey: key, Stamp: stamp, Deleted: true}})
	return err
}
