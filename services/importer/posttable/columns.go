package posttable

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fanline/fanline/services/importer/edgelist"
)

// field is a part of a post that a column can hold.
type field int

const (
	idField field = iota
	authorField
	createdField
	textField
	visibilityField
	audienceField
	topicsField
	languageField
	replyField // each reference is followed by its author
	replyAuthorField
	repostField
	repostAuthorField
	quoteField
	quoteAuthorField
	fieldCount
)

const (
	absent = -1

	replyStem    = `((in)?reply(to)?|repliedto|(reply)?parent)`
	repostStem   = `(repost|reblog|retweet|boost|renote|reshare)(ed|of|edfrom)?`
	quoteStem    = `quot(e|ed|eof)`
	postEnding   = `(post|status|tweet|note|message)?(id|idstr|uuid)?`
	authorEnding = `(post|status|tweet)?(author|account|user)(id|idstr)?`
)

// spellings gives each field's name and its usual spellings, without case or punctuation. Earlier patterns win, so
// that user_id is the author in a file that has username too.
var spellings = [fieldCount]struct {
	name     string
	patterns []*regexp.Regexp
}{
	idField:      {"id", whole(`idstr`, `id`, `(post|status|tweet|toot|note|message)(id|uuid)`, `uuid|pk`)},
	authorField:  {"author", whole(`author(id|uuid|did)`, `author`, `(user|account|owner|creator|poster|profile|sender|actor)(id|idstr|uuid)|postauthor|did`, `user|account|owner|creator|poster|sender|(created|posted)by(id)?`, `(user|screen|author)name|handle`)},
	createdField: {"created_at", whole(`createdat(utc|ms)?`, `postdategmt|createdutc`, `(created?|creation|inserted)(at|on|date|time|ts)?|datecreated`, `(post|posted|published|sent)(at|on|date|time)|posted`, `timestamp(ms)?|datetime|ts`, `date`)},
	textField:    {"text", whole(`fulltext`, `text`, `(post|status|tweet|message)(text|content|body)|content|body`, `message|caption|tweet`)},

	visibilityField:   {"visibility", whole(`(post)?visibility`, `privacy(level)?`)},
	audienceField:     {"audience", whole(`audience(ids)?`, `recipients?|recipientids?|visibleuserids`)},
	topicsField:       {"topics", whole(`topics?`, `(hash)?tags`)},
	languageField:     {"language", whole(`language(code|tag)?`, `lang`)},
	replyField:        {"reply_to_id", whole(replyStem+postEnding+`id(str)?`, `(in)?replyto|parent(post)?`)},
	replyAuthorField:  {"reply_to_author", whole(replyStem + authorEnding)},
	repostField:       {"repost_of_id", whole(repostStem+postEnding+`id(str)?`, repostStem+`of`)},
	repostAuthorField: {"repost_of_author", whole(repostStem + authorEnding)},
	quoteField:        {"quote_of_id", whole(quoteStem+postEnding+`id(str)?`, `quoteof`)},
	quoteAuthorField:  {"quote_of_author", whole(quoteStem + authorEnding)},
}

func whole(patterns ...string) (compiled []*regexp.Regexp) {
	for _, p := range patterns {
		compiled = append(compiled, regexp.MustCompile(`^(`+p+`)$`))
	}
	return compiled
}

func (f field) String() string { return spellings[f].name }

// naming is what the command line says about the columns.
type naming struct {
	given   [fieldCount]string // by --columns
	hasUser bool
}

func parseNaming(o edgelist.Options) (naming, error) {
	n := naming{hasUser: o.User != ""}
	for pair := range strings.FieldsFuncSeq(o.Columns, func(c rune) bool { return c == ',' }) {
		name, column, _ := strings.Cut(pair, "=")
		f := idField
		for f < fieldCount && edgelist.Squash(f.String()) != edgelist.Squash(name) {
			f++
		}
		if f == fieldCount || edgelist.Squash(column) == "" {
			return n, fmt.Errorf("--columns %s: for posts, give FIELD=NAME for each column with an unusual name, as in author=poster,text=words",
				edgelist.Argument(pair))
		}
		n.given[f] = edgelist.Squash(column)
	}
	return n, nil
}

// candidates lists the columns that have the best of a field's spellings.
func (n naming) candidates(f field, names []string) []int {
	matching := func(matches func(string) bool) (columns []int) {
		for column, name := range names {
			if matches(edgelist.Squash(name)) {
				columns = append(columns, column)
			}
		}
		return columns
	}
	if n.given[f] != "" {
		return matching(func(name string) bool { return name == n.given[f] })
	}
	for _, pattern := range spellings[f].patterns {
		if found := matching(func(name string) bool { return pattern.MatchString(name) && !slices.Contains(n.given[:], name) }); found != nil {
			return found
		}
	}
	return nil
}

// missing lists the fields that are required, or that --columns names, and have no column.
func (n naming) missing(names []string) (fields []string) {
	for f := range fieldCount {
		required := f == idField || f == createdField || f == authorField && !n.hasUser || n.given[f] != ""
		if required && n.candidates(f, names) == nil {
			fields = append(fields, f.String())
		}
	}
	return fields
}

func (n naming) isHeader(names []string) bool { return len(names) > 1 && n.missing(names) == nil }

// first returns a field's likeliest column, or absent.
func (n naming) first(f field, names []string) int { return append(n.candidates(f, names), absent)[0] }

// locate gives each field its column. An ignored column has no name.
func (n naming) locate(names []string) (columns [fieldCount]int, err error) {
	if missing := n.missing(names); missing != nil {
		return columns, fmt.Errorf("--ignore leaves no column for %s", strings.Join(missing, " or "))
	}
	for f := range fieldCount {
		if found := n.candidates(f, names); len(found) > 1 {
			return columns, fmt.Errorf("both %s and %s could be the column %s; pass --ignore %d or --ignore %d",
				edgelist.Show(names[found[0]]), edgelist.Show(names[found[1]]), f, found[0]+1, found[1]+1)
		}
		columns[f] = n.first(f, names)
	}
	if author := columns[authorField]; n.hasUser && author != absent {
		return columns, fmt.Errorf("--user is for a file with no authors, and this one has the column %s; leave out --user, or pass --ignore %d",
			edgelist.Show(names[author]), author+1)
	}
	return columns, nil
}

// explain says what a file without a header lacks.
func (n naming) explain(err error) error {
	noHeader, ok := errors.AsType[*edgelist.NoHeaderError](err)
	if !ok {
		return err
	}
	missing := append(n.missing(noHeader.Candidate), idField.String())
	return fmt.Errorf("posts need a header with the columns id, author and created_at, and %s has no %s; "+
		"add a header, or name the column with --columns %[2]s=NAME", edgelist.Show(strings.Join(noHeader.Candidate, ",")), missing[0])
}

// Recognise reports whether the start of a file has the columns that posts need, as many tables of follows do too,
// and whether it also has one that only posts have.
func Recognise(start []byte, o edgelist.Options) (possible, sure bool) {
	n, err := parseNaming(o)
	if err != nil { // --columns is meant for an edge list
		n = naming{hasUser: o.User != ""}
	}
	t, err := edgelist.NewTable(bytes.NewReader(start), false, n.isHeader)
	if err != nil {
		return false, false
	}
	return true, slices.ContainsFunc([]field{textField, visibilityField, replyField, repostField, quoteField},
		func(f field) bool { return n.first(f, t.Names()) != absent })
}
