package edgelist

import (
	"slices"
	"strings"
	"unicode"
)

// commentHeader finds the last of the opening comments that names the columns, as SNAP's files have.
// Such a comment need not use the separator of the rows, and may have a label: "# Columns: to, from".
func (l *layout) commentHeader(opening sample, given columnsFlag) (row, bool) {
	for _, candidate := range slices.Backward(opening) {
		text, isComment := candidate.comment()
		if !isComment {
			continue
		}
		if _, afterLabel, found := strings.Cut(text, ": "); found {
			text = afterLabel
		}
		for _, sep := range append([]*separator{l.sep}, usualSeparators...) {
			fields, err := split(strings.TrimSpace(text), sep)
			r := row{line: candidate, fields: fields}
			if err == nil && isHeader(fields, given) && l.linesUp(r, sep, given) {
				return r, true
			}
		}
	}
	return row{}, false
}

// linesUp reports whether the names in a comment stand over the columns, and are not just words in a sentence.
func (l *layout) linesUp(r row, sep *separator, given columnsFlag) bool {
	if r.used() > l.width {
		return false
	}
	if isHeader(r.fields[:2], given) {
		return true
	}
	isSentence := sep == spaces && !given.named() &&
		slices.ContainsFunc(r.fields, func(f field) bool { return roleOf(f.text) == noRole })
	return r.used() == l.width && !isSentence
}

// checkNoHintOfReversal refuses to assume the usual order under a comment such as "# followee <- follower".
func checkNoHintOfReversal(opening sample) error {
	for _, l := range opening {
		text, _ := l.comment()
		var seen []role
		for _, word := range strings.FieldsFunc(text, func(c rune) bool { return !unicode.IsLetter(c) }) {
			r := roleOf(word)
			isPlainEnglish := slices.Contains([]string{"from", "to", "follows", "following", "followed"}, strings.ToLower(word))
			if r >= followerRole && r <= targetRole && !isPlainEnglish {
				seen = append(seen, r)
			}
		}
		if len(seen) >= 2 && seen[1].follows(seen[0]) {
			return l.errorf("the comment %s names the followee first; pass --columns 2,1 if column 2 follows column 1, "+
				"or else --columns 1,2", Show(l.text))
		}
	}
	return nil
}

// checkIsComment refuses a line that starts with a comment marker but may hold data: ids can start with # or %.
func (l *layout) checkIsComment(candidate line, text string) error {
	if strings.HasPrefix(text, "MatrixMarket") {
		return candidate.errorf("this is a Matrix Market file, whose first row is a size, not an edge; remove this line and that row")
	}
	if text == "" || text[0] == ' ' || text[0] == '\t' {
		return nil
	}
	fields, err := split(candidate.text, l.sep)
	r := row{line: candidate, fields: fields}
	if err != nil || !r.hasWidth(l.width) || r.cell(l.follower) == "" || r.cell(l.followee) == "" {
		return nil //nolint:nilerr // What cannot be a row is a comment.
	}
	marked := r.cell(0)
	if slices.Contains(spreadsheetErrors, marked) {
		return candidate.errorf("%s is a spreadsheet's error value; repair or remove the row", Show(marked))
	}
	inGenerated := l.follower == 0 && l.generated[0] || l.followee == 0 && l.generated[1]
	if inGenerated || shapeOf(marked) == proseShape {
		return nil
	}
	return candidate.errorf("%s could be a comment or an edge; put a space after the %s of a comment, or put %s in double quotes",
		Show(candidate.text), marked[:1], marked)
}
