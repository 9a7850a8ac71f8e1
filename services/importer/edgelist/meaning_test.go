package edgelist_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/fanline/fanline/services/importer/edgelist"
)

type options = edgelist.Options

const mastodonFollows = "Account address,Show boosts,Notify on new posts,Languages\n" +
	"ann@a.example,true,false,\nbob@b.example,false,true,\"en, de\"\n"

// savedForms are one table as spreadsheets save it.
func savedForms(file string) []string {
	header, rows, _ := strings.Cut(file, "\n")
	return []string{
		file,
		"\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"),
		strings.ToUpper(header) + "\n" + rows,
		strings.ReplaceAll(file, ",", " ; "),
		strings.ReplaceAll(file, ",", "\t"),
		"Export of May,,\n,,\n" + strings.ReplaceAll(file, "\n", ",\n,,\n"),
	}
}

// assertRead wants edges as a>b, with ! after a follow without reposts.
func assertRead(t *testing.T, file string, o options, want string) {
	t.Helper()
	edges, layout, err := readWith(strings.NewReader(file), o)
	var got []string
	for _, e := range edges {
		got = append(got, e.Follower+">"+e.Followee+map[bool]string{true: "!"}[e.HideReposts])
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("%q with %+v: got %q, %v (%s); want %q", file, o, got, err, layout, want)
	}
}

func assertRefused(t *testing.T, file string, o options, says string) string {
	t.Helper()
	_, layout, err := readWith(strings.NewReader(file), o)
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("%.200q with %+v: got %v (%s); want %q", file, o, err, layout, says)
		return ""
	}
	return err.Error()
}

func TestAColumnOfStatesStopsTheReadingAndItsAdviceWorks(t *testing.T) {
	advice := regexp.MustCompile(`--where ('[^']*'|[^ ;]*).*--ignore ('[^']*'|\S*)`)
	for _, c := range [][3]string{ // the name, a current follow's value, and another row's
		{"status", "accepted", "pending"}, {"Follow State", "Active", "on hold"}, {"type", "FOLLOWS", "BLOCKS"},
		{":TYPE", "FOLLOWS", "LIKES"}, {"kind", "follow", "mute"}, {"relation", "following", "friend"}, {"status", "approved", ""},
		{"accepted", "1", "0"}, {"approved", "TRUE", "FALSE"}, {"is_active", "t", "f"}, {"isActive", "WAHR", "FALSCH"},
		{"pending", "no", "yes"}, {"blocked", "0", "1"}, {"muted", "false", "true"}, {"following", "true", "false"},
		{"deleted_at", "", "2026-01-01"}, {"unfollowed_at", "NULL", "1767225600"}, {"valid_to", `\N`, "2026-01-01"},
		{"accepted_at", "2026-01-01", ""}, {"x", "ok", "Pending"}, {"x", "ok", "follow_request"},
		{"collection", "app.bsky.graph.follow", "app.bsky.graph.block"}, {"stand", "accepted", "offen"}, {"bestätigt", "yes", "no"},
	} {
		for _, file := range savedForms("follower_id,followee_id," + c[0] + "\n1,2," + c[1] + "\n1,3," + c[2] + "\n") {
			fix := advice.FindStringSubmatch(assertRefused(t, file, options{}, "--where"))
			if fix == nil {
				continue
			}
			assertRead(t, file, options{Where: []string{strings.Trim(fix[1], "'")}}, "1>2")
			assertRead(t, file, options{Ignore: []string{strings.Trim(fix[2], "'")}}, "1>2 1>3")
		}
	}
}

func TestAStateIsFoundWithoutAHeaderAndFarDownTheFile(t *testing.T) {
	assertRefused(t, strings.Repeat("1,2,7\n", 3000)+"1,3,blocked\n", options{}, "line 3001")
	assertRefused(t, "1 2 {}\n1 3 {'type': 'block'}\n", options{}, "--ignore 3")
	assertRefused(t, "1,2,accepted\n1,3,pending\n", options{}, "--where 3=accepted")
	assertRefused(t, "from,to,status\n1,2,1\n1,3,2\n", options{}, "--ignore status")
}

func TestDatesRowIDsAndDescriptionsAreHarmless(t *testing.T) {
	assertRead(t, "id,follower_id,followee_id,created_at,requested_at,last_active,relationship_id,weight,statuses_count,notify,followee_name,note\n"+
		"7,1,2,2026-01-01,2026-01-01,,70,-1,5,false,Ken Block,we met at a block party\n", options{}, "1>2")
}

func TestNeo4jStartFollowsEnd(t *testing.T) {
	for _, file := range savedForms(":END_ID(User),:START_ID(User)\nbob,ann\n") {
		assertRead(t, file, options{}, "ann>bob")
	}
}

func TestWhereChoosesRows(t *testing.T) {
	const file = "from,to,status,deleted_at\na,b,Accepted,\na,c,approved,NULL\na,d,pending,\nA,e,accepted,2026-01-01\na,f,blocked,\n"
	for _, file := range savedForms(file) {
		assertRead(t, file, options{Where: []string{"Status = ACCEPTED", "deleted_at="}}, "a>b")
		assertRead(t, file, options{Where: []string{"status=accepted", "status=approved", "from=a"}}, "a>b a>c")
		assertRead(t, file, options{Where: []string{"3=blocked"}, As: edgelist.Blocks}, "a>f")
		assertRead(t, file, options{Where: []string{"status=pending"}, As: edgelist.Follows}, "a>d")
	}
	for where, says := range map[string]string{
		"status=accepted": "--where deleted_at=", "status=blocked": "--as blocks", "status=pending": "--as follows",
		"status!=pending": "deleted_at", "status=acepted": `every row: they have "Accepted"`, "state=x": "header", "status": "COLUMN=VALUE",
	} {
		assertRefused(t, file, options{Where: []string{where}}, says)
	}
	assertRefused(t, file, options{Ignore: []string{"state"}}, "--ignore state")
	_, layout, _ := readWith(strings.NewReader("from,to,status\n1,2,accepted\n1,3,accepted.\n"), options{Where: []string{"status=accepted"}})
	if !strings.Contains(layout, `rows with "accepted." left out`) {
		t.Errorf("the layout %q hides what was left out", layout)
	}
}

func TestAFileThatSaysItHoldsSomethingElseNeedsItsKindStated(t *testing.T) {
	const file = "account_id,target_account_id\n1,2\n"
	for path, says := range map[string]string{
		"blocks.csv": "--as blocks", "x/BlockedAccounts-2026.tsv.gz": "--as blocks", "userblocks.txt": "--as blocks",
		"blocks/part-0001.csv": "--as blocks", "MUTES.CSV": "--as mutes", "muting.csv": "--as mutes", "user_mutes.csv": "--as mutes",
		"follow_requests.csv": "until it is accepted", "pending.csv": "until it is accepted", "unfollows.csv": "leave it out",
	} {
		assertRefused(t, file, options{Path: path}, says)
		assertRead(t, file, options{Path: path, As: edgelist.Follows}, "1>2")
	}
	for _, path := range []string{"follows.csv", "followers.csv", "mutuals.csv", "blockchain.csv", "commuters.csv", "blocks/follows.csv", "-"} {
		assertRead(t, file, options{Path: path}, "1>2")
	}
	for file, kind := range map[string]edgelist.Kind{
		"blocked_id,blocker_id\n2,1\n": edgelist.Blocks, "user_id,blocked_by\n2,1\n": edgelist.Blocks, "muter,muted\n1,2\n": edgelist.Mutes,
		"user_id,muted_user_id\n1,2\n": edgelist.Mutes, "Blocked accounts\nfrom,to\n1,2\n": edgelist.Blocks, "# mutes\n1 2\n": edgelist.Mutes,
		"from,to,blocked_at\n1,2,2026-01-01\n": edgelist.Blocks,
	} {
		assertRefused(t, file, options{}, "--as "+string(kind))
		assertRead(t, file, options{As: kind}, "1>2")
	}
}

func TestUserReadsOneAccountsList(t *testing.T) {
	me := options{User: "me"}
	for _, file := range savedForms(mastodonFollows) {
		assertRead(t, file, me, "me>ann@a.example me>bob@b.example!")
	}
	for _, file := range savedForms("Account address,Hide notifications\nann,true\nbob,false\n") {
		assertRead(t, file, options{User: "me", As: edgelist.Mutes}, "me>ann me>bob")
	}
	assertRead(t, "ann@a.example\nbob@b.example\ncy@c.example", me, "me>ann@a.example me>bob@b.example me>cy@c.example")
	assertRead(t, "My list\nauth0|1\nauth0|2\n", me, "me>auth0|1 me>auth0|2")
	assertRead(t, "Konto,Ort\nann,Ulm\n", options{User: "me", Columns: "konto"}, "me>ann")
	assertRead(t, "from,to,hide_reposts\n1,2,1\n1,3,\n", options{}, "1>2! 1>3")
	for file, says := range map[string]string{
		"from,to\n1,2\n": "leave out --user", "1 2\n3 4\n": "leave out --user", "Konto\n1\n2\n": "header", "Leute\nann\nbob\n": "header",
		"ann\nuser\nbob\n": "line 1", "account,Show boosts\nann,maybe\n": "neither true nor false", "account,status\nann,pending\n": "--where",
	} {
		assertRefused(t, file, me, says)
	}
}

func TestAListOfFollowersIsNeverReversedInSilence(t *testing.T) {
	for path, file := range map[string]string{"followers.csv": "1\n2\n", "blocked_by.csv": "1\n2\n", "list.csv": "follower_id\n1\n2\n"} {
		o := options{User: "me", Path: path, As: edgelist.Follows}
		assertRefused(t, file, o, "--columns 1,@")
		o.Columns = "1,@"
		assertRead(t, file, o, "1>me 2>me")
		o.Columns = "@,1"
		assertRead(t, file, o, "me>1 me>2")
	}
}

func TestAdviceNamesOnlyColumnsOfIDs(t *testing.T) {
	for _, file := range []string{
		mastodonFollows, "Account address,Show boosts\nann,true\nbob,false\n", "a@b.example,true\nc@d.example,false\n",
		"who,since\nann,2026-01-01\nbob,2026-01-02\n", "user,following\nann,yes\n", "a@b.example\nc@d.example\n",
	} {
		if text := assertRefused(t, file, options{}, "--user ID"); strings.Contains(text, "--columns") {
			t.Errorf("%q: %s", file, text)
		}
	}
	assertRefused(t, "id,created_at,fan,idol\n1,2026-01-01,5,6\n", options{}, `--columns "fan,idol"`)
	assertRefused(t, "2026-01-01,5,6\n", options{}, "as in --columns 2,3")
	assertRefused(t, mastodonFollows, options{Columns: "Account address,Show boosts"}, "not ids")
}

func TestFilesThatAreNoTablesAreRefusedWhateverTheOptions(t *testing.T) {
	for file, says := range map[string]string{
		"window.x = [ {\n  \"following\" : {\n": "JavaScript", "// saved\nconst rows=[\n1,2\n": "JavaScript",
		"<!DOCTYPE html>\n": "HTML", "<edge from=\"1\" to=\"2\"/>\n": "XML", "<td>1</td> <td>2</td>\n": "HTML",
		"INSERT INTO follows VALUES (1,2);\n": "SQL", "--\n-- PostgreSQL database dump\n1\t2\n": "SQL",
		"digraph g {\n1 -> 2\n}\n": "graph description", "- from: 1\n- from: 2\n": "YAML",
	} {
		for _, o := range []options{{}, {Columns: "1,2"}, {User: "me", As: edgelist.Mutes}} {
			assertRefused(t, file, o, says)
		}
	}
	assertRefused(t, "a1: b1\nb1: c1\n", options{}, "does not look like ids")
	assertRead(t, "note,from,to\n<b>hi</b>,<1>,<2>\n", options{}, "<1>><2>")
}

func FuzzAnyOptionsGiveWholeEdgesOrAnError(f *testing.F) {
	f.Add(mastodonFollows, "me", "", "", "")
	f.Add("Title\nfollower\n1\n2", "me", "1,@", "1!=2", "")
	f.Add("from;to;status;x\n1;2;ok;t\n1;3;pending;f\n", "", "", "status=ok", "4")
	f.Add("# a b\n1 2 {'k': 'block'}\n", "", "2,1", "3=", "3")
	f.Fuzz(func(t *testing.T, file, user, columns, where, ignore string) {
		edges, layout, err := readWith(strings.NewReader(file), options{User: user, Columns: columns, Where: strings.Fields(where), Ignore: strings.Fields(ignore)})
		if err == nil && len(edges) == 0 || strings.ContainsAny(layout, "\r\n") {
			t.Fatalf("got %d edges, %v, layout %q", len(edges), err, layout)
		}
		for _, e := range edges {
			if e.Follower == "" || e.Followee == "" || user != "" && e.Follower != user && e.Followee != user {
				t.Fatalf("got %+v", e)
			}
		}
	})
}
