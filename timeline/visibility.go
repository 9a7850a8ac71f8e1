package timeline

import (
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

// Outcome says whether a post is in a timeline, or what keeps it out.
type Outcome string

// The outcomes, named as the API names them.
const (
	Shown        Outcome = "SHOWN"
	Pending      Outcome = "PENDING"
	SampledOut   Outcome = "SAMPLED_OUT"
	NotFollowing Outcome = "NOT_FOLLOWING"
	Muted        Outcome = "MUTED"
	Blocked      Outcome = "BLOCKED"
	Deleted      Outcome = "DELETED"
	Hidden       Outcome = "HIDDEN"
	Private      Outcome = "PRIVATE"
	ReplyHidden  Outcome = "REPLY_HIDDEN"
	RepostHidden Outcome = "REPOST_HIDDEN"
	Truncated    Outcome = "TRUNCATED"
	UnknownPost  Outcome = "UNKNOWN_POST"
	// unchecked is a post whose facts could not be read. It makes a page degraded.
	unchecked Outcome = ""
)

// Verdict is an outcome with its reason in words.
type Verdict struct {
	Outcome Outcome
	Detail  string
}

// Item is a post as a viewer sees it.
type Item struct {
	Post *domain.Post
	// Original is the reposted or quoted post, if the viewer may see it.
	Original *domain.Post
}

// rules is what a list asks of its posts beyond being available.
type rules struct {
	// home adds the rules of a home timeline: follows, mutes, others' replies, hideReposts and sampling at keep.
	home                           bool
	keep                           float64
	excludeReplies, excludeReposts bool
}

// available says whether the viewer may see a post, as an item or as an item's original.
func (f *viewerFacts) available(s *candidate, r rules) Verdict {
	post := s.value
	switch {
	case !s.read:
		return Verdict{}
	case post == nil:
		return Verdict{UnknownPost, "no such post is stored"}
	case post.Deleted:
		return Verdict{Deleted, "the post is deleted"}
	}
	switch verdict := f.availableBy(s.author, r); {
	case verdict.Outcome == unchecked, verdict.Outcome == Hidden:
		return verdict
	case post.Hidden:
		return Verdict{Hidden, "the post is taken down"}
	case verdict.Outcome == Shown && s.answered != nil && s.answered.relationship.Silenced():
		return Verdict{ReplyHidden, "it answers an account that the reader mutes or blocks, or that blocks the reader"}
	default:
		return verdict
	}
}

// availableBy is the part of available that is the same for all of an account's posts.
func (f *viewerFacts) availableBy(p *account, r rules) Verdict {
	switch author, relationship := &p.flags.value, &p.relationship; {
	case !p.flags.read, f.viewer != "" && !f.self.flags.read:
		return Verdict{}
	case f.self.flags.value.Gone():
		return Verdict{Hidden, "the reader's account is erased"}
	case author.Gone():
		return Verdict{Hidden, "the author's account is erased"}
	case author.Hidden:
		return Verdict{Hidden, "the author's account is hidden"}
	case relationship.Block.Active():
		return Verdict{Blocked, "the reader blocks the author"}
	case relationship.BlockedBy.Active():
		return Verdict{Blocked, "the author blocks the reader"}
	case r.home && relationship.Mute.Active():
		return Verdict{Muted, "the reader mutes the author"}
	case author.Private && p != &f.self && !relationship.Follow.Active():
		return Verdict{Private, "the author is private and the reader does not follow them"}
	}
	return Verdict{Shown, "the post is in the timeline"}
}

// check decides whether a post belongs in a list. Only a repeat of an earlier item is decided elsewhere, by the pager.
func (f *viewerFacts) check(s *candidate, r rules) (Item, Verdict) {
	verdict := f.available(s, r)
	if verdict.Outcome != Shown {
		return Item{}, verdict
	}
	item := Item{Post: s.value}
	post, follow, others := s.value, s.author.relationship.Follow, r.home && s.author != &f.self
	switch {
	case others && !follow.Active():
		return Item{}, Verdict{NotFollowing, "the reader does not follow the author"}
	case post.RepostOf != nil && r.excludeReposts:
		return Item{}, Verdict{RepostHidden, "the request excludes reposts"}
	case post.RepostOf != nil && others && follow.HideReposts():
		return Item{}, Verdict{RepostHidden, "the reader hides this account's reposts"}
	case post.ReplyTo != nil && r.excludeReplies:
		return Item{}, Verdict{ReplyHidden, "the request excludes replies"}
	case s.answered != nil && s.answered != &f.self && !s.answered.relationship.Follow.Active():
		return Item{}, Verdict{ReplyHidden, "it answers an account that the reader does not follow"}
	}
	if s.original != nil {
		switch original := f.available(s.original, r); {
		case original.Outcome == unchecked:
			return Item{}, original
		case original.Outcome == Shown && s.original.value.RepostOf == nil:
			item.Original = s.original.value
		case post.RepostOf != nil && original.Outcome == Shown:
			return Item{}, Verdict{RepostHidden, "it reposts a repost"}
		case post.RepostOf != nil:
			return Item{}, Verdict{RepostHidden, "its original is unavailable: " + original.Detail}
		}
	}
	if others && r.keep < 1 && !sampling.KeepsEntry(f.viewer, post.FeedEntry(), r.keep) {
		if _, exempt := slices.BinarySearch(f.favorites, post.Author); !exempt {
			return Item{}, Verdict{SampledOut, "the reader follows more accounts than the follow limit"}
		}
	}
	return item, verdict
}

// excludes reports whether the facts loaded so far keep all of an author's posts out of a list.
func (f *viewerFacts) excludes(author string, r rules) bool {
	p := f.accounts[author]
	if p == nil {
		return false
	}
	outcome := f.availableBy(p, r).Outcome
	return outcome != unchecked && (outcome != Shown || r.home && p != &f.self && !p.relationship.Follow.Active())
}
