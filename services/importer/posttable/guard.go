package posttable

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/fanline/fanline/services/importer/edgelist"
)

// meaning is what a column that is not imported can say about its row.
type meaning int

const (
	unknown       meaning = iota // only a value such as "deleted" says anything
	harmless                     // counts, names and other people's text
	trueIfShown                  // is_public, published_at
	trueIfHidden                 // deleted_at, is_private, draft
	state                        // status, scope: every value has to be one that means a post for all to see
	lostReference                // a reply, repost or quote with no column of ids
)

const hidingWords = `delet|remov|trash|discard|destroy|tombston|purged|erased|archiv|privat|hidden|^(is)?hide|draft|protect|locked|restrict|secret|confidential|` +
	`unlisted|unpublish|unapprov|invisible|inactiv|deactiv|disabl|suspend|banned|blocked|spam|takedown|takendown|withheld|moderated|flagged|reject|` +
	`pending|schedul|expir|password|nonpublic|notpublic|(followers?|friends?|members?|subscribers?|local|mutuals?)only|only(me|followers|friends)|closefriends|^(is)?(direct|dm|del)(message|flag)?$|` +
	`personal|^(is)?(gone|internal)$|retract|revok|whisper|paywall|` +
	// These say whom a post is for.
	`^(dm|msg|message|sent|send)?to(user|account|profile|person)?(ids?|name)?$|receiver|addressee|^(group|chat|room|channel|team|community|workspace)(id)?$`

// meanings are tried in order, on a name without case or punctuation.
var meanings = []struct {
	meaning meaning
	pattern *regexp.Regexp
}{
	{harmless, regexp.MustCompile(`[^c]count$|^(count|num)|^(user|display|screen|full|author)?name$|^(title|subject|summary|spoilertext)$|^status(es)?(id|ur[il])$|^(content|mime|media)type$`)},
	{trueIfHidden, regexp.MustCompile(hidingWords)},
	{state, regexp.MustCompile(`status(code)?$|state(id|code)?$|visib(ility|leto)|privacy|audience|recipient|scope|access(level)?$|permission|^acl$|moderation|circle|shared?(with|to)|whocan(see|view|read)`)},
	{trueIfShown, regexp.MustCompile(`^(is)?(public|published|visible|active|enabled|approved|live|listed)(at|on|flag)?$`)},
}

var (
	shownValue  = regexp.MustCompile(`(?i)^(public|publish(ed)?|posted|active|live|visible|approved|everyone|all|ok|normal)$`)
	hiddenValue = regexp.MustCompile(`(?i)^(deleted?|removed|trash(ed)?|archived|private|hidden|(auto-)?draft|protected|unlisted|unpublished|` +
		`pending|scheduled|spam|suspended|rejected|direct|dm|direct.message|(followers|friends|mutuals)(.only)?|close.?friends|only.?me)$`)
	// referenceNames match a column that tells of a reference, by the field that should hold its id.
	referenceNames = map[field]*regexp.Regexp{
		replyField:  regexp.MustCompile(`^(is)?reply$|replyto|repliedto|^(reply|parent).*(id|ur[il]|author)$`),
		repostField: regexp.MustCompile(`^(is)?(repost|reblog|retweet|boost|renote)$|^(` + repostStem + `|original|shared).*(id|ur[il]|author|of|from)$`),
		quoteField:  regexp.MustCompile(`^isquote|^quot.*(id|ur[il]|author)$`),
	}
	hidingName = regexp.MustCompile(`\b(deleted|removed|trash|drafts?|private|hidden|scheduled|direct|dms?)\b`)
)

// guard stops the import at a row that a column beside the imported ones casts doubt on.
type guard struct {
	column  int
	meaning meaning
	// example is the last value that passed, for the advice.
	example string
}

func meaningOf(name string, columns [fieldCount]int) meaning {
	name = edgelist.Squash(name)
	for _, m := range meanings {
		if m.pattern.MatchString(name) {
			return m.meaning
		}
	}
	for f, pattern := range referenceNames {
		if columns[f] == absent && pattern.MatchString(name) {
			return lostReference
		}
	}
	return unknown
}

// isUnset also knows false, and the dates that MySQL and Go write for none.
func isUnset(value string) bool {
	is, known := edgelist.Truth(value)
	return known && !is || edgelist.IsNull(value) || value == "{}" || value == "[]" ||
		strings.HasPrefix(value, "0000-00-00") || strings.HasPrefix(value, "0001-01-01")
}

func (g *guard) passes(value string, chosen bool) bool {
	switch g.meaning {
	case harmless:
		return true
	case trueIfHidden, lostReference:
		return isUnset(value)
	case trueIfShown:
		is, _ := edgelist.Truth(value)
		_, _, err := parseDate(value, eitherOrder)
		return is || err == nil || shownValue.MatchString(value)
	case state:
		return shownValue.MatchString(value) || chosen && !hiddenValue.MatchString(value)
	default:
		return !hiddenValue.MatchString(value)
	}
}

func (g *guard) check(t *edgelist.Table) error {
	value := t.Value(g.column)
	if g.passes(value, t.Chosen(g.column)) {
		g.example = value
		return nil
	}
	name := t.FlagName(g.column)
	ignore := "--ignore " + edgelist.Argument(name)
	if g.meaning == lostReference {
		return t.Fault(g.column, fmt.Errorf("tells of a reply, repost or quote, but no column has the id of the other post; name that column, as in "+
			"--columns reply_to_id=NAME (or repost_of_id, quote_of_id), or pass %s to import the row as a plain post", ignore))
	}
	keep := name + "!=" + value
	switch is, known := edgelist.Truth(value); {
	case g.meaning == trueIfShown && known:
		keep = name + "=true"
	case g.meaning == trueIfHidden && is:
		keep = name + "!=true"
	case g.meaning == trueIfHidden, g.meaning == state && g.example != "":
		keep = name + "=" + g.example
	case g.meaning == state && !hiddenValue.MatchString(value):
		keep = name + "=VALUE"
	}
	return t.Fault(g.column, fmt.Errorf("may mean that the post is deleted, unpublished or private; keep only the rows to show, as in --where %s, "+
		"or pass %s to import every row", edgelist.Argument(keep), ignore))
}
