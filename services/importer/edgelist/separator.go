package edgelist

import (
	"math"
	"regexp"
	"strings"
)

// separator is what stands between the fields of a row.
type separator struct {
	char rune
	name string
	// quotedField matches a separator and the quoted field after it, with the padding that encoding/csv refuses.
	quotedField *regexp.Regexp
}

// quotedText also matches a field whose quote is still open at the end of the line.
const quotedText = `("(?:[^"]|"")*"?)`

var (
	tab       = newSeparator('\t', "tab")
	comma     = newSeparator(',', "comma")
	semicolon = newSeparator(';', "semicolon")
	pipe      = newSeparator('|', "pipe")
	spaces    = &separator{' ', "space", regexp.MustCompile(`[ \t]+` + quotedText + `?`)} // any run of spaces and tabs

	// usualSeparators are in order of preference.
	usualSeparators = []*separator{tab, comma, semicolon, pipe, spaces}
)

const separators = "\t,;| "

func newSeparator(char rune, name string) *separator {
	padding := "[" + strings.ReplaceAll(" \t", string(char), "") + "]*"
	// Padding between two quotes stays, or they would become one escaped quote.
	after := `(?:(\pZ*` + padding + `")|` + padding + `\pZ*)`
	return &separator{char, name, regexp.MustCompile(regexp.QuoteMeta(string(char)) + padding + quotedText + after)}
}

func (s *separator) String() string { return s.name }

var sepLine = regexp.MustCompile(`^"?(?i:sep)=([\t !#-~])[\t,;| "]*$`)

// declaredSeparator reads Excel's "sep=;" line. For any other line it is nil.
func declaredSeparator(l line) *separator {
	m := sepLine.FindStringSubmatch(l.text)
	if m == nil {
		return nil
	}
	if i := strings.Index(separators, m[1]); i >= 0 {
		return usualSeparators[i]
	}
	return newSeparator(rune(m[1][0]), Show(m[1]))
}

// chooseSeparator picks the separator that a header shows, else the one that leaves the cleanest ids.
// Counting characters would not do: ids hold separators too, as in auth0|5f7c,auth0|9b21.
func chooseSeparator(lines []line, given columnsFlag) (*separator, error) {
	for _, l := range lines[:min(len(lines), maxTitleRows+1)] {
		for _, sep := range []*separator{tab, comma, semicolon, pipe} {
			if fields, err := split(l.text, sep); err == nil && isHeader(fields, given) {
				return sep, nil
			}
		}
	}
	var best, tied *separator
	least := math.MaxInt
	for _, sep := range usualSeparators {
		switch cost, splits := sep.misfit(lines); {
		case !splits:
		case cost < least:
			best, tied, least = sep, nil, cost
		case cost == least && best != tab && sep != spaces:
			tied = sep
		}
	}
	first := lines[0]
	if best == nil {
		if _, err := split(first.text, comma); err != nil {
			return comma, nil //nolint:nilerr // Reading the row reports its quotes, or finds them closed on a later line.
		}
		return nil, first.errorf("%s is not two ids separated by a comma, tab, semicolon, pipe or space; %s", Show(first.text), userAdvice)
	}
	if tied != nil {
		return nil, first.errorf("%s could be separated by %v or by %v; add a first line that says which: sep=%c or sep=%c",
			Show(first.text), best, tied, best.char, tied.char)
	}
	return best, nil
}

// misfit scores how unlike ids the first two fields of the lines are, and tells whether any line has two.
func (s *separator) misfit(lines []line) (cost int, splits bool) {
	const odd, wrong = 1, 3
	for _, l := range lines {
		fields, err := split(l.text, s)
		if err != nil || len(fields) < 2 {
			cost += wrong
			continue
		}
		splits = true
		worst := 0
		if s == spaces && strings.Contains(strings.TrimSpace(l.text), "\t") {
			worst = wrong // "Ann Lee<tab>Bob" is two ids, not three
		}
		for _, other := range separators {
			inFirst := !fields[0].quoted && strings.ContainsRune(fields[0].text, other)
			inSecond := !fields[1].quoted && strings.ContainsRune(fields[1].text, other)
			switch {
			case !inFirst && !inSecond:
			case inFirst && inSecond, other == ' ':
				worst = max(worst, odd)
			default:
				worst = wrong
			}
		}
		cost += worst
	}
	return cost, splits
}
