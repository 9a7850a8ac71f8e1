package faults

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func second(n int64) time.Time { return time.Unix(1_700_000_000+n, 0) }

func postEvent(kind, author, text string) *fanlinev1.Event {
	return &fanlinev1.Event{EventType: kind, Data: &fanlinev1.EventData{Author: author, Id: "p", Text: &text}}
}

func userEvent(kind, user, target string) *fanlinev1.Event {
	return &fanlinev1.Event{EventType: kind, Data: &fanlinev1.EventData{User: user, Target: target}}
}

// directEvent narrows the post of "friend" to one addressee.
func directEvent(addressee string) *fanlinev1.Event {
	e := postEvent(client.PostUpdated, "friend", "first")
	e.Data.Visibility, e.Data.Audience = fanlinev1.Visibility_DIRECT, []string{addressee}
	return e
}

func preferenceEvent(kind string) *fanlinev1.Event {
	return &fanlinev1.Event{EventType: kind, Data: &fanlinev1.EventData{User: "me", List: ownList, Target: "friend", Topic: "go"}}
}

// smallLedger has "me" follow "friend" at second 1, and make an empty exclusive list. Then "friend", "me" and "stranger"
// each post under the topic "go".
func smallLedger() (*ledger, map[string]*fanlinev1.Item) {
	l, items := newLedger(), map[string]*fanlinev1.Item{}
	l.ack(l.send(userEvent(client.Followed, "me", "friend"), second(1)), second(1), 0)
	list := preferenceEvent(client.ListUpdated)
	list.Data.Exclusive = true
	l.ack(l.send(list, second(1)), second(1), 0)
	for i, author := range []string{"friend", "me", "stranger"} {
		at, e := second(int64(2+i)), postEvent(client.PostCreated, author, "first")
		e.Data.Topics = []string{"go"}
		l.ack(l.send(e, at), at, domain.MicrosOf(at))
		items[author] = &fanlinev1.Item{Post: &fanlinev1.Post{Author: author, Id: "p", Text: "first", Topics: e.Data.Topics, SortTime: timestamppb.New(at)}}
	}
	return l, items
}

func TestPageCheckFindsEachBrokenPromise(t *testing.T) {
	const inDoubt, justNow, longAgo = 0, 99, 90 // when a change is acknowledged; the page is read at second 100
	for _, c := range []struct {
		name                string
		change              *fanlinev1.Event
		acked               int64
		page                string
		delivered, degraded bool
		want                string
	}{
		{name: "right page", page: "me friend", delivered: true},
		{name: "post twice", page: "me friend friend", want: "twice"},
		{name: "wrong order", page: "friend me", want: "out of order"},
		{name: "stranger's post", page: "stranger me", want: "hidden by"},
		{name: "own post missing", page: "friend", want: "missing"},
		{name: "post on its way", page: "me"},
		{name: "delivered post missing", page: "me", delivered: true, want: "missing"},
		{name: "missing but degraded", page: "me", delivered: true, degraded: true},
		{name: "new follow missing", change: userEvent(client.Followed, "me", "stranger"), acked: justNow, page: "me", want: "missing"},
		{name: "after an unfollow", change: userEvent(client.Unfollowed, "me", "friend"), acked: justNow, page: "me friend", want: "hidden by"},
		{name: "after a mute", change: userEvent(client.Muted, "me", "friend"), acked: justNow, page: "me friend", want: "hidden by"},
		{name: "after their block", change: userEvent(client.Blocked, "friend", "me"), acked: justNow, page: "me friend", want: "hidden by"},
		{name: "shown during a block", change: userEvent(client.Blocked, "me", "friend"), acked: inDoubt, page: "me friend"},
		{name: "gone during a block", change: userEvent(client.Blocked, "me", "friend"), acked: inDoubt, page: "me", delivered: true},
		{name: "delete within the bound", change: postEvent(client.PostDeleted, "friend", ""), acked: justNow, page: "me friend"},
		{name: "delete past the bound", change: postEvent(client.PostDeleted, "friend", ""), acked: longAgo, page: "me friend", want: "PostDeleted"},
		{name: "edit past the bound", change: postEvent(client.PostUpdated, "friend", "second"), acked: longAgo, page: "me friend", want: "second"},
		{name: "own edit", change: postEvent(client.PostUpdated, "me", "second"), acked: justNow, page: "me friend", want: "second"},
		{name: "narrowed past the bound", change: directEvent("stranger"), acked: longAgo, page: "me friend", want: "hidden by"},
		{name: "gone once narrowed", change: directEvent("stranger"), acked: longAgo, page: "me", delivered: true},
		{name: "direct post missing", change: directEvent("me"), acked: longAgo, page: "me", delivered: true, want: "missing"},
		{name: "followed topic", change: preferenceEvent(client.TopicFollowed), acked: justNow, page: "stranger me friend"},
		{name: "unfollowed topic", change: preferenceEvent(client.TopicUnfollowed), acked: justNow, page: "stranger me friend", want: "hidden by"},
		{name: "in an exclusive list", change: preferenceEvent(client.ListMemberAdded), acked: justNow, page: "me friend", want: "hidden by"},
		{name: "gone into an exclusive list", change: preferenceEvent(client.ListMemberAdded), acked: justNow, page: "me", delivered: true},
		{name: "erasure past the bound", change: userEvent(client.UserErased, "friend", ""), acked: longAgo, page: "me friend", want: "hidden by"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l, items := smallLedger()
			if c.change != nil {
				if w := l.send(c.change, second(80)); c.acked != inDoubt {
					l.ack(w, second(c.acked), 0)
				}
			}
			r := reading{reader: "me", began: second(100), ended: second(101), bound: 2 * time.Second, page: &fanlinev1.Page{Degraded: c.degraded}}
			if c.delivered {
				r.delivered = second(50)
			}
			for author := range strings.FieldsSeq(c.page) {
				r.page.Items = append(r.page.Items, items[author])
			}
			if got := strings.Join(l.check(r), "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}

func TestAuditFindsLostAndUnwrittenChanges(t *testing.T) {
	l, _ := smallLedger()
	before, _ := l.outcome()
	if found := differences(before, before); len(found) > 0 {
		t.Errorf("equal states differ: %q", found)
	}
	l.ack(l.send(postEvent(client.PostUpdated, "me", "second"), second(9)), second(9), 0)
	l.ack(l.send(userEvent(client.Muted, "me", "friend"), second(9)), second(9), 0)
	after, _ := l.outcome()
	if found := differences(after, before); len(found) != 2 {
		t.Errorf("a lost edit and a lost mute gave %q", found)
	}
	if found := strings.Join(differences(before, after), "; "); !strings.Contains(found, "no client wrote") {
		t.Errorf("a mute that nobody wrote gave %q", found)
	}
}
