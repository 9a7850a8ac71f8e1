// Package posttable streams posts from a table with a header, as databases and spreadsheets save it.
//
// A wrong guess could publish a private post or a deleted one, so where a file has two readings the package stops
// with the line, the value and the fix. Some things only the whole file can tell: the order of day and month, whether
// NULL is a word, and who wrote a post that is named by its id alone. So Check reads it to its end before File.Posts
// yields anything. docs/import.md lists the rules.
package posttable

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/importer/edgelist"
)

// Options are the flags that only a table of posts takes.
type Options struct {
	// Visibility holds VALUE=LEVEL for values of the visibility column, or LEVEL alone as the widest for any post.
	Visibility []string
	// DateOrder is "dmy", "mdy" or empty.
	DateOrder string
	// Escapes is "backslash", "none" or empty.
	Escapes string
}

// FirstGiven names a flag that is set, if any is.
func (o Options) FirstGiven() string {
	switch {
	case len(o.Visibility) > 0:
		return "--visibility"
	case o.DateOrder != "":
		return "--date-order"
	case o.Escapes != "":
		return "--escapes"
	}
	return ""
}

// Row is a post, and the line on which it starts.
type Row struct {
	domain.Post
	Line int
}

// File is a table in which every row is a valid post.
type File struct {
	// Layout says in one line how the file is read.
	Layout string
	// Counts has the number of posts of each visibility.
	Counts [domain.Direct + 1]int64
	// LeftOut counts the rows that fail --where.
	LeftOut int64

	table        edgelist.Options
	escapes      string
	naming       naming
	visibilities visibilities

	// The first reading settles these.
	settled    bool
	order      dateOrder
	writesNull bool
	authors    authors
}

// Check reads text, which is what edgelist.Decompress returned, to its end. If some references have no author, it
// reads the file twice more from again.
func Check(text io.Reader, again func() (io.Reader, error), table edgelist.Options, o Options) (*File, error) {
	f, err := newFile(table, o)
	if err != nil {
		return nil, err
	}
	if err := f.survey(text); err != nil {
		return nil, err
	}
	if len(f.authors.of) == 0 {
		return f, nil
	}
	for _, step := range []func(io.Reader) error{f.findAuthors, f.checkReferences} {
		if text, err = again(); err == nil {
			err = step(text)
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

func newFile(table edgelist.Options, o Options) (*File, error) {
	f := &File{table: table, escapes: o.Escapes, authors: authors{of: map[string]string{}, limit: maxAuthorBytes}}
	var known bool
	if f.order, known = map[string]dateOrder{"": eitherOrder, "dmy": dayFirst, "mdy": monthFirst}[o.DateOrder]; !known {
		return nil, fmt.Errorf("--date-order %s: give dmy or mdy", edgelist.Argument(o.DateOrder))
	}
	if o.Escapes != "" && o.Escapes != "backslash" && o.Escapes != "none" {
		return nil, fmt.Errorf("--escapes %s: give backslash or none", edgelist.Argument(o.Escapes))
	}
	var badNames, badLevels error
	f.naming, badNames = parseNaming(table)
	f.visibilities, badLevels = parseVisibilities(o.Visibility)
	return f, cmp.Or(badNames, badLevels)
}

// survey is the first reading.
func (f *File) survey(text io.Reader) error {
	r, err := f.newReader(text)
	if err != nil {
		return err
	}
	for row, err := range r.rows() {
		if err != nil {
			return err
		}
		f.Counts[row.Visibility]++
	}
	if f.Counts == [len(f.Counts)]int64{} {
		return r.table.ErrNoRows()
	}
	if f.order == eitherOrder && r.ambiguousDate != nil {
		return r.ambiguousDate
	}
	f.settled, f.Layout, f.LeftOut = true, r.layout(), int64(r.table.LeftOut())
	return nil
}

// findAuthors also reads the rows that --where leaves out: a reply still answers a post that was deleted.
func (f *File) findAuthors(text io.Reader) error {
	r, err := f.newReader(text)
	if err != nil {
		return err
	}
	for {
		if err := r.table.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !f.authors.wants(r.value(idField)) {
			continue
		}
		key, err := r.key()
		if err != nil {
			return err
		}
		if err := f.authors.offer(key.ID, key.Author); err != nil {
			return r.fault(idField, err)
		}
	}
}

func (f *File) checkReferences(text io.Reader) error {
	for _, err := range f.Posts(text) {
		if err != nil {
			return err
		}
	}
	return nil
}

// Posts reads the file again, and yields the rows that meet --where. An error ends it.
func (f *File) Posts(text io.Reader) iter.Seq2[Row, error] {
	r, err := f.newReader(text)
	if err != nil {
		return func(yield func(Row, error) bool) { yield(Row{}, err) }
	}
	return r.rows()
}
