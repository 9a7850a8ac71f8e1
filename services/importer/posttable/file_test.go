package posttable

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/importer/edgelist"
)

// read takes flags such as "where a=b".
func read(text string, flags ...string) (posts []domain.Post, layout string, err error) {
	var table edgelist.Options
	var o Options
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, " ")
		if list := map[string]*[]string{"where": &table.Where, "ignore": &table.Ignore, "visibility": &o.Visibility}[name]; list != nil {
			*list = append(*list, value)
		} else {
			*map[string]*string{"user": &table.User, "columns": &table.Columns, "path": &table.Path, "date-order": &o.DateOrder, "escapes": &o.Escapes}[name] = value
		}
	}
	f, err := Check(strings.NewReader(text), func() (io.Reader, error) { return strings.NewReader(text), nil }, table, o)
	if err != nil {
		return nil, "", err
	}
	for row, err := range f.Posts(strings.NewReader(text)) {
		if err != nil {
			return nil, f.Layout, err
		}
		posts = append(posts, row.Post)
	}
	return posts, f.Layout, nil
}

// with makes a file of a's posts 1, 2 and so on, with further columns.
func with(names string, rows ...string) string {
	text := "id,author,created_at," + names + "\n"
	for i, row := range rows {
		text += fmt.Sprintf("%d,a,2026-03-01,%s\n", i+1, row)
	}
	return text
}

func dated(dates ...string) string {
	text := "id,author,created_at\n"
	for i, date := range dates {
		text += fmt.Sprintf("%d,a,\"%s\"\n", i, date)
	}
	return text
}

// expect compares one part of every post, with | between them.
func expect(t *testing.T, part func(domain.Post) any, want, file string, flags ...string) {
	t.Helper()
	posts, _, err := read(file, flags...)
	var got []string
	for _, p := range posts {
		got = append(got, fmt.Sprint(part(p)))
	}
	if err != nil || strings.Join(got, "|") != want {
		t.Errorf("%.200q %q: got %.200q, %v; want %.200q", file, flags, got, err, want)
	}
}

func refused(t *testing.T, says, file string, flags ...string) {
	t.Helper()
	if _, layout, err := read(file, flags...); err == nil || layout != "" || !strings.Contains(err.Error(), says) {
		t.Errorf("%.200q %q: got %v, want the check to fail with %q", file, flags, err, says)
	}
}

func keyOf(p domain.Post) any  { return p.Author + "/" + p.ID }
func textOf(p domain.Post) any { return p.Text }
func timeOf(p domain.Post) any {
	return time.UnixMicro(int64(p.CreatedAt)).UTC().Format("2006-01-02 15:04:05.999999")
}

func TestColumnsAreFoundByTheirUsualNames(t *testing.T) {
	for _, file := range []string{
		"Posts of March\n\nPost ID;User ID;Username;Date\n007;a;Ann;2026-03-01\n;;;\n",
		"sep=|\ncreatedAt|accountId|id\r\n2026-03-01|a|007\r\n",
		" id  | author | created_at\n-----+--------+-----\n 007 | a      | 2026-03-01\n(1 row)\n",
		"id\tauthor_id\tinserted_at\n# a note\n007\ta\t2026-03-01\t\nid\tauthor_id\tinserted_at\n",
	} {
		expect(t, keyOf, "a/007", file)
	}
	expect(t, keyOf, "me/1", "id,date\n1,2026-03-01\n", "user me")
	expect(t, keyOf, "a/1", "nr,von,date\n1,a,2026-03-01\n", "columns id=nr,author=von")
	refused(t, "--columns author=NAME", "id,von,date\n1,a,2026-03-01\n")
	refused(t, "leave out --user", with("text", "x"), "user me")
	refused(t, "--ignore 4 or --ignore 5", with("body,content", "x,y"))
	refused(t, "no column for id", with("text", "x"), "ignore id")
	refused(t, "spreadsheet reformatted", "id,author,date\n1.2E+17,a,2026-03-01\n")
	refused(t, "missing value", "id,author,date\n1,NULL,2026-03-01\n")
	refused(t, "looks like data", "1,a,2026-03-01\n"+dated("2026-03-01"))
	refused(t, "no rows", with("text"))
	refused(t, "line 2", with("text", "a,b"))
	refused(t, "never closed", with("text", `"cut`))
}

func TestTextIsKeptExactly(t *testing.T) {
	long := strings.Repeat("\"\n", domain.MaxContentBytes/2)
	expect(t, textOf, " a |b\r\n\n# c\n---\n\"d\"|NULL||5'11\"|C:\\new", with("text", " a ", "\"b\r\n\n# c\n---\n\"\"d\"\"\"", "NULL", "", `5'11"`, `C:\new`))
	expect(t, textOf, long, with("text", `"`+strings.ReplaceAll(long, `"`, `""`)+`"`))
	expect(t, textOf, "|NULL|", with("text,lang", "NULL,en", `"NULL",NULL`, `\N,en`))
	expect(t, textOf, "#go|# one", "text,id,author,date\n#go,1,a,2026-03-01\n# one,2,a,2026-03-01\n")
	const copied = "id\tauthor\tdate\ttext\n1\ta\t2026-03-01\tone\\ntwo\\\\\n"
	refused(t, "--escapes backslash", copied)
	expect(t, textOf, `one\ntwo\\`, copied, "escapes none")
	expect(t, textOf, "one\ntwo\\|\"hi\" x\ny", copied+"2\ta\t2026-03-01\t\"hi\" x\\\ny\n\\.\n", "escapes backslash")
	refused(t, "--escapes backslash", with("text", `"say \"hi\""`))
	expect(t, textOf, `say "hi"`, with("text", `"say \"hi\""`), "escapes backslash")
	refused(t, "UTF-8", with("text", "caf\xe9"))
	refused(t, "64 KiB", with("text", strings.Repeat("x", domain.MaxContentBytes+1)))
}

func TestDatesAreReadAsToolsWriteThem(t *testing.T) {
	for _, date := range []string{
		"2026-03-14 22:15:00", "2026-03-14T22:15:00Z", "2026-03-14 23:15:00+01", "2026-03-15 03:45:00.000 +0530", "2026-03-14T17:15-05:00",
		"2026-03-14 22:15:00 UTC", "2026-03-14 23:15:00 +0100 CET", "2026/3/14 22:15", "3/14/26 10:15\u202fPM", "14.03.2026 22:15", "14-Mar-2026 22:15",
		"March 14, 2026 at 10:15 pm", "Sat Mar 14 22:15:00 +0000 2026", "Sat, 14 Mar 2026 22:15:00 GMT", "Sat Mar 14 22:15:00 2026 UTC",
		"1773526500", "1773526500.0", "1773526500000", "1773526500000000", "20260314221500", "2461114.42708333",
	} {
		expect(t, timeOf, "2026-03-14 22:15:00", dated(date))
	}
	expect(t, timeOf, "2026-03-14 00:15:00.123456", dated("2026-03-14 12:15:00.123456 AM"))
	expect(t, timeOf, "2026-02-01 00:00:00|2026-02-13 00:00:00", dated("01/02/2026", "13/02/2026"))
	expect(t, timeOf, "2026-01-02 00:00:00|2026-02-13 00:00:00", dated("01/02/2026", "02/13/2026"))
	expect(t, timeOf, "2026-01-02 00:00:00", dated("01/02/2026"), "date-order mdy")
	refused(t, "--date-order", dated("01/02/2026"))
	refused(t, "another order", dated("13/02/2026", "02/13/2026"))
	for date, says := range map[string]string{
		"": "not a date", "2026-02-30": "not a date", "0000-00-00 00:00:00": "not a date", "26-03-01": "not a date", "2026-03-01 25:00": "not a date",
		"46082.5": "format the column", "1.77E+12": "not a date", "2026-03-01 10:00 CST": "time zone", "1970-01-01": "1970",
	} {
		refused(t, says, dated(date))
	}
}

func TestNoPostBecomesPublicByGuesswork(t *testing.T) {
	level := func(p domain.Post) any { return p.Visibility }
	expect(t, level, "0|1|1|2", with("Visibility", "public", "FOLLOWERS", "followers_only", " Direct"))
	for _, value := range []string{"", "NULL", "0", "unlisted", "private"} {
		refused(t, "--visibility", with("visibility", "public", value))
		expect(t, level, "0|2", with("visibility", "public", value), "visibility "+value+"=direct")
	}
	expect(t, level, "1|2", with("visibility", "public", "direct"), "visibility followers")
	refused(t, "no column gives a visibility", with("recipients", "b"))
	refused(t, "the name", with("text", "x"), "path direct_messages.csv")
	expect(t, level, "2", with("recipients", "b"), "path direct_messages.csv", "visibility direct")
	refused(t, "or private", with("is_private", "t"), "where is_private=true")
}

func TestAColumnThatMayHideAPostStopsTheImportWithAdviceThatWorks(t *testing.T) {
	for _, c := range [][4]string{
		{"deleted_at", `\N`, "2026-03-02", `deleted_at=\N`}, {"deleted_at", "", "2026-03-02", "deleted_at="}, {"isDeleted", "0", "1", "isDeleted!=true"},
		{"removed", "f", "t", "removed!=true"}, {"private", "FALSE", "TRUE", "private!=true"}, {"hidden", "", "x", "hidden="}, {"draft", "no", "yes", "draft!=true"},
		{"status", "published", "2", "status=published"}, {"is_public", "1", "0", "is_public=true"}, {"published_at", "2026-03-01", "", "published_at!="},
		{"scope", "public", "", "scope=public"}, {"kind", "note", "deleted", "kind!=deleted"}, {"local_only", "f", "t", "local_only!=true"},
		{"to_user_id", "", "7", "to_user_id="}, {"group_id", "", "7", "group_id="}, {"share_with", "all", "close_friends", "share_with=all"},
		{"is_personal", "0", "1", "is_personal!=true"}, {"shown_to", "", "Close Friends", "shown_to!=Close Friends"},
	} {
		file := with(c[0], c[1], c[2])
		refused(t, "--where "+edgelist.Argument(c[3])+", or pass --ignore "+c[0], file)
		expect(t, keyOf, "a/1", file, "where "+c[3])
		expect(t, keyOf, "a/1|a/2", file, "ignore "+c[0])
	}
	expect(t, keyOf, "a/1", with("reblogs_count,title,url,updated_at,sensitive", "3,private,https://a.example,2026-03-02,t"))
}

func TestReferencesAreKeptOrRefused(t *testing.T) {
	refs := func(p domain.Post) any { return fmt.Sprint(p.ReplyTo, p.RepostOf, p.QuoteOf) }
	key := func(author, id string) string { return fmt.Sprint(&domain.PostKey{Author: author, ID: id}) }
	const statuses = "id,account_id,created_at,in_reply_to_id,in_reply_to_account_id,reblog_of_id,quote_id,deleted_at\n" +
		"1,a,2026-03-01,9,z,,3,\n2,b,2026-03-01,NULL,,3,0,\n3,c,2026-03-01,,,,,2026-03-02\n"
	expect(t, refs, key("z", "9")+" <nil> "+key("c", "3")+"|<nil> "+key("c", "3")+" <nil>", statuses, "where deleted_at=")
	refused(t, "not in the file", with("in_reply_to_id", "", "9"))
	refused(t, `both "a" and "b"`, with("parent_id", "", "1")+"1,b,2026-03-01,\n")
	refused(t, "reformatted", with("parent_id", "", "1.0"))
	refused(t, "a repost has no text", with("reblog_of_id,text", ",", "1,RT"))
	for _, name := range []string{"in_reply_to_uri", "is_retweet", "reply_to_author", "original_post_id"} {
		refused(t, "--ignore "+name, with(name, "", "1"))
	}
	if _, layout, err := read(with("reply_to_id,reply_to_author", ",b")); !strings.Contains(layout, "an author but no id: 1") {
		t.Errorf("got %q, %v", layout, err)
	}
}

func TestTheSearchForAuthorsStopsAtItsLimit(t *testing.T) {
	f, _ := newFile(edgelist.Options{}, Options{})
	f.authors.limit = 200
	if err := f.survey(strings.NewReader(with("parent_id", "7", "7", "8", "9"))); err == nil || !strings.Contains(err.Error(), "line 5") {
		t.Errorf("got %v", err)
	}
}

func TestListsAreReadAsDatabasesWriteThem(t *testing.T) {
	topics := func(p domain.Post) any { return strings.Join(p.Topics, "+") }
	expect(t, topics, `a+b c|a"b+c|a+12345678901234567890|a+b|a+b|#a+#b|||None`, with("tags",
		`"{a,""b c"",NULL}"`, `"{""a\""b"",c}"`, `"[""a"", 12345678901234567890]"`, `"['a', 'b']"`, `"a, b"`, "#a #b", "{}", `\N`, "None"))
	for _, bad := range []string{`"{{a},{b}}"`, `"[{""a"":1}]"`, "{a", "[1.2e17]"} {
		refused(t, "not a list", with("topics", bad))
	}
	refused(t, "limit is 10", with("topics", "a;b;c;d;e;f;g;h;i;j;k"))
	refused(t, "reformatted", with("visibility,audience", `direct,"1,234"`))
	refused(t, "BCP 47", with("lang", "in English"))
}

func FuzzAnyTextSurvivesAsCSVWritesIt(f *testing.F) {
	for _, seed := range []string{"a\r\n\"b\"", " x ", "\n\ufeff#\r", "id,author,date"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) || text == `\N` || len(text) > domain.MaxContentBytes {
			return
		}
		var cell strings.Builder
		_ = csv.NewWriter(&cell).WriteAll([][]string{{text}})
		expect(t, textOf, text, with("text")+"1,a,2026-03-01,"+cell.String())
	})
}

func FuzzAFileThatPassesItsCheckYieldsOnlyValidPosts(f *testing.F) {
	f.Add(with("text,tags,parent_id", `"a\"b","{a,""b""}",2`, `x\`+"\n"+`y,"[""a"",1]",`), true)
	f.Add(dated("3/14/26 10:15 PM", "Sat Mar 14 22:15:00 +0000 2026", "2461114.4"), false)
	f.Add(with("visibility,audience,deleted", "direct,['a'],0"), false)
	f.Fuzz(func(t *testing.T, file string, backslash bool) {
		posts, layout, err := read(file, map[bool]string{true: "escapes backslash", false: "escapes none"}[backslash])
		if layout != "" && (err != nil || len(posts) == 0) {
			t.Fatalf("passed its check, then gave %d posts and %v", len(posts), err)
		}
		for _, p := range posts {
			if p.PostKey.Check("") != nil || p.Check() != nil || p.CreatedAt <= 0 {
				t.Fatalf("yielded %+v", p)
			}
		}
	})
}
