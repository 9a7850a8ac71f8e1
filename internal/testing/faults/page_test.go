package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// unnamed starts the text of a post whose id the server chooses, and which the ledger learns only from the reply.
const unnamed = "unnamed "

// reading is a first page that was served while others were writing.
type reading struct {
	reader       string
	began, ended time.Time
	// bound is how long others' deletes, edits and flags may take to show.
	bound time.Duration
	// delivered is the ledger's, from before the read.
	delivered time.Time
	// since, for a refresh, is when its token had been served. It owes the posts that were sent later.
	since time.Time
	page  *fanlinev1.Page
}

func (l *ledger) beginReading(reader string, bound time.Duration) reading {
	l.mu.Lock()
	defer l.mu.Unlock()
	return reading{reader: reader, bound: bound, delivered: l.delivered, began: time.Now()}
}

// states returns the states of an entity that a reading may rest on.
func (l *ledger) states(r reading, key client.Key) []*fanlinev1.Event {
	if key.Kind == client.KindUser || key.Kind == client.KindPost && key.User != r.reader {
		return l.possible(key, r.began.Add(-r.bound), r.ended)
	}
	return l.possible(key, r.began, r.ended)
}

// between names what decides whether a reader sees an account.
func between(reader, other string) []client.Key {
	return []client.Key{
		{Kind: client.KindUser, User: other}, {Kind: client.KindFollow, User: reader, ID: other}, {Kind: client.KindMute, User: reader, ID: other},
		{Kind: client.KindBlock, User: reader, ID: other}, {Kind: client.KindBlock, User: other, ID: reader},
	}
}

// hiding ranks the states of one account, relation or preference by how much they hide.
func hiding(key client.Key, e *fanlinev1.Event) int {
	switch kind := e.GetEventType(); {
	case kind == client.Muted, kind == client.Blocked, kind == client.UserErased, e.GetData().GetHidden(),
		key.Kind == client.KindFollow && kind != client.Followed, key.Kind == client.KindTopic && kind != client.TopicFollowed,
		kind == client.ListMemberAdded, e.GetData().GetExclusive():
		return 2
	case e.GetData().GetPrivate(), e.GetData().GetHideReposts():
		return 1
	}
	return 0
}

// mayHide reports whether one of the states that a reading may rest on hides as much as an entity can.
func (l *ledger) mayHide(r reading, key client.Key) bool {
	return slices.ContainsFunc(l.states(r, key), func(e *fanlinev1.Event) bool { return hiding(key, e) == 2 })
}

// check returns what is wrong with a page. Where a write overlaps the read, either state will do.
func (l *ledger) check(r reading) (wrong []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	shown := map[domain.PostKey]bool{}
	var last domain.Entry
	for i, item := range r.page.GetItems() {
		post := item.GetPost()
		entry := entryOf(post)
		if shown[entry.PostKey] {
			wrong = append(wrong, fmt.Sprintf("%v is shown twice", entry.PostKey))
		} else if i > 0 && domain.NewestFirst(last, entry) >= 0 {
			wrong = append(wrong, fmt.Sprintf("%v is out of order", entry.PostKey))
		} else if why := l.forbidden(r, item); why != "" {
			wrong = append(wrong, fmt.Sprintf("%v is shown, but %s", entry.PostKey, why))
		}
		shown[entry.PostKey], last = true, entry
	}
	if r.page.GetDegraded() {
		return wrong
	}
	for _, item := range r.page.GetItems() {
		if original := postKey(item.GetPost().GetRepostOf()); original != nil {
			shown[*original] = true
		}
	}
	if r.page.GetNextPageToken() == "" {
		last.Time = 0
	} else if len(r.page.GetItems()) == 0 {
		return wrong
	}
	for _, entry := range l.owed(r) {
		if entry.Time > last.Time && !shown[entry.PostKey] {
			wrong = append(wrong, fmt.Sprintf("%v is missing from a page that does not say degraded", entry.PostKey))
		}
	}
	return wrong
}

func entryOf(post *fanlinev1.Post) domain.Entry {
	return domain.Entry{PostKey: domain.PostKey{Author: post.GetAuthor(), ID: post.GetId()}, Time: domain.MicrosOf(post.GetSortTime().AsTime())}
}

// forbidden says why the model would not show an item even on the most permissive of the possible states.
func (l *ledger) forbidden(r reading, item *fanlinev1.Item) string {
	facts := model.New()
	for _, post := range []*fanlinev1.Post{item.GetPost(), item.GetOriginal(), item.GetParent()} {
		if post == nil {
			continue
		}
		key := client.Key{Kind: client.KindPost, User: post.GetAuthor(), ID: post.GetId()}
		if len(l.history[key]) == 0 && strings.HasPrefix(post.GetText(), unnamed) {
			return "" // the final audit finds it if it is never acknowledged
		}
		states := l.states(r, key)
		at := slices.IndexFunc(states, func(e *fanlinev1.Event) bool {
			return e != nil && e.GetEventType() != client.PostDeleted && !e.GetData().GetHidden() && e.GetData().GetText() == post.GetText()
		})
		if at < 0 {
			return fmt.Sprintf("%v has the text %q and is %s", key, post.GetText(), describe(states[0]))
		}
		addFact(facts, states[at], 0)
	}
	keys := []client.Key{listKey(r.reader), memberKey(r.reader, item.GetPost().GetAuthor())}
	for _, topic := range item.GetPost().GetTopics() {
		keys = append(keys, client.Key{Kind: client.KindTopic, User: r.reader, ID: topic})
	}
	for _, other := range []string{item.GetPost().GetAuthor(), item.GetOriginal().GetAuthor(), item.GetPost().GetReplyTo().GetAuthor()} {
		keys = append(keys, between(r.reader, other)...)
	}
	for _, key := range keys {
		addFact(facts, slices.MinFunc(l.states(r, key), func(a, b *fanlinev1.Event) int { return hiding(key, a) - hiding(key, b) }), 0)
	}
	// The original is made the older, so that the rule against repeats keeps the item.
	post := facts.Posts[entryOf(item.GetPost()).PostKey]
	post.SortTime = 1
	items := facts.Timeline(r.reader, model.View{Keep: 1})
	if len(items) == 0 || items[0].Post != post || item.GetOriginal() != nil && items[0].Original == nil || item.GetParent() != nil && items[0].Parent == nil {
		return fmt.Sprintf("it, its original or its parent is hidden by its audience, %+v, %+v and %+v", facts.Accounts, facts.Relations, facts.Preferences)
	}
	return ""
}

// owed returns recent posts that a reading must show if it reaches them: the reader's own, those from before a follow,
// and those that the server says are delivered. Replies, reposts and topics are left to the final audit.
func (l *ledger) owed(r reading) (entries []domain.Entry) {
	const recent = 200
	authors := map[string]time.Time{r.reader: r.began}
	for _, key := range l.follows[r.reader] {
		if states := l.states(r, key); len(states) == 1 && states[0].GetEventType() == client.Followed {
			at := slices.IndexFunc(l.history[key], func(w *write) bool { return w.event == states[0] })
			authors[key.ID] = slices.MaxFunc([]time.Time{l.history[key][at].sent, r.delivered}, time.Time.Compare)
		}
	}
	for author, before := range authors {
		if l.mayHide(r, listKey(r.reader)) && l.mayHide(r, memberKey(r.reader, author)) ||
			slices.ContainsFunc(between(r.reader, author), func(key client.Key) bool { return key.Kind != client.KindFollow && l.mayHide(r, key) }) {
			continue
		}
		keys := l.posts[author]
		for _, key := range keys[max(0, len(keys)-recent):] {
			first := l.history[key][0]
			d := first.event.GetData()
			if first.ackedBefore(before) && first.sent.After(r.since) && d.GetReplyTo() == nil && d.GetRepostOf() == nil && !slices.ContainsFunc(l.states(r, key), func(e *fanlinev1.Event) bool {
				return e.GetEventType() == client.PostDeleted || e.GetData().GetHidden() ||
					visibilityOf(e.GetData()) == domain.Direct && author != r.reader && !slices.Contains(e.GetData().GetAudience(), r.reader)
			}) {
				entries = append(entries, domain.Entry{PostKey: domain.PostKey{Author: author, ID: key.ID}, Time: first.sortTime})
			}
		}
	}
	return entries
}
