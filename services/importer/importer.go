// Package importer streams a file of history into a running server: an edge list, or events as JSON Lines.
//
// Everything that it sends is safe to repeat, so the way to resume a failed import is to run it again.
package importer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/edgelist"
)

// Options settle what a file leaves open.
type Options struct {
	// Columns names an edge list's follower and followee columns; see edgelist.Options.
	Columns string
}

// Summary counts what the server acknowledged. The field for the file's format is set and the other is nil; both
// are nil if the file could not be read at all.
type Summary struct {
	Follows *FollowCounts
	Events  *EventCounts
}

// Import stores the content of r, which may be gzip. When the file turns out to be faulty, everything above the
// fault is still stored, and the summary is returned with the error. An invalid event is not such a fault: it is
// counted and skipped. Import does not wait for the timelines that the server rebuilds in the background.
func Import(ctx context.Context, c *client.Client, r io.Reader, o Options) (Summary, error) {
	text, err := decode(r)
	if err != nil {
		return Summary{}, err
	}
	// A failed read shows up again, with its line, when a parser gets that far.
	start, _ := text.Peek(text.Size())
	switch {
	case jsonArray.Match(start):
		return Summary{}, errors.New("the file is a JSON array, not JSON Lines; convert it with `jq -c '.[]'`")
	case indentedJSON.Match(start):
		return Summary{}, errors.New("the file is indented JSON, and JSON Lines has one event on each line; convert it with `jq -c .`")
	case !jsonLine.Match(start):
		counts, err := importFollows(ctx, c, text, o.Columns)
		return Summary{Follows: counts}, err
	case bareCR.Match(start):
		return Summary{}, errors.New("the file's lines end in CR, and JSON Lines ends them in LF or CRLF; convert it with `tr '\\r' '\\n'`")
	case o.Columns != "":
		return Summary{}, errors.New("--columns is for edge lists, and the file holds JSON Lines")
	}
	counts, err := importEvents(ctx, c, text)
	return Summary{Events: counts}, err
}

// A brace alone does not make JSON, since an id may be a {GUID}. Any early line counts, so that one damaged first
// line cannot get a file of events read as an edge list.
var (
	jsonLine     = regexp.MustCompile(`(?m)^[ \t]*\{[ \t]*["'][^"'\n]+["'][ \t]*:`)
	jsonArray    = regexp.MustCompile(`^\s*\[\s*(\{|\[|\]\s*$)`)
	bareCR       = regexp.MustCompile(`^[^\n]*\}\r+\{`)
	indentedJSON = regexp.MustCompile(`^\s*\{[ \t\r]*\n`)
)

// decode unpacks r and turns it into UTF-8 without a byte-order mark.
func decode(r io.Reader) (*bufio.Reader, error) {
	plain, err := edgelist.Decompress(r)
	if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), 64<<10), nil
}
