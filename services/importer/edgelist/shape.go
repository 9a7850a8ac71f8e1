package edgelist

import (
	"regexp"
	"slices"
	"strings"
)

// shape is the look of a value. A row whose values look unlike those below it is not one of them.
type shape int

const (
	emptyShape shape = iota
	integerShape
	decimalShape
	dateShape
	uuidShape
	symbolShape  // only punctuation, such as ->
	proseShape   // holds a space or ends in a colon
	addressShape // did:plc:…, a@b.example, a URL
	tokenShape   // anything else: alice, u17
)

var (
	// shapePatterns are tried in order.
	shapePatterns = [...]*regexp.Regexp{
		emptyShape:   regexp.MustCompile(`^$`),
		integerShape: regexp.MustCompile(`^[-+]?\d+$`),
		decimalShape: regexp.MustCompile(`^[-+]?\d*[.,]\d+$`),
		dateShape:    regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?:\d\d:\d\d)($|[T ])`),
		uuidShape:    regexp.MustCompile(`^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$`),
		symbolShape:  regexp.MustCompile(`^[[:punct:]→←]+$`),
		proseShape:   regexp.MustCompile(` |:$`),
		addressShape: regexp.MustCompile(`^[^\s:@]*[:@]\S+$`),
		tokenShape:   regexp.MustCompile(``),
	}
	// wordsPattern matches what could as well be a column's name as an id.
	wordsPattern = regexp.MustCompile(`^\pL[\pL\pM _()-]*$`)
	// numberedPattern matches generated names: V1, node_2, Column 1.
	numberedPattern = regexp.MustCompile(`^(\pL[\pL _.]*)(\d)$`)
)

func shapeOf(value string) shape {
	return shape(slices.IndexFunc(shapePatterns[:], func(p *regexp.Regexp) bool { return p.MatchString(value) }))
}

// isText reports whether a column's name or a title could have this shape.
func (s shape) isText() bool { return s == tokenShape || s == proseShape }

// table is sampled rows, with questions about their columns.
type table []row

// usual is the shape of more than half of a column's values, or emptyShape.
func (t table) usual(column int) shape {
	var counts [tokenShape + 1]int
	for _, r := range t {
		s := shapeOf(r.cell(column))
		if counts[s]++; counts[s] > len(t)/2 {
			return s
		}
	}
	return emptyShape
}

// has reports whether some value in the column passes the test.
func (t table) has(column int, test func(string) bool) bool {
	return slices.ContainsFunc(t, func(r row) bool { return test(r.cell(column)) })
}

func all[T any](values []T, test func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !test(v) })
}

// resembles reports whether some value in the column has the shape of value.
func (t table) resembles(column int, value string) bool {
	want := shapeOf(value)
	return t.has(column, func(v string) bool { return shapeOf(v) == want })
}

// standsOut reports whether value is text on top of a column that holds none, as a name is above numbers.
func (t table) standsOut(column int, value string) bool {
	// The value itself may be there again: a header repeats where files were joined.
	return shapeOf(value).isText() && !t.has(column, func(v string) bool { return v != value && shapeOf(v).isText() }) &&
		t.usual(column) != emptyShape && !t.usual(column).isText()
}

// mentions reports whether either id of r is in a row with other ids, which a column's name would not be.
func (t table) mentions(r row, c columns) bool {
	a, b := r.cell(c.follower), r.cell(c.followee)
	return slices.ContainsFunc(t, func(other row) bool {
		x, y := other.cell(c.follower), other.cell(c.followee)
		return (x != a || y != b) && (x == a || x == b || y == a || y == b)
	})
}

// width is the number of fields, at least 2, that suits the most rows. Earlier rows win a tie.
func (t table) width() int {
	best, most := 2, 0
	tried := map[int]bool{}
	for _, candidate := range t {
		width := candidate.used()
		if width < 2 || tried[width] {
			continue
		}
		tried[width] = true
		suited := 0
		for _, r := range t {
			if r.hasWidth(width) {
				suited++
			}
		}
		if suited > most {
			best, most = width, suited
		}
	}
	return best
}

// values lists a column's distinct values, without the empty one.
func (t table) values(column int) []string {
	var values []string
	for _, r := range t {
		if r.cell(column) != "" {
			values = append(values, r.cell(column))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// holdsStates reports a column in which most values are words such as true or pending. A lone letter may be an id.
func (t table) holdsStates(column int) bool {
	count := 0
	for _, r := range t {
		value := r.cell(column)
		if _, isState := stateWords[strings.ToLower(value)]; isState || len(value) > 1 && isBooleanWord(value) {
			count++
		}
	}
	return count > len(t)/2
}

// holdsLabels reports a column in which every value ends in a colon, as the keys of YAML do.
func (t table) holdsLabels(column int) bool {
	return all(t, func(r row) bool { return strings.HasSuffix(r.cell(column), ":") })
}

// isNumbered reports whether the first column counts the rows.
func (t table) isNumbered() bool {
	firsts := make([]field, len(t))
	for i, r := range t {
		firsts[i] = r.fields[0]
	}
	return len(t) >= 3 && (firsts[0].text == "0" || firsts[0].text == "1") && countsUp(firsts)
}
