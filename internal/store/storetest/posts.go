package storetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

func emptyStoreHasNoPosts(f fixture) {
	equal(f, "before", must(f.s.HasPosts(f.Context()))(f), false)
	f.post(f.id("a"), "p", 1)
	equal(f, "after", must(f.s.HasPosts(f.Context()))(f), true)
}

func racingUpdatesLoseNothing(f fixture) {
	key := domain.PostKey{Author: f.id("a"), ID: "p"}
	acknowledged := make([]bool, 4)
	f.ok(parallel.Each(f.Context(), 4, acknowledged, func(ctx context.Context, i int, _ bool) error {
		// A contended write may time out, and is then sent again as a client would.
		for range 5 {
			acknowledged[i] = f.s.UpdatePost(ctx, key, func(stored *domain.Post) *domain.Post {
				next := domain.Post{PostKey: key, SortTime: 5}
				if stored != nil {
					next = *stored
				}
				next.Version |= 1 << i
				return &next
			}) == nil
			if acknowledged[i] {
				break
			}
		}
		return nil
	}))
	posts := must(f.s.Posts(f.Context(), []domain.PostKey{{Author: key.Author, ID: "unknown"}, key, key}))(f)
	equal(f, "an unknown post", posts[0], nil)
	equal(f, "the writers whose change is stored", []int64{posts[1].Version, posts[2].Version}, []int64{15, 15})
}

func feedsPageInOrder(f fixture) {
	authors := []string{f.id("a"), f.id("a/b"), f.id("é")}
	var all []domain.Entry
	for _, author := range authors {
		for i, id := range []string{"9", "10", "b/c", "ü"} {
			all = append(all, f.post(author, id, domain.Micros(1+i/2)))
		}
	}
	slices.SortFunc(all, domain.NewestFirst)
	// More authors than one IN may hold.
	for i := range 120 {
		authors = append(authors, f.id(fmt.Sprint("silent", i)))
	}
	for _, span := range []domain.Span{domain.Since(0), domain.Since(1), domain.Since(2), domain.Since(0).Below(all[2]), domain.Since(0).Below(all[8])} {
		feeds := must(f.s.Feeds(f.Context(), authors, span, 3))(f)
		for i, author := range authors {
			want := slices.DeleteFunc(slices.Clone(all), func(e domain.Entry) bool { return e.Author != author || !span.Holds(e) })
			equal(f, fmt.Sprint(author, " in ", span), domain.EntriesOf(feeds[i]), want[:min(3, len(want))])
		}
	}
}

func purgedPostsLeaveNoTrace(f fixture) {
	gone, kept := f.post(f.id("a"), "1", 1), f.post(f.id("a"), "2", 2)
	for range 2 {
		f.ok(f.s.PurgePosts(f.Context(), []domain.Entry{gone}))
	}
	equal(f, "the feed", domain.EntriesOf(must(f.s.Feeds(f.Context(), []string{gone.Author}, domain.Since(0), 9))(f)[0]), []domain.Entry{kept})
	var scanned []domain.Entry
	for _, p := range scanAll(f, func(c []byte) ([]*domain.Post, []byte, error) { return f.s.ScanPosts(f.Context(), c) }) {
		if p.Author == gone.Author {
			scanned = append(scanned, p.Entry())
		}
	}
	equal(f, "the scan", scanned, []domain.Entry{kept})
}

func pulledListsAnAuthorOnce(f fixture) {
	for range 3 {
		f.ok(f.s.MarkPulled(f.Context(), f.id("star")))
		equal(f, "the pulled authors", must(f.s.Pulled(f.Context()))(f), []string{f.id("star")})
	}
}

func createFindsAStoredPost(f fixture) {
	key := domain.PostKey{Author: f.id("a"), ID: "p"}
	for _, text := range []string{"first", "second"} {
		f.ok(f.s.CreatePost(f.Context(), key, func(stored *domain.Post) *domain.Post {
			return cmp.Or(stored, &domain.Post{PostKey: key, SortTime: 5, Text: text})
		}))
		equal(f, "the text", must(f.s.Posts(f.Context(), []domain.PostKey{key}))(f)[0].Text, "first")
	}
}

func accountsNeedNoCreating(f fixture) {
	private := domain.Account{ID: f.id("a"), Private: true, Stamp: domain.Stamp{Version: 3}}
	f.ok(f.s.UpdateAccount(f.Context(), private.ID, func(stored domain.Account) domain.Account {
		equal(f, "a new account", stored, domain.Account{ID: private.ID})
		return private
	}))
	for _, n := range []int{1, 150, 1200} {
		ids, want := []string{private.ID}, []domain.Account{private}
		for i := range n {
			ids, want = append(ids, f.id(fmt.Sprint(i))), append(want, domain.Account{ID: f.id(fmt.Sprint(i))})
		}
		equal(f, "accounts", must(f.s.Accounts(f.Context(), ids))(f), want)
	}
	all := scanAll(f, func(c []byte) ([]domain.Account, []byte, error) { return f.s.ScanAccounts(f.Context(), c) })
	equal(f, "the scan has it", slices.Contains(all, private), true)
}

func latePostsAreListedByArrival(f fixture) {
	post := &domain.Post{PostKey: domain.PostKey{Author: f.id("a"), ID: "p"}, SortTime: 1, ReplyTo: &domain.PostKey{Author: "b", ID: "q"}, Origin: domain.RecordID{Time: 1e9}}
	f.ok(f.s.UpdatePost(f.Context(), post.PostKey, func(*domain.Post) *domain.Post { return post }))
	f.post(post.Author, "punctual", 2e9)
	late, reader := domain.FeedEntry{Entry: domain.Entry{PostKey: post.PostKey, Time: 1e9}, Answers: "b"}, f.id("r")
	byArrival := func() []domain.FeedEntry {
		return must(f.s.Feeds(f.Context(), []string{post.Author}, domain.ArrivedSince(0), 9))(f)[0]
	}
	window := func(span domain.Span) []domain.Entry {
		return must(f.s.Window(f.Context(), reader, span, 9))(f).Entries
	}
	equal(f, "the feed by arrival", byArrival(), []domain.FeedEntry{late})
	equal(f, "the feed by time", must(f.s.Feeds(f.Context(), []string{post.Author}, domain.Since(0).Through(1e9), 9))(f)[0], []domain.FeedEntry{post.FeedEntry()})
	f.ok(store.AppendPost(f.Context(), f.s, reader, post))
	equal(f, "the window by arrival", window(domain.ArrivedSince(0)), []domain.Entry{late.Entry})
	f.ok(f.s.ExpireLate(f.Context(), reader))
	equal(f, "that window once expired", window(domain.ArrivedSince(0)), nil)
	equal(f, "the window by time", window(domain.Since(0)), []domain.Entry{post.Entry()})
	f.ok(f.s.PurgeAccount(f.Context(), post.Author))
	equal(f, "an erased account's feed by arrival", byArrival(), nil)
}
