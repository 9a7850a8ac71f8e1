package faults

import (
	"fmt"
	"sync"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// write is an entity's whole new state, whichever call carried it. Its event is not changed once it is in a ledger.
type write struct {
	event       *fanlinev1.Event
	sent, acked time.Time
	sortTime    domain.Micros // of a post's first write, once acknowledged
}

func (w *write) ackedBefore(t time.Time) bool { return !w.acked.IsZero() && w.acked.Before(t) }

// ledger is what the clients know. An entity has one writer, which repeats a write until it is acknowledged, so each
// history is in order and only its last write can be in doubt.
type ledger struct {
	mu      sync.Mutex
	history map[client.Key][]*write
	posts   map[string][]client.Key // by author, oldest first
	follows map[string][]client.Key // by follower, undone ones too
	// delivered is a moment before which every acknowledged post has reached its timelines, by the server's word.
	delivered time.Time
}

func newLedger() *ledger {
	return &ledger{history: map[client.Key][]*write{}, posts: map[string][]client.Key{}, follows: map[string][]client.Key{}}
}

func keyOf(e *fanlinev1.Event) client.Key {
	key, _ := client.KeyOf(e)
	return key
}

// ownList names the one list that an account may have.
const ownList = "list"

func listKey(user string) client.Key {
	return client.Key{Kind: client.KindList, User: user, ID: ownList}
}

func memberKey(user, member string) client.Key {
	return keyOf(&fanlinev1.Event{EventType: client.ListMemberAdded, Data: &fanlinev1.EventData{User: user, List: ownList, Target: member}})
}

func (l *ledger) written(key client.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.history[key]) > 0
}

func (l *ledger) send(e *fanlinev1.Event, at time.Time) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	key, w := keyOf(e), &write{event: e, sent: at}
	if first := len(l.history[key]) == 0; first && key.Kind == client.KindPost {
		l.posts[key.User] = append(l.posts[key.User], key)
	} else if first && key.Kind == client.KindFollow {
		l.follows[key.User] = append(l.follows[key.User], key)
	}
	l.history[key] = append(l.history[key], w)
	return w
}

func (l *ledger) ack(w *write, at time.Time, sortTime domain.Micros) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w.acked, w.sortTime = at, sortTime
}

func (l *ledger) deliver(upTo time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if upTo.After(l.delivered) {
		l.delivered = upTo
	}
}

// recentPost returns the last state of the post that lies back places from an author's newest, if it is acknowledged.
func (l *ledger) recentPost(author string, back int) *fanlinev1.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	keys := l.posts[author]
	if back >= len(keys) {
		return nil
	}
	history := l.history[keys[len(keys)-1-back]]
	if last := history[len(history)-1]; !last.acked.IsZero() {
		return last.event
	}
	return nil
}

// possible returns the states that an entity may have had between two moments. Nil is the state before any write.
func (l *ledger) possible(key client.Key, from, to time.Time) (states []*fanlinev1.Event) {
	history := l.history[key]
	for i := len(history) - 1; i >= 0; i-- {
		if !history[i].sent.After(to) {
			states = append(states, history[i].event)
		}
		if history[i].ackedBefore(from) {
			return states
		}
	}
	return append(states, nil)
}

// outcome returns the state that must be stored once every write is acknowledged.
func (l *ledger) outcome() (*client.Replica, model.Facts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	replica, facts := new(client.Replica), model.New()
	for _, history := range l.history {
		replica.Apply(history[len(history)-1].event)
	}
	for key, e := range replica.All() {
		addFact(facts, e, l.history[key][0].sortTime)
		if key.Kind == client.KindPost { // a deleted post keeps what it answered
			facts.Posts[domain.PostKey{Author: key.User, ID: key.ID}].ReplyTo = postKey(l.history[key][0].event.GetData().GetReplyTo())
		}
	}
	return replica, facts
}

func postKey(ref *fanlinev1.PostRef) *domain.PostKey {
	if ref == nil {
		return nil
	}
	return &domain.PostKey{Author: ref.GetAuthor(), ID: ref.GetId()}
}

func addFact(facts model.Facts, e *fanlinev1.Event, sortTime domain.Micros) {
	key, d, kind := keyOf(e), e.GetData(), e.GetEventType()
	relate := func(as domain.Kind, active bool) {
		facts.Relations[domain.RelationKey{Kind: as, User: key.User, Target: key.ID}] = domain.NewRelationState(as, domain.Stamp{}, active, d.GetFavorite(), d.GetHideReposts())
	}
	prefer := func(as domain.PreferenceKind, active bool) {
		state := domain.PreferenceState{Known: true, Undone: !active, Exclusive: d.GetExclusive()}
		facts.Preferences[domain.NewPreferenceKey(as, key.User, d.GetList(), d.GetTarget(), d.GetTopic())] = state
	}
	switch key.Kind {
	case client.KindPost:
		post := &domain.Post{
			PostKey: domain.PostKey{Author: key.User, ID: key.ID}, Text: d.GetText(), Hidden: d.GetHidden(), Deleted: kind == client.PostDeleted,
			SortTime: sortTime, ReplyTo: postKey(d.GetReplyTo()), RepostOf: postKey(d.GetRepostOf()), QuoteOf: postKey(d.GetQuoteOf()),
			Visibility: visibilityOf(d), Audience: d.GetAudience(), Topics: d.GetTopics(),
		}
		facts.Posts[post.PostKey] = post
	case client.KindUser:
		account := domain.Account{ID: key.User, Private: d.GetPrivate(), Hidden: d.GetHidden()}
		if kind == client.UserErased {
			account.State = domain.Erased
		}
		facts.Accounts[key.User] = account
	case client.KindFollow:
		relate(domain.Follows, kind == client.Followed)
	case client.KindMute:
		relate(domain.Mutes, kind == client.Muted)
	case client.KindBlock:
		relate(domain.Blocks, kind == client.Blocked)
	case client.KindList:
		prefer(domain.Lists, kind == client.ListUpdated)
	case client.KindMember:
		prefer(domain.ListMembers, kind == client.ListMemberAdded)
	case client.KindTopic:
		prefer(domain.FollowedTopics, kind == client.TopicFollowed)
	}
}

func visibilityOf(d *fanlinev1.EventData) domain.Visibility {
	switch d.GetVisibility() {
	case fanlinev1.Visibility_FOLLOWERS:
		return domain.FollowersOnly
	case fanlinev1.Visibility_DIRECT:
		return domain.Direct
	default:
		return domain.Public
	}
}

// describe prints a state, without the stamps that the server may choose.
func describe(e *fanlinev1.Event) string {
	if e == nil {
		return "nothing"
	}
	d, kind := e.GetData(), e.GetEventType()
	switch kind {
	case client.PostCreated:
		kind = client.PostUpdated
	case client.PostDeleted:
		return kind
	}
	return fmt.Sprintf("%s{text %q hidden %t private %t favorite %t hideReposts %t references %v %v %v visibility %d %q topics %q exclusive %t cursor %q}",
		kind, d.GetText(), d.GetHidden(), d.GetPrivate(), d.GetFavorite(), d.GetHideReposts(), postKey(d.GetReplyTo()), postKey(d.GetRepostOf()), postKey(d.GetQuoteOf()),
		visibilityOf(d), d.GetAudience(), d.GetTopics(), d.GetExclusive(), d.GetCursor())
}

// differences lists the entities whose states differ.
func differences(want, got *client.Replica) (found []string) {
	for key, e := range want.All() {
		if describe(got.Get(key)) != describe(e) {
			found = append(found, fmt.Sprintf("%v is %s, but %s was acknowledged", key, describe(got.Get(key)), describe(e)))
		}
	}
	for key, e := range got.All() {
		if want.Get(key) == nil {
			found = append(found, fmt.Sprintf("%v is %s, which no client wrote", key, describe(e)))
		}
	}
	return found
}
