// Package importer streams a file of history into a running server: an edge list, a table of posts, or events as JSON Lines.
//
// It reads the whole file to check it before it sends anything, so a file that is refused stores nothing.
// Everything that it sends is safe to repeat, so the way to resume a failed import is to run it again.
package importer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/services/importer/edgelist"
	"github.com/fanline/fanline/services/importer/posttable"
)

// maxExamples is how many rows a dry run puts into words.
const maxExamples = 5

// Options settle what a file leaves open.
type Options struct {
	// Table applies to an edge list or a table of posts.
	Table edgelist.Options
	// Posts applies to a table of posts.
	Posts posttable.Options
	// Progress, if set, is called at the start of each reading of the file, and its result is given the bytes read.
	Progress func(stage string) io.Writer
}

// Summary counts what the server acknowledged. The field for the file's format is set and the others are nil; all
// are nil if the file was refused, in which case nothing is stored.
type Summary struct {
	Follows *FollowCounts
	Events  *EventCounts
	Posts   *PostCounts
}

// Outcomes returns the counts of a file that was sent as events, or nil for an edge list.
func (s Summary) Outcomes() *EventCounts {
	if s.Posts != nil {
		return s.Posts.EventCounts
	}
	return s.Events
}

// Preview is what a file holds, as far as that can be told without a server.
type Preview struct {
	// Summary has none of the counts that only a server can give: those of new, repeated and outdated rows.
	Summary
	// Examples are the first rows, as sentences.
	Examples []string
}

// checked is a file of one format that has been read to its end without a fault.
type checked interface {
	preview() Preview
	send(ctx context.Context, c *client.Client, in *source) (Summary, error)
	close()
}

// Import stores the content of r, which may be gzip. If r cannot seek, it is copied to a temporary file. An invalid
// event does not stop it: that is counted and skipped. When a call fails, the summary so far is returned with the
// error. Import does not wait for the timelines that the server rebuilds in the background.
func Import(ctx context.Context, c *client.Client, r io.Reader, o Options) (Summary, error) {
	in := newSource(r, o.Progress)
	defer in.copy.close()
	file, err := check(ctx, in, o)
	if err != nil {
		return Summary{}, err
	}
	defer file.close()
	return file.send(ctx, c, in)
}

// DryRun reads all of r and refuses the files that Import would.
func DryRun(ctx context.Context, r io.Reader, o Options) (Preview, error) {
	in := &source{first: r, progress: o.Progress}
	if o.Table.As == edgelist.Posts { // the only format whose check may read the file again
		in = newSource(r, o.Progress)
		defer in.copy.close()
	}
	file, err := check(ctx, in, o)
	if err != nil {
		return Preview{}, err
	}
	defer file.close()
	return file.preview(), nil
}

func check(ctx context.Context, in *source, options Options) (checked, error) {
	o := options.Table
	if flag := options.Posts.FirstGiven(); flag != "" && o.As != edgelist.Posts {
		return nil, fmt.Errorf("%s is for a table of posts; pass --as posts, or leave it out", flag)
	}
	opened, err := in.open(ctx, "checking")
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(opened, 64<<10)
	// The header is asked first, because a post's text may have a line of JSON.
	start, _ := text.Peek(text.Size())
	mayBePosts, surelyPosts := posttable.Recognise(start, o)
	switch {
	case mayBePosts && o.As == edgelist.Posts:
		return checkPosts(ctx, text, in, options)
	case surelyPosts && o.As == "":
		return nil, errors.New("the header says that the file holds posts; pass --as posts, or --as follows if its rows really are follows")
	}
	switch isEvents, err := holdsEvents(text); {
	case err != nil:
		return nil, err
	case !isEvents && o.As == edgelist.Posts:
		return checkPosts(ctx, text, in, options)
	case !isEvents:
		file, err := checkEdges(text, o)
		if err != nil && mayBePosts && o.As == "" {
			err = fmt.Errorf("%w. If the file holds posts, pass --as posts", err)
		}
		return file, err
	}
	for _, flag := range []struct {
		name  string
		given bool
	}{{"columns", o.Columns != ""}, {"as", o.As != ""}, {"user", o.User != ""}, {"where", len(o.Where) > 0}, {"ignore", len(o.Ignore) > 0}} {
		if flag.given {
			return nil, fmt.Errorf("--%s is for edge lists and tables of posts, and the file holds JSON Lines", flag.name)
		}
	}
	return checkEvents(text)
}

func holdsEvents(text *bufio.Reader) (bool, error) {
	// A failed read shows up again, with its line, when a parser gets that far.
	start, _ := text.Peek(text.Size())
	switch {
	case jsonArray.Match(start):
		return false, errors.New("the file is a JSON array, not JSON Lines; convert it with `jq -c '.[]'`")
	case indentedJSON.Match(start):
		return false, errors.New("the file is indented JSON, and JSON Lines has one event on each line; convert it with `jq -c .`")
	}
	first := jsonLine.FindIndex(start)
	if first == nil {
		return false, nil
	}
	if bareCR.Match(start) {
		return false, errors.New("the file's lines end in CR, and JSON Lines ends them in LF or CRLF; convert it with `tr '\\r' '\\n'`")
	}
	// A script or a web page may have JSON on some of its lines.
	for above := range bytes.Lines(start[:first[0]]) {
		if err := edgelist.CheckFormat(string(above)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// A brace alone does not make JSON, since an id may be a {GUID}. Any early line counts, so that one damaged first
// line cannot get a file of events read as an edge list.
var (
	jsonLine     = regexp.MustCompile(`(?m)^[ \t]*\{[ \t]*["'][^"'\n]+["'][ \t]*:`)
	jsonArray    = regexp.MustCompile(`^\s*\[\s*(\{|\[|\]\s*$)`)
	bareCR       = regexp.MustCompile(`^[^\n]*\}\r+\{`)
	indentedJSON = regexp.MustCompile(`^\s*\{[ \t\r]*\n`)
)
