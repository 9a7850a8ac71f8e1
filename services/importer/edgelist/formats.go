package edgelist

import (
	"fmt"
	"regexp"
	"strings"
)

// otherFormats match a line of a file that is no table, though cutting it at spaces or commas may give two fields.
var otherFormats = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"JavaScript or other code", regexp.MustCompile(
		`^((var|let|const|export( const)?) )?[\w$.\[\]"']+ *= *[\[{]|^export default |^[\w$.]+\( *[\[{]|^<\?php|^#!/`)},
	{"HTML or XML", regexp.MustCompile(`^<([?!]|[\w:-]+(>$| [^<>]*=)|.*(</[\w:-]+| /)>)`)},
	{"SQL", regexp.MustCompile(`(?i)^(insert (ignore )?into \S+.*[(;]|(create|drop|alter) (table|database|schema) |copy .* from stdin|` +
		`(set|pragma) \S+ ?=|begin( transaction)?;$|/\*!|-- .*\bdump\b)`)},
	{"a graph description", regexp.MustCompile(`(?i)^((strict )?(di)?graph( \S+)? *[{\[]|\*vertices |@prefix )`)},
	{"YAML", regexp.MustCompile(`^- +[\w"']+: `)},
	{"a PDF or RTF document", regexp.MustCompile(`^(%PDF-|\{\\rtf)`)},
}

// CheckFormat refuses a line that shows its file to be code, markup or a database dump.
func CheckFormat(line string) error {
	line = strings.TrimSpace(line)
	for _, format := range otherFormats {
		if format.pattern.MatchString(line) {
			return fmt.Errorf("%s looks like %s, not a table; convert the file to CSV, with one row for each relation or post",
				Show(line), format.name)
		}
	}
	return nil
}

// checkFormat looks at the opening lines. It stops at a header, because the cells below one may hold any text.
func (s sample) checkFormat(header *row) error {
	if header != nil {
		s = s.before(header.number + 1)
	}
	for _, l := range s[:min(len(s), maxTitleRows)] {
		if err := CheckFormat(l.text); err != nil {
			return l.errorf("%w", err)
		}
	}
	return nil
}
