package workload

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestFeedsGetTheirSharesAndNoWatchedPostIsAReplyOrUnderATopic(t *testing.T) {
	p, ph := population(t, 500), phase()
	ph.Mix.Feeds = Feeds{
		ReplyShare: 0.2, TopicShare: 0.5, Topics: 20, ListReadShare: 0.1, TopicReadShare: 0.2, ThreadReadShare: 0.3,
		ListOwnerShare: 0.1, ListMembers: 10,
	}
	lists, counts, made := p.Lists(ph.Mix.Feeds), map[Kind]float64{}, map[string]bool{}
	var unwatched, withTopic float64
	for op := range p.Schedule(ph) {
		counts[op.Kind]++
		switch watched := op.Sampled || op.Celebrity; {
		case watched && (op.Kind != Post || op.Topic != 0), op.Topic > 20, op.Kind == TopicRead && op.Topic == 0,
			op.Kind == ListRead && len(lists[op.User]) == 0, (op.Kind == Reply || op.Kind == ThreadRead) && !made[op.Original]:
			t.Fatalf("%+v cannot be sent", op)
		case op.Kind == Post && !watched:
			made[op.ID], unwatched, withTopic = true, unwatched+1, withTopic+float64(min(op.Topic, 1))
		}
	}
	for kind, want := range map[Kind]float64{Reply: 6000, Repost: 9900, Read: 8000, ListRead: 2000, TopicRead: 4000, ThreadRead: 6000} {
		if math.Abs(counts[kind]/want-1) > 0.08 {
			t.Errorf("kind %d came %v times, want about %v", kind, counts[kind], want)
		}
	}
	if share := withTopic / unwatched; math.Abs(share-0.5) > 0.03 {
		t.Errorf("a share of %v has a topic", share)
	}
}

// Saved results can be compared with new ones only while a seed gives the same requests.
func TestASeedKeepsItsScheduleWithoutFeeds(t *testing.T) {
	sum := xxhash.New()
	for op := range population(t, 500).Schedule(phase()) {
		fmt.Fprintln(sum, op.Seq, op.After, op.Kind, op.User, op.Target, op.ID, op.Original, op.Sampled)
	}
	if got := sum.Sum64(); got != 0xf6534fe5f3e4dfd5 {
		t.Errorf("the schedule's hash is %#x", got)
	}
}

func TestFeedsThatCannotRunAreRefusedByName(t *testing.T) {
	for want, feeds := range map[string]Feeds{
		"streamShare must":     {StreamShare: math.NaN()},
		"listMembers must":     {ListOwnerShare: 1, ListMembers: 1001},
		"at most 0.9":          {ReplyShare: 0.6},
		"at most 1":            {ListReadShare: 0.6, TopicReadShare: 0.6},
		"needs topics":         {TopicShare: 0.1},
		"need a topicShare":    {TopicReadShare: 0.1},
		"followedTopics need":  {FollowedTopics: 1},
		"needs a listOwner":    {ListReadShare: 0.1},
		"needs a replyShare":   {ThreadReadShare: 0.1},
		"and listMembers need": {ListOwnerShare: 0.1},
	} {
		mix := DefaultMix()
		mix.Feeds = feeds
		if err := mix.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
