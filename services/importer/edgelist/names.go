package edgelist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// role is what a column's name says about the column.
type role int

const (
	noRole role = iota
	followerRole
	followeeRole
	sourceRole
	targetRole
	userRole    // either end: the other column decides
	vagueRole   // usual in headers, but gives no direction
	countRole   // usually a number of accounts, not an id
	blockerRole // or muter
	blockedRole // or muted; also a usual name for a flag
)

// roles holds every known name, squashed: each stem alone, and with each ending.
var roles = func() map[string]role {
	const endings = "id uid uuid did name handle screenname email node nodeid user userid username account accountid"
	names := map[string]role{}
	for r, stems := range []string{
		followerRole: "follower",
		followeeRole: "followee following followed follows",
		sourceRole:   "source src from startid",
		targetRole:   "target tgt dst dest destination to endid",
		userRole:     "user account",
		vagueRole: "id uid did name handle screen node vertex friend follow followedby actor subject author subscriber " +
			"start end col column index weight timestamp createdat",
		countRole:   "followers",
		blockerRole: "blocker blockedby muter mutedby",
		blockedRole: "blocked blockee blocking blocks muted mutee muting mutes",
	} {
		for stem := range strings.FieldsSeq(stems) {
			names[stem] = role(r)
			for ending := range strings.FieldsSeq(endings) {
				names[stem+ending] = cmp.Or(names[stem+ending], role(r))
			}
		}
	}
	return names
}()

// roleOf reads a name without regard to case, punctuation or an ending such as "_id".
func roleOf(name string) role {
	if startsWithDigit(name) { // this runs on every row, and most ids are numbers
		return noRole
	}
	// Neo4j writes :START_ID(User), with or without a name before the colon.
	_, tag, _ := strings.Cut(name, ":")
	tag, _, _ = strings.Cut(tag, "(")
	if tag = strings.TrimSpace(tag); strings.EqualFold(tag, "START_ID") || strings.EqualFold(tag, "END_ID") {
		name = tag
	}
	r := roles[Squash(name)]
	switch {
	case r == noRole || !plainName.MatchString(name):
		return noRole
	case r == followeeRole && strings.Contains(name, "#"):
		return countRole // "# following"
	}
	return r
}

// plainName keeps an id such as @user from passing for a name.
var plainName = regexp.MustCompile(`^[\w .:#~-]+$`)

// followeeRoles gives, for each role that a follower's column may have, those of the followee's column.
var followeeRoles = [blockedRole + 1][]role{
	followerRole: {followeeRole, targetRole, userRole},
	sourceRole:   {targetRole},
	userRole:     {followeeRole, targetRole, blockedRole},
	blockerRole:  {blockedRole, targetRole, userRole},
}

func (r role) follows(other role) bool { return slices.Contains(followeeRoles[r], other) }

// readings lists every way in which the names give a follower and a followee column.
func readings(header []field) []columns {
	const enough = 64 // bounds the work on a very wide header; only a few roles are ever needed
	var named []int
	of := make([]role, len(header))
	for i, f := range header {
		if of[i] = roleOf(f.text); of[i] != noRole && of[i] != vagueRole && len(named) < enough {
			named = append(named, i)
		}
	}
	// Only the plainest readings count: in "source,follower,followee" the first column is an app, and in
	// "user,target,blocked" the last is a flag.
	var explicit, usual, blocks []columns
	for _, i := range named {
		for _, j := range named {
			switch {
			case !of[i].follows(of[j]):
			case of[i] == followerRole && of[j] == followeeRole:
				explicit = append(explicit, columns{i, j})
			case of[i] == blockerRole || of[j] == blockedRole:
				blocks = append(blocks, columns{i, j})
			default:
				usual = append(usual, columns{i, j})
			}
		}
	}
	switch {
	case explicit != nil:
		return explicit
	case usual != nil:
		return usual
	}
	return blocks
}

// directionOf finds the one reading of a header. Among several, that of two columns named as ids wins.
func directionOf(header []field) (columns, bool) {
	found := readings(header)
	isID := func(column int) bool { return strings.HasSuffix(strings.ToLower(header[column].text), "id") }
	// In "user,followers,following" the last column is a count too.
	hasCounts := slices.ContainsFunc(header, func(f field) bool { return roleOf(f.text) == countRole })
	if len(found) > 1 || hasCounts {
		found = slices.DeleteFunc(found, func(c columns) bool { return !isID(c.follower) || !isID(c.followee) })
	}
	if len(found) != 1 {
		return columns{}, false
	}
	return found[0], true
}

// isHeader reports whether the fields name a follower and a followee column or, in one account's list, its column.
func isHeader(fields []field, given columnsFlag) bool {
	if given.named() {
		_, found := given.find(fields)
		return found
	}
	// "From,2026-01-01,To,2026-02-01" is a title.
	hasDate := slices.ContainsFunc(fields, func(f field) bool { return shapeOf(f.text) == dateShape })
	return !hasDate && (len(readings(fields)) > 0 || given.list && slices.ContainsFunc(fields, namesAccounts))
}
