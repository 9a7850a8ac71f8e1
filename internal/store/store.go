// Package store defines what Fanline needs from a database. Adapters live in its sub-packages and all pass the suite
// in storetest.
//
// Unless a method says otherwise it is safe to repeat, its write is durable when it returns, and its read sees every
// write that returned before it began. After an error a write may have happened in part or whole. Results that answer
// a slice are aligned with it. Nothing returned may be modified.
package store

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
)

// Format is the version of the stored data. Each adapter stamps its store with it.
const Format = 2

// CheckFormat refuses a store that a newer release wrote.
func CheckFormat(stored int) error {
	if stored > Format {
		return fmt.Errorf("the store has format %d and this fanline reads up to %d: upgrade fanline", stored, Format)
	}
	return nil
}

// Store is a whole database. Only the wiring holds one: every other package declares the few methods that it uses.
type Store interface {
	Facts
	Timelines
	Outbox
	Notices
	Activity
	Info() Info
	// Ping reports whether the store can serve this process.
	Ping(ctx context.Context) error
	Close() error
}

// Facts is what the app has told Fanline. Timelines is an index of it, and can be rebuilt.
type Facts interface {
	Posts
	Accounts
	Relations
	Preferences
}

// Info is what is fixed about an open store.
type Info struct {
	Name    string
	Secret  []byte        // 32 random bytes made with the store, which seal page tokens
	Created domain.Micros // no record is older
	// ReadsFrom is when the store began to record reads: when it was made, or upgraded from format 1.
	ReadsFrom domain.Micros
	// Shared says that other processes use the store too.
	Shared bool
	// Ranges is the number of ranges in which a list can be read.
	Ranges int
	// Queries returns the number of requests sent to a server so far.
	Queries func() int64
	// Refused reports whether an error is the database's refusal of a statement, which waiting will not mend.
	Refused func(error) bool
}

// Posts holds posts and each author's own feed.
type Posts interface {
	// Posts returns posts, deleted ones too, and nil for an unknown key.
	Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	// UpdatePost atomically replaces a post with what update returns, unless that is the stored post itself. update
	// gets nil for an unknown post and may run more than once. Afterwards the post is in its author's feed and
	// its SharedFeeds, and if it is late, in each of those by arrival too.
	UpdatePost(ctx context.Context, key domain.PostKey, update func(stored *domain.Post) *domain.Post) error
	// CreatePost is UpdatePost for a post that is probably not stored, which may save a read.
	CreatePost(ctx context.Context, key domain.PostKey, update func(stored *domain.Post) *domain.Post) error
	// Feeds returns the newest entries in span, up to limit for each author.
	Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error)
	// Entries is Feeds for feeds of any kind.
	Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error)
	// EntriesAbove returns the oldest entries that are newer than from, oldest first, up to limit for each feed.
	EntriesAbove(ctx context.Context, feeds []domain.Feed, from domain.Entry, limit int) ([][]domain.Entry, error)
	// HasPosts reports whether any feed has an entry. Once true it may stay true.
	HasPosts(ctx context.Context) (bool, error)
	// ScanPosts returns some posts and the cursor of the rest. The first and the last cursor are empty.
	ScanPosts(ctx context.Context, cursor []byte) ([]*domain.Post, []byte, error)
	// PurgePosts removes posts of an erased account without trace.
	PurgePosts(ctx context.Context, entries []domain.Entry) error
	// MarkPulled adds an author to the set whose feeds are merged in at read time. Nobody leaves it.
	MarkPulled(ctx context.Context, author string) error
	// Pulled returns that set.
	Pulled(ctx context.Context) ([]string, error)
}

// Accounts holds account flags.
type Accounts interface {
	// Accounts returns an account for every id, stored or not. Ids may repeat.
	Accounts(ctx context.Context, ids []string) ([]domain.Account, error)
	// UpdateAccount atomically replaces an account with what update returns. update may run more than once.
	UpdateAccount(ctx context.Context, id string, update func(stored domain.Account) domain.Account) error
	// ScanAccounts pages through the stored accounts as ScanPosts does.
	ScanAccounts(ctx context.Context, cursor []byte) ([]domain.Account, []byte, error)
	// PurgeAccount removes an erased account's windows, counts, last read, feed by arrival and preferences, its entries in
	// shared feeds, and its places in others' lists. Its flags stay, to refuse later writes.
	PurgeAccount(ctx context.Context, id string) error
}

// List names one of an account's lists.
type List struct {
	User string
	Kind domain.Kind
}

// Member is a row of a list. Undone relations stay as rows that are not active.
type Member struct {
	ID string
	domain.RelationState
}

// AllRanges reads a whole list rather than one of its ranges.
const AllRanges = -1

// Relations holds follows, mutes and blocks in both directions, and the counts of follows.
type Relations interface {
	// PutRelations merges distinct relations, in both directions, and returns the states that were stored before.
	PutRelations(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error)
	// Relationships returns what lies between user and each of others.
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
	// Members returns the rows of one range of a list that follow the member after, in an order of the store's
	// choosing. Fewer than limit rows end the range. Favorites are in id order, and may include a follow that has
	// stopped being one.
	Members(ctx context.Context, list List, part int, after string, limit int) ([]Member, error)
	// ScanRelations pages through all relations, undone ones too, as ScanPosts does.
	ScanRelations(ctx context.Context, cursor []byte) ([]domain.Relation, []byte, error)
	// PurgeRelations removes relations of an erased account without trace, in both directions.
	PurgeRelations(ctx context.Context, keys []domain.RelationKey) error
	// Recount makes both accounts' counts reflect these follows, which have been written or purged. It returns those
	// accounts, perhaps more than once, and may leave out any whose counts have always been under atLeast.
	Recount(ctx context.Context, follows []domain.RelationKey, atLeast int64) ([]string, error)
	// Counts returns the totals.
	Counts(ctx context.Context, users []string) ([]domain.Count, error)
	// ScanCounted pages, as ScanPosts does, through the accounts with either count at or above that of atLeast. It may
	// return others too. With Followers at the greatest int64, it returns an account once.
	ScanCounted(ctx context.Context, atLeast domain.Count, cursor []byte) ([]string, []byte, error)
}
