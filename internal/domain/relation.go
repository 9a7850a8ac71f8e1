package domain

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// Kind names one of an account's lists. Follows, Mutes and Blocks are also the kinds of relation; the others
// index them. The values are stored.
type Kind uint8

// The kinds of list.
const (
	Follows Kind = iota + 1
	Mutes
	Blocks
	Followers
	MutedBy
	BlockedBy
	Favorites
)

// RelationKinds returns each kind of relation, followed by the list that holds the same relations from the other side.
func RelationKinds() [][2]Kind {
	return [][2]Kind{{Follows, Followers}, {Mutes, MutedBy}, {Blocks, BlockedBy}}
}

// Reverse returns the list that holds the same relations from the other side, or 0 if there is none.
func (k Kind) Reverse() Kind {
	for _, sides := range RelationKinds() {
		if i := slices.Index(sides[:], k); i >= 0 {
			return sides[1-i]
		}
	}
	return 0
}

// Flags is a relation's state, laid out so that the more hidden state is the greater number.
type Flags uint8

const (
	flagActive Flags = 1 << iota
	flagFavorite
	flagHideReposts
	flagHides
	flagKnown
)

// RelationState is the state of one relation. The zero value is a relation that was never written.
type RelationState struct {
	Stamp
	Flags Flags `cbor:"4,keyasint,omitempty"`
	// Expires is when a timed mute ends.
	Expires Micros `cbor:"5,keyasint,omitempty"`
}

// NewRelationState returns a relation that is made or undone. Only an active follow has options.
func NewRelationState(kind Kind, stamp Stamp, active, favorite, hideReposts bool) RelationState {
	state := RelationState{Stamp: stamp, Flags: flagKnown}
	set := func(flag Flags, on bool) {
		if on {
			state.Flags |= flag
		}
	}
	following := active && kind == Follows
	set(flagActive, active)
	set(flagFavorite, following && favorite)
	set(flagHideReposts, following && hideReposts)
	set(flagHides, active != (kind == Follows))
	return state
}

// Until makes a mute end at a time, unless that is 0. On a tie of stamps it then loses to a mute with no end.
func (s RelationState) Until(expires Micros) RelationState {
	if expires != 0 {
		s.Flags, s.Expires = s.Flags&^flagHides, expires
	}
	return s
}

// At returns the state as it holds at a time. A mute that has ended is undone.
func (s RelationState) At(now Micros) RelationState {
	if s.Expires != 0 && s.Expires <= now {
		s.Flags, s.Expires = flagKnown, 0
	}
	return s
}

// Lasting reports whether the relation holds until it is undone.
func (s RelationState) Lasting() bool { return s.Active() && s.Expires == 0 }

// Known reports whether the relation was ever written.
func (s RelationState) Known() bool { return s.Flags != 0 }

// Active reports whether the relation holds now.
func (s RelationState) Active() bool { return s.Flags&flagActive != 0 }

// Favorite reports whether a follow asks to be exempt from sampling.
func (s RelationState) Favorite() bool { return s.Flags&flagFavorite != 0 }

// HideReposts reports whether a follow leaves out reposts.
func (s RelationState) HideReposts() bool { return s.Flags&flagHideReposts != 0 }

// Over says what writing s over stored does.
func (s RelationState) Over(stored RelationState) Outcome {
	return outcomeOf(cmp.Or(s.Compare(stored.Stamp), cmp.Compare(s.Flags, stored.Flags), cmp.Compare(s.Expires, stored.Expires)))
}

const relationStateBytes = 17

// Append encodes the state so that the winning state is the greater byte string.
func (s RelationState) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.Version))
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.UpdatedAt))
	if dst = append(dst, byte(s.Flags)); s.Expires == 0 {
		return dst
	}
	return binary.BigEndian.AppendUint64(dst, uint64(s.Expires))
}

// DecodeRelationState reads what Append wrote. No bytes are the zero RelationState.
func DecodeRelationState(b []byte) (RelationState, error) {
	switch len(b) {
	case 0:
		return RelationState{}, nil
	case relationStateBytes:
		stamp := Stamp{int64(binary.BigEndian.Uint64(b)), Micros(binary.BigEndian.Uint64(b[8:]))}
		return RelationState{Stamp: stamp, Flags: Flags(b[16])}, nil
	case relationStateBytes + 8:
		state, err := DecodeRelationState(b[:relationStateBytes])
		state.Expires = Micros(binary.BigEndian.Uint64(b[relationStateBytes:]))
		return state, err
	}
	return RelationState{}, fmt.Errorf("a stored relation has %d bytes, not %d", len(b), relationStateBytes)
}

// RelationKey names a follow, mute or block.
type RelationKey struct {
	Kind   Kind   `cbor:"1,keyasint"`
	User   string `cbor:"2,keyasint"`
	Target string `cbor:"3,keyasint"`
}

// Compare orders keys by user, target and kind.
func (k RelationKey) Compare(o RelationKey) int {
	if order := strings.Compare(k.User, o.User); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(k.Target, o.Target), cmp.Compare(k.Kind, o.Kind))
}

// Check refuses bad ids, and a relation of an account with itself. prefix goes before the fields' names.
func (k RelationKey) Check(prefix string) error {
	if err := cmp.Or(CheckID(prefix+"user", k.User), CheckID(prefix+"target", k.Target)); err != nil || k.User != k.Target {
		return err
	}
	return InvalidField("SELF_RELATION", prefix+"target", "an account cannot follow, mute or block itself")
}

// Relation is a relation with its state.
type Relation struct {
	RelationKey
	RelationState
	// Before, if set, is the stored state as the caller has just read it, which saves a store reading it again.
	Before *RelationState `cbor:"-"`
}

// Relationship is everything between a reader and another account that decides what the reader sees.
type Relationship struct {
	Follow, Mute, Block, BlockedBy RelationState
}

// Of returns the state of one kind of relation, or nil for a kind that a Relationship does not hold.
func (r *Relationship) Of(kind Kind) *RelationState {
	switch kind {
	case Follows:
		return &r.Follow
	case Mutes:
		return &r.Mute
	case Blocks:
		return &r.Block
	case BlockedBy:
		return &r.BlockedBy
	default:
		return nil
	}
}

// Silenced reports whether a mute, or a block either way, keeps the other account out of the reader's timeline.
func (r *Relationship) Silenced() bool {
	return r.Mute.Active() || r.Block.Active() || r.BlockedBy.Active()
}

// SilencedForGood leaves out a timed mute. Nothing happens when that ends, so a window must keep the account's rows.
func (r *Relationship) SilencedForGood() bool {
	return r.Mute.Lasting() || r.Block.Active() || r.BlockedBy.Active()
}

// Count is an account's active follows and followers.
type Count struct {
	User      string
	Follows   int64
	Followers int64
}

// FactKind implements Fact.
func (*Relation) FactKind() FactKind { return RelationFacts }

// Owners implements Fact.
func (r *Relation) Owners() []string { return []string{r.User, r.Target} }

// Bytes implements Fact.
func (r *Relation) Bytes() int { return 32 + len(r.User) + len(r.Target) }

// Mention implements Fact.
func (r *Relation) Mention() Change { return Change{Relation: &Relation{RelationKey: r.RelationKey}} }
