package feed

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// Post is a post's whole state. A deleted post keeps only its key, place and stamp.
type Post struct {
	PostKey
	Stamp
	Text       string `cbor:"3,keyasint,omitempty"`
	Attributes string `cbor:"4,keyasint,omitempty"` // a JSON object, or empty
	Hidden     bool   `cbor:"5,keyasint,omitempty"`
	Deleted    bool   `cbor:"6,keyasint,omitempty"`
	Restored   Micros `cbor:"14,keyasint,omitempty"` // when it last stopped being hidden

	// The rest is fixed when the post is first stored.
	CreatedAt Micros   `cbor:"7,keyasint,omitempty"`
	SortTime  Micros   `cbor:"8,keyasint,omitempty"`
	ReplyTo   *PostKey `cbor:"9,keyasint,omitempty"`
	RepostOf  *PostKey `cbor:"10,keyasint,omitempty"`
	QuoteOf   *PostKey `cbor:"11,keyasint,omitempty"`
	Request   string   `cbor:"12,keyasint,omitempty"` // a hash of the call that created it, to recognise a retry after an edit
	Origin    RecordID `cbor:"13,keyasint,omitzero"`  // the record that stored it, and so owes its fan-out
}

// Entry returns the post's place in timelines.
func (p *Post) Entry() Entry { return Entry{PostKey: p.PostKey, Time: p.SortTime} }

// Original returns the post that this one reposts or quotes, or nil.
func (p *Post) Original() *PostKey { return cmp.Or(p.RepostOf, p.QuoteOf) }

// Arrival returns when Fanline accepted the change that last made the post visible.
func (p *Post) Arrival() Micros { return max(p.Origin.Time, p.Restored) }

// RepeatedBy reports whether a call to create the post says what the first one said. For a post that came as an event,
// the call must say what is stored.
func (p *Post) RepeatedBy(call Post) bool {
	if p.Request != "" {
		return p.Request == call.fingerprint()
	}
	call.CreatedAt = cmp.Or(call.CreatedAt, p.CreatedAt)
	return p.fingerprint() == call.fingerprint()
}

// fingerprint hashes what a create call says. The attributes' keys are sorted, because a retry may list them otherwise.
func (p *Post) fingerprint() string {
	var attributes map[string]any
	decoder := json.NewDecoder(strings.NewReader(p.Attributes))
	decoder.UseNumber()
	_ = decoder.Decode(&attributes) // Check has passed them, so this fails only where there are none
	sorted, _ := json.Marshal(attributes)
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%d %d %d %s%s%s", p.CreatedAt, len(p.Text), len(sorted), p.Text, sorted, p.references())
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

func (p *Post) references() string {
	var out strings.Builder
	for _, ref := range [...]*PostKey{p.ReplyTo, p.RepostOf, p.QuoteOf} {
		ref = cmp.Or(ref, &PostKey{})
		out.WriteString(ref.Author + "\x00" + ref.ID + "\x00")
	}
	return out.String()
}

// MergePost returns the state that results when the record origin applies change to stored, which may be nil.
// The result is stored itself unless the outcome is Applied.
func MergePost(stored *Post, change Change, origin RecordID) (*Post, Outcome) {
	next := *change.Post
	if stored == nil {
		next.Origin = origin
		if !next.Deleted {
			next.CreatedAt = cmp.Or(next.CreatedAt, origin.Time)
		}
		if change.Create {
			next.UpdatedAt, next.Request = origin.Time, change.Post.fingerprint()
		}
		next.SortTime = min(cmp.Or(next.SortTime, next.CreatedAt, origin.Time), origin.Time)
		return &next, Applied
	}
	outcome := outcomeOf(cmp.Or(
		compareBool(next.Deleted, stored.Deleted),
		next.Compare(stored.Stamp),
		compareBool(next.Hidden, stored.Hidden),
		strings.Compare(next.Text, stored.Text),
		strings.Compare(next.Attributes, stored.Attributes)))
	switch {
	case change.Create && stored.Origin == origin:
		return stored, Duplicate
	case change.Create:
		return stored, Contested
	case outcome != Duplicate && change.Base != nil && *change.Base != stored.Stamp:
		return stored, Contested
	case outcome != Applied:
		return stored, outcome
	}
	next.SortTime, next.Origin = stored.SortTime, stored.Origin
	if !next.Deleted {
		// An app may null a reference when its target is deleted. That must not void a takedown.
		next.ReplyTo, next.RepostOf = cmp.Or(next.ReplyTo, stored.ReplyTo), cmp.Or(next.RepostOf, stored.RepostOf)
		next.QuoteOf = cmp.Or(next.QuoteOf, stored.QuoteOf)
		if next.references() != stored.references() || next.RepostOf != nil && next.Text != "" {
			if !next.Hidden {
				return stored, RefsChanged
			}
			// Nor may a wrong one.
			stamp := next.Stamp
			next = *stored
			next.Stamp, next.Hidden = stamp, true
		}
		next.CreatedAt, next.Request, next.Restored = stored.CreatedAt, stored.Request, stored.Restored
		if stored.Hidden && !next.Hidden {
			next.Restored = origin.Time
		}
	}
	return &next, Applied
}
