package edgelist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// filter reads the columns beside the ids: it applies --where, and refuses a row that one of them casts doubt on.
type filter struct {
	layout      *layout
	conditions  []condition
	extras      []extra
	description string

	leftOut int
	// rejected are the first distinct values that left a row out. They are shown, so that a misspelt one is noticed.
	rejected []string
}

// condition is every --where on one column.
type condition struct {
	column       int
	anyOf, notOf []string
	exact        bool // ids differ by letter case, and states do not
}

// newSelection reads --where, and returns the columns that --ignore names.
func newSelection(l *layout, o Options) (f filter, ignored []int, err error) {
	f.layout = l
	for _, text := range o.Where {
		if err := f.addCondition(text); err != nil {
			return f, nil, fmt.Errorf("--where %s: %w", Argument(text), err)
		}
	}
	for _, name := range o.Ignore {
		column, err := l.findColumn(name)
		if err != nil {
			return f, nil, fmt.Errorf("--ignore %s: %w", Argument(name), err)
		}
		ignored = append(ignored, column)
	}
	return f, ignored, nil
}

// chooses reports whether --where names the values that a column may have.
func (f *filter) chooses(column int) bool {
	return slices.ContainsFunc(f.conditions, func(c condition) bool { return c.column == column && len(c.anyOf) > 0 })
}

func (f *filter) errNoneLeft() error {
	return fmt.Errorf("--where leaves out every row: they have %s", f.valuesLeftOut())
}

// flagName is what --where and --ignore call a column: its name or, if that would not find it, its number.
func (l *layout) flagName(column int) string {
	name := l.name(column)
	if found, err := l.findColumn(name); err != nil || found != column || strings.Contains(name, "=") {
		return strconv.Itoa(column + 1)
	}
	return name
}

func newFilter(l *layout, body table, o Options) (filter, error) {
	f, ignored, err := newSelection(l, o)
	if err != nil {
		return f, err
	}
	for column := range l.width {
		if o.IgnoreAll || column == l.follower || column == l.followee || slices.Contains(ignored, column) {
			continue
		}
		e := newExtra(column, l.name(column), body, l.kind)
		e.chosen = f.chooses(column)
		if e.setsReposts() && l.kind != Follows || !e.setsReposts() && e.chosen && o.As != "" {
			continue
		}
		if e.setsReposts() {
			f.description += ", " + l.describe(column) + " sets hideReposts"
		}
		f.extras = append(f.extras, e)
	}
	return f, nil
}

func (f *filter) addCondition(text string) error {
	name, value, found := strings.Cut(text, "=")
	if !found {
		return errors.New("give COLUMN=VALUE, such as status=accepted")
	}
	name, negated := strings.CutSuffix(name, "!")
	column, err := f.layout.findColumn(name)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(f.conditions, func(c condition) bool { return c.column == column })
	if at < 0 {
		at = len(f.conditions)
		f.conditions = append(f.conditions, condition{column: column, exact: column == f.layout.follower || column == f.layout.followee})
	}
	if c := &f.conditions[at]; negated {
		c.notOf = append(c.notOf, strings.TrimSpace(value))
	} else {
		c.anyOf = append(c.anyOf, strings.TrimSpace(value))
	}
	return nil
}

// findColumn takes a name from the header, or a number counted from 1.
func (l *layout) findColumn(name string) (int, error) {
	name = strings.TrimSpace(name)
	if l.header != nil && name != "" {
		if column := indexOfName(l.header.fields, name); column >= 0 {
			return column, nil
		}
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= l.width {
		return n - 1, nil
	}
	if l.header == nil {
		return 0, fmt.Errorf("the file has no header, so give a column's number, from 1 to %d", l.width)
	}
	return 0, fmt.Errorf("the header %s does not have exactly one column %s; give a name from it, or a number from 1 to %d",
		Show(l.header.text), Show(name), l.width)
}

// keeps reports whether the row meets every condition, and counts it if not.
func (f *filter) keeps(r *row) bool {
	for _, c := range f.conditions {
		value := strings.TrimSpace(r.cell(c.column))
		matches := func(want string) bool {
			return value == want || !c.exact && (strings.EqualFold(value, want) || want == "" && IsNull(value) || sameTruth(value, want))
		}
		if len(c.anyOf) > 0 && !slices.ContainsFunc(c.anyOf, matches) || slices.ContainsFunc(c.notOf, matches) {
			f.leftOut++
			if len(f.rejected) <= maxRejected && !slices.Contains(f.rejected, value) {
				f.rejected = append(f.rejected, value)
			}
			return false
		}
	}
	return true
}

// sameTruth lets active=true match the t of PostgreSQL and the 1 of MySQL.
func sameTruth(a, b string) bool {
	x, knownX := Truth(a)
	y, knownY := Truth(b)
	return knownX && knownY && x == y
}

// check refuses a row that may not be a current relation, and reports whether it is a follow without reposts.
func (f *filter) check(r *row) (hideReposts bool, err error) {
	l := f.layout
	for _, e := range f.extras {
		value := strings.TrimSpace(r.cell(e.column))
		if !e.passes(value, l.kind) {
			return false, r.errorf("%s in %s %w", Show(value), l.describe(e.column), e.refusal(l.flagName(e.column), value, l.kind))
		}
		hideReposts = hideReposts || e.hides(value)
	}
	return hideReposts, nil
}

const maxRejected = 8

func (f *filter) valuesLeftOut() string {
	shown := make([]string, min(len(f.rejected), maxRejected))
	for i := range shown {
		shown[i] = Show(f.rejected[i])
	}
	if len(f.rejected) > maxRejected {
		shown = append(shown, "other values")
	}
	return strings.Join(shown, " or ")
}
