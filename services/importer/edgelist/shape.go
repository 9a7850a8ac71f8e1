package edgelist

import (
	"regexp"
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
	addressShape // did:plc:…, a@b.example, a URL
	symbolShape  // only punctuation, such as ->
	proseShape   // holds a space or ends in a colon
	tokenShape   // anything else: alice, u17
)

var (
	integerPattern = regexp.MustCompile(`^[-+]?\d+$`)
	decimalPattern = regexp.MustCompile(`^[-+]?\d*[.,]\d+$`)
	datePattern    = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d?:\d\d:\d\d)($|[T ])`)
	uuidPattern    = regexp.MustCompile(`^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$`)
	addressPattern = regexp.MustCompile(`^[^\s:@]*[:@]\S+$`)
	symbolPattern  = regexp.MustCompile(`^[[:punct:]→←]+$`)
	// wordsPattern matches what could as well be a column's name as an id.
	wordsPattern = regexp.MustCompile(`^\pL[\pL\pM _()-]*$`)
	// numberedPattern matches generated names: V1, node_2, Column 1.
	numberedPattern = regexp.MustCompile(`^(\pL[\pL _.]*)(\d)$`)
)

func shapeOf(value string) shape {
	switch {
	case value == "":
		return emptyShape
	case integerPattern.MatchString(value):
		return integerShape
	case decimalPattern.MatchString(value):
		return decimalShape
	case datePattern.MatchString(value):
		return dateShape
	case uuidPattern.MatchString(value):
		return uuidShape
	case symbolPattern.MatchString(value):
		return symbolShape
	case strings.Contains(value, " ") || strings.HasSuffix(value, ":"):
		return proseShape
	case addressPattern.MatchString(value):
		return addressShape
	default:
		return tokenShape
	}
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

// resembles reports whether some value in the column has the shape of value.
func (t table) resembles(column int, value string) bool {
	want := shapeOf(value)
	for _, r := range t {
		if shapeOf(r.cell(column)) == want {
			return true
		}
	}
	return false
}

// standsOut reports whether value is text on top of a column that holds none, as a name is above numbers.
func (t table) standsOut(column int, value string) bool {
	for _, r := range t {
		// A header repeats where files were joined.
		if r.cell(column) != value && shapeOf(r.cell(column)).isText() {
			return false
		}
	}
	return shapeOf(value).isText() && t.usual(column) != emptyShape && !t.usual(column).isText()
}

// mentions reports whether either id of r is in a row with other ids, which a column's name would not be.
func (t table) mentions(r row, c columns) bool {
	a, b := r.cell(c.follower), r.cell(c.followee)
	for _, other := range t {
		x, y := other.cell(c.follower), other.cell(c.followee)
		if (x != a || y != b) && (x == a || x == b || y == a || y == b) {
			return true
		}
	}
	return false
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
