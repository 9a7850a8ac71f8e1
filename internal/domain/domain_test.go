package domain

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestStatesMergeAlikeInAnyOrder(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		flip := func(n int) bool { return random.IntN(n) == 0 }
		var changes []Change
		for range 1 + random.IntN(5) {
			stamp := Stamp{random.Int64N(2), Micros(random.IntN(2))}
			flag := func() Flag { return NameFlag([]*bool{nil, new(false), new(true)}[random.IntN(3)], stamp) }
			post, account := &Post{Stamp: stamp, CreatedAt: 5, Text: fmt.Sprint(random.IntN(2))}, &Account{Stamp: stamp}
			post.SetTakedown(flag())
			post.Visibility, post.Language = Visibility(random.IntN(3)), []string{"", "en"}[random.IntN(2)]
			post.Audience, post.Topics = [][]string{nil, {"a"}, {"b"}}[random.IntN(3)], [][]string{nil, {"go"}}[random.IntN(2)]
			account.SetFlags(flag(), flag())
			if flip(6) {
				post, account = &Post{Stamp: stamp, Deleted: true}, &Account{Stamp: stamp, State: Erasing}
			}
			changes = append(changes, Change{Post: post, Account: account})
		}
		apply := func() (Post, Account) {
			random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
			var post *Post
			var account Account
			for _, c := range append(changes, changes[0]) {
				post, _ = MergePost(post, c, RecordID{Time: 5})
				account, _ = MergeAccount(account, *c.Account)
			}
			post.Rearrived = 0 // it records the order of arrival
			return *post, account
		}
		post1, account1 := apply()
		if post2, account2 := apply(); !reflect.DeepEqual(post1, post2) || account1 != account2 {
			t.Fatalf("seed %d: %+v and %+v, or %+v and %+v", seed, post1, account1, post2, account2)
		}
	}
}

func TestADirectCallWinsWhateverItsClockSays(t *testing.T) {
	stored := Stamp{Version: 7, UpdatedAt: 1000}
	for _, version := range []*int64{nil, new(int64(7))} {
		if next := stored.Next(version, 1); next.Compare(stored) <= 0 || next.Version != 7 {
			t.Errorf("got %+v", next)
		}
	}
}

func TestATakedownAppliesWhateverItsReferences(t *testing.T) {
	stored, quoted := &Post{Text: "first"}, &PostKey{"a", "p"}
	if _, outcome := MergePost(stored, Change{Post: &Post{Stamp: Stamp{Version: 1}, QuoteOf: quoted}}, RecordID{}); outcome != RefsChanged {
		t.Errorf("an edit that adds a reference has the outcome %v", outcome)
	}
	takedown := Change{Post: &Post{Stamp: Stamp{Version: 1}, QuoteOf: quoted, Hidden: true}}
	if got, outcome := MergePost(stored, takedown, RecordID{}); outcome != Applied || !got.Hidden || got.QuoteOf != nil || got.HiddenAsOf.Version != 1 {
		t.Errorf("got %+v, %v", got, outcome)
	}
}
