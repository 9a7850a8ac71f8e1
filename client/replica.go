package client

import (
	"iter"
	"maps"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Replica keeps, in memory, the winning event of every entity that it has been told about. Deletions and undone
// relations are kept too, so that a late event cannot revive them. A consumer with a database of its own stores one
// event for each [Key] there instead, and compares with [Supersedes].
//
// The zero value is empty and ready. It is not safe for concurrent use.
type Replica struct {
	events map[Key]*fanlinev1.Event
	// concerning lists each account's posts and its relations in both directions, for its erasure.
	concerning map[string]map[Key]struct{}
}

// Apply reports whether e changed the replica, which is when a consumer should act on it. It returns false for a
// repeat, a stale event, an event about an erased account and an unknown type. The replica keeps e: do not modify it.
func (r *Replica) Apply(e *fanlinev1.Event) bool {
	key, known := KeyOf(e)
	if !known || !Supersedes(e, r.events[key]) {
		return false
	}
	for _, user := range key.dependsOn() {
		if r.Get(Key{Kind: KindUser, User: user}).GetEventType() == UserErased {
			return false
		}
	}
	if r.events == nil {
		r.events, r.concerning = map[Key]*fanlinev1.Event{}, map[string]map[Key]struct{}{}
	}
	r.events[key] = e
	for _, user := range key.dependsOn() {
		if r.concerning[user] == nil {
			r.concerning[user] = map[Key]struct{}{}
		}
		r.concerning[user][key] = struct{}{}
	}
	if e.GetEventType() == UserErased {
		r.erase(key.User)
	}
	return true
}

// Get returns the winning event of an entity, or nil if there is none or an erasure has removed it.
func (r *Replica) Get(key Key) *fanlinev1.Event { return r.events[key] }

// All yields every entity's winning event, in no order.
func (r *Replica) All() iter.Seq2[Key, *fanlinev1.Event] { return maps.All(r.events) }

func (r *Replica) erase(user string) {
	for key := range r.concerning[user] {
		delete(r.events, key)
		for _, other := range key.dependsOn() {
			delete(r.concerning[other], key)
		}
	}
	delete(r.concerning, user)
}

// dependsOn returns the accounts whose erasure removes the entity.
func (k Key) dependsOn() []string {
	switch k.Kind {
	case KindUser:
		return nil
	case KindPost, KindList, KindTopic, KindMarker:
		return []string{k.User}
	case KindMember:
		_, member, _ := strings.Cut(k.ID, "\x00")
		return []string{k.User, member}
	default:
		return []string{k.User, k.ID}
	}
}
