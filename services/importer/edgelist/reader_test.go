package edgelist_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/fanline/fanline/services/importer/edgelist"
)

func readAll(in io.Reader, columns string) (edges []edgelist.Edge, layout string, err error) {
	return readWith(in, edgelist.Options{Columns: columns})
}

func readWith(in io.Reader, o edgelist.Options) (edges []edgelist.Edge, layout string, err error) {
	plain, err := edgelist.Decompress(in)
	if err != nil {
		return nil, "", err
	}
	r, err := edgelist.NewReader(plain, o)
	if err != nil {
		return nil, "", err
	}
	for {
		edge, err := r.Read()
		if errors.Is(err, io.EOF) {
			return edges, r.Layout(), nil
		}
		if err != nil {
			return edges, r.Layout(), err
		}
		edges = append(edges, edge)
	}
}

func wantEdges(t *testing.T, file, columns, want string) {
	t.Helper()
	for _, in := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
		edges, layout, err := readAll(in, columns)
		var got []string
		for _, e := range edges {
			got = append(got, e.Follower+">"+e.Followee)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Fatalf("%q: got %q, %v (%s); want %q", file, got, err, layout, want)
		}
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	// A follows B, and B follows C.
	forms := map[string]string{
		"comma":                     "A,B\nB,C\n",
		"tab":                       "A\tB\nB\tC\n",
		"semicolon, decimal commas": "A;B;0,5\nB;C;1,5\n",
		"pipe":                      "A|B\nB|C\n",
		"aligned with spaces":       "  A   B \n  B   C \n",
		"CRLF":                      "A,B\r\nB,C\r\n",
		"CR":                        "A,B\rB,C\r",
		"no last newline":           "A,B\nB,C",
		"BOM":                       "\ufefffollower,followee\nA,B\nB,C\n",
		"comments":                  "# made by x, y\n% more\n#\nA,B\n# half way\nB,C\n",
		"empty rows":                "\n,\nA,B\n \n,,\n\"\",\"\"\nB,C\n\n",
		"padded quotes":             " \"A\" , \"B\" \n\"B\",\"C\"\n",
		"padded":                    "A , B\nB,\tC\n",
		"trailing separators":       "from;to;\nA;B;\nB;C;;\n",
		"sep line":                  "sep=;\nA;B\nB;C\n",
		"reversed header":           "Followee,FOLLOWER\nB,A\nC,B\n",
		"reversed in comment":       "# Nodes: 3\n# ToNodeId\tFromNodeId\nB A\nC B\n",
		"labelled comment":          "% columns: dst, src\nB A 1\nC B 1\n",
		"comment with no space":     "#target,source\nB,A\nC,B\n",
		"sentence in comment":       "# source and target\nA B 7\nB C 7\n",
		"user and follows":          "user,follows\nA,B\nB,C\n",
		"user and follower":         "user_id,follower_id\nB,A\nC,B\n",
		"following":                 "following_id,follower_id\nB,A\nC,B\n",
		"extra columns":             "at,Target,note,Source\n2026-01-01 10:00,B,,A\n2026-01-02 11:00,C,\"x,\ny\",B\n",
		"ids beside names":          "follower_name,follower_id,followee_name,followee_id\nx,A,y,B\ny,B,z,C\n",
		"source is the app":         "source,follower,followee\nweb,A,B\nios,B,C\n",
		"pandas index":              ",src,dst\n0,A,B\n1,B,C\n",
		"pandas without names":      ",0,1\n0,A,B\n1,B,C\n",
		"index named #":             "#,to,from\n1,B,A\n2,C,B\n",
		"titles above header":       "Follows export,\nExported,2026-03-01\n\nfrom,to\nA,B\nB,C\n",
		"title with from and to":    "Follows from May to June\nto from\nB A\nC B\n",
		"title without header":      "Our follow graph\nA,B\nB,C\n",
		"joined files":              "from,to\nA,B\n\ufefffrom,to\nB,C\n",
		"Markdown":                  "| from | to |\n|---|---|\n| A | B |\n| B | C |\n",
		"fenced":                    "```csv\nA,B\nB,C\n```\n",
		"comment header in quotes":  "\"# ToNodeId\"\t\"FromNodeId\"\nB\tA\nC\tB\n",
		"Neo4j":                     ":END_ID(User),:start_id(User),:TYPE\nB,A,FOLLOWS\nC,B,FOLLOWS\n",
		"Neo4j with names":          "idol:END_ID;fan:start_id\nB;A\nC;B\n",
		"Gephi":                     "Source,Target,Type,Id,Label,Weight\nA,B,Directed,0,,1\nB,C,Directed,1,,1\n",
		"NetworkX":                  "A B {}\nB C {'weight': 3, 'x': 1}\n",
	}
	for _, ids := range [][3]string{
		{"10", "007", "18446744073709551615"},
		{"alice", "Bob", "bob"},
		{"did:plc:abc", "a@b.example", "田中"},
	} {
		fill := strings.NewReplacer("A", ids[0], "B", ids[1], "C", ids[2])
		want := fill.Replace("A>B B>C")
		for name, form := range forms {
			t.Run(name, func(t *testing.T) {
				file := fill.Replace(form)
				wantEdges(t, file, "", want)
				wantEdges(t, gzipped(file), "", want)
				wantEdges(t, utf16(file, unicode.LittleEndian), "", want)
				wantEdges(t, utf16(file, unicode.BigEndian), "", want)
			})
		}
	}
}

func TestIDsAreNeverAltered(t *testing.T) {
	long := strings.Repeat("x", 256)
	for file, want := range map[string]string{
		"auth0|1,auth0|2\nauth0|2,auth0|3\n": "auth0|1>auth0|2 auth0|2>auth0|3",
		"Ann Lee\tBob\nBob\tCy Ray\n":        "Ann Lee>Bob Bob>Cy Ray",
		"Ann Lee,Bob Ray\n":                  "Ann Lee>Bob Ray",
		"from,to\n\" a \",\"b,\"\"c\"\"\"\n": ` a >b,"c"`,
		"from,to\n\"#go\",#rust\n":           "#go>#rust",
		"12e45,192.168.100.200\n":            "12e45>192.168.100.200",
		"from,to,note\n5\"x,b,\"c\nd\"\n":    `5"x>b`,
		"1,1\n1,1\n":                         "1>1 1>1",
		"user1,user2\nuser2,null\n":          "user1>user2 user2>null",
		"from,to\na," + long + "\n":          "a>" + long,
	} {
		wantEdges(t, file, "", want)
	}
}

func TestColumnsSettleWhatTheFileLeavesOpen(t *testing.T) {
	for _, c := range []struct{ file, columns, want string }{
		{"1,2\n3,4\n", "2,1", "2>1 4>3"},
		{"from,to\n1,2\n", "2,1", "2>1"},
		{"from,to\n1,2\n", "to,from", "2>1"},
		{"Report\nIdol;Fan\nann;bob\n", "fan, idol", "bob>ann"},
		{"# idol fan\nann bob\n", "fan,idol", "bob>ann"},
		{"idol,fan\n1,2\n", "2,1", "2>1"},
		{"ann,bob\ncy,dee\n", "1,2", "ann>bob cy>dee"},
		{"0,5,6\n1,6,7\n2,7,8\n", "2,3", "5>6 6>7 7>8"},
		{"\"from\" \"to\"\n\"1\" 5 6\n", "2,3", "5>6"},
	} {
		wantEdges(t, c.file, c.columns, c.want)
	}
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	many := strings.Repeat("100,200\n", 2000)
	for name, c := range map[string]struct {
		file, columns string
		line          int
		says          string
	}{
		"unknown header over numbers": {"who,whom\n1,2\n", "", 1, `--columns "who,whom"`},
		"unknown header over words":   {"fan,idol\nann,bob\nbob,cy\n", "", 1, "--columns"},
		"header without direction":    {"user_id,friend_id\nann,bob\n", "", 1, "--columns"},
		"generated names":             {"V1,V2\nann,bob\n", "", 1, "--columns"},
		"pandas numbers as names":     {"0,1\nann,bob\n", "", 1, "header"},
		"two readings":                {"source,target,from,to\n1,2,3,4\n", "", 1, "--columns"},
		"table of counts":             {"user,followers,following\nann,2,3\n", "", 1, "--columns"},
		"two-word title":              {"Follow graph\n1 2\n", "", 1, "title"},
		"label above words":           {"Exported,2026-03-01\nann,bob\n", "", 1, "title"},
		"title with a comma":          {"Export of 3 March, v2\nann,bob\n", "", 1, "title"},
		"colour codes":                {"from,to\na,\x1b[32mb\n", "", 2, "control"},
		"edge above header":           {"1,2\nfrom,to\n3,4\n", "", 1, "line 2"},
		"header sorted to the end":    {many + "from,to\n", "", 2001, "header"},
		"joined in the other order":   {"from,to\n1,2\nto,from\n3,4\n", "", 3, "header"},
		"joined under a comment":      {"# from to\n1 2\n# to from\n3 4\n", "", 3, "header"},
		"comment hints at reversal":   {"# followee <- follower\n1 2\n", "", 1, "--columns 2,1"},
		"row numbers":                 {"0,5,6\n1,6,7\n2,7,8\n", "", 1, "--columns 2,3"},
		"row names from R":            {"from to\n1 5 6\n", "", 2, "--columns 2,3"},
		"time first":                  {"2026-01-01,5,6\n", "", 1, "--columns"},
		"arrow":                       {"a1 -> b\n", "", 1, "--columns"},
		"tuples":                      {"(1, 2)\n", "", 1, "program output"},
		"Matrix Market":               {"%%MatrixMarket matrix coordinate\n3 3 1\n1 2 1\n", "", 1, "Matrix Market"},
		"two separators":              {"a;b,c\n", "", 1, "sep="},
		"one column":                  {"ann\nbob\n", "", 1, "two ids"},
		"id or comment":               {"from,to\nann,bob\n#go,ann\n", "", 3, "double quotes"},
		"scientific notation":         {"1,2\n1.23E+17,3\n", "1,2", 2, `"1.23E+17"`},
		"float":                       {"from,to\n1,2.0\n", "", 2, "reformatted"},
		"thousands":                   {"from,to\n1,\"2,345\"\n", "", 2, "reformatted"},
		"missing value":               {"1,2\n3,4\n5,NULL\n", "", 3, "missing"},
		"spreadsheet error":           {"1,2\n#N/A,4\n", "", 2, "#N/A"},
		"single quotes":               {"from,to\n'a','b'\n", "", 2, "quotation mark"},
		"empty id":                    {"1,2\n\n3,\n", "", 3, "empty"},
		"broken first row":            {"5\n1,2\n3,4\n", "", 1, "1 field"},
		"extra field":                 {many + "1,2,3\n", "", 2001, "3 fields"},
		"long id":                     {"1,2\n3," + strings.Repeat("x", 257) + "\n", "", 2, "256"},
		"Latin-1":                     {"from,to\nann,ren\xe9\n", "", 2, "UTF-8"},
		"NUL":                         {many + "1,2\x003\n", "", 2001, "NUL"},
		"workbook":                    {"PK\x03\x04\x14\x00", "", 1, "CSV"},
		"after a two-line field":      {"from,to,note\n1,2,\"a\nb\"\n3\n", "", 4, "1 field"},
		"two quoted texts":            {"from,to\n1,\"2\" \"3\"\n", "", 2, "closing quote"},
		"stray quotes":                {"from,to\n\"1,2\n3\",4\n", "", 2, "stray"},
		"runaway quote":               {"1,2\n\"3,4\n" + many, "", 2, "limit"},
		"cut in a quote":              {"1,2\n3,\"4", "", 2, "cut off"},
		"cut before a field":          {"1,2,9\n3,4", "", 2, "cut off"},
		"cut in an id":                {many + "100,2", "", 2001, "cut off"},
		"cut in a fixed-width id":     {"did:plc:aa,did:plc:bb\ndid:plc:aa,did:plc:cc\ndid:plc:bb,did:p", "", 3, "cut off"},
		"name not in the header":      {"from,to\n1,2\n", "fan,idol", 1, `"fan"`},
		"column beyond the row":       {"1,2\n", "1,3", 1, "column 3"},
	} {
		t.Run(name, func(t *testing.T) {
			edges, layout, err := readAll(strings.NewReader(c.file), c.columns)
			at, ok := errors.AsType[*edgelist.LineError](err)
			if !ok || at.Line != c.line || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("got %d edges (%s), %v; want line %d and %q", len(edges), layout, err, c.line, c.says)
			}
		})
	}
}

func TestMalformedColumnsAreRefused(t *testing.T) {
	for _, columns := range []string{"1", "1,1", "0,1", "1,2,3", "a,", "1,to", "-1,2"} {
		if _, _, err := readAll(strings.NewReader("1,2\n"), columns); err == nil || !strings.Contains(err.Error(), "--columns") {
			t.Errorf("%q: got %v", columns, err)
		}
	}
}

func TestFileWithoutEdgesIsAnError(t *testing.T) {
	for _, file := range []string{"", "\n\n", "\ufeff", "# nothing\n", "from,to\n", "sep=;\n", ",,\n", "from,to\nfrom,to\n", gzipped("")} {
		if _, _, err := readAll(strings.NewReader(file), ""); !errors.Is(err, edgelist.ErrNoEdges) {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestGzipCutAnywhereFailsWithoutYieldingAPartialID(t *testing.T) {
	var text strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&text, "%d,%d\n", i, 100000+i)
	}
	file := gzipped(text.String())
	for end := len(file) - 1; end >= 2; end -= 1 + (len(file)-end)/10 {
		edges, _, err := readAll(strings.NewReader(file[:end]), "")
		if err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("cut at %d: got %v", end, err)
		}
		if len(edges) > 0 && len(edges[len(edges)-1].Followee) != 6 {
			t.Fatalf("cut at %d: got %v", end, edges[len(edges)-1])
		}
	}
}

type endless struct{ served int }

func (e *endless) Read(p []byte) (int, error) {
	e.served += len(p)
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestEndlessLineIsRefusedAtTheLimit(t *testing.T) {
	var in endless
	_, _, err := readAll(&in, "")
	if err == nil || !strings.Contains(err.Error(), "65536 bytes") || in.served > 4*edgelist.MaxRowBytes {
		t.Fatalf("got %v after %d bytes", err, in.served)
	}
}

func TestLayoutSaysHowTheFileWasRead(t *testing.T) {
	for file, want := range map[string]string{
		"1 2\n": "space-separated, column 1 follows column 2, no header",
		"Report\nto;from\n1;2\nto;from\n3;4": `semicolon-separated, column 2 ("from") follows column 1 ("to"), header on line 2, ` +
			"1 title row skipped, 1 repeated header skipped, no newline after line 5 (check that its last id is whole)",
	} {
		if _, got, err := readAll(strings.NewReader(file), ""); err != nil || got != want {
			t.Errorf("%q: got %q, %v", file, got, err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	for name, format := range map[string]string{"numbers": "%d\t%d\n", "DIDs": "did:plc:%024x,did:plc:%024x\n"} {
		var file bytes.Buffer
		for i := range rows {
			fmt.Fprintf(&file, format, i/20, i*7919%rows)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r, err := edgelist.NewReader(bytes.NewReader(file.Bytes()), edgelist.Options{})
				for err == nil {
					_, err = r.Read()
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
