package edgelist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxIDBytes is the length of the longest id.
const MaxIDBytes = 256

// reformattedNumber matches what spreadsheets and data frames make of a numeric id.
// An IPv4 address and a hexadecimal id such as 12e45 do not match.
var reformattedNumber = regexp.MustCompile(`^(` +
	`\d([.,]\d+[eE][-+]?|[eE]\+)\d+` + // 1.23E+17
	`|\d+[.,]0+` + // 42.0
	`|[1-9]\d{0,2}(([,'’ \x{a0}\x{202f}]\d{3})+|(\.\d{3}){1,2})([.,]00?)?` + // 1,234,567
	`)$`)

// checkID refuses a value that is not an id, or that was one until some program changed it.
// In a generated column, one of numbers or UUIDs, the words for a missing value are refused too.
func checkID(f field, generated bool) error {
	switch id := f.text; {
	case id == "":
		return errors.New("is empty")
	case len(id) > MaxIDBytes:
		return fmt.Errorf("is %d bytes long; the limit for an id is %d", len(id), MaxIDBytes)
	case generated && slices.Contains(placeholders, id) || id == `\N` || slices.Contains(spreadsheetErrors, id):
		return errors.New("marks a missing value or a total, not an id; repair or remove the row")
	case startsWithDigit(id) && strings.ContainsFunc(id, isNumberMark) && reformattedNumber.MatchString(id):
		return errors.New("looks like a number that a spreadsheet reformatted, which can lose digits; " +
			"export the file again with the id columns as text")
	case !utf8.ValidString(id):
		return errors.New("is not valid UTF-8; save the file as UTF-8")
	case strings.ContainsRune(id, utf8.RuneError):
		return errors.New("holds U+FFFD, the mark of text that was cut off or decoded wrongly; export the file again as UTF-8")
	case strings.ContainsRune(id, 0):
		return errors.New("holds a NUL byte")
	case strings.Contains(id, "\n"):
		return errors.New("runs over more than one line; look for a stray quote")
	case strings.HasPrefix(id, `="`) && strings.HasSuffix(id, `"`):
		return errors.New("is a spreadsheet formula; export the values instead")
	case f.quoted:
		return nil
	case id[0] == '\'' || strings.HasPrefix(id, "“") || strings.HasPrefix(id, "‘"):
		return errors.New(`starts with a quotation mark other than "; remove it, or put the id in double quotes if it belongs`)
	case strings.ContainsFunc(id, func(c rune) bool { return c < ' ' && c != '\t' }):
		return errors.New("holds a control character, such as a terminal's colour code; remove it, or put the id in double quotes if it belongs")
	case strings.Contains(id, "\t") || strings.Contains(id, " # ") || strings.ContainsAny(id[len(id)-1:], ",;"):
		return errors.New("seems to include a second kind of separator or a comment; remove it, or put the id in double quotes if it belongs")
	}
	return nil
}

var (
	placeholders      = strings.Fields("NULL null NaN nan NA N/A n/a <NA> None undefined - Total total TOTAL")
	spreadsheetErrors = strings.Fields("#N/A #REF! #VALUE! #NAME? #NUM! #NULL! #DIV/0!")
)

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

// isNumberMark spares plain numbers, hashes and UUIDs the cost of a regular expression.
func isNumberMark(c rune) bool { return c < '0' && c != '-' || c > 'z' }

// CheckID refuses an id from inside a cell, such as an array's element, if it shows damage.
func CheckID(id string) error { return checkID(field{text: id, quoted: true}, false) }
