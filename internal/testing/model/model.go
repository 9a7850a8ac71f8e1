// Package model is the definition of every list of posts, written as plainly as possible: a function of the facts, with no
// window, cache, strategy or paging. The model tests and fanline verify compare the service with it, so it shares no
// code with package timeline.
package model

import "github.com/fanline/fanline/internal/domain"

// Stranger is the viewer who has no account.
const Stranger = ""

// Facts is all that a list of posts depends on.
type Facts struct {
	Posts       map[domain.PostKey]*domain.Post
	Accounts    map[string]domain.Account
	Relations   map[domain.RelationKey]domain.RelationState
	Preferences map[domain.PreferenceKey]domain.PreferenceState
	// Now decides which timed mutes have ended.
	Now domain.Micros
}

// New returns no facts.
func New() Facts {
	return Facts{
		Posts: map[domain.PostKey]*domain.Post{}, Accounts: map[string]domain.Account{},
		Relations: map[domain.RelationKey]domain.RelationState{}, Preferences: map[domain.PreferenceKey]domain.PreferenceState{},
	}
}

// Reason says why a reader has an item. It is empty if none fits.
type Reason string

// The reasons, named as the API names them.
const (
	Own    Reason = "OWN"
	Follow Reason = "FOLLOW"
	Topic  Reason = "TOPIC"
)

// Item is a post and, if they are shown with it, its original and its parent.
type Item struct {
	Post, Original, Parent *domain.Post
	Reason                 Reason
	// RepostedBy is all of the reader's follows whose reposts the item stands for, the newest first. A page may name fewer.
	RepostedBy []string
}

// Subject returns the post that an item shows: the one that it reposts, or else its own.
func (i Item) Subject() domain.PostKey {
	if i.Post.RepostOf != nil {
		return *i.Post.RepostOf
	}
	return i.Post.PostKey
}

// View is how a reader asks for a list.
type View struct {
	Keep                           float64 // of a home timeline
	ExcludeReplies, ExcludeReposts bool
	Languages                      []string
	// WithRepeats keeps the items that repeat one above them, which no call does.
	WithRepeats bool
}

func (f Facts) relation(user string, kind domain.Kind, target string) domain.RelationState {
	return f.Relations[domain.RelationKey{Kind: kind, User: user, Target: target}]
}

func (f Facts) follows(user, target string) bool {
	return f.relation(user, domain.Follows, target).Active()
}

func (f Facts) blocked(a, b string) bool {
	return f.relation(a, domain.Blocks, b).Active() || f.relation(b, domain.Blocks, a).Active()
}

func (f Facts) mutes(user, target string) bool {
	mute := f.relation(user, domain.Mutes, target)
	return mute.Active() && (mute.Expires == 0 || f.Now < mute.Expires)
}

func (f Facts) list(user, list string) domain.PreferenceState {
	return f.Preferences[domain.NewPreferenceKey(domain.Lists, user, list, "", "")]
}

func (f Facts) listed(user, list, member string) bool {
	return f.Preferences[domain.NewPreferenceKey(domain.ListMembers, user, list, member, "")].Active()
}

func (f Facts) followsTopic(user, topic string) bool {
	return f.Preferences[domain.NewPreferenceKey(domain.FollowedTopics, user, "", "", topic)].Active()
}
