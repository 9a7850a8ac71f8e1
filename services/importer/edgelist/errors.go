package edgelist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// ErrNoEdges reports a file that holds no edge, which is far more often a failed export than an empty graph.
var ErrNoEdges = errors.New("the file has no edges: expected one row for each follow, such as alice,bob")

// LineError is a fault at a known place in the file.
type LineError struct {
	Line int // counted from 1, as an editor does
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }

// Show quotes text from the file for a message, shortened if it is long.
func Show(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		return strconv.Quote(string(runes[:most])) + "..."
	}
	return strconv.Quote(text)
}

// Argument quotes text from the file, where that is needed to paste it into a shell.
func Argument(text string) string {
	switch {
	case strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }):
		return Show(text)
	case strings.ContainsAny(text, " !\"#$&'()*;<>?[\\]`{|}~"):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
