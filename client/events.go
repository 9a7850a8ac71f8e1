package client

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// The values of an event's EventType.
const (
	PostCreated = "PostCreated"
	PostUpdated = "PostUpdated"
	PostDeleted = "PostDeleted"
	Followed    = "Followed"
	Unfollowed  = "Unfollowed"
	Muted       = "Muted"
	Unmuted     = "Unmuted"
	Blocked     = "Blocked"
	Unblocked   = "Unblocked"
	UserUpdated = "UserUpdated"
	UserErased  = "UserErased"

	ListUpdated       = "ListUpdated"
	ListDeleted       = "ListDeleted"
	ListMemberAdded   = "ListMemberAdded"
	ListMemberRemoved = "ListMemberRemoved"
	TopicFollowed     = "TopicFollowed"
	TopicUnfollowed   = "TopicUnfollowed"
	MarkerMoved       = "MarkerMoved"
)

// Kind is a kind of entity.
type Kind string

// The kinds of entity.
const (
	KindPost   Kind = "post"
	KindFollow Kind = "follow"
	KindMute   Kind = "mute"
	KindBlock  Kind = "block"
	KindUser   Kind = "user"
	KindList   Kind = "list"
	KindMember Kind = "member"
	KindTopic  Kind = "topic"
	KindMarker Kind = "marker"
)

// Key names the entity that an event is about.
type Key struct {
	Kind Kind
	// User is the post's author, the account that made the relation, or the account itself.
	User string
	// ID is the post's id, the relation's target, the list's id or the topic. It is empty for an account and a marker.
	// For a member it is the list's id, a NUL, and the member's.
	ID string
}

// KeyOf returns the entity that e is about. It returns false for a type of event that this package does not know.
func KeyOf(e *fanlinev1.Event) (Key, bool) {
	d := e.GetData()
	switch e.GetEventType() {
	case PostCreated, PostUpdated, PostDeleted:
		return Key{KindPost, d.GetAuthor(), d.GetId()}, true
	case Followed, Unfollowed:
		return Key{KindFollow, d.GetUser(), d.GetTarget()}, true
	case Muted, Unmuted:
		return Key{KindMute, d.GetUser(), d.GetTarget()}, true
	case Blocked, Unblocked:
		return Key{KindBlock, d.GetUser(), d.GetTarget()}, true
	case UserUpdated, UserErased:
		return Key{KindUser, d.GetUser(), ""}, true
	case ListUpdated, ListDeleted:
		return Key{KindList, d.GetUser(), d.GetList()}, true
	case ListMemberAdded, ListMemberRemoved:
		return Key{KindMember, d.GetUser(), d.GetList() + "\x00" + d.GetTarget()}, true
	case TopicFollowed, TopicUnfollowed:
		return Key{KindTopic, d.GetUser(), d.GetTopic()}, true
	case MarkerMoved:
		return Key{KindMarker, d.GetUser(), ""}, true
	}
	return Key{}, false
}

// Supersedes reports whether next replaces held, which is an event with the same [Key], or nil. A consumer that
// keeps the winners ends in the server's state whatever the order and the repeats:
//
//  1. PostDeleted and UserErased beat every other type.
//  2. The narrower visibility wins, then the greater version, and then the later updatedAt.
//  3. The state whose hidden flag, and then private flag, was set later wins.
//  4. The more hidden state wins, and then the greater content.
//
// It is for the events that Fanline sends, each of which holds a whole state. Your own events may leave a flag out, and
// the server merges those flag by flag.
//
// The caller must also treat UserErased as the end of that account's posts, lists, topics and marker, and of its
// relations and memberships in both directions, since they get no events of their own. [Replica] does so.
func Supersedes(next, held *fanlinev1.Event) bool {
	if held == nil {
		return true
	}
	a, b := next.GetData(), held.GetData()
	return cmp.Or(
		compareBool(isFinal(next), isFinal(held)),
		cmp.Compare(max(a.GetVisibility(), fanlinev1.Visibility_PUBLIC), max(b.GetVisibility(), fanlinev1.Visibility_PUBLIC)),
		cmp.Compare(next.GetVersion(), held.GetVersion()),
		next.GetUpdatedAt().AsTime().Compare(held.GetUpdatedAt().AsTime()),
		compareFlags(a.GetHiddenAsOf(), b.GetHiddenAsOf(), a != nil && a.Hidden != nil, b != nil && b.Hidden != nil, next),
		compareFlags(a.GetPrivateAsOf(), b.GetPrivateAsOf(), a != nil && a.Private != nil, b != nil && b.Private != nil, next),
		compareBool(hides(next), hides(held)),
		compareBool(a.GetPrivate(), b.GetPrivate()),
		compareBool(a.GetHideReposts(), b.GetHideReposts()),
		compareBool(a.GetFavorite(), b.GetFavorite()),
		strings.Compare(a.GetText(), b.GetText()),
		strings.Compare(a.GetAttributes(), b.GetAttributes()),
		slices.Compare(a.GetAudience(), b.GetAudience()),
		slices.Compare(a.GetTopics(), b.GetTopics()),
		strings.Compare(a.GetLanguage(), b.GetLanguage()),
		compareBool(a.GetExpiresAt() == nil, b.GetExpiresAt() == nil),
		a.GetExpiresAt().AsTime().Compare(b.GetExpiresAt().AsTime()),
		compareBool(a.GetExclusive(), b.GetExclusive()),
		bytes.Compare(placeOf(a), placeOf(b)),
	) > 0
}

// compareFlags reports which of two events set a flag later. Both have the stamp of e, which is also the stamp of a
// flag that has none of its own.
func compareFlags(a, b *fanlinev1.Stamp, aNamed, bNamed bool, e *fanlinev1.Event) int {
	own := &fanlinev1.Stamp{Version: e.GetVersion(), UpdatedAt: e.GetUpdatedAt()}
	a, b = cmp.Or(a, own), cmp.Or(b, own)
	return cmp.Or(compareBool(aNamed, bNamed), cmp.Compare(a.GetVersion(), b.GetVersion()), a.GetUpdatedAt().AsTime().Compare(b.GetUpdatedAt().AsTime()))
}

// placeOf returns a marker's cursor as the bytes by which the server settles a tie.
func placeOf(data *fanlinev1.EventData) []byte {
	place, _ := base64.RawURLEncoding.DecodeString(data.GetCursor()) // Fanline wrote it
	return place
}

func isFinal(e *fanlinev1.Event) bool {
	return e.GetEventType() == PostDeleted || e.GetEventType() == UserErased
}

func hides(e *fanlinev1.Event) bool {
	switch e.GetEventType() {
	case Unfollowed, Muted, Blocked, ListDeleted, ListMemberRemoved, TopicUnfollowed:
		return true
	}
	return e.GetData().GetHidden()
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
