package domain

import "testing"

// Apps keep cursors for good, so this text must never change.
func TestACursorsTextIsFixed(t *testing.T) {
	if got := (Entry{PostKey: PostKey{"u1", "p1"}, Time: 1_700_000_000_000_000}).Cursor().String(); got != "AAYKJBgeQAArwsjsylBv" {
		t.Errorf("got %s", got)
	}
}

func FuzzParseCursor(f *testing.F) {
	f.Add("AAAAAAAAAAAAAAAAAAAA", int64(1))
	f.Add("AAAAAAAAAAAAAAAAAA\r\n", int64(1<<60))
	f.Add(Cursor{Time: 5}.String(), int64(0))
	f.Fuzz(func(t *testing.T, text string, at int64) {
		if c, err := ParseCursor("from", text); err == nil && c.String() != text {
			t.Errorf("%q was read as %q", text, c)
		}
		want := Entry{PostKey: PostKey{text, "p"}, Time: Micros(uint64(at)>>3) + 1}.Cursor()
		if got, err := ParseCursor("from", want.String()); got != want {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	})
}
