package workload

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/loadtest/graph"
)

// Kind is a kind of request.
type Kind int

// The kinds of request.
const (
	Post Kind = iota
	Repost
	Delete
	Read
	Follow
	Unfollow
	Reply
	ListRead
	TopicRead
	ThreadRead
)

// Reads reports whether a request of this kind changes nothing.
func (k Kind) Reads() bool { return k == Read || k == ListRead || k == TopicRead || k == ThreadRead }

// Op is one scheduled request.
type Op struct {
	// Seq counts from 1 within a phase. After, unless 0, is the Seq of a request that must finish first.
	Seq, After int64
	// At is when to send it, from the start of the phase.
	At   time.Duration
	Kind Kind
	User graph.Account
	// Target is the account followed or unfollowed, or the author of Original.
	Target graph.Account
	// ID is the post made or deleted; Original is the post reposted, answered, or whose replies are read.
	ID, Original string
	// Topic numbers, from 1, the topic that is read or that a post is under. 0 is none.
	Topic int
	// Sampled marks an original post in the unbiased sample that is watched until visible. Celebrity marks a
	// planted account's post, which is always watched. Neither is ever reposted or deleted, which could hide it.
	// Nor is either a reply, which most followers are not shown, or under a topic, which shows it with no fan-out.
	Sampled, Celebrity bool
}

// Population says who acts. It is safe for concurrent use.
type Population struct {
	graph            *graph.Graph
	seed             uint64
	authors, targets weighted
	readers          []graph.Account
	idleShare        float64
}

// NewPopulation weighs the active accounts of g. Every account that follows someone reads equally often, and new
// follows go to accounts in proportion to their followers.
func NewPopulation(g *graph.Graph, authorBias float64, seed uint64) *Population {
	p := &Population{graph: g, seed: seed, authors: newWeighted(AuthorWeights(g, authorBias, seed))}
	popularity := make([]float64, g.Active())
	for a := range graph.Account(g.Active()) {
		popularity[a] = float64(len(g.Followers(a)))
		if len(g.Follows(a)) > 0 {
			p.readers = append(p.readers, a)
		}
	}
	p.targets = newWeighted(popularity)
	return p
}

// WithActive returns the population in which only about a share of accounts read and follow. Anyone may still post.
func (p *Population) WithActive(share float64) (*Population, error) {
	some := *p
	some.idleShare = 1 - share
	if some.readers = slices.DeleteFunc(slices.Clone(p.readers), some.Idle); len(some.readers) == 0 {
		return nil, fmt.Errorf("with a share of %g active, none of the graph's %d readers is", share, len(p.readers))
	}
	return &some, nil
}

// Idle reports whether an account never reads. That depends on the seed, and not on its place in the graph.
func (p *Population) Idle(a graph.Account) bool {
	if p.idleShare == 0 {
		return false
	}
	var key [16]byte
	binary.LittleEndian.PutUint64(key[:], p.seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(a))
	return float64(xxhash.Sum64(key[:])>>11)/(1<<53) < p.idleShare
}

// Phase is one stretch of load. Its name begins its posts' ids, and with the seed it determines every request.
type Phase struct {
	Name        string
	Mix         Mix
	Length      time.Duration
	Celebrities bool
}

// Schedule yields a phase's requests in order of time, as Poisson arrivals. Celebrity posts are laid over the
// rest, which is the same with or without them.
func (p *Population) Schedule(phase Phase) iter.Seq[Op] {
	return func(yield func(Op) bool) {
		m := phase.Mix
		s := scheduler{Population: p, phase: phase, random: p.randomFor(phase.Name)}
		s.feeds = p.newFeedChoices(phase)
		// Half of the originals at most, to leave some to repost and delete.
		s.sampleShare = min(0.5, m.Probes/max(m.Posts*(1-m.RepostShare-m.ReplyShare), 1e-9))
		rates := []float64{
			Post: m.Posts * (1 - m.RepostShare), Repost: m.Posts * m.RepostShare, Delete: m.Posts * m.DeletesPerPost,
			Read: m.Reads, Follow: m.Follows, Unfollow: m.Follows * m.UnfollowsPerFollow,
		}
		kinds := newWeighted(rates)
		nextCelebrity, stop := iter.Pull(s.celebrityPosts())
		defer stop()
		celebrity, more := nextCelebrity()
		for seconds := 0.0; ; {
			seconds += s.random.ExpFloat64() / kinds.total()
			at := time.Duration(min(seconds, phase.Length.Seconds()+1) * float64(time.Second))
			for ; more && celebrity.At <= at; celebrity, more = nextCelebrity() {
				s.seq++
				if celebrity.Seq = s.seq; !yield(celebrity) {
					return
				}
			}
			if at >= phase.Length {
				return
			}
			if op, ok := s.next(Kind(kinds.pick(s.random)), at); ok && !yield(op) {
				return
			}
		}
	}
}

type scheduler struct {
	*Population
	phase       Phase
	random      *rand.Rand
	feeds       feedChoices
	sampleShare float64
	seq, posts  int64
	// What later requests may refer to. No post is in two pools.
	repostable, deletable, followed pool
}

// next returns false for a request that has nothing to act on yet.
func (s *scheduler) next(kind Kind, at time.Duration) (Op, bool) {
	s.seq++
	op := Op{Seq: s.seq, At: at, Kind: kind}
	switch kind {
	case Post, Repost:
		s.post(&op)
	case Delete:
		post, ok := s.deletable.take(s.random)
		op.After, op.User, op.ID = post.Seq, post.User, post.ID
		return op, ok
	case Read:
		op.User = s.readers[s.random.IntN(len(s.readers))]
		return op, s.feeds.redirectRead(&op)
	case Follow:
		for range 8 {
			op.User, op.Target = s.readers[s.random.IntN(len(s.readers))], graph.Account(s.targets.pick(s.random))
			if op.User != op.Target && !s.graph.Has(op.User, op.Target) {
				s.followed.add(op, s.random)
				return op, true
			}
		}
		return op, false
	case Unfollow:
		// Only the phase's own follows are undone, so every seeded follower stays fit to watch.
		follow, ok := s.followed.take(s.random)
		op.After, op.User, op.Target = follow.Seq, follow.User, follow.Target
		return op, ok
	}
	return op, true
}

func (s *scheduler) post(op *Op) {
	s.posts++
	op.User, op.ID = graph.Account(s.authors.pick(s.random)), s.phase.Name+"-"+strconv.FormatInt(s.posts, 10)
	if op.Kind == Repost && len(s.repostable) > 0 {
		original := s.repostable[s.random.IntN(len(s.repostable))]
		op.After, op.Target, op.Original = original.Seq, original.User, original.ID
		return
	}
	if op.Kind == Post && s.feeds.makeReply(op, s.repostable) {
		return
	}
	op.Kind = Post
	switch {
	case s.random.Float64() < s.sampleShare:
		op.Sampled = true
		return
	case s.random.IntN(2) == 0:
		s.repostable.add(*op, s.random)
	default:
		s.deletable.add(*op, s.random)
	}
	s.feeds.addTopic(op)
}

func (s *scheduler) celebrityPosts() iter.Seq[Op] {
	return func(yield func(Op) bool) {
		celebrities, m := s.graph.Celebrities(), s.phase.Mix
		if !s.phase.Celebrities || len(celebrities) == 0 {
			return
		}
		at := time.Duration(m.CelebrityStart * float64(s.phase.Length))
		for i := 0; at < s.phase.Length; i, at = i+1, at+m.CelebrityEvery.Std() {
			op := Op{
				At: at, Kind: Post, User: celebrities[i%len(celebrities)], Celebrity: true,
				ID: s.phase.Name + "-celebrity-" + strconv.Itoa(i+1),
				// Evenly spaced, so that celebrities have exactly their share of the sample.
				Sampled: math.Floor(float64(i+1)*s.sampleShare) > math.Floor(float64(i)*s.sampleShare),
			}
			if !yield(op) || m.CelebrityEvery == 0 {
				return
			}
		}
	}
}

// pool holds a bounded number of earlier requests, mostly recent ones.
type pool []Op

func (p *pool) add(op Op, random *rand.Rand) {
	const size = 4096
	if len(*p) < size {
		*p = append(*p, op)
	} else {
		(*p)[random.IntN(size)] = op
	}
}

func (p *pool) take(random *rand.Rand) (Op, bool) {
	ops := *p
	if len(ops) == 0 {
		return Op{}, false
	}
	i := random.IntN(len(ops))
	op := ops[i]
	ops[i], *p = ops[len(ops)-1], ops[:len(ops)-1]
	return op, true
}

// weighted holds running totals of weights.
type weighted []float64

func newWeighted(weights []float64) weighted {
	for i := 1; i < len(weights); i++ {
		weights[i] += weights[i-1]
	}
	return weights
}

func (w weighted) total() float64 { return w[len(w)-1] }

func (w weighted) pick(random *rand.Rand) int {
	i, _ := slices.BinarySearch(w, (1-random.Float64())*w.total())
	return i
}
