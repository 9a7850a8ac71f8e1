package followcache

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/fanline/fanline/internal/domain"
)

// LocalBoard is the Board of an embedded server. It is filled once, before anything is published.
type LocalBoard struct {
	mu   sync.Mutex
	sets Sets
}

// NewLocalBoard returns an empty board.
func NewLocalBoard() *LocalBoard {
	return &LocalBoard{sets: Sets{Follows: map[string]int64{}, Followers: map[string]int64{}}}
}

// Load implements Board.
func (b *LocalBoard) Load(context.Context) (Sets, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sets := b.sets
	sets.Follows, sets.Followers = maps.Clone(sets.Follows), maps.Clone(sets.Followers)
	return sets, nil
}

// Put implements Board.
func (b *LocalBoard) Put(_ context.Context, counts []domain.Count) error {
	put := func(set map[string]int64, user string, n, floor int64) {
		if n >= floor {
			set[strings.Clone(user)] = n
		} else {
			delete(set, user)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range counts {
		put(b.sets.Follows, c.User, c.Follows, b.sets.Floors.Follows)
		put(b.sets.Followers, c.User, c.Followers, b.sets.Floors.Followers)
	}
	return nil
}

// Fill implements Board.
func (b *LocalBoard) Fill(_ context.Context, floors Floors, fill func() error) error {
	b.mu.Lock()
	b.sets.Floors = floors
	b.mu.Unlock()
	err := fill()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sets.Whole = err == nil
	return err
}
