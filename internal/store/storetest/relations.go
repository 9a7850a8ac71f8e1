package storetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

func relation(kind feed.Kind, user, target string, version int64, active bool) feed.Relation {
	return feed.Relation{
		RelationKey: feed.RelationKey{Kind: kind, User: user, Target: target},
		Link:        feed.NewLink(kind, feed.Stamp{Version: version}, active, false, false),
	}
}

func (f fixture) put(ctx context.Context, relations ...feed.Relation) error {
	if _, err := f.s.PutRelations(ctx, relations); err != nil {
		return err
	}
	var follows []feed.RelationKey
	for _, r := range relations {
		if r.Kind == feed.Follows {
			follows = append(follows, r.RelationKey)
		}
	}
	_, err := f.s.Recount(ctx, follows, 1)
	return err
}

func (f fixture) members(user string, kind feed.Kind, part, size int) (all []store.Member) {
	for page, err := range store.Pages(f.Context(), f.s, store.List{User: user, Kind: kind}, part, "", size) {
		f.ok(err)
		all = append(all, page...)
	}
	return all
}

func (f fixture) count(user string) feed.Count {
	return must(f.s.Counts(f.Context(), []string{user}))(f)[0]
}

func relationsMergeInAnyOrder(f fixture) {
	links := []feed.Link{
		feed.NewLink(feed.Follows, feed.Stamp{}, true, false, false),
		feed.NewLink(feed.Follows, feed.Stamp{Version: 127, UpdatedAt: 1 << 55}, true, true, false),
		feed.NewLink(feed.Follows, feed.Stamp{Version: 128, UpdatedAt: 0x7f}, true, false, false),
		feed.NewLink(feed.Follows, feed.Stamp{Version: 128, UpdatedAt: 0x80}, true, false, true),
		feed.NewLink(feed.Follows, feed.Stamp{Version: 128, UpdatedAt: 0x80}, false, false, false),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		key := feed.RelationKey{Kind: feed.Follows, User: f.id(fmt.Sprint("u", round)), Target: f.id(fmt.Sprint("t", round))}
		written := slices.Clone(links[:2+round%4])
		winner := written[len(written)-1]
		random.Shuffle(len(written), func(i, j int) { written[i], written[j] = written[j], written[i] })
		f.ok(parallel.Each(f.Context(), 1+round%3, append(written, written[0]), func(ctx context.Context, _ int, link feed.Link) error {
			return f.put(ctx, feed.Relation{RelationKey: key, Link: link})
		}))
		equal(f, "the tie", must(f.s.Ties(f.Context(), key.User, []string{key.Target}))(f)[0], feed.Tie{Follow: winner})
		equal(f, "follows", f.members(key.User, feed.Follows, store.AllRanges, 9), []store.Member{{ID: key.Target, Link: winner}})
		equal(f, "followers", f.members(key.Target, feed.Followers, store.AllRanges, 9), []store.Member{{ID: key.User, Link: winner}})
		equal(f, "counted", []bool{f.count(key.User).Follows == 1, f.count(key.Target).Followers == 1}, []bool{winner.Active(), winner.Active()})
	}
}

func blockIsKnownToBothSides(f fixture) {
	a, b := f.id("a"), f.id("b")
	block, mute := relation(feed.Blocks, a, b, 1, true), relation(feed.Mutes, a, b, 2, true)
	f.ok(f.put(f.Context(), block, mute))
	equal(f, "a's tie", must(f.s.Ties(f.Context(), a, []string{b, f.id("c"), b}))(f),
		[]feed.Tie{{Block: block.Link, Mute: mute.Link}, {}, {Block: block.Link, Mute: mute.Link}})
	equal(f, "b's tie", must(f.s.Ties(f.Context(), b, []string{a}))(f), []feed.Tie{{BlockedBy: block.Link}})
	equal(f, "a's follows", f.members(a, feed.Follows, store.AllRanges, 9), nil)
	equal(f, "muted by", f.members(b, feed.MutedBy, store.AllRanges, 9), []store.Member{{ID: a, Link: mute.Link}})
	equal(f, "the scan", f.relationsOf(a), []feed.Relation{mute, block})
}

// repeatedTiesSeeChanges looks up as a reader's pages do, which a store may answer from memory.
func repeatedTiesSeeChanges(f fixture) {
	user, others, want := f.id("u"), make([]string, 20), make([]feed.Tie, 20)
	for i := range others {
		others[i] = f.id(fmt.Sprint(i))
	}
	check := func() {
		for range 3 {
			equal(f, "ties", must(f.s.Ties(f.Context(), user, others))(f), want)
		}
	}
	follow, mute, block := relation(feed.Follows, user, others[1], 1, true), relation(feed.Mutes, user, others[1], 1, true), relation(feed.Blocks, others[12], user, 1, true)
	for link, r := range map[*feed.Link]feed.Relation{&want[1].Follow: follow, &want[1].Mute: mute, &want[12].BlockedBy: block} {
		check()
		must(f.s.PutRelations(f.Context(), []feed.Relation{r}))(f)
		*link = r.Link
	}
	check()
	f.ok(f.s.PurgeRelations(f.Context(), []feed.RelationKey{block.RelationKey}))
	want[12] = feed.Tie{}
	check()
}

func (f fixture) relationsOf(id string) []feed.Relation {
	all := scanAll(f, func(c []byte) ([]feed.Relation, []byte, error) { return f.s.ScanRelations(f.Context(), c) })
	return slices.DeleteFunc(all, func(r feed.Relation) bool { return r.User != id && r.Target != id })
}

func favoritesAreInIDOrder(f fixture) {
	for _, target := range []string{"d", "b", "a", "c", "e"} {
		r := relation(feed.Follows, f.id("u"), target, 1, true)
		r.Link = feed.NewLink(feed.Follows, r.Stamp, true, target != "e", false)
		f.ok(f.put(f.Context(), r))
	}
	f.ok(f.put(f.Context(), relation(feed.Follows, f.id("u"), "b", 2, true)))
	favorites := slices.DeleteFunc(f.members(f.id("u"), feed.Favorites, store.AllRanges, 2), func(m store.Member) bool { return !m.Favorite() })
	equal(f, "favorites", store.ActiveIDs(favorites), []string{"a", "c", "d"})
}

// growingListStaysWhole has writers and recounts race while the list crosses the size at which a store may split it.
func growingListStaysWhole(f fixture) {
	star := f.id("star")
	var want []string
	batches := make([][]feed.Relation, 24)
	for i := range 360 {
		fan := f.id(fmt.Sprintf("fan%03d", i))
		batches[i/15] = append(batches[i/15], relation(feed.Follows, fan, star, 1, true))
		if i%6 == 0 {
			other := (i/15 + 7) % len(batches)
			batches[other] = append(batches[other], relation(feed.Follows, fan, star, 2, false))
		} else {
			want = append(want, fan)
		}
	}
	f.ok(parallel.Each(f.Context(), 4, batches, func(ctx context.Context, _ int, batch []feed.Relation) error { return f.put(ctx, batch...) }))
	equal(f, "the count", f.count(star), feed.Count{User: star, Followers: int64(len(want))})
	whole := f.members(star, feed.Followers, store.AllRanges, 70)
	var ranged []store.Member
	for part := range f.s.Info().Ranges {
		ranged = append(ranged, f.members(star, feed.Followers, part, 11)...)
	}
	equal(f, "the ranges", ranged, whole)
	equal(f, "the members", slices.Sorted(slices.Values(store.ActiveIDs(whole))), want)
	for _, atLeast := range []int64{1, 200} {
		counted := scanAll(f, func(c []byte) ([]string, []byte, error) {
			return f.s.ScanCounted(f.Context(), feed.Count{Follows: 1000, Followers: atLeast}, c)
		})
		equal(f, "the scan has it", slices.Contains(counted, star), true)
	}
	readers := scanAll(f, func(c []byte) ([]string, []byte, error) { return store.ScanReaders(f.Context(), f.s, c) })
	equal(f, "readers", []bool{slices.Contains(readers, want[0]), slices.Contains(readers, star)}, []bool{true, false})
}

func bulkWriteReportsStored(f fixture) {
	var first, second []feed.Relation
	var want []feed.Link
	for i := range 280 {
		user := f.id(fmt.Sprint("u", max(i-60, 0))) // one user with many follows, and many with one
		r := relation(feed.Follows, user, f.id(fmt.Sprint("t", i)), 0, true)
		second, want = append(second, r), append(want, feed.Link{})
		if i%2 == 0 {
			first, want[i] = append(first, r), r.Link
		}
	}
	equal(f, "the first write", must(f.s.PutRelations(f.Context(), first))(f), make([]feed.Link, len(first)))
	equal(f, "the second write", must(f.s.PutRelations(f.Context(), second))(f), want)
}

func purgedRelationsLeaveNoTrace(f fixture) {
	gone, other := f.id("gone"), f.id("other")
	all := []feed.Relation{relation(feed.Follows, other, gone, 1, true), relation(feed.Blocks, gone, other, 1, true), relation(feed.Mutes, other, gone, 1, false)}
	all[0].Link = feed.NewLink(feed.Follows, all[0].Stamp, true, true, false)
	f.ok(f.put(f.Context(), all...))
	keys := []feed.RelationKey{all[0].RelationKey, all[1].RelationKey, all[2].RelationKey}
	for range 2 {
		f.ok(f.s.PurgeRelations(f.Context(), keys))
		must(f.s.Recount(f.Context(), keys[:1], 1))(f)
	}
	equal(f, "the scan", f.relationsOf(gone), nil)
	equal(f, "the tie", must(f.s.Ties(f.Context(), other, []string{gone}))(f), []feed.Tie{{}})
	equal(f, "the count", f.count(other), feed.Count{User: other})
	for kind := feed.Follows; kind <= feed.Favorites; kind++ {
		equal(f, "lists", append(f.members(gone, kind, store.AllRanges, 9), f.members(other, kind, store.AllRanges, 9)...), nil)
	}
}
