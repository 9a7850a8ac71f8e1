package feed

import (
	"cmp"
	"crypto/sha256"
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

	// The rest is fixed when the post is first stored.
	CreatedAt Micros   `cbor:"7,keyasint,omitempty"`
	SortTime  Micros   `cbor:"8,keyasint,omitempty"`
	ReplyTo   *PostKey `cbor:"9,keyasint,omitempty"`
	RepostOf  *PostKey `cbor:"10,keyasint,omitempty"`
	QuoteOf   *PostKey `cbor:"11,keyasint,omitempty"`
	Request   string   `cbor:"12,keyasint,omitempty"` // Fingerprint of the first request, to recognise a retry after an edit
	Origin    RecordID `cbor:"13,keyasint,omitzero"`  // the record that stored it, and so owes its fan-out
}

// Entry returns the post's place in timelines.
func (p *Post) Entry() Entry { return Entry{PostKey: p.PostKey, Time: p.SortTime} }

// Original returns the post that this one reposts or quotes, or nil.
func (p *Post) Original() *PostKey { return cmp.Or(p.RepostOf, p.QuoteOf) }

// Fingerprint hashes what a create request says.
func (p *Post) Fingerprint() string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%d %d %d %s%s%s", p.CreatedAt, len(p.Text), len(p.Attributes), p.Text, p.Attributes, p.references())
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
			next.Request = next.Fingerprint()
			next.CreatedAt = cmp.Or(next.CreatedAt, origin.Time)
		}
		if change.Create {
			next.UpdatedAt = origin.Time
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
	case !next.Deleted && !stored.Deleted && next.references() != stored.references():
		return stored, RefsChanged
	case outcome != Duplicate && change.Base != nil && *change.Base != stored.Stamp:
		return stored, Contested
	case outcome != Applied:
		return stored, outcome
	}
	next.SortTime, next.Origin = stored.SortTime, stored.Origin
	if !next.Deleted {
		next.CreatedAt, next.Request = stored.CreatedAt, stored.Request
	}
	return &next, Applied
}
