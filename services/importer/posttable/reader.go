package posttable

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/importer/edgelist"
)

// reader is one reading of a file.
type reader struct {
	file    *File
	table   *edgelist.Table
	columns [fieldCount]int
	guards  []guard

	ambiguousDate  error // of the first date that has two readings
	halfReferences int   // with an author and no id
}

func (f *File) newReader(text io.Reader) (*reader, error) {
	t, err := edgelist.NewTable(text, f.escapes == "backslash", f.naming.isHeader)
	if err != nil {
		return nil, f.naming.explain(err)
	}
	names := t.Names()
	if err := t.Select(f.table, f.naming.first(idField, names), f.naming.first(authorField, names)); err != nil {
		return nil, err
	}
	for column := range names {
		if t.Ignored(column) {
			names[column] = ""
		}
	}
	r := &reader{file: f, table: t}
	if r.columns, err = f.naming.locate(names); err != nil {
		return nil, err
	}
	for _, ref := range []field{replyField, repostField, quoteField} {
		if r.columns[ref] == absent {
			r.columns[ref+1] = absent // which leaves that column to a guard
		}
	}
	for column, name := range names {
		if !t.Ignored(column) && !slices.Contains(r.columns[:], column) {
			r.guards = append(r.guards, guard{column: column, meaning: meaningOf(name, r.columns)})
		}
	}
	if name := filepath.Base(f.table.Path); !r.knowsVisibility() && hidingName.MatchString(edgelist.WordsOf(name)) {
		return nil, fmt.Errorf("the name %s says that the posts may not be for all to see, and no column says who may; "+
			"leave the file out, or pass --visibility public, followers or direct", edgelist.Show(name))
	}
	return r, nil
}

func (r *reader) knowsVisibility() bool {
	return r.columns[visibilityField] != absent || r.file.visibilities.hasWidest
}

func (r *reader) rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for {
			err := r.table.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && !r.table.Kept() {
				continue
			}
			row := Row{Line: r.table.Line()}
			if err == nil {
				err = r.read(&row.Post)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func (r *reader) value(f field) string {
	if r.columns[f] == absent {
		return ""
	}
	return r.table.Value(r.columns[f])
}

func (r *reader) fault(f field, err error) error {
	if err == nil {
		return nil
	}
	return r.table.Fault(r.columns[f], err)
}

func (r *reader) read(p *domain.Post) (err error) {
	if p.PostKey, err = r.key(); err != nil {
		return err
	}
	for i := range r.guards {
		if err := r.guards[i].check(r.table); err != nil {
			return err
		}
	}
	var errs [3]error
	p.ReplyTo, errs[0] = r.reference(replyField)
	p.RepostOf, errs[1] = r.reference(repostField)
	p.QuoteOf, errs[2] = r.reference(quoteField)
	if err := cmp.Or(cmp.Or(errs[:]...), r.readDate(p), r.readText(p), r.readAudience(p), r.readLabels(p)); err != nil {
		return err
	}
	if err := p.Check(); err != nil {
		return &edgelist.LineError{Line: r.table.Line(), Err: err}
	}
	return nil
}

func (r *reader) key() (key domain.PostKey, err error) {
	key.Author = r.file.table.User
	if key.ID, err = r.table.ID(r.columns[idField]); err == nil && key.Author == "" {
		key.Author, err = r.table.ID(r.columns[authorField])
	}
	return key, err
}

// reference returns nil for none. The first reading notes the authors to look up, and leaves out those references.
func (r *reader) reference(f field) (*domain.PostKey, error) {
	author, hasAuthor := r.value(f+1), !isNull(r.value(f+1))
	if edgelist.IsNull(r.value(f)) {
		if !edgelist.IsNull(author) {
			r.halfReferences++
		}
		return nil, nil
	}
	id, err := r.table.ID(r.columns[f])
	mayMeanNone := id == "0" || id == "-1"
	switch {
	case err != nil, mayMeanNone && author == id:
		return nil, err
	case hasAuthor:
		author, err = r.table.ID(r.columns[f+1])
		return &domain.PostKey{Author: author, ID: id}, err
	case !r.file.settled:
		return nil, r.fault(f, r.file.authors.want(id))
	case r.file.authors.of[id] != "":
		return &domain.PostKey{Author: r.file.authors.of[id], ID: id}, nil
	case mayMeanNone:
		return nil, nil
	}
	name := r.table.FlagName(r.columns[f])
	return nil, r.fault(f, fmt.Errorf("names a post that is not in the file, so its author is unknown; export the author in a column %s, "+
		"leave out this row with --where %s, or drop every such reference with --ignore %s", f+1, edgelist.Argument(name+"!="+id), edgelist.Argument(name)))
}

func (r *reader) readDate(p *domain.Post) error {
	at, shown, err := parseDate(r.value(createdField), r.file.order)
	switch {
	case err != nil, shown == anyOrder:
	case shown == eitherOrder:
		if r.ambiguousDate == nil {
			r.ambiguousDate = r.fault(createdField, errors.New("could have the day or the month first, and no date in the file shows which; pass --date-order dmy or --date-order mdy"))
		}
	case r.file.order == eitherOrder:
		r.file.order = shown
	case r.file.order != shown:
		err = errors.New("has its day and month in another order than an earlier date or --date-order; export the dates as 2026-03-01")
	}
	p.CreatedAt = domain.MicrosOf(at)
	return r.fault(createdField, err)
}

func (r *reader) readText(p *domain.Post) error {
	column := r.columns[textField]
	if column == absent {
		return nil
	}
	for other := range r.table.Width() {
		r.file.writesNull = r.file.writesNull || other != column && r.table.Value(other) == "NULL"
	}
	text, quoted := r.table.Text(column)
	switch {
	case !quoted && (text == `\N` || text == "NULL" && r.file.writesNull), p.RepostOf != nil && isNull(text):
	case !utf8.ValidString(text):
		return r.fault(textField, errors.New("is not valid UTF-8; save the file as UTF-8"))
	case r.file.escapes == "" && r.table.MayBeEscaped(column):
		return r.fault(textField, errors.New("has a backslash that may start an escape; pass --escapes backslash if MySQL or "+
			"PostgreSQL's text format wrote the file, and --escapes none to keep the text as it stands"))
	default:
		p.Text = text
	}
	return nil
}

func (r *reader) readAudience(p *domain.Post) (err error) {
	p.Visibility = r.file.visibilities.widest
	if r.columns[visibilityField] != absent {
		if p.Visibility, err = r.file.visibilities.of(r.value(visibilityField)); err != nil {
			return r.fault(visibilityField, err)
		}
	}
	value := r.value(audienceField)
	if p.Audience, err = parseList(value); err != nil || len(p.Audience) == 0 {
		return r.fault(audienceField, err)
	}
	if !r.knowsVisibility() {
		return r.fault(audienceField, errors.New("may limit who sees the post, and no column gives a visibility; add one, or pass --visibility public, followers or direct"))
	}
	// 1,234 is not the accounts 1 and 234.
	if strings.Trim(value, "0123456789,") == "" && len(value) <= edgelist.MaxIDBytes {
		err = edgelist.CheckID(value)
	}
	for _, id := range p.Audience {
		err = cmp.Or(err, edgelist.CheckID(id))
	}
	return r.fault(audienceField, err)
}

func (r *reader) readLabels(p *domain.Post) (err error) {
	if language := r.value(languageField); !isNull(language) {
		p.Language = language
	}
	p.Topics, err = parseList(r.value(topicsField))
	return r.fault(topicsField, err)
}

// layout describes a reading that has reached the end.
func (r *reader) layout() string {
	parts, names := []string{r.table.Layout()}, r.table.Names()
	for f, column := range r.columns {
		if column != absent {
			parts = append(parts, fmt.Sprintf("%s from %s", field(f), edgelist.Show(names[column])))
		}
	}
	if !r.knowsVisibility() {
		parts = append(parts, "every post public")
	}
	if order := map[dateOrder]string{dayFirst: "day first", monthFirst: "month first"}[r.file.order]; order != "" {
		parts = append(parts, order)
	}
	if r.halfReferences > 0 {
		parts = append(parts, fmt.Sprintf("references dropped for having an author but no id: %d", r.halfReferences))
	}
	var unread []string
	for _, g := range r.guards {
		unread = append(unread, edgelist.Show(names[g.column]))
	}
	if unread != nil {
		parts = append(parts, "not imported: "+strings.Join(unread, " "))
	}
	return strings.Join(parts, ", ")
}
