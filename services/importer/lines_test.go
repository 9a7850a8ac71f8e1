package importer

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func TestReadsAccountListsAsPeopleSaveThem(t *testing.T) {
	got, err := ReadUsers(strings.NewReader("\ufeff007\r\n\r\n  a b \n\" padded\\t\"\n#tag\n読者"))
	if want := []string{"007", "a b", " padded\t", "#tag", "読者"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for file, want := range map[string]string{
		"\n\n":                                 "names no account",
		"a\nb\tc\n":                            "line 2",
		"a\n\n\xff\n":                          "line 3",
		`"a","b"`:                              "line 1",
		"a\n" + strings.Repeat("x", 257):       "line 2: an id is 1 to 256 bytes",
		"a\n" + strings.Repeat("x", 3_000_000): "line 2: an id is 1 to 256 bytes",
	} {
		if _, err := ReadUsers(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", file, err, want)
		}
	}
}

func FuzzEveryLineKeepsItsNumberAndIsSendableOrExplained(f *testing.F) {
	f.Add([]byte("\ufeff{\"eventType\":\"Followed\",\"data\":{\"user\":\"a\",\"target\":\"b\"}}\r\n\n{\"data\":{\"text\":\"\xff\"}}\nnull\n{\"a"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if len(file) > maxLineBytes {
			t.Skip()
		}
		raw := bytes.Split(file, []byte("\n"))
		for l, err := range lines(bytes.NewReader(file)) {
			if err != nil || len(l.text) == 0 || !bytes.Contains(raw[l.number-1], l.text) || l.ended == (l.number == len(raw)) {
				t.Fatalf("line %+v, %v", l, err)
			}
			// One event that cannot be encoded would fail its whole batch.
			if event, _, problem := parseEvent(l); problem == "" {
				if _, err := proto.Marshal(event); err != nil {
					t.Fatalf("line %d: %v", l.number, err)
				}
			}
		}
	})
}
