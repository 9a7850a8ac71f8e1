package posttable

import (
	"fmt"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/importer/edgelist"
)

// levels has only the words that mean the same in every app. "private" is followers-only in Mastodon and the author's
// alone in WordPress, and "unlisted" has no counterpart here.
var levels = map[string]domain.Visibility{
	"public": domain.Public, "followers": domain.FollowersOnly, "followersonly": domain.FollowersOnly, "direct": domain.Direct,
}

// visibilities is the --visibility flag, parsed.
type visibilities struct {
	ofValue   map[string]domain.Visibility
	widest    domain.Visibility
	hasWidest bool
}

func parseVisibilities(flags []string) (visibilities, error) {
	v := visibilities{ofValue: map[string]domain.Visibility{}}
	for _, flag := range flags {
		cut := strings.LastIndexByte(flag, '=')
		level, known := levels[edgelist.Squash(flag[cut+1:])]
		switch {
		case !known:
			return v, fmt.Errorf("--visibility %s: give public, followers or direct, alone or after a value, as in private=followers", edgelist.Argument(flag))
		case cut < 0:
			v.widest, v.hasWidest = max(v.widest, level), true
		default:
			value := visibilityKey(flag[:cut])
			v.ofValue[value] = max(v.ofValue[value], level)
		}
	}
	return v, nil
}

func visibilityKey(value string) string {
	if value = strings.TrimSpace(value); isNull(value) {
		return ""
	}
	return strings.ToLower(value)
}

func (v visibilities) of(value string) (domain.Visibility, error) {
	key := visibilityKey(value)
	level, known := v.ofValue[key]
	if !known && !strings.HasPrefix(key, "!") {
		level, known = levels[edgelist.Squash(key)]
	}
	if !known {
		return 0, fmt.Errorf("does not say who may see the post, as public, followers or direct would; say which it means, as in --visibility %s, "+
			"or leave such rows out with --where", edgelist.Argument(key+"=followers"))
	}
	return max(level, v.widest), nil
}
