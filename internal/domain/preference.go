package domain

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
)

// PreferenceKind names one of the things that a reader chooses for themselves. The values are stored.
type PreferenceKind uint8

// The kinds of preference.
const (
	Lists PreferenceKind = iota + 1
	ListMembers
	FollowedTopics
	Marker
)

// Limit returns how many of a kind one group may hold, and what they are called.
func (k PreferenceKind) Limit() (int, string) {
	switch k {
	case Lists:
		return 100, "lists for a user"
	case ListMembers:
		return 1000, "members in a list"
	case FollowedTopics:
		return 100, "followed topics for a user"
	default:
		return 1, "marker"
	}
}

// PreferenceGroup is a reader's lists, their followed topics, their marker, or the members of one List.
type PreferenceGroup struct {
	Kind PreferenceKind `cbor:"1,keyasint"`
	User string         `cbor:"2,keyasint"`
	List string         `cbor:"3,keyasint,omitempty"`
}

// PreferenceKey names a list, a member or a topic. A marker has no Name.
type PreferenceKey struct {
	PreferenceGroup
	Name string `cbor:"4,keyasint,omitempty"`
}

// NewPreferenceKey takes the ids that a kind uses, and ignores the others.
func NewPreferenceKey(kind PreferenceKind, user, list, target, topic string) PreferenceKey {
	key := PreferenceKey{PreferenceGroup: PreferenceGroup{Kind: kind, User: user}}
	switch kind {
	case Lists:
		key.Name = list
	case ListMembers:
		key.List, key.Name = list, target
	case FollowedTopics:
		key.Name = topic
	case Marker:
	}
	return key
}

// Check refuses bad ids. prefix goes before the fields' names.
func (k PreferenceKey) Check(prefix string) error {
	err := CheckID(prefix+"user", k.User)
	switch k.Kind {
	case Lists:
		return cmp.Or(err, CheckID(prefix+"list", k.Name))
	case ListMembers:
		return cmp.Or(err, CheckID(prefix+"list", k.List), CheckID(prefix+"target", k.Name))
	case FollowedTopics:
		return cmp.Or(err, CheckID(prefix+"topic", k.Name))
	default:
		return err
	}
}

// PreferenceState is the state of one preference. The zero value is one that was never written.
type PreferenceState struct {
	Stamp
	Known     bool   `cbor:"5,keyasint,omitempty"`
	Undone    bool   `cbor:"6,keyasint,omitempty"`
	Exclusive bool   `cbor:"7,keyasint,omitempty"` // of a list
	Place     Cursor `cbor:"8,keyasint,omitzero"`  // of a marker
}

// Active reports whether the preference holds now.
func (s PreferenceState) Active() bool { return s.Known && !s.Undone }

const preferenceStateBytes = 18 + cursorBytes

// Append encodes a known state so that the winning state is the greater byte string. On a tie, the one that shows less wins.
func (s PreferenceState) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(s.Version)), uint64(s.UpdatedAt))
	return s.Place.appendBytes(append(dst, byte(compareBool(s.Undone, false)), byte(compareBool(s.Exclusive, false))))
}

// DecodePreferenceState reads what Append wrote. No bytes are the zero PreferenceState.
func DecodePreferenceState(b []byte) (PreferenceState, error) {
	switch len(b) {
	case 0:
		return PreferenceState{}, nil
	case preferenceStateBytes:
		stamp := Stamp{int64(binary.BigEndian.Uint64(b)), Micros(binary.BigEndian.Uint64(b[8:]))}
		return PreferenceState{stamp, true, b[16] != 0, b[17] != 0, decodeCursor(b[18:])}, nil
	}
	return PreferenceState{}, fmt.Errorf("a stored preference has %d bytes, not %d", len(b), preferenceStateBytes)
}

// Over says what writing s over stored does.
func (s PreferenceState) Over(stored PreferenceState) Outcome {
	return outcomeOf(cmp.Or(compareBool(s.Known, stored.Known), bytes.Compare(s.Append(nil), stored.Append(nil))))
}

// MovedTo returns the state of a marker that is moved to a newer place, or rewound to any.
//
// Its version counts the rewinds, and its time is that of its place. So of two moves that race, the one to the newer place
// has the greater stamp, with no lock.
func (s PreferenceState) MovedTo(place Cursor, rewind bool) PreferenceState {
	next := PreferenceState{Stamp: Stamp{s.Version, max(place.Time, s.UpdatedAt+1)}, Known: true, Place: place}
	if rewind && s.Version+1 > 0 {
		next.Stamp = Stamp{s.Version + 1, place.Time}
	}
	return next
}

// Preference is a preference with its state.
type Preference struct {
	PreferenceKey
	PreferenceState
	// Rewind lets a marker that has no stamp yet move to an older place.
	Rewind bool `cbor:"-"`
}

// ActiveNames returns the names of the preferences that hold.
func ActiveNames(all []Preference) (names []string) {
	for _, p := range all {
		if p.Active() {
			names = append(names, p.Name)
		}
	}
	return names
}

// FactKind implements Fact.
func (*Preference) FactKind() FactKind { return PreferenceFacts }

// Owners implements Fact.
func (p *Preference) Owners() []string {
	if p.Kind == ListMembers {
		return []string{p.User, p.Name}
	}
	return []string{p.User}
}

// Bytes implements Fact.
func (p *Preference) Bytes() int { return 48 + len(p.User) + len(p.List) + len(p.Name) }

// Mention implements Fact.
func (p *Preference) Mention() Change {
	return Change{Preference: &Preference{PreferenceKey: p.PreferenceKey}}
}
