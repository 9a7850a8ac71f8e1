package domain

// Change is the whole new state of one post, relation, account or preference.
type Change struct {
	Post       *Post       `cbor:"1,keyasint,omitempty"`
	Relation   *Relation   `cbor:"2,keyasint,omitempty"`
	Account    *Account    `cbor:"3,keyasint,omitempty"`
	Preference *Preference `cbor:"9,keyasint,omitempty"`
	// Create applies the post only if none is stored.
	Create bool `cbor:"4,keyasint,omitempty"`
	// Base applies an edit only over the post with this stamp, so that it cannot undo another edit that it never saw.
	Base *Stamp `cbor:"5,keyasint,omitempty"`
	// Unstamped marks a live PostCreated with no version or time. Its arrival stamps it, unless a stamped post is stored.
	Unstamped bool `cbor:"6,keyasint,omitempty"`
	// FlagOnly applies a post's takedown and visibility and no content, for an event that is otherwise invalid.
	FlagOnly bool `cbor:"8,keyasint,omitempty"`
	// Existed says that the relation held before this change.
	Existed bool `cbor:"7,keyasint,omitempty"`
}

// Fact is the new state in a change. A kind of fact has a field in Change and a case in Change.Fact, these methods, a
// merge, and a handler that the server registers with the outbox under the kind's name. CONTRIBUTING.md has the steps.
type Fact interface {
	FactKind() FactKind
	// Owners returns the accounts whose erasure removes the fact.
	Owners() []string
	// Bytes is about the size of the fact when stored.
	Bytes() int
	// Mention returns a change that names the fact and holds none of its content.
	Mention() Change
}

// FactKind names a kind of fact.
type FactKind string

// The kinds of fact.
const (
	PostFacts       FactKind = "post"
	RelationFacts   FactKind = "relation"
	AccountFacts    FactKind = "account"
	PreferenceFacts FactKind = "preference"
)

// Fact returns the one fact that the change holds.
func (c Change) Fact() Fact {
	switch {
	case c.Post != nil:
		return c.Post
	case c.Relation != nil:
		return c.Relation
	case c.Preference != nil:
		return c.Preference
	}
	return c.Account
}
