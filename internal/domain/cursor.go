package domain

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint stands for a post in a token or a cursor. At 48 bits, two posts collide once in 10^14 comparisons.
type Fingerprint [FingerprintBytes]byte

// FingerprintBytes is the length of a Fingerprint.
const FingerprintBytes = 6

// Fingerprint must never change: cursors do not expire.
func (k PostKey) Fingerprint() Fingerprint {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64String(k.Author)*0x9e3779b97f4a7c15+xxhash.Sum64String(k.ID))
	return Fingerprint(sum[:])
}

// Cursor is an item's place in any list. It names no post, and needs no secret, so it survives a move to another store.
// Among the entries of one microsecond it is placed by finding its own, which a feed keeps when the post is deleted.
type Cursor struct {
	Time Micros      `cbor:"1,keyasint,omitempty"`
	Post Fingerprint `cbor:"2,keyasint,omitzero"`
}

const cursorBytes = 8 + FingerprintBytes

// CursorLength is that of a cursor's text, which ends in a byte of checksum.
const CursorLength = (cursorBytes + 1) * 4 / 3

// Cursor returns the entry's.
func (e Entry) Cursor() Cursor { return Cursor{e.Time, e.Fingerprint()} }

func (c Cursor) appendBytes(dst []byte) []byte {
	return append(binary.BigEndian.AppendUint64(dst, uint64(c.Time)), c.Post[:]...)
}

func decodeCursor(b []byte) Cursor {
	return Cursor{Micros(binary.BigEndian.Uint64(b)), Fingerprint(b[8:])}
}

// Append adds the cursor's text, or nothing for the zero Cursor.
func (c Cursor) Append(dst []byte) []byte {
	if c == (Cursor{}) {
		return dst
	}
	start := len(dst)
	dst = c.appendBytes(dst)
	var raw [cursorBytes + 1]byte
	raw[copy(raw[:], dst[start:])] = byte(crc32.ChecksumIEEE(dst[start:]))
	return base64.RawURLEncoding.AppendEncode(dst[:start], raw[:])
}

func (c Cursor) String() string { return string(c.Append(nil)) }

// ParseCursor reads what Append wrote.
func ParseCursor(field, text string) (Cursor, error) {
	if text == "" {
		return Cursor{}, nil
	}
	if len(text) == CursorLength {
		if raw, _ := base64.RawURLEncoding.DecodeString(text); len(raw) > cursorBytes {
			if c := decodeCursor(raw); c.Time > 0 && c.Time < math.MaxInt64/2 && c.String() == text {
				return c, nil
			}
		}
	}
	return Cursor{}, InvalidField("INVALID_CURSOR", field, "is not the cursor of an item")
}
