package feed

import "cmp"

// AccountState only rises.
type AccountState uint8

// The states of an account.
const (
	Active AccountState = iota
	Erasing
	Erased
)

// Account is an account's flags. The zero value, with an ID, is an account that was never written to.
type Account struct {
	Stamp
	ID      string       `cbor:"1,keyasint,omitempty"`
	Private bool         `cbor:"2,keyasint,omitempty"`
	Hidden  bool         `cbor:"3,keyasint,omitempty"`
	State   AccountState `cbor:"4,keyasint,omitempty"`
}

// Gone reports whether the account's erasure has begun.
func (a Account) Gone() bool { return a.State != Active }

// MergeAccount returns the state that results from applying change to stored.
func MergeAccount(stored Account, change Change) (Account, Outcome) {
	next := *change.Account
	outcome := outcomeOf(cmp.Or(
		compareBool(next.Gone(), stored.Gone()),
		next.Compare(stored.Stamp),
		compareBool(next.Hidden, stored.Hidden),
		compareBool(next.Private, stored.Private)))
	switch {
	case outcome != Duplicate && change.Base != nil && *change.Base != stored.Stamp:
		return stored, Contested
	case outcome != Applied:
		return stored, outcome
	}
	next.State = max(next.State, stored.State)
	return next, Applied
}
