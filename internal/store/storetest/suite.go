// Package storetest is the conformance suite that every store adapter passes.
package storetest

import (
	"crypto/rand"
	"reflect"
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Length is the timeline length that the store under test must have. It should also split lists at a small size.
const Length = 10

// Run tests an empty store.
func Run(t *testing.T, s store.Store) {
	for _, test := range []struct {
		name string
		run  func(fixture)
	}{
		{"an empty store has no posts", emptyStoreHasNoPosts},
		{"racing updates of a post lose nothing", racingUpdatesLoseNothing},
		{"feeds are read in order from any position", feedsPageInOrder},
		{"topics and replies are read both ways, through quiet and busy hours", sharedFeedsPageBothWays},
		{"an erased account's entries leave shared feeds", erasureEmptiesSharedFeeds},
		{"preferences merge in any order", preferencesMergeInAnyOrder},
		{"purged preferences leave no trace", purgedPreferencesLeaveNoTrace},
		{"a timed mute keeps its end", aTimedMuteKeepsItsEnd},
		{"purged posts leave no trace", purgedPostsLeaveNoTrace},
		{"the pulled set lists an author once", pulledListsAnAuthorOnce},
		{"a create finds a stored post", createFindsAStoredPost},
		{"last reads and the cutoff only rise", lastReadsOnlyRise},
		{"accounts need no creating", accountsNeedNoCreating},
		{"relations merge in any order", relationsMergeInAnyOrder},
		{"a block is known to both sides", blockIsKnownToBothSides},
		{"repeated look-ups of relationships see every change", repeatedLookUpsSeeChanges},
		{"favorites are listed in id order", favoritesAreInIDOrder},
		{"a growing list keeps every member and an exact count", growingListStaysWhole},
		{"a bulk write reports what was stored", bulkWriteReportsStored},
		{"purged relations leave no trace", purgedRelationsLeaveNoTrace},
		{"a window holds each row once, in order", windowHoldsRowsOnce},
		{"a trimmed window is complete above its horizon", trimmedWindowIsComplete},
		{"headers merge in any order", headersMerge},
		{"a reset lowers the horizon", resetLowersTheHorizon},
		{"the fence only rises", fenceOnlyRises},
		{"late posts are listed by arrival", latePostsAreListedByArrival},
		{"a record holds the watermark until it is finished", recordHoldsWatermark},
		{"a sweep offers and counts what is unfinished", sweepOffersTheUnfinished},
		{"tasks and parked jobs stay out of the change feed", otherSectionsAreSeparate},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(fixture{t, s, rand.Text()[:6]}) })
	}
}

// fixture gives a test ids of its own in the shared store.
type fixture struct {
	*testing.T
	s      store.Store
	prefix string
}

func (f fixture) id(name string) string { return f.prefix + name }

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// must returns a function that takes the result of a call which has to succeed.
func must[T any](value T, err error) func(fixture) T {
	return func(f fixture) T {
		f.Helper()
		f.ok(err)
		return value
	}
}

func equal[T any](f fixture, what string, got, want T) {
	f.Helper()
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	if !reflect.DeepEqual(got, want) && (g.Kind() != reflect.Slice || g.Len()+w.Len() > 0) {
		f.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func scanAll[T any](f fixture, scan func(cursor []byte) ([]T, []byte, error)) (all []T) {
	for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
		page, next, err := scan(cursor)
		f.ok(err)
		all, cursor = append(all, page...), next
	}
	return all
}

func (f fixture) post(author, id string, at domain.Micros) domain.Entry {
	post := &domain.Post{PostKey: domain.PostKey{Author: author, ID: id}, SortTime: at, Text: "text of " + id}
	f.ok(f.s.UpdatePost(f.Context(), post.PostKey, func(*domain.Post) *domain.Post { return post }))
	return post.Entry()
}
