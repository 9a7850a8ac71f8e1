package edgelist_test

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fanline/fanline/services/importer/edgelist"
)

func TestEdgesWrittenByEncodingCSVComeBackUnchanged(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		// Awkward characters stay inside the id: at its ends, encoding/csv leaves some of them unquoted.
		id := func() string {
			text := pick("a", "Z", "0", "é", "田")
			for range random.IntN(12) {
				text += pick("b", "7", "0", ",", ";", "|", `"`, "x y", "%", "x#", ":", "@", "'", "😀", `\`)
			}
			return text + pick("q", "ж")
		}
		names := []string{"follower", "followee", "note"}
		order := random.Perm(len(names))
		var file bytes.Buffer
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rune(pick(",", ";", "\t", "|")[0]), random.IntN(2) == 0
		write := func(values ...string) {
			if err := w.Write([]string{values[order[0]], values[order[1]], values[order[2]]}); err != nil {
				t.Fatal(err)
			}
		}
		write(names...)
		want := make([]edgelist.Edge, 1+random.IntN(30))
		for i := range want {
			want[i] = edgelist.Edge{Follower: id(), Followee: id()}
			write(want[i].Follower, want[i].Followee, pick("", "two\nlines", "a\n# b", id()))
		}
		w.Flush()
		if got, _, err := readAll(bytes.NewReader(file.Bytes()), ""); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %q: got %+v, %v", seed, file.String(), got, err)
		}
	}
}

func FuzzAnyInputGivesValidIDsOrAnError(f *testing.F) {
	for _, file := range []string{
		"1,2\n3,4", "Title\nto;from\n\"a\"\"\";b\r\n", "# dst src\n1 2 {}\n", "sep=|\n,0,1\n", ",0,1\n0,a,b\n",
		"\xff\xfe1\x00,\x002\x00", "a\tb\t\"c\nd\"\n#x\ty\tz\n", gzipped("1 2\n"),
	} {
		f.Add(file, "")
		f.Add(file, "2,1")
		f.Add(file, "from,to")
	}
	f.Fuzz(func(t *testing.T, file, columns string) {
		edges, layout, err := readAll(strings.NewReader(file), columns)
		if err == nil && len(edges) == 0 || strings.ContainsAny(layout, "\r\n") {
			t.Fatalf("got %d edges, %v, layout %q", len(edges), err, layout)
		}
		for _, e := range edges {
			for _, id := range []string{e.Follower, e.Followee} {
				if id == "" || len(id) > 256 || !utf8.ValidString(id) || strings.ContainsRune(id, 0) {
					t.Fatalf("invalid id %q", id)
				}
			}
		}
	})
}
