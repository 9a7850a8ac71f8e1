package edgelist

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// meaning is what a column beside the ids can say about its row.
type meaning int

const (
	unknown      meaning = iota // only a value such as "pending" says anything
	freeText                    // as unknown, but a state word among other words is chance: "Ken Block"
	state                       // status, type: every value has to be one that means a current relation
	trueIfHeld                  // accepted, is_active, approved_at
	trueIfEnded                 // pending, deleted_at, blocked
	showsReposts                // Mastodon's "Show boosts"
	hidesReposts
)

// meanings are tried in order, on a name without case or punctuation.
var meanings = []struct {
	meaning meaning
	pattern *regexp.Regexp
}{
	{showsReposts, regexp.MustCompile(`^(show|showing|want|with|include)(boosts|reblogs|reposts|retweets|renotes)$`)},
	{hidesReposts, regexp.MustCompile(`^(hide|mute|no)(boosts|reblogs|reposts|retweets|renotes)$`)},
	{freeText, regexp.MustCompile(`notif|mutual|recipro|back$|verified|favou?rite|count$|^last(active|seen)|^request(ed)?(at|on|date|time)$|` +
		`^(relation(ship)?|rel|event|request|block|mute)id$|^(follower|followee|user|display|screen|full)?name$|^(notes?|bio|comment|ur[il])$`)},
	{state, regexp.MustCompile(`status|state(id|code)?$|type|kind|^rel(ation(ship)?)?$|^(inter)?action$|^(op|operation|event|verb|stage)$`)},
	{trueIfEnded, regexp.MustCompile(`pending|request|await|delet|remov|unfollow|unblock|unmut|unsubscr|block|mute|reject|declin|denied|revok|` +
		`cancel|expir|inactiv|deactiv|disabl|archiv|suspend|banned|hidden|discard|destroy|tombston|invalid|un(approv|confirm|accept)|` +
		`(need|require)s?approv|until|^validto$|^(is)?end(s|ed)?(at|on|date|time)?$`)},
	{trueIfHeld, regexp.MustCompile(`accept|approv|confirm|active|enabled|^(is)?(valid|current|follow(s|ed|ing)?|sign)$`)},
}

// stateWords gives the kind of row that a value names: none for a current relation of whatever kind is imported.
var stateWords = func() map[string]Kind {
	words := map[string]Kind{}
	for kind, list := range map[Kind]string{
		"":       "accepted approved active confirmed directed",
		Follows:  "follow follows followed following",
		Mutes:    "mute mutes muted muting",
		Blocks:   "block blocks blocked blocking",
		requests: "pending request requests requested invited awaiting waiting unapproved unconfirmed",
		unrelated: "unfollow unfollows unfollowed unblock unblocked unmute unmuted rejected declined denied deleted delete removed " +
			"revoked cancelled canceled expired ended inactive disabled banned suspended ignored archived hidden",
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = kind
		}
	}
	return words
}()

// Squash drops the letter case and punctuation of a name.
func Squash(name string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

func meaningOfName(name string) meaning {
	name = Squash(name)
	for _, m := range meanings {
		if m.pattern.MatchString(name) {
			return m.meaning
		}
	}
	return unknown
}

// Truth reads a boolean as databases and spreadsheets, in several languages, write one.
func Truth(value string) (is, known bool) {
	switch strings.ToLower(value) {
	case "true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "vero":
		return true, true
	case "false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso":
		return false, true
	}
	return false, false
}

// isBooleanWord leaves out 0 and 1, which are ids and weights too.
func isBooleanWord(value string) bool {
	_, known := Truth(value)
	return known && !startsWithDigit(value)
}

// IsNull reports an empty cell, or a word that databases and data frames write for one.
func IsNull(value string) bool {
	return value == "" || value == `\N` || slices.Contains(placeholders, value)
}

// extra is a column beside the ids.
type extra struct {
	column  int
	meaning meaning
	// chosen says that --where picks its values, so that only one known to mean something else is doubted.
	chosen bool
	// example is a sampled value that passes, for the advice.
	example    string
	hasExample bool
}

// newExtra takes a column's meaning from its name or, failing that, from its sampled values.
func newExtra(column int, name string, body table, kind Kind) extra {
	e := extra{column: column, meaning: meaningOfName(name)}
	values := body.values(column)
	const fewStates = 8
	switch {
	case e.meaning == trueIfEnded && kindOfFlag(name) == kind:
		e.meaning = trueIfHeld // blocked_at, in a file of blocks
	case e.meaning != unknown:
	case len(values) > 0 && all(values, isBooleanWord):
		e.meaning = trueIfHeld
	case len(values) <= fewStates && slices.ContainsFunc(values, func(v string) bool { return isCurrent(v, kind) }):
		e.meaning = state
	}
	if at := slices.IndexFunc(body, func(r row) bool { return e.passes(r.cell(column), kind) }); at >= 0 {
		e.example, e.hasExample = body[at].cell(column), true
	}
	return e
}

var flagName = regexp.MustCompile(`^(?:is)?(\pL+?)(?:at|on|date|since)?$`)

// kindOfFlag is the kind of row that a column such as is_muted or blocked_at marks.
func kindOfFlag(name string) Kind { return stateWords[flagName.ReplaceAllString(Squash(name), "$1")] }

func isCurrent(value string, kind Kind) bool {
	named, known := stateWords[strings.ToLower(strings.TrimPrefix(value, ":"))]
	return known && (named == "" || named == kind)
}

// otherKind is what the value says that its row is, if that is not a current relation of the kind imported.
func (e extra) otherKind(value string, kind Kind) Kind {
	const most = 64 // bytes of a label, as opposed to a text
	if value == "" || startsWithDigit(value) || len(value) > most {
		return ""
	}
	words := strings.FieldsFunc(strings.ToLower(value), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	if len(words) > 1 && (e.meaning == freeText || strings.ContainsAny(value, "@/") || strings.Count(value, " ") > 1 && value[0] != '{') {
		return ""
	}
	for _, word := range words {
		if named := stateWords[word]; named != "" && named != kind {
			return named
		}
	}
	return ""
}

// passes reports whether the value leaves no doubt that its row is a current relation of that kind.
func (e extra) passes(value string, kind Kind) bool {
	if e.meaning == unknown || e.meaning == freeText || e.meaning == state && e.chosen {
		return e.otherKind(value, kind) == ""
	}
	is, known := Truth(value)
	switch e.meaning {
	case state:
		return isCurrent(value, kind)
	case trueIfHeld:
		return is || isTime(value) || isCurrent(value, kind) || e.chosen && !known && !IsNull(value)
	case trueIfEnded:
		return known && !is || IsNull(value)
	default:
		return known || IsNull(value)
	}
}

func isTime(value string) bool {
	const epochDigits = 9
	s := shapeOf(value)
	return s == dateShape || (s == integerShape || s == decimalShape) && len(value) >= epochDigits
}

func (e extra) setsReposts() bool { return e.meaning == showsReposts || e.meaning == hidesReposts }

// hides reports whether the value asks for a follow without reposts.
func (e extra) hides(value string) bool {
	if !e.setsReposts() {
		return false
	}
	is, known := Truth(value)
	return known && is == (e.meaning == hidesReposts)
}

// refusal explains a value that does not pass. name is what --where and --ignore call the column.
func (e extra) refusal(name, value string, kind Kind) error {
	ignore := "--ignore " + Argument(name)
	other := cmp.Or(e.otherKind(value, kind), kindOfFlag(name))
	switch {
	case e.setsReposts():
		return fmt.Errorf("is neither true nor false; repair the row, or pass %s", ignore)
	case e.chosen && (other == Mutes || other == Blocks):
		return fmt.Errorf("says that the rows which --where keeps are %s; pass --as %s", other, other)
	case e.chosen:
		return errors.New("says that the rows which --where keeps may not be follows; say what they are with --as follows, --as mutes or --as blocks")
	}
	keep := name + "=" + e.example
	switch {
	case e.meaning == trueIfHeld && isTime(e.example):
		keep = name + "!="
	case e.meaning == trueIfEnded && !e.hasExample && isBooleanWord(value):
		keep = name + "=false"
	case e.hasExample || e.meaning == trueIfEnded:
	case e.meaning == trueIfHeld:
		keep = name + "=true"
	case other == requests:
		keep = name + "=accepted"
	case other != "" && other != unrelated:
		keep = name + "=" + string(kind)
	default:
		keep = name + "=VALUE"
	}
	fix := fmt.Sprintf("keep only the rows that are %s, as in --where %s", kind, Argument(keep))
	switch {
	case other == kind || other != Follows && other != Mutes && other != Blocks:
	case isTime(value):
		fix += fmt.Sprintf("; import rows like this one with --where %s --as %s", Argument(name+"!="), other)
	default:
		fix += fmt.Sprintf("; import rows like this one with --where %s --as %s", Argument(name+"="+value), other)
	}
	return fmt.Errorf("seems to tell the row's state or kind; %s; or pass %s to import every row", fix, ignore)
}
