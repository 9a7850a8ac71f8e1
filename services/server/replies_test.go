package server_test

import (
	"fmt"
	"strings"
)

func replyStories() []story {
	return []story{aReplyToASilencedAccountIsHiddenWhereverItTurnsUp, aChainIsJudgedByItsFirstPost, aReplyToASampledReaderIsAlwaysKept}
}

func aReplyToASilencedAccountIsHiddenWhereverItTurnsUp(s *scene) {
	s.follow("u1", "a", "b")
	s.refer("a", "reply", "replyTo", "b/p")
	s.refer("a", "chained", "replyTo", "a/reply")
	s.postWith("stranger", "p1", `"text":"secret","replyTo":{"author":"~b","id":"p"}`)
	s.refer("stranger", "p2", "replyTo", "stranger/p1")
	s.refer("a", "repost", "repostOf", "stranger/p1")
	s.refer("a", "chained-repost", "repostOf", "stranger/p2")
	s.refer("a", "quote", "quoteOf", "stranger/p1")
	s.drain()
	for _, relation := range []string{"~u1/mutes/~b", "~u1/blocks/~b", "~b/blocks/~u1"} {
		s.sees("u1", "quote chained-repost repost chained reply")
		s.ok("PUT /v1/users/"+relation, "")
		s.sees("u1", "quote")
		wantEqual(s, "the quoted reply is shown", strings.Contains(s.ok("GET /v1/users/~u1/timeline", ""), "secret"), false)
		s.explains("a/chained", "REPLY_HIDDEN")
		s.ok("DELETE /v1/users/"+relation, "")
	}
}

func aChainIsJudgedByItsFirstPost(s *scene) {
	s.follow("u1", "a")
	reply := func(id, to string) string {
		return fmt.Sprintf(`{"eventType":"PostCreated","data":{"author":"~a","id":%q,"replyTo":{"author":"~a","id":%q}}}`, id, to)
	}
	s.refer("a", "c0", "replyTo", "stranger/p")
	var chain []string
	for n := 20; n > 0; n-- { // the replies overtake what they answer
		chain = append(chain, reply(fmt.Sprint("c", n), fmt.Sprint("c", n-1)))
	}
	s.apply(chain...)
	s.post("a", "head")
	s.apply(reply("thread", "head"), reply("x", "y"), reply("y", "x"))
	s.drain()
	s.seesBy("u1", 2, "y x thread head")
	s.ok("DELETE /v1/users/~a/posts/c0", "")
	s.ok("DELETE /v1/users/~a/posts/c7", "")
	s.sees("u1", "y x thread head")
	s.contains(s.ok("GET /v1/admin/verify/~u1", ""), `"missing":[],"extra":[]`)
	s.follow("u1", "stranger")
	s.explains("a/c20", "SHOWN")
}

func aReplyToASampledReaderIsAlwaysKept(s *scene) {
	s.follow("u1", "a")
	s.followQuiet("u1", 4*storyFollowLimit-1)
	s.converge()
	for n := 1; n <= 15; n++ { // more than the window holds
		s.refer("a", fmt.Sprint("p", n), "replyTo", "u1/question")
	}
	s.drain()
	s.seesBy("u1", 4, countdown(15, 1))
	wantEqual(s, "the probability", s.page("u1", 1, "").GetKeepProbability(), 0.25)
}
