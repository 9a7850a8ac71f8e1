package graph

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/fanline/fanline/services/importer/edgelist"
)

var (
	postsName  = regexp.MustCompile(`^(n|num|numberof|total)?(posts?|tweets?|status(es)?|count|total|weight|n)(count|perday)?$`)
	authorName = regexp.MustCompile(`^(author|user|account|actor)?(id|did|name)?$`)
	// A table whose second column has such a name lists posts, and does not count them.
	listingName = regexp.MustCompile(`(id|at|time|timestamp|date|author|user|account)$`)
	// grouped is a whole number with marks between its thousands. pointGrouped may be one too, or a fraction.
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+$|^[1-9]\d{0,2}(\.\d{3}){2,}$`)
	pointGrouped = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	notDigit     = regexp.MustCompile(`\D`)
)

// ReadPosts reads a table of ids and how many posts each made, and returns the posts of each account. Unknown is the
// share of all posts that are by ids outside the graph, which are left out.
func (g *Graph) ReadPosts(r io.Reader) (posts []float64, unknown float64, err error) {
	table, idColumn, postsColumn, err := openPosts(r)
	if err != nil {
		return nil, 0, err
	}
	known := make(map[string]Account, g.Accounts())
	for a := range Account(g.Accounts()) {
		known[g.ID(a)] = a
	}
	posts = make([]float64, g.Accounts())
	var total float64
	for err = table.Next(); err == nil; err = table.Next() {
		id, err := table.ID(idColumn)
		if err != nil {
			return nil, 0, err
		}
		n, err := parsePosts(table.Value(postsColumn))
		if err != nil {
			return nil, 0, table.Fault(postsColumn, err)
		}
		total += n
		if a, found := known[id]; found {
			posts[a] += n
		} else {
			unknown += n
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, 0, err
	case total == 0:
		return nil, 0, errors.New("it counts no posts")
	case unknown == total:
		return nil, 0, errors.New("none of its posts is by an account of the graph: write the ids as the graph does")
	}
	return posts, unknown / total, nil
}

// openPosts finds the two columns by their names. In a table of only two, they are otherwise the id and then the posts.
func openPosts(r io.Reader) (table *edgelist.Table, idColumn, postsColumn int, err error) {
	text, err := edgelist.Decompress(r)
	if err != nil {
		return nil, 0, 0, err
	}
	var isData, isListing bool
	table, err = edgelist.NewTable(text, false, func(cells []string) bool {
		ids, counts := columnsNamed(authorName, cells), columnsNamed(postsName, cells)
		switch {
		case len(cells) == 2 && strings.IndexAny(strings.TrimSpace(cells[1]), "-0123456789") == 0:
			idColumn, postsColumn, isData = 0, 1, true
		case len(cells) == 2 && len(counts) == 1:
			idColumn, postsColumn = 1-counts[0], counts[0]
		case len(ids) == 1 && len(counts) == 1:
			idColumn, postsColumn = ids[0], counts[0]
		default:
			isListing = isListing || len(cells) == 2 && listingName.MatchString(edgelist.Squash(cells[1]))
			return false
		}
		return true
	})
	if isListing && (isData || err != nil) {
		return nil, 0, 0, errors.New("its header suggests a row for each post: give a row for each author, with an id and a number of posts")
	}
	if missing := new(edgelist.NoHeaderError); errors.As(err, &missing) {
		return nil, 0, 0, fmt.Errorf("each row must be an id and a number of posts, with a comma, tab, semicolon or pipe between them, "+
			"or lie below a header with one id and one posts column; found %s", edgelist.Show(strings.Join(missing.Candidate, ",")))
	}
	if err == nil && isData {
		table.HeaderIsData()
	}
	return table, idColumn, postsColumn, err
}

func columnsNamed(name *regexp.Regexp, header []string) (columns []int) {
	for i, cell := range header {
		if cell = edgelist.Squash(cell); cell != "" && name.MatchString(cell) {
			columns = append(columns, i)
		}
	}
	return columns
}

func parsePosts(text string) (float64, error) {
	if pointGrouped.MatchString(text) {
		return 0, errors.New("could be thousands or a fraction: write it in plain digits, or with other than three decimals")
	}
	if grouped.MatchString(text) {
		text = notDigit.ReplaceAllString(text, "")
	}
	n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || !(n >= 0 && n <= 1e15) {
		return 0, errors.New("is not a number of posts")
	}
	return n, nil
}
