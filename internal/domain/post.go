package domain

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Post is a post's whole state. A deleted post keeps only its key, place and stamp, and what it answered.
type Post struct {
	PostKey
	Stamp
	Text       string `cbor:"3,keyasint,omitempty"`
	Attributes string `cbor:"4,keyasint,omitempty"` // a JSON object, or empty
	Hidden     bool   `cbor:"5,keyasint,omitempty"`
	Deleted    bool   `cbor:"6,keyasint,omitempty"`
	HiddenAsOf AsOf   `cbor:"15,keyasint,omitzero"`
	// Visibility only narrows. Audience, Topics and Language change with the text.
	Visibility Visibility `cbor:"17,keyasint,omitempty"`
	Audience   []string   `cbor:"18,keyasint,omitempty"`
	Topics     []string   `cbor:"19,keyasint,omitempty"`
	Language   string     `cbor:"22,keyasint,omitempty"`
	// Awaited marks a post of which only a visibility is known, from an event that was otherwise invalid. It counts as
	// deleted until the post itself arrives.
	Awaited bool `cbor:"23,keyasint,omitempty"`
	// Rearrived is when it last had to be delivered again: its takedown was undone, it was sent directly to more
	// accounts, or its failed fan-out was retried.
	Rearrived Micros `cbor:"14,keyasint,omitempty"`

	// The rest is fixed when the post is first stored.
	CreatedAt Micros   `cbor:"7,keyasint,omitempty"`
	SortTime  Micros   `cbor:"8,keyasint,omitempty"`
	ReplyTo   *PostKey `cbor:"9,keyasint,omitempty"`
	RepostOf  *PostKey `cbor:"10,keyasint,omitempty"`
	QuoteOf   *PostKey `cbor:"11,keyasint,omitempty"`
	Request   string   `cbor:"12,keyasint,omitempty"` // a hash of the call that created it, to recognise a retry after an edit
	Origin    RecordID `cbor:"13,keyasint,omitzero"`  // the record that stored it, and so owes its fan-out
	Imported  bool     `cbor:"16,keyasint,omitempty"` // that record was history
}

// Entry returns the post's place in timelines.
func (p *Post) Entry() Entry { return Entry{PostKey: p.PostKey, Time: p.SortTime} }

// Original returns the post that this one reposts or quotes, or nil.
func (p *Post) Original() *PostKey { return cmp.Or(p.RepostOf, p.QuoteOf) }

// FeedEntry returns the post's entry in its author's feed.
func (p *Post) FeedEntry() FeedEntry {
	entry := FeedEntry{Entry: p.Entry(), Direct: p.Visibility == Direct}
	if p.ReplyTo != nil {
		entry.Answers = p.ReplyTo.Author
	}
	return entry
}

// Takedown returns the flag Hidden with its stamp.
func (p *Post) Takedown() Flag { return flagOf(p.Hidden, p.HiddenAsOf, p.Stamp) }

// SetTakedown replaces that flag.
func (p *Post) SetTakedown(f Flag) { p.Hidden, p.HiddenAsOf = f.On, f.AsOf }

// NextStamp is Stamp.Next over both the post's content and its takedown.
func (p *Post) NextStamp(version *int64, now Micros) Stamp {
	return p.Max(p.HiddenAsOf.Stamp).Next(version, now)
}

// Restamp gives a change, and the takedown if it names that, another stamp.
func (p *Post) Restamp(stamp Stamp) {
	p.Stamp = stamp
	p.HiddenAsOf.restamp(stamp)
}

// Arrival returns when Fanline accepted the live change that last brought the post to its readers. History has none.
func (p *Post) Arrival() Micros {
	if p.Imported {
		return p.Rearrived
	}
	return max(p.Origin.Time, p.Rearrived)
}

// LateAfter is how far before its arrival a post may be dated and not be late.
const LateAfter = 5 * time.Second

// Late returns the second entry of a post that sorts well before its arrival, at the time of that arrival. A refresh
// reads only the top of a timeline, where such a post is not, so feeds and windows also list these entries.
func (p *Post) Late() (entry FeedEntry, late bool) {
	entry = p.FeedEntry()
	entry.Time = p.Arrival()
	return entry, !p.Deleted && entry.Time > p.SortTime.Add(LateAfter)
}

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
	if p.compareLabels(&Post{}) != 0 || p.Visibility != Public { // the hashes of format 1 are of posts with none of these
		_, _ = fmt.Fprintf(h, "%d %q %q %q", p.Visibility, slices.Sorted(slices.Values(p.Audience)), slices.Sorted(slices.Values(p.Topics)), p.Language)
	}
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

// FactKind implements Fact.
func (*Post) FactKind() FactKind { return PostFacts }

// Owners implements Fact.
func (p *Post) Owners() []string { return []string{p.Author} }

// Bytes implements Fact.
func (p *Post) Bytes() int {
	return 128 + 4*(len(p.Author)+len(p.ID)) + p.ContentBytes()
}

// ContentBytes is the size of what the post's author wrote.
func (p *Post) ContentBytes() int {
	n := len(p.Text) + len(p.Attributes) + len(p.Language)
	for _, ids := range [...][]string{p.Audience, p.Topics} {
		for _, id := range ids {
			n += 16 + len(id)
		}
	}
	return n
}

// Mention implements Fact.
func (p *Post) Mention() Change { return Change{Post: &Post{PostKey: p.PostKey}} }

// WithoutContent returns a copy with the ids that delivering the post needs, and no text.
func (p *Post) WithoutContent() *Post {
	return &Post{
		PostKey: p.PostKey, Deleted: p.Deleted, SortTime: p.SortTime, ReplyTo: p.ReplyTo,
		Visibility: p.Visibility, Audience: p.Audience, Topics: p.Topics,
		Origin: p.Origin, Rearrived: p.Rearrived, Imported: p.Imported,
	}
}
