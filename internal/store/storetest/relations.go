package storetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

func relation(kind domain.Kind, user, target string, version int64, active bool) domain.Relation {
	return domain.Relation{
		RelationKey:   domain.RelationKey{Kind: kind, User: user, Target: target},
		RelationState: domain.NewRelationState(kind, domain.Stamp{Version: version}, active, false, false),
	}
}

func (f fixture) put(ctx context.Context, relations ...domain.Relation) error {
	if _, err := f.s.PutRelations(ctx, relations); err != nil {
		return err
	}
	var follows []domain.RelationKey
	for _, r := range relations {
		if r.Kind == domain.Follows {
			follows = append(follows, r.RelationKey)
		}
	}
	_, err := f.s.Recount(ctx, follows, 1)
	return err
}

func (f fixture) members(user string, kind domain.Kind, part, size int) (all []store.Member) {
	for page, err := range store.Pages(f.Context(), f.s, store.List{User: user, Kind: kind}, part, "", size) {
		f.ok(err)
		all = append(all, page...)
	}
	return all
}

func (f fixture) count(user string) domain.Count {
	return must(f.s.Counts(f.Context(), []string{user}))(f)[0]
}

func relationsMergeInAnyOrder(f fixture) {
	states := []domain.RelationState{
		domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false),
		domain.NewRelationState(domain.Follows, domain.Stamp{Version: 127, UpdatedAt: 1 << 55}, true, true, false),
		domain.NewRelationState(domain.Follows, domain.Stamp{Version: 128, UpdatedAt: 0x7f}, true, false, false),
		domain.NewRelationState(domain.Follows, domain.Stamp{Version: 128, UpdatedAt: 0x80}, true, false, true),
		domain.NewRelationState(domain.Follows, domain.Stamp{Version: 128, UpdatedAt: 0x80}, false, false, false),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 8 {
		key := domain.RelationKey{Kind: domain.Follows, User: f.id(fmt.Sprint("u", round)), Target: f.id(fmt.Sprint("t", round))}
		written := slices.Clone(states[:2+round%4])
		winner := written[len(written)-1]
		random.Shuffle(len(written), func(i, j int) { written[i], written[j] = written[j], written[i] })
		f.ok(parallel.Each(f.Context(), 1+round%3, append(written, written[0]), func(ctx context.Context, _ int, state domain.RelationState) error {
			return f.put(ctx, domain.Relation{RelationKey: key, RelationState: state})
		}))
		equal(f, "the tie", must(f.s.Relationships(f.Context(), key.User, []string{key.Target}))(f)[0], domain.Relationship{Follow: winner})
		equal(f, "follows", f.members(key.User, domain.Follows, store.AllRanges, 9), []store.Member{{ID: key.Target, RelationState: winner}})
		equal(f, "followers", f.members(key.Target, domain.Followers, store.AllRanges, 9), []store.Member{{ID: key.User, RelationState: winner}})
		equal(f, "counted", []bool{f.count(key.User).Follows == 1, f.count(key.Target).Followers == 1}, []bool{winner.Active(), winner.Active()})
	}
}

func blockIsKnownToBothSides(f fixture) {
	a, b := f.id("a"), f.id("b")
	block, mute := relation(domain.Blocks, a, b, 1, true), relation(domain.Mutes, a, b, 2, true)
	f.ok(f.put(f.Context(), block, mute))
	equal(f, "a's tie", must(f.s.Relationships(f.Context(), a, []string{b, f.id("c"), b}))(f),
		[]domain.Relationship{{Block: block.RelationState, Mute: mute.RelationState}, {}, {Block: block.RelationState, Mute: mute.RelationState}})
	equal(f, "b's tie", must(f.s.Relationships(f.Context(), b, []string{a}))(f), []domain.Relationship{{BlockedBy: block.RelationState}})
	equal(f, "a's follows", f.members(a, domain.Follows, store.AllRanges, 9), nil)
	equal(f, "muted by", f.members(b, domain.MutedBy, store.AllRanges, 9), []store.Member{{ID: a, RelationState: mute.RelationState}})
	equal(f, "the scan", f.relationsOf(a), []domain.Relation{mute, block})
}

// repeatedLookUpsSeeChanges looks up as a reader's pages do, which a store may answer from memory.
func repeatedLookUpsSeeChanges(f fixture) {
	user, others, want := f.id("u"), make([]string, 20), make([]domain.Relationship, 20)
	for i := range others {
		others[i] = f.id(fmt.Sprint(i))
	}
	check := func() {
		for range 3 {
			equal(f, "ties", must(f.s.Relationships(f.Context(), user, others))(f), want)
		}
	}
	follow, mute, block := relation(domain.Follows, user, others[1], 1, true), relation(domain.Mutes, user, others[1], 1, true), relation(domain.Blocks, others[12], user, 1, true)
	for state, r := range map[*domain.RelationState]domain.Relation{&want[1].Follow: follow, &want[1].Mute: mute, &want[12].BlockedBy: block} {
		check()
		must(f.s.PutRelations(f.Context(), []domain.Relation{r}))(f)
		*state = r.RelationState
	}
	check()
	f.ok(f.s.PurgeRelations(f.Context(), []domain.RelationKey{block.RelationKey}))
	want[12] = domain.Relationship{}
	check()
}

func (f fixture) relationsOf(id string) []domain.Relation {
	all := scanAll(f, func(c []byte) ([]domain.Relation, []byte, error) { return f.s.ScanRelations(f.Context(), c) })
	return slices.DeleteFunc(all, func(r domain.Relation) bool { return r.User != id && r.Target != id })
}

func favoritesAreInIDOrder(f fixture) {
	for _, target := range []string{"d", "b", "a", "c", "e"} {
		r := relation(domain.Follows, f.id("u"), target, 1, true)
		r.RelationState = domain.NewRelationState(domain.Follows, r.Stamp, true, target != "e", false)
		f.ok(f.put(f.Context(), r))
	}
	f.ok(f.put(f.Context(), relation(domain.Follows, f.id("u"), "b", 2, true)))
	favorites := slices.DeleteFunc(f.members(f.id("u"), domain.Favorites, store.AllRanges, 2), func(m store.Member) bool { return !m.Favorite() })
	equal(f, "favorites", store.ActiveIDs(favorites), []string{"a", "c", "d"})
}

// growingListStaysWhole has writers and recounts race while the list crosses the size at which a store may split it.
func growingListStaysWhole(f fixture) {
	star := f.id("star")
	var want []string
	batches := make([][]domain.Relation, 24)
	for i := range 360 {
		fan := f.id(fmt.Sprintf("fan%03d", i))
		batches[i/15] = append(batches[i/15], relation(domain.Follows, fan, star, 1, true))
		if i%6 == 0 {
			other := (i/15 + 7) % len(batches)
			batches[other] = append(batches[other], relation(domain.Follows, fan, star, 2, false))
		} else {
			want = append(want, fan)
		}
	}
	f.ok(parallel.Each(f.Context(), 4, batches, func(ctx context.Context, _ int, batch []domain.Relation) error { return f.put(ctx, batch...) }))
	equal(f, "the count", f.count(star), domain.Count{User: star, Followers: int64(len(want))})
	whole := f.members(star, domain.Followers, store.AllRanges, 70)
	var ranged []store.Member
	for part := range f.s.Info().Ranges {
		ranged = append(ranged, f.members(star, domain.Followers, part, 11)...)
	}
	equal(f, "the ranges", ranged, whole)
	equal(f, "the members", slices.Sorted(slices.Values(store.ActiveIDs(whole))), want)
	for _, atLeast := range []int64{1, 200} {
		counted := scanAll(f, func(c []byte) ([]string, []byte, error) {
			return f.s.ScanCounted(f.Context(), domain.Count{Follows: 1000, Followers: atLeast}, c)
		})
		equal(f, "the scan has it", slices.Contains(counted, star), true)
	}
	readers := scanAll(f, func(c []byte) ([]string, []byte, error) { return store.ScanReaders(f.Context(), f.s, c) })
	equal(f, "readers", []bool{slices.Contains(readers, want[0]), slices.Contains(readers, star)}, []bool{true, false})
}

func bulkWriteReportsStored(f fixture) {
	var first, second []domain.Relation
	var want []domain.RelationState
	for i := range 280 {
		user := f.id(fmt.Sprint("u", max(i-60, 0))) // one user with many follows, and many with one
		r := relation(domain.Follows, user, f.id(fmt.Sprint("t", i)), 0, true)
		second, want = append(second, r), append(want, domain.RelationState{})
		if i%2 == 0 {
			first, want[i] = append(first, r), r.RelationState
		}
	}
	equal(f, "the first write", must(f.s.PutRelations(f.Context(), first))(f), make([]domain.RelationState, len(first)))
	equal(f, "the second write", must(f.s.PutRelations(f.Context(), second))(f), want)
}

func purgedRelationsLeaveNoTrace(f fixture) {
	gone, other := f.id("gone"), f.id("other")
	all := []domain.Relation{relation(domain.Follows, other, gone, 1, true), relation(domain.Blocks, gone, other, 1, true), relation(domain.Mutes, other, gone, 1, false)}
	all[0].RelationState = domain.NewRelationState(domain.Follows, all[0].Stamp, true, true, false)
	f.ok(f.put(f.Context(), all...))
	keys := []domain.RelationKey{all[0].RelationKey, all[1].RelationKey, all[2].RelationKey}
	for range 2 {
		f.ok(f.s.PurgeRelations(f.Context(), keys))
		must(f.s.Recount(f.Context(), keys[:1], 1))(f)
	}
	equal(f, "the scan", f.relationsOf(gone), nil)
	equal(f, "the tie", must(f.s.Relationships(f.Context(), other, []string{gone}))(f), []domain.Relationship{{}})
	equal(f, "the count", f.count(other), domain.Count{User: other})
	for kind := domain.Follows; kind <= domain.Favorites; kind++ {
		equal(f, "lists", append(f.members(gone, kind, store.AllRanges, 9), f.members(other, kind, store.AllRanges, 9)...), nil)
	}
}
