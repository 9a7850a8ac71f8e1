package edgelist

import (
	"math"
	"strings"
)

type separator byte

const (
	tab       separator = '\t'
	comma     separator = ','
	semicolon separator = ';'
	pipe      separator = '|'
	spaces    separator = ' ' // any run of spaces and tabs

	// separators are in order of preference.
	separators = "\t,;| "
)

func (s separator) String() string {
	switch s {
	case tab:
		return "tab"
	case comma:
		return "comma"
	case semicolon:
		return "semicolon"
	case pipe:
		return "pipe"
	case spaces:
		return "space"
	default:
		return show(string(rune(s)))
	}
}

// index is the position of the first separator in text, or its length.
func (s separator) index(text string) int {
	for i := range len(text) {
		if text[i] == byte(s) || s == spaces && text[i] == '\t' {
			return i
		}
	}
	return len(text)
}

func (s separator) skipPadding(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t' && s != tab) {
		text = text[1:]
	}
	return text
}

// declaredSeparator reads Excel's "sep=;" line.
func declaredSeparator(l line) (separator, bool) {
	text := strings.TrimPrefix(l.text, `"`)
	const prefix = "sep="
	if len(text) <= len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) ||
		strings.Trim(text[len(prefix)+1:], separators+`"`) != "" {
		return 0, false
	}
	sep := text[len(prefix)]
	return separator(sep), sep != '"' && sep < 0x80
}

// chooseSeparator picks the separator that a header shows, else the one that leaves the cleanest ids.
// Counting characters would not do: ids hold separators too, as in auth0|5f7c,auth0|9b21.
func chooseSeparator(lines []line, given columnsFlag) (separator, error) {
	for _, l := range lines[:min(len(lines), maxTitleRows+1)] {
		for _, sep := range []separator{tab, comma, semicolon, pipe} {
			if fields, err := split(nil, l.text, sep); err == nil && isHeader(fields, given) {
				return sep, nil
			}
		}
	}
	var best, tied separator
	least := math.MaxInt
	for _, sep := range []separator(separators) {
		switch cost, splits := sep.misfit(lines); {
		case !splits:
		case cost < least:
			best, tied, least = sep, 0, cost
		case cost == least && best != tab && sep != spaces:
			tied = sep
		}
	}
	first := lines[0]
	if best == 0 {
		if _, err := split(nil, first.text, comma); err != nil {
			return comma, nil //nolint:nilerr // Reading the row reports its quotes, or finds them closed on a later line.
		}
		return 0, first.errorf("%s is not two ids separated by a comma, tab, semicolon, pipe or space; %s", show(first.text), userAdvice)
	}
	if tied != 0 {
		return 0, first.errorf("%s could be separated by %v or by %v; add a first line that says which: sep=%c or sep=%c",
			show(first.text), best, tied, best, tied)
	}
	return best, nil
}

// misfit scores how unlike ids the first two fields of the lines are, and tells whether any line has two.
func (s separator) misfit(lines []line) (cost int, splits bool) {
	const odd, wrong = 1, 3
	var fields []field
	for _, l := range lines {
		var err error
		fields, err = split(fields[:0], l.text, s)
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
