package workload

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/graph"
)

// Feeds is the part of a mix beyond plain posts and home timelines. Its zero value adds nothing.
type Feeds struct {
	// ReplyShare is a share of the posts, and TopicShare of the original posts that are not watched.
	ReplyShare float64 `json:"replyShare,omitempty" yaml:"replyShare"`
	TopicShare float64 `json:"topicShare,omitempty" yaml:"topicShare"`
	// These are shares of the reads. The rest are of home timelines.
	ListReadShare   float64 `json:"listReadShare,omitempty" yaml:"listReadShare"`
	TopicReadShare  float64 `json:"topicReadShare,omitempty" yaml:"topicReadShare"`
	ThreadReadShare float64 `json:"threadReadShare,omitempty" yaml:"threadReadShare"`
	// Topics is how many there are. TopicFollowerShare of the readers each follow up to FollowedTopics.
	Topics             int     `json:"topics,omitempty" yaml:"topics"`
	TopicFollowerShare float64 `json:"topicFollowerShare,omitempty" yaml:"topicFollowerShare"`
	FollowedTopics     int     `json:"followedTopics,omitempty" yaml:"followedTopics"`
	// ListOwnerShare of the readers each have one list of up to ListMembers.
	ListOwnerShare float64 `json:"listOwnerShare,omitempty" yaml:"listOwnerShare"`
	ListMembers    int     `json:"listMembers,omitempty" yaml:"listMembers"`
	// StreamShare of the readers keep a stream open.
	StreamShare float64 `json:"streamShare,omitempty" yaml:"streamShare"`
}

func (f Feeds) validate(repostShare float64) error {
	const rounding = 1e-9
	err := cmp.Or(
		bounds.Check("replyShare", f.ReplyShare, 0, 0.9, ""), bounds.Check("topicShare", f.TopicShare, 0, 1, ""),
		bounds.Check("listReadShare", f.ListReadShare, 0, 1, ""), bounds.Check("topicReadShare", f.TopicReadShare, 0, 1, ""),
		bounds.Check("threadReadShare", f.ThreadReadShare, 0, 1, ""), bounds.Check("topics", f.Topics, 0, 100_000, ""),
		bounds.Check("topicFollowerShare", f.TopicFollowerShare, 0, 1, ""), bounds.Check("followedTopics", f.FollowedTopics, 0, 100, ""),
		bounds.Check("listOwnerShare", f.ListOwnerShare, 0, 1, ""), bounds.Check("listMembers", f.ListMembers, 0, 1000, ""),
		bounds.Check("streamShare", f.StreamShare, 0, 1, ""),
	)
	switch {
	case err != nil:
		return err
	case repostShare+f.ReplyShare > 0.9+rounding:
		return errors.New("repostShare and replyShare must add up to at most 0.9")
	case f.ListReadShare+f.TopicReadShare+f.ThreadReadShare > 1+rounding:
		return errors.New("listReadShare, topicReadShare and threadReadShare must add up to at most 1")
	case f.TopicShare > 0 && f.Topics == 0:
		return errors.New("topicShare needs topics, the number of them")
	case f.TopicReadShare+f.TopicFollowerShare > 0 && f.TopicShare == 0:
		return errors.New("topicReadShare and topicFollowerShare need a topicShare, or the topics would be empty")
	case (f.TopicFollowerShare > 0) != (f.FollowedTopics > 0):
		return errors.New("topicFollowerShare and followedTopics need each other")
	case (f.ListOwnerShare > 0) != (f.ListMembers > 0):
		return errors.New("listOwnerShare and listMembers need each other")
	case f.ListReadShare > 0 && f.ListOwnerShare == 0:
		return errors.New("listReadShare needs a listOwnerShare")
	case f.ThreadReadShare > 0 && f.ReplyShare == 0:
		return errors.New("threadReadShare needs a replyShare, or there would be no threads")
	}
	return nil
}

// someReaders returns a share of the readers, rounded up. The same seed and purpose give the same ones.
func (p *Population) someReaders(purpose string, share float64) []graph.Account {
	if share == 0 {
		return nil
	}
	readers := slices.Clone(p.readers)
	p.randomFor(purpose).Shuffle(len(readers), func(i, j int) { readers[i], readers[j] = readers[j], readers[i] })
	return readers[:int(math.Ceil(share*float64(len(readers))))]
}

func (p *Population) randomFor(purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(p.seed, xxhash.Sum64String(purpose)))
}

// Streamers returns the readers who keep a stream open.
func (p *Population) Streamers(f Feeds) []graph.Account {
	return p.someReaders("streamers", f.StreamShare)
}

func (p *Population) listOwners(f Feeds) []graph.Account {
	return p.someReaders("list owners", f.ListOwnerShare)
}

// Lists returns each list's members by its owner. Accounts are listed in proportion to their followers.
func (p *Population) Lists(f Feeds) map[graph.Account][]graph.Account {
	lists, random := map[graph.Account][]graph.Account{}, p.randomFor("list members")
	for _, owner := range p.listOwners(f) {
		lists[owner] = nil
		for _, a := range p.targets.pickDistinct(f.ListMembers, random) {
			if graph.Account(a) != owner {
				lists[owner] = append(lists[owner], graph.Account(a))
			}
		}
	}
	return lists
}

// FollowedTopics returns the numbers of the topics that each reader follows.
func (p *Population) FollowedTopics(f Feeds) map[graph.Account][]int {
	followed, topics, random := map[graph.Account][]int{}, f.topicWeights(), p.randomFor("followed topics")
	for _, reader := range p.someReaders("topic followers", f.TopicFollowerShare) {
		followed[reader] = topics.pickDistinct(f.FollowedTopics, random)
	}
	return followed
}

// topicWeights follow Zipf's law: topic n is used an n-th as often as topic 1. There is no topic 0.
func (f Feeds) topicWeights() weighted {
	weights := make([]float64, f.Topics+1)
	for n := 1; n <= f.Topics; n++ {
		weights[n] = 1 / float64(n)
	}
	return newWeighted(weights)
}

// pickDistinct returns n indexes, or fewer if it keeps drawing the same ones.
func (w weighted) pickDistinct(n int, random *rand.Rand) []int {
	var picked []int
	for try := 0; try < 20*n && len(picked) < n; try++ {
		if i := w.pick(random); !slices.Contains(picked, i) {
			picked = append(picked, i)
		}
	}
	return picked
}

// feedChoices turns some of a phase's posts and reads into those of other feeds. It has random numbers of its own, so that
// a mix with no Feeds has the schedule that its seed always gave.
type feedChoices struct {
	mix        Mix
	random     *rand.Rand
	topics     weighted
	listOwners []graph.Account
	replies    pool
}

func (p *Population) newFeedChoices(phase Phase) feedChoices {
	m := phase.Mix
	return feedChoices{mix: m, random: p.randomFor("feeds of " + phase.Name), topics: m.topicWeights(), listOwners: p.listOwners(m.Feeds)}
}

// makeReply reports whether it made op a reply to one of the parents. Half of the replies join a thread in proportion to
// its size, so a few threads grow long.
func (c *feedChoices) makeReply(op *Op, parents pool) bool {
	if len(parents) == 0 || c.random.Float64()*(1-c.mix.RepostShare) >= c.mix.ReplyShare {
		return false
	}
	parent := parents[c.random.IntN(len(parents))]
	op.Kind, op.After, op.Target, op.Original = Reply, parent.Seq, parent.User, parent.ID
	if len(c.replies) > 0 && c.random.IntN(2) == 0 {
		sibling := c.replies[c.random.IntN(len(c.replies))]
		op.After, op.Target, op.Original = sibling.After, sibling.Target, sibling.Original
	}
	c.replies.add(*op, c.random)
	return true
}

func (c *feedChoices) addTopic(op *Op) {
	if c.random.Float64() < c.mix.TopicShare {
		op.Topic = c.topics.pick(c.random)
	}
}

// redirectRead may aim a read at another feed. It returns false for a read of a thread while there is none.
func (c *feedChoices) redirectRead(op *Op) bool {
	switch m, draw := c.mix, c.random.Float64(); {
	case draw < m.ListReadShare:
		op.Kind, op.User = ListRead, c.listOwners[c.random.IntN(len(c.listOwners))]
	case draw < m.ListReadShare+m.TopicReadShare:
		op.Kind, op.Topic = TopicRead, c.topics.pick(c.random)
	case draw < m.ListReadShare+m.TopicReadShare+m.ThreadReadShare:
		if len(c.replies) == 0 {
			return false
		}
		reply := c.replies[c.random.IntN(len(c.replies))]
		op.Kind, op.Target, op.Original = ThreadRead, reply.Target, reply.Original
	}
	return true
}
