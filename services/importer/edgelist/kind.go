package edgelist

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Kind is what each row of a file states. It is the verb in "alice follows bob".
type Kind string

// The kinds of edge list.
const (
	Follows Kind = "follows"
	Mutes   Kind = "mutes"
	Blocks  Kind = "blocks"
	// Posts are read through a Table, not a Reader.
	Posts Kind = "posts"

	requests  Kind = "follow requests"
	unrelated Kind = "something other than current follows"
)

// kindNames are tried in order, on a name in lower case with spaces between its words.
var kindNames = []struct {
	kind    Kind
	pattern *regexp.Regexp
}{
	{unrelated, regexp.MustCompile(`\bun ?(follow|block|mut[ei]|friend|subscr)|\b(removed|deleted|rejected|former|likes?|bookmarks?)\b`)},
	{Blocks, regexp.MustCompile(`block(s|ed|er|ee|ing|list|\b)|(black|deny|ban) ?list|\bban(s|ned)?\b`)},
	{Mutes, regexp.MustCompile(`(\b|user|account)mut(e|ing)|\b(ignore[ds]?|silenced|snoozed)\b`)},
	{requests, regexp.MustCompile(`request|\bpending|\binvit(e|ation)`)},
}

var (
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	nonLetter = regexp.MustCompile(`\PL+`)
)

// WordsOf turns "blockedAccounts_2.csv" into "blocked accounts csv".
func WordsOf(name string) string {
	return strings.TrimSpace(strings.ToLower(nonLetter.ReplaceAllString(wordStart.ReplaceAllString(name, "$1 $2"), " ")))
}

// checkName refuses to take for follows what a name says is something else. where is the name's place.
func checkName(where, name string) error {
	words := WordsOf(name)
	for _, k := range kindNames {
		if !k.pattern.MatchString(words) {
			continue
		}
		fix := fmt.Sprintf("pass --as %s, or --as follows if its rows really are follows", k.kind)
		switch k.kind {
		case requests:
			fix = "a request is not a follow until it is accepted, and importing it would open a private account to the requester. " +
				"Leave this file out, or pass --as follows if every row was accepted"
		case unrelated:
			fix = "leave it out, or say what its rows are with --as follows, --as mutes or --as blocks"
		}
		return fmt.Errorf("%s %s says that the file holds %s; %s", where, Show(name), k.kind, fix)
	}
	return nil
}

// nameOf is the part of a path that names the content: for one of many numbered parts, that is its folder.
func nameOf(path string) string {
	name := filepath.Base(path)
	if strings.HasPrefix(name, "part-") {
		return filepath.Base(filepath.Dir(path)) + "/" + name
	}
	return name
}

// checkHoldsFollows looks for another kind in the titles and in the names of the id columns.
func (l *layout) checkHoldsFollows(s sample) error {
	const titleWords = 6 // a longer line is a sentence, which may mention anything
	for _, title := range s {
		_, isComment := title.comment()
		if l.header != nil && title.number >= l.header.number || title.number > l.preamble && hasContent(title) {
			break
		}
		if text := strings.Trim(title.text, separators); !isComment || len(strings.Fields(text)) <= titleWords {
			if err := checkName("the title", text); err != nil {
				return title.errorf("%w", err)
			}
		}
	}
	if l.header == nil {
		return nil
	}
	for _, column := range l.both() {
		if err := checkName("the column name", l.header.cell(column)); err != nil {
			return l.header.errorf("%w", err)
		}
	}
	return nil
}
