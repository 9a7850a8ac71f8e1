package domain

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
	ID          string       `cbor:"1,keyasint,omitempty"`
	Private     bool         `cbor:"2,keyasint,omitempty"`
	Hidden      bool         `cbor:"3,keyasint,omitempty"`
	State       AccountState `cbor:"4,keyasint,omitempty"`
	PrivateAsOf AsOf         `cbor:"5,keyasint,omitzero"`
	HiddenAsOf  AsOf         `cbor:"6,keyasint,omitzero"`
}

// Gone reports whether the account's erasure has begun.
func (a Account) Gone() bool { return a.State != Active }

// Flags returns the account's flags, each with its stamp.
func (a Account) Flags() (private, hidden Flag) {
	return flagOf(a.Private, a.PrivateAsOf, a.Stamp), flagOf(a.Hidden, a.HiddenAsOf, a.Stamp)
}

// SetFlags replaces both flags.
func (a *Account) SetFlags(private, hidden Flag) {
	a.Private, a.PrivateAsOf, a.Hidden, a.HiddenAsOf = private.On, private.AsOf, hidden.On, hidden.AsOf
}

// Restamp gives a change, and the flags that it names, another stamp.
func (a *Account) Restamp(stamp Stamp) {
	a.Stamp = stamp
	a.PrivateAsOf.restamp(stamp)
	a.HiddenAsOf.restamp(stamp)
}

// MergeAccount returns the state that results from applying next to stored.
func MergeAccount(stored, next Account) (Account, Outcome) {
	if next.Gone() || stored.Gone() {
		outcome := outcomeOf(cmp.Or(compareBool(next.Gone(), stored.Gone()), next.Compare(stored.Stamp)))
		if outcome != Applied {
			return stored, outcome
		}
		return Account{ID: next.ID, Stamp: next.Stamp, State: max(next.State, stored.State)}, Applied
	}
	private, hidden := next.Flags()
	wasPrivate, wasHidden := stored.Flags()
	private, privateOrder := private.over(wasPrivate)
	hidden, hiddenOrder := hidden.over(wasHidden)
	outcome := outcomeOf(next.Compare(stored.Stamp), privateOrder, hiddenOrder)
	if outcome != Applied {
		return stored, outcome
	}
	next.Stamp = next.Max(stored.Stamp)
	next.SetFlags(private, hidden)
	return next, Applied
}

// FactKind implements Fact.
func (*Account) FactKind() FactKind { return AccountFacts }

// Owners implements Fact. An account's flags outlive its erasure, to refuse later writes.
func (a *Account) Owners() []string { return nil }

// Bytes implements Fact.
func (a *Account) Bytes() int { return 32 + len(a.ID) }

// Mention implements Fact.
func (a *Account) Mention() Change { return Change{Account: &Account{ID: a.ID}} }
