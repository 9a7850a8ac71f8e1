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
	Shown           Outcome = "SHOWN"
	Pending         Outcome = "PENDING"
	SampledOut      Outcome = "SAMPLED_OUT"
	NotFollowing    Outcome = "NOT_FOLLOWING"
	Muted           Outcome = "MUTED"
	Blocked         Outcome = "BLOCKED"
	Deleted         Outcome = "DELETED"
	Hidden          Outcome = "HIDDEN"
	Private         Outcome = "PRIVATE"
	ReplyHidden     Outcome = "REPLY_HIDDEN"
	RepostHidden    Outcome = "REPOST_HIDDEN"
	Truncated       Outcome = "TRUNCATED"
	UnknownPost     Outcome = "UNKNOWN_POST"
	NotInAudience   Outcome = "NOT_IN_AUDIENCE"
	InExclusiveList Outcome = "IN_EXCLUSIVE_LIST"
	// filtered is a post that is not of the topic or the languages asked for. No explanation can be.
	filtered Outcome = "FILTERED"
	// unchecked is a post whose facts could not be read. It makes a page degraded.
	unchecked Outcome = ""
)

// Verdict is an outcome with its reason in words.
type Verdict struct {
	Outcome Outcome
	Detail  string
}

// Reason says why a reader has an item, if for any of these.
type Reason uint8

// The reasons, numbered as the API numbers them.
const (
	Own Reason = iota + 1
	Follow
	Topic
)

// Item is a post as a viewer sees it.
type Item struct {
	Post *domain.Post
	// Original is the reposted or quoted post, and Parent the one answered, if the viewer may see them.
	Original, Parent *domain.Post
	Reason           Reason
	// RepostedBy are follows of the viewer whose reposts the item stands for.
	RepostedBy []string
}

// rules is what a list asks of its posts beyond being available. Its slices of ids are sorted.
type rules struct {
	// mutes leaves out muted accounts, and replies to them or to blocked ones.
	mutes bool
	// timeline leaves out replies to strangers, unless the viewer is in their audience, and the reposts that a follow hides.
	// A list's members are no strangers.
	timeline bool
	members  []string
	// home needs a follow or one of topics, samples at keep, and leaves out the members of exclusive lists.
	home              bool
	keep              float64
	topics, exclusive []string
	// topicsOnly needs one of topics.
	topicsOnly bool

	languages                      []string
	excludeReplies, excludeReposts bool
	parents                        bool // items get their Parent
}

func among(sorted []string, id string) bool {
	_, found := slices.BinarySearch(sorted, id)
	return found
}

// available says whether the viewer may see a post: as an item, or as an item's original or parent.
func (f *viewerFacts) available(s *candidate, r *rules) Verdict {
	post := s.value
	switch {
	case !s.read:
		return Verdict{}
	case post == nil || post.Awaited:
		return Verdict{UnknownPost, "no such post is stored"}
	case post.Deleted:
		return Verdict{Deleted, "the post is deleted"}
	}
	verdict, follows := f.availableBy(s.author, r), s.author.relationship.Follow.Active()
	switch named := s.author == &f.self || post.Addresses(f.viewer); {
	case verdict.Outcome == unchecked, verdict.Outcome == Hidden:
		return verdict
	case post.Hidden:
		return Verdict{Hidden, "the post is taken down"}
	case verdict.Outcome != Shown:
		return verdict
	case !named && !follows && s.author.flags.value.Private:
		return Verdict{Private, "the author is private and the reader does not follow them"}
	case !named && post.Visibility >= domain.Direct:
		return Verdict{NotInAudience, "the post is direct, and the reader is not in its audience"}
	case !named && !follows && post.Visibility == domain.FollowersOnly:
		return Verdict{NotInAudience, "the post is for followers, and the reader is not one"}
	case s.answered != nil && s.answered.relationship.Silenced():
		return Verdict{ReplyHidden, "it answers an account that the reader mutes or blocks, or that blocks the reader"}
	}
	return verdict
}

// availableBy is the part of available that is the same for all of an account's posts.
func (f *viewerFacts) availableBy(p *account, r *rules) Verdict {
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
	case r.mutes && relationship.Mute.Active():
		return Verdict{Muted, "the reader mutes the author"}
	}
	return Verdict{Shown, "the post is in the timeline"}
}

// under reports whether an available post is under one of some topics. Only what a stranger may see is.
func (s *candidate) under(topics []string) bool {
	public := func(s *candidate) bool {
		return s.value != nil && s.value.Visibility == domain.Public && !s.author.flags.value.Private
	}
	return len(topics) > 0 && slices.ContainsFunc(s.value.Topics, func(topic string) bool { return among(topics, topic) }) &&
		public(s) && (s.value.RepostOf == nil || public(s.original))
}

// check decides whether a post belongs in a list. Only a repeat of an earlier item is decided elsewhere, by the pager.
func (f *viewerFacts) check(s *candidate, r *rules) (Item, Verdict) {
	verdict := f.available(s, r)
	if verdict.Outcome != Shown {
		return Item{}, verdict
	}
	post, follow, others, byTopic := s.value, s.author.relationship.Follow, s.author != &f.self, s.under(r.topics)
	// A followed topic brings in what a follow would not.
	unfollowed := r.home && others && !follow.Active()
	toStranger := r.timeline && s.answered != nil && s.answered != &f.self && !s.answered.relationship.Follow.Active() &&
		!among(r.members, s.answered.id) && !post.Addresses(f.viewer)
	sampledOut := r.keep < 1 && others && !sampling.KeepsEntry(f.viewer, post.FeedEntry(), r.keep) && !among(f.favorites, post.Author)
	switch {
	case r.topicsOnly && !byTopic:
		return Item{}, Verdict{filtered, "it is not under the topic"}
	case unfollowed && !byTopic:
		return Item{}, Verdict{NotFollowing, "the reader does not follow the author"}
	case others && among(r.exclusive, post.Author):
		return Item{}, Verdict{InExclusiveList, "the author is in one of the reader's exclusive lists"}
	case post.RepostOf != nil && r.excludeReposts:
		return Item{}, Verdict{RepostHidden, "the request excludes reposts"}
	case post.RepostOf != nil && r.timeline && follow.HideReposts():
		return Item{}, Verdict{RepostHidden, "the reader hides this account's reposts"}
	case post.ReplyTo != nil && r.excludeReplies:
		return Item{}, Verdict{ReplyHidden, "the request excludes replies"}
	case toStranger && !byTopic:
		return Item{}, Verdict{ReplyHidden, "it answers an account that the reader does not follow"}
	}
	item, hidden := f.withLinked(s, r)
	switch {
	case item.Post == nil:
		return item, hidden
	case !post.InLanguage(r.languages), post.RepostOf != nil && !item.Original.InLanguage(r.languages):
		return Item{}, Verdict{filtered, "it is in another language"}
	case sampledOut && !byTopic:
		return Item{}, Verdict{SampledOut, "the reader follows more accounts than the follow limit"}
	case !others:
		item.Reason = Own
	case r.topicsOnly || unfollowed || toStranger && r.home || sampledOut:
		item.Reason = Topic
	case follow.Active():
		item.Reason = Follow
	}
	if post.RepostOf != nil && follow.Active() {
		item.RepostedBy = []string{post.Author}
	}
	return item, verdict
}

// withLinked returns a post with those of its original and parent that are available, or why it cannot be shown without.
func (f *viewerFacts) withLinked(s *candidate, r *rules) (Item, Verdict) {
	item := Item{Post: s.value}
	if s.parent != nil && f.available(s.parent, r).Outcome == Shown {
		item.Parent = s.parent.value
	}
	if s.original == nil {
		return item, Verdict{}
	}
	switch original := f.available(s.original, r); {
	case original.Outcome == unchecked:
		return Item{}, original
	case original.Outcome == Shown && s.original.value.RepostOf == nil:
		item.Original = s.original.value
	case s.value.RepostOf != nil && original.Outcome == Shown:
		return Item{}, Verdict{RepostHidden, "it reposts a repost"}
	case s.value.RepostOf != nil:
		return Item{}, Verdict{RepostHidden, "its original is unavailable: " + original.Detail}
	}
	return item, Verdict{}
}

// excludes reports whether the facts loaded so far keep all of an author's posts out of a list.
func (f *viewerFacts) excludes(author string, r *rules) bool {
	if author != f.viewer && among(r.exclusive, author) {
		return true
	}
	p := f.accounts[author]
	if p == nil {
		return false
	}
	outcome, stranger := f.availableBy(p, r).Outcome, p != &f.self && !p.relationship.Follow.Active()
	// A private account's post may still name the viewer in its audience.
	closed := p.flags.value.Private && (f.viewer == "" || r.home) || r.home && len(r.topics) == 0
	return outcome != unchecked && (outcome != Shown || stranger && closed)
}
