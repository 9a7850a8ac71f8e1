package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

func preference(kind domain.PreferenceKind, user, list, name string) domain.Preference {
	return domain.Preference{PreferenceKey: domain.NewPreferenceKey(kind, user, list, name, name), PreferenceState: domain.PreferenceState{Known: true}}
}

func (f fixture) preferencesOf(user string) []domain.Preference {
	return scanAll(f, func(c []byte) ([]domain.Preference, []byte, error) { return f.s.ScanPreferences(f.Context(), user, c) })
}

func preferencesMergeInAnyOrder(f fixture) {
	states := []domain.PreferenceState{
		{Known: true},
		{Known: true, Stamp: domain.Stamp{Version: 127, UpdatedAt: 1 << 55}, Undone: true},
		{Known: true, Stamp: domain.Stamp{Version: 128, UpdatedAt: 0x7f}, Place: domain.Cursor{Time: 9, Post: domain.Fingerprint{0xff}}},
		{Known: true, Stamp: domain.Stamp{Version: 128, UpdatedAt: 0x80}, Exclusive: true},
		{Known: true, Stamp: domain.Stamp{Version: 128, UpdatedAt: 0x80}, Undone: true},
	}
	random := rand.New(rand.NewPCG(5, 6))
	var want []domain.Preference
	for round := range 8 {
		p, written := preference(domain.Lists, f.id("u"), fmt.Sprint("l", round), ""), slices.Clone(states[:2+round%4])
		p.PreferenceState = written[len(written)-1]
		want = append(want, p)
		random.Shuffle(len(written), func(i, j int) { written[i], written[j] = written[j], written[i] })
		for _, state := range written {
			f.ok(f.s.PutPreferences(f.Context(), []domain.Preference{{PreferenceKey: p.PreferenceKey, PreferenceState: state}}))
		}
		unknown := domain.NewPreferenceKey(domain.FollowedTopics, p.User, "", "", p.Name)
		equal(f, "the states", must(f.s.Preferences(f.Context(), []domain.PreferenceKey{unknown, p.PreferenceKey}))(f), []domain.PreferenceState{{}, p.PreferenceState})
	}
	equal(f, "the group", must(f.s.PreferencesIn(f.Context(), want[0].PreferenceGroup))(f), want)
}

func purgedPreferencesLeaveNoTrace(f fixture) {
	gone, other := f.id("a"), f.id("ab")
	kept := []domain.Preference{preference(domain.Lists, other, "l", ""), preference(domain.ListMembers, other, "l", other), preference(domain.Marker, other, "", "")}
	late := preference(domain.ListMembers, other, "m", f.id("c"))
	all := append([]domain.Preference{
		late, preference(domain.ListMembers, other, "l", gone), preference(domain.ListMembers, gone, "l", other),
		preference(domain.FollowedTopics, gone, "", "go"), preference(domain.Marker, gone, "", ""),
	}, kept...)
	for i := range 1100 { // more than a page of the scan
		all = append(all, preference(domain.ListMembers, gone, "long", fmt.Sprint(i)))
	}
	f.ok(f.s.PutPreferences(f.Context(), all))
	equal(f, "one user's preferences", len(f.preferencesOf(gone)), 1103)
	for range 2 {
		f.ok(f.s.PurgeAccount(f.Context(), gone))
		f.ok(f.s.PurgePreferences(f.Context(), []domain.PreferenceKey{late.PreferenceKey}))
	}
	equal(f, "what is left", slices.DeleteFunc(f.preferencesOf(""), func(p domain.Preference) bool { return p.User != gone && p.User != other }), kept)
}

func aTimedMuteKeepsItsEnd(f fixture) {
	mute := relation(domain.Mutes, f.id("a"), f.id("b"), 1, true)
	lasting := mute
	mute.RelationState = mute.Until(1 << 50)
	for _, step := range [][2]domain.Relation{{mute, mute}, {lasting, lasting}, {mute, lasting}} {
		f.ok(f.put(f.Context(), step[0]))
		equal(f, "the mute", must(f.s.Relationships(f.Context(), mute.User, []string{mute.Target}))(f)[0].Mute, step[1].RelationState)
		equal(f, "the scan", f.relationsOf(mute.User), step[1:])
	}
}
