package domain

import (
	"cmp"
	"slices"
)

// Stamp orders the states of one post, relation or account: the greater pair wins.
type Stamp struct {
	Version   int64  `cbor:"20,keyasint,omitempty"`
	UpdatedAt Micros `cbor:"21,keyasint,omitempty"`
}

// Compare orders two stamps.
func (s Stamp) Compare(o Stamp) int {
	return cmp.Or(cmp.Compare(s.Version, o.Version), cmp.Compare(s.UpdatedAt, o.UpdatedAt))
}

// Max returns the greater of two stamps.
func (s Stamp) Max(o Stamp) Stamp {
	if s.Compare(o) < 0 {
		return o
	}
	return s
}

// Next stamps a direct call made over the stored stamp s. With no version it always wins, however slow the clock.
func (s Stamp) Next(version *int64, now Micros) Stamp {
	if version != nil && *version != s.Version {
		return Stamp{Version: *version, UpdatedAt: now}
	}
	return Stamp{Version: s.Version, UpdatedAt: max(now, s.UpdatedAt+1)}
}

// Outcome is what merging a change did.
type Outcome int

// The outcomes of a change.
const (
	Applied     Outcome = iota
	Duplicate           // the same state was already stored
	Stale               // a greater or final state is stored
	Contested           // the state that the change was based on has been replaced
	RefsChanged         // the change would alter a post's references
	OfErased            // the change concerns an erased account
	OverLimit           // the change would add one preference too many
)

// outcomeOf turns the comparisons of a new state's parts with the stored ones into an outcome.
func outcomeOf(orders ...int) Outcome {
	switch {
	case slices.Max(orders) > 0:
		return Applied
	case slices.Min(orders) < 0:
		return Stale
	}
	return Duplicate
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
