package edgelist

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const maxIDBytes = 256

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
	id := f.text
	if id == "" {
		return errors.New("is empty")
	}
	if len(id) > maxIDBytes {
		return fmt.Errorf("is %d bytes long; the limit for an id is %d", len(id), maxIDBytes)
	}
	if generated && isPlaceholder(id) || id == `\N` || isSpreadsheetError(id) {
		return errors.New("marks a missing value or a total, not an account; repair or remove the row")
	}
	var seen byteClass
	for i := range len(id) {
		seen |= classOf(id[i])
	}
	if seen&unusualByte != 0 {
		if err := checkUnusualID(f); err != nil {
			return err
		}
	}
	if seen&^(digitByte|letterByte) != 0 && seen&digitByte != 0 && mayBeNumber(id) && reformattedNumber.MatchString(id) {
		return errors.New("looks like a number that a spreadsheet reformatted, which can lose digits; " +
			"export the file again with the id columns as text")
	}
	return nil
}

func checkUnusualID(f field) error {
	switch id := f.text; {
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

// byteClass lets ordinary ids pass after one look at each byte.
type byteClass uint8

const (
	digitByte byteClass = 1 << iota
	letterByte
	markByte // punctuation that is usual in ids
	unusualByte
)

func classOf(c byte) byteClass {
	switch {
	case '0' <= c && c <= '9':
		return digitByte
	case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
		return letterByte
	case c == '-' || c == '_' || c == ':' || c == '.' || c == '@' || c == '/':
		return markByte
	default:
		return unusualByte
	}
}

// mayBeNumber spares UUIDs and names the cost of a regular expression.
func mayBeNumber(id string) bool {
	return classOf(id[0]) == digitByte && classOf(id[len(id)-1]) == digitByte && strings.Count(id, "-") < 2
}

func isPlaceholder(value string) bool {
	switch value {
	case "NULL", "null", "NaN", "nan", "NA", "N/A", "n/a", "<NA>", "None", "undefined", "-", "Total", "total", "TOTAL":
		return true
	}
	return false
}

func isSpreadsheetError(value string) bool {
	switch value {
	case "#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#DIV/0!":
		return true
	}
	return false
}
