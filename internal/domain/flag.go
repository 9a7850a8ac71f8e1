package domain

import "cmp"

// AsOf is the stamp of the change that last named a flag. The zero value is a flag that no change has named.
type AsOf struct {
	Named bool `cbor:"1,keyasint,omitempty"`
	Stamp
}

func (a *AsOf) restamp(stamp Stamp) {
	if a.Named {
		a.Stamp = stamp
	}
}

// Flag is a switch on who may see something. It merges by its own stamp, apart from the rest of its post or account, so
// a change that does not name it cannot turn it off, however new that change is.
type Flag struct {
	On bool
	AsOf
}

// NameFlag returns the flag that a change with this stamp states, or leaves unnamed if on is nil.
func NameFlag(on *bool, stamp Stamp) Flag {
	if on == nil {
		return Flag{}
	}
	return Flag{*on, AsOf{true, stamp}}
}

// flagOf reads a flag of a state. One that is on always counts as named.
func flagOf(on bool, asOf AsOf, state Stamp) Flag {
	if on && !asOf.Named {
		asOf = AsOf{true, state}
	}
	return Flag{on, asOf}
}

// over returns the winner of f and stored, and how f compares with stored. On a tie of stamps, on wins.
func (f Flag) over(stored Flag) (Flag, int) {
	if !f.Named {
		return stored, 0
	}
	order := cmp.Or(compareBool(true, stored.Named), f.Compare(stored.Stamp), compareBool(f.On, stored.On))
	if order > 0 {
		return f, order
	}
	return stored, order
}
