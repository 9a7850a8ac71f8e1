package feed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestTheDrawIsTheDocumentedHash(t *testing.T) {
	// XXH64 of no bytes is fixed by its specification, so a changed library would show here.
	if xxhash.Sum64(nil) != 0xef46db3751d8e999 {
		t.Fatal("the hash is not XXH64")
	}
	want := float64(xxhash.Sum64String("reader\x00author\x00id")>>11) / (1 << 53)
	if got := Draw("reader", PostKey{"author", "id"}); got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestReadersKeepLimitOverFollowsIndependently(t *testing.T) {
	const posts = 100_000
	p := KeepProbability(2000, 8000)
	var kept, both float64
	for i := range posts {
		key := PostKey{fmt.Sprint(i % 100), fmt.Sprint(i)}
		if Keeps("1", key, p) {
			kept++
			if Keeps("2", key, p) {
				both++
			}
		}
	}
	for _, c := range [][2]float64{{kept, 0.25}, {both, 0.25 * 0.25}} {
		if got, want := c[0]/posts, c[1]; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/posts) {
			t.Errorf("kept %v, want %v", got, want)
		}
	}
	if KeepProbability(2000, 2000) != 1 || KeepProbability(0, 1e9) != 1 || KeepProbability(2000, 0) != 1 {
		t.Error("a reader within the limit, or with none, must keep everything")
	}
}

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
