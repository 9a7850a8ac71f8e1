package importer

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fanline/fanline/services/importer/edgelist"
)

// ReadUsers reads a list of accounts, one id on each line, plain or gzip. Blank lines and padding are dropped. An
// id in double quotes may hold padding and backslash escapes, which is how commands print ids.
func ReadUsers(r io.Reader) ([]string, error) {
	text, err := edgelist.Decompress(r)
	if err != nil {
		return nil, err
	}
	var users []string
	for l, err := range lines(text) {
		if err != nil {
			return nil, err
		}
		id := string(l.text)
		if !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
			return nil, fmt.Errorf("line %d: expected one id in UTF-8, with no tab or other control character", l.number)
		}
		if strings.HasPrefix(id, `"`) {
			if id, err = strconv.Unquote(id); err != nil || !utf8.ValidString(id) {
				return nil, fmt.Errorf("line %d: expected one id, and the line starts with a quote but is not one quoted string", l.number)
			}
		}
		if id == "" || len(id) > edgelist.MaxIDBytes {
			return nil, fmt.Errorf("line %d: an id is 1 to %d bytes", l.number, edgelist.MaxIDBytes)
		}
		users = append(users, id)
	}
	if len(users) == 0 {
		return nil, errors.New("the file names no account: expected one id on each line")
	}
	return users, nil
}
