package domain

import "github.com/cespare/xxhash/v2"

// FeedKind says what a feed's posts have in common. The values are stored.
type FeedKind uint8

// The kinds of feed.
const (
	AuthorFeed FeedKind = iota
	TopicFeed
	RepliesFeed
)

// Feed names an ordered index of posts. An entry is only a hint: it stays when its post is deleted or leaves the topic.
type Feed struct {
	Kind FeedKind
	Name string
}

// FeedsOf returns the feeds of one kind with these names.
func FeedsOf(kind FeedKind, names ...string) []Feed {
	feeds := make([]Feed, len(names))
	for i, name := range names {
		feeds[i] = Feed{kind, name}
	}
	return feeds
}

// Replies returns the feed of the posts that answer this one.
func (k PostKey) Replies() Feed { return Feed{RepliesFeed, k.Author + "\x00" + k.ID} }

// SharedFeeds returns the feeds that the post belongs in besides its author's.
func (p *Post) SharedFeeds() (feeds []Feed) {
	if !p.Deleted && p.Visibility == Public {
		feeds = FeedsOf(TopicFeed, p.Topics...)
	}
	if !p.Deleted && p.ReplyTo != nil {
		feeds = append(feeds, p.ReplyTo.Replies())
	}
	return feeds
}

// Subject stands for something that can change, in notices and in signals to streams. It is a kind and a hash, so it
// carries nobody's text, and a collision costs only a needless read.
type Subject uint64

// SubjectKind is what has changed.
type SubjectKind uint8

// The kinds of subject.
const (
	// NewRows is a reader's window.
	NewRows SubjectKind = iota
	// NewEntries is a feed.
	NewEntries
	// OwnChoices is a reader's relations and preferences, or a block of them.
	OwnChoices
	// AuthorFacts is an account's flags, or any of its posts.
	AuthorFacts
)

// SubjectOf returns the subject of one kind for an account.
func SubjectOf(kind SubjectKind, id string) Subject {
	return Subject(kind)<<62 | Subject(xxhash.Sum64String(id)>>2)
}

// Subject returns the subject of the feed's entries.
func (f Feed) Subject() Subject { return SubjectOf(NewEntries, f.Name) ^ Subject(f.Kind) }

// PulledSet is the subject of which authors are pulled.
func PulledSet() Subject { return SubjectOf(NewEntries, "") }

// Kind returns the subject's kind.
func (s Subject) Kind() SubjectKind { return SubjectKind(s >> 62) }
