package edgelist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	accountName = regexp.MustCompile(`^(account|user|profile)?(address|acct|url|link)$|^(accounts|users|usernames?|handles|email)$`)
	// inboundName matches the name of a list of those who act on the user, which is the reverse of what --user assumes.
	inboundName = regexp.MustCompile(`(follower|blocker|muter|subscriber|\bfan)s?\b|(followed|blocked|muted) ?by|\b(follow|block|mut)\w* me\b|incoming|inbound`)
)

// listSeparator is the separator that most lines have. A pipe or a space is more likely part of an id.
func listSeparator(lines []line) *separator {
	best, most := comma, 0
	for _, sep := range []*separator{tab, semicolon, comma, pipe} {
		count := 0
		for _, l := range lines {
			fields, err := split(l.text, sep)
			if err == nil && len(fields) > 1 && sep == pipe && slices.ContainsFunc(fields, namesAccounts) {
				return pipe
			}
			if err == nil && len(fields) > 1 && sep != pipe {
				count++
			}
		}
		if count > most {
			best, most = sep, count
		}
	}
	return best
}

func namesAccounts(f field) bool {
	return roleOf(f.text) != noRole || accountName.MatchString(Squash(f.text))
}

// useList settles a file that lists the accounts which one user follows, mutes or blocks, and returns their rows.
func (l *layout) useList(rows table, given columnsFlag, fileName string) (table, error) {
	at := l.findHeader(rows, given)
	if at < 0 && given.named() {
		return nil, given.errNoHeader(rows[0])
	}
	// A title such as "Following" can pass for a header, so the last of several is the header.
	for at >= 0 && !given.named() && at+1 < len(rows) && rows[at+1].used() > rows[at].used() && slices.ContainsFunc(rows[at+1].fields, namesAccounts) {
		at++
	}
	body := rows[at+1:]
	if at >= 0 {
		l.header, l.titles, l.preamble = &rows[at], at, rows[at].lastLine()
		l.width = l.header.used()
	}
	for at < 0 && l.titles < maxTitleRows && len(body) > 1 && body[0].used() == 1 && isListTitle(body[0].cell(0), body[1:]) {
		l.titles, l.preamble, body = l.titles+1, body[0].number, body[1:]
	}
	if len(body) == 0 {
		return nil, ErrNoEdges
	}
	if at < 0 {
		widest := slices.MaxFunc(body, func(a, b row) int { return a.used() - b.used() })
		l.width = widest.used()
	}
	column, err := l.listColumn(body, given)
	if err != nil {
		return nil, err
	}
	l.columns = columns{column, column}
	if at >= 0 {
		if err := l.checkTitles(rows[:at], rows[at], body); err != nil {
			return nil, err
		}
	}
	if first := body[0]; at < 0 && len(body) > 1 && (body[1:].standsOut(column, first.cell(column)) || !given.set && isCapitalisedAlone(body, column)) {
		return nil, first.errorf("%s could be an account or a header; if it is a header, name the column of accounts, as in --columns %s, "+
			"and if not, put the header \"account\" above it", Show(first.text), Show(first.cell(column)))
	}
	for _, name := range []string{fileName, l.name(column)} {
		if !given.hasSide && inboundName.MatchString(WordsOf(name)) {
			return nil, fmt.Errorf("the name %s leaves the direction in doubt; pass --columns %d,@ if each listed account %s %s, "+
				"or --columns @,%d if %s %s each of them", Show(name), column+1, l.kind, Show(l.user), column+1, Show(l.user), l.kind)
		}
	}
	return body, nil
}

func isListTitle(text string, below table) bool {
	return shapeOf(text) == proseShape && below.usual(0) != proseShape && below.usual(0) != emptyShape
}

// isCapitalisedAlone reports a first value that starts with a capital where no other does, as a column's name would.
func isCapitalisedAlone(body table, column int) bool {
	capitalised := func(r row) bool { return strings.IndexFunc(r.cell(column), unicode.IsUpper) == 0 }
	return capitalised(body[0]) && shapeOf(body[0].cell(column)).isText() && !slices.ContainsFunc(body[1:], capitalised)
}

// listColumn finds the one column of accounts.
func (l *layout) listColumn(body table, given columnsFlag) (int, error) {
	switch {
	case given.numbered:
		return given.numbers.follower, nil
	case given.named():
		return indexOfName(l.header.fields, given.names[0]), nil
	}
	ids := l.idColumns(l.header, body)
	if l.header != nil && len(ids) > 1 {
		ids = slices.DeleteFunc(ids, func(column int) bool { return !namesAccounts(l.header.fields[column]) })
	}
	if len(ids) == 1 && body.usual(ids[0]) != proseShape {
		return ids[0], nil
	}
	return 0, body[0].errorf("--user is for a list with one account on each row, and %s is not plainly that; "+
		"leave out --user if each row names both accounts, or else %s", Show(body[0].text), l.columnsAdvice(l.header, body))
}
