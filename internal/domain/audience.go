package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// Visibility says who may see a post besides its author and its audience. The narrower is the greater, and is stored.
type Visibility uint8

// The visibilities.
const (
	Public Visibility = iota
	FollowersOnly
	Direct
)

// The limits on a post's labels, and on a request's filter.
const (
	MaxAudience      = 50
	MaxPostTopics    = 10
	MaxLanguages     = 50
	maxLanguageBytes = 64
)

// Addresses reports whether an account is in the post's audience.
func (p *Post) Addresses(account string) bool { return slices.Contains(p.Audience, account) }

// InLanguage reports whether the post has one of some canonical tags, a narrower form of one, or no language.
func (p *Post) InLanguage(tags []string) bool {
	return len(tags) == 0 || p.Language == "" || slices.ContainsFunc(tags, func(tag string) bool {
		rest, found := strings.CutPrefix(p.Language, tag)
		return found && (rest == "" || rest[0] == '-')
	})
}

// CanonicalLanguage returns a BCP 47 tag in its usual spelling, and "" for none or "und".
func CanonicalLanguage(field, tag string) (string, error) {
	if tag == "" {
		return "", nil
	}
	parsed, err := language.Deprecated.Parse(tag[:min(len(tag), maxLanguageBytes)])
	if err != nil || len(tag) > maxLanguageBytes {
		return "", InvalidField("INVALID_LANGUAGE", field, fmt.Sprintf("%.64q is not a BCP 47 tag, such as en or pt-BR", tag))
	}
	if parsed == language.Und {
		return "", nil
	}
	return parsed.String(), nil
}

// checkLabels refuses a bad audience, topic or language, and removes repeats.
func (p *Post) checkLabels() error {
	var errs [3]error
	p.Audience, errs[0] = distinctIDs("audience", p.Audience, MaxAudience)
	p.Topics, errs[1] = distinctIDs("topics", p.Topics, MaxPostTopics)
	p.Language, errs[2] = CanonicalLanguage("language", p.Language)
	return cmp.Or(errs[:]...)
}

func distinctIDs(field string, ids []string, limit int) (distinct []string, err error) {
	if err := CheckIDs(field, ids, limit); err != nil {
		return nil, err
	}
	for _, id := range ids {
		if !slices.Contains(distinct, id) {
			distinct = append(distinct, id)
		}
	}
	return distinct, nil
}

// CompareContent orders what two posts' authors wrote, to settle a tie of stamps.
func (p *Post) CompareContent(o *Post) int {
	return cmp.Or(strings.Compare(p.Text, o.Text), strings.Compare(p.Attributes, o.Attributes), p.compareLabels(o))
}

func (p *Post) compareLabels(o *Post) int {
	return cmp.Or(slices.Compare(p.Audience, o.Audience), slices.Compare(p.Topics, o.Topics), strings.Compare(p.Language, o.Language))
}

// reachesMore reports whether p is direct, and for someone who may have no row of its earlier state.
func (p *Post) reachesMore(earlier *Post) bool {
	return p.Visibility == Direct && slices.ContainsFunc(p.Audience, func(id string) bool { return earlier.Visibility != Direct || !earlier.Addresses(id) })
}
