package domain

import (
	"cmp"
)

// MergePost returns the state that results when the record origin applies change to stored, which may be nil. The
// result is stored itself if nothing changes. The content, the takedown, the visibility and the references
// each merge on their own.
func MergePost(stored *Post, change Change, origin RecordID) (*Post, Outcome) {
	next := *change.Post
	if stored != nil && stored.Awaited {
		next.Visibility, next.SortTime, stored = max(next.Visibility, stored.Visibility), stored.SortTime, nil
	}
	if change.Create || change.Unstamped && (stored == nil || stored.Stamp == Stamp{}) {
		next.UpdatedAt = origin.Time
	}
	if change.FlagOnly {
		next.Stamp, next.Text, next.Attributes = Stamp{}, "", "" // which loses to any content
	}
	if stored == nil {
		return firstState(next, change, origin), Applied
	}
	text := next.CompareContent(stored)
	content := cmp.Or(compareBool(next.Deleted, stored.Deleted), next.Compare(stored.Stamp), text)
	switch {
	case change.Create && stored.Origin == origin:
		return stored, Duplicate
	case change.Create, content != 0 && change.Base != nil && *change.Base != stored.Stamp:
		return stored, Contested
	case next.Deleted || stored.Deleted:
		return mergeDeleted(stored, &next, content), outcomeOf(content)
	case change.Unstamped && content < 0 && text == 0:
		content = 0
	}

	merged := *stored
	takedown, flag := change.Post.Takedown().over(stored.Takedown())
	merged.Visibility = max(stored.Visibility, next.Visibility)
	narrows := cmp.Compare(merged.Visibility, stored.Visibility)
	outcome := outcomeOf(content, flag, narrows)
	switch {
	case content > 0 && next.contradicts(stored):
		hides := flag > 0 && takedown.On
		if !hides && narrows == 0 { // a wrong reference must not void a takedown or a narrowing
			return stored, RefsChanged
		}
		if !hides {
			takedown = stored.Takedown()
		}
	case content > 0:
		merged.Stamp, merged.Text, merged.Attributes = next.Stamp, next.Text, next.Attributes
		merged.Audience, merged.Topics, merged.Language = next.Audience, next.Topics, next.Language
	case next.completes(stored):
		merged.ReplyTo, merged.RepostOf, merged.QuoteOf = next.ReplyTo, next.RepostOf, next.QuoteOf
	case flag <= 0 && narrows == 0:
		return stored, outcome
	}
	merged.SetTakedown(takedown)
	if !next.Imported && (stored.Hidden && !merged.Hidden || merged.ReplyTo != stored.ReplyTo || merged.reachesMore(stored)) {
		merged.Rearrived = max(merged.Rearrived, origin.Time)
	}
	return &merged, outcome
}

func firstState(post Post, change Change, origin RecordID) *Post {
	post.Origin = origin
	post.SetTakedown(change.Post.Takedown())
	if !post.Deleted {
		post.CreatedAt = cmp.Or(post.CreatedAt, origin.Time)
	}
	if change.Create {
		post.Request = change.Post.fingerprint()
	}
	post.SortTime = min(cmp.Or(post.SortTime, post.CreatedAt, origin.Time), origin.Time)
	if change.FlagOnly && !post.Hidden {
		return &Post{PostKey: post.PostKey, Visibility: post.Visibility, SortTime: post.SortTime, Awaited: true, Deleted: true}
	}
	return &post
}

// mergeDeleted keeps what a deleted post answered, by which its author's replies to it are still checked.
func mergeDeleted(stored, next *Post, order int) *Post {
	replyTo := cmp.Or(stored.ReplyTo, next.ReplyTo)
	if order <= 0 && replyTo == stored.ReplyTo {
		return stored
	}
	deleted := &Post{PostKey: stored.PostKey, Stamp: stored.Stamp, Deleted: true, SortTime: stored.SortTime, Origin: stored.Origin, ReplyTo: replyTo}
	if order > 0 {
		deleted.Stamp = next.Stamp
	}
	return deleted
}

// contradicts reports whether p would add or change a reference. Leaving one out does neither: an app may null a
// reference when its target is deleted.
func (p *Post) contradicts(stored *Post) bool {
	differ := func(a, b *PostKey) bool { return a != nil && (b == nil || *a != *b) }
	return differ(p.ReplyTo, stored.ReplyTo) || differ(p.RepostOf, stored.RepostOf) || differ(p.QuoteOf, stored.QuoteOf) ||
		stored.RepostOf != nil && p.Text != ""
}

// completes reports whether p is an earlier event with the references that the later one, which overtook it, left out.
func (p *Post) completes(stored *Post) bool {
	return cmp.Or(p.ReplyTo, p.Original()) != nil && cmp.Or(stored.ReplyTo, stored.Original()) == nil &&
		stored.Request == "" && (p.RepostOf == nil || stored.Text == "")
}
