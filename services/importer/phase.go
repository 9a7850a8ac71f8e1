package importer

import (
	"context"
	"time"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// phase is an event's turn to be sent.
//
// People read while an import runs. Sent in file order, a private account's posts would show until the line with its
// flag was reached. So whatever hides is stored before whatever shows, and a phase starts only once the server has
// acknowledged all of the one before. The end result is the same in any order, because versions decide it.
type phase byte

const (
	hiding phase = iota
	// A post's narrowest visibility holds whatever its version, so once that is stored no wider event can show the post.
	directPosts
	followersPosts
	// A follow without reposts hides some posts, so it goes before a plain follow of the same account. It also shows
	// the others, so it goes after the unfollow or block that may outdate it. A list's members go here too,
	// because an exclusive list keeps them out of the home timeline.
	narrowFollows
	relations
	posts
	phaseCount

	// unsendable marks a line that the server never sees.
	unsendable = phaseCount
)

func (p phase) String() string {
	return [...]string{
		"importing what hides", "importing direct posts", "importing followers-only posts",
		"importing follows without reposts, and lists", "importing relations", "importing posts",
	}[p]
}

func phaseOf(e *fanlinev1.Event) phase {
	if hidesCachedFact(e) {
		return hiding
	}
	switch e.GetEventType() {
	case "Blocked", "Muted", "Unfollowed", "ListDeleted", "ListMemberRemoved", "TopicUnfollowed":
		return hiding
	case "PostCreated", "PostUpdated":
		switch e.GetData().GetVisibility() {
		case fanlinev1.Visibility_DIRECT:
			return directPosts
		case fanlinev1.Visibility_FOLLOWERS:
			return followersPosts
		default:
			return posts
		}
	case "ListMemberAdded":
		return narrowFollows
	case "ListCreated", "ListUpdated":
		if e.GetData().GetExclusive() {
			return narrowFollows
		}
	case "Followed":
		if e.GetData().GetHideReposts() {
			return narrowFollows
		}
	}
	return relations
}

// hidesCachedFact reports an event that hides a post or an account. Unlike relations, those are cached.
func hidesCachedFact(e *fanlinev1.Event) bool {
	switch e.GetEventType() {
	case "UserErased", "PostDeleted":
		return true
	case "UserUpdated", "PostCreated", "PostUpdated":
		return e.GetData().GetHidden() || e.GetData().GetPrivate()
	}
	return false
}

// cacheLifetime is how long the processes of a cluster may go on serving a post or a flag that has changed.
const cacheLifetime = 2 * time.Second

// outwaitCaches returns once no process can still be serving what was cached before the call. If the server does
// not say that it is embedded, it waits.
func outwaitCaches(ctx context.Context, c *client.Client) error {
	expired := time.After(cacheLifetime)
	asking, cancel := context.WithTimeout(ctx, cacheLifetime)
	defer cancel()
	if stats, err := c.Admin.GetStats(asking, &fanlinev1.GetStatsRequest{}); err == nil && stats.GetStore() == "pebble" {
		return nil
	}
	select {
	case <-expired:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
