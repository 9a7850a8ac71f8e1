package edgelist

import (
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

const maxNameBytes = 32

// roleOf reads a name without regard to case, punctuation or an ending such as "_id". It runs on every row
// with textual ids, so it does not allocate.
func roleOf(name string) role {
	// Neo4j writes :START_ID(User), with or without a name before the colon.
	if _, tag, found := strings.Cut(name, ":"); found {
		switch tag, _, _ = strings.Cut(tag, "("); {
		case strings.EqualFold(strings.TrimSpace(tag), "START_ID"):
			return sourceRole
		case strings.EqualFold(strings.TrimSpace(tag), "END_ID"):
			return targetRole
		}
	}
	if len(name) > maxNameBytes {
		return noRole
	}
	var buffer [maxNameBytes]byte
	word := buffer[:0]
	for i := range len(name) {
		switch c := name[i]; {
		case 'a' <= c && c <= 'z':
			word = append(word, c)
		case 'A' <= c && c <= 'Z':
			word = append(word, c+'a'-'A')
		case c != '_' && c != '-' && c != ' ' && c != '.' && c != ':' && c != '#' && c != '~':
			return noRole
		}
	}
	for end := min(len(word), len("destination")); end >= len("to"); end-- {
		if r := roleOfStem(word[:end]); r != noRole && isNameEnding(word[end:]) {
			if r == followeeRole && strings.Contains(name, "#") {
				return countRole // "# following"
			}
			return r
		}
	}
	return noRole
}

func roleOfStem(stem []byte) role {
	switch string(stem) {
	case "follower":
		return followerRole
	case "followee", "following", "followed", "follows":
		return followeeRole
	case "source", "src", "from", "startid":
		return sourceRole
	case "target", "tgt", "dst", "dest", "destination", "to", "endid":
		return targetRole
	case "blocker", "blockedby", "muter", "mutedby":
		return blockerRole
	case "blocked", "blockee", "blocking", "blocks", "muted", "mutee", "muting", "mutes":
		return blockedRole
	case "user", "account":
		return userRole
	case "followers":
		return countRole
	case "id", "uid", "did", "name", "handle", "screen", "node", "vertex", "friend", "follow", "followedby", "actor",
		"subject", "author", "subscriber", "start", "end", "col", "column", "index", "weight", "timestamp", "createdat":
		return vagueRole
	}
	return noRole
}

func isNameEnding(ending []byte) bool {
	switch string(ending) {
	case "", "id", "uid", "uuid", "did", "name", "handle", "screenname", "email",
		"node", "nodeid", "user", "userid", "username", "account", "accountid":
		return true
	}
	return false
}

// follows reports whether a column of role r names the follower of the account in a column of role other.
func (r role) follows(other role) bool {
	switch r {
	case followerRole:
		return other == followeeRole || other == targetRole || other == userRole
	case sourceRole:
		return other == targetRole
	case userRole:
		return other == followeeRole || other == targetRole || other == blockedRole
	case blockerRole:
		return other == blockedRole || other == targetRole || other == userRole
	default:
		return false
	}
}

// readings lists every way in which the names give a follower and a followee column.
func readings(header []field) []columns {
	const enough = 64 // bounds the work on a very wide header; only a few roles are ever needed
	var named []int
	roles := make([]role, len(header))
	for i, f := range header {
		if roles[i] = roleOf(f.text); roles[i] != noRole && roles[i] != vagueRole && len(named) < enough {
			named = append(named, i)
		}
	}
	var all, explicit, blocks []columns
	for _, i := range named {
		for _, j := range named {
			switch {
			case !roles[i].follows(roles[j]):
			case roles[i] == blockerRole || roles[j] == blockedRole:
				blocks = append(blocks, columns{i, j})
			default:
				all = append(all, columns{i, j})
			}
			if roles[i] == followerRole && roles[j] == followeeRole {
				explicit = append(explicit, columns{i, j})
			}
		}
	}
	if len(explicit) > 0 {
		return explicit
	}
	// In "user,target,blocked" the last column is a flag.
	if len(all) == 0 {
		return blocks
	}
	return all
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

// isHeader reports whether the fields name a follower and a followee column.
func isHeader(fields []field, given columnsFlag) bool {
	if given.named() {
		_, found := given.find(fields)
		return found
	}
	// "From,2026-01-01,To,2026-02-01" is a title.
	return len(readings(fields)) > 0 && !slices.ContainsFunc(fields, func(f field) bool { return shapeOf(f.text) == dateShape })
}
