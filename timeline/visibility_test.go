package timeline_test

import (
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/timeline"
)

func TestAFactHidesADeliveredPostInTimeAndExplainNamesIt(t *testing.T) {
	for _, c := range []struct {
		name    string
		hide    func(*rig, *domain.Post)
		atOnce  bool // otherwise within 2 s
		outcome timeline.Outcome
	}{
		{"an unfollow", func(r *rig, _ *domain.Post) { r.relate(reader, domain.Follows, "a", false) }, true, timeline.NotFollowing},
		{"a mute", func(r *rig, _ *domain.Post) { r.relate(reader, domain.Mutes, "a", true) }, true, timeline.Muted},
		{"the reader's block", func(r *rig, _ *domain.Post) { r.relate(reader, domain.Blocks, "a", true) }, true, timeline.Blocked},
		{"the author's block", func(r *rig, _ *domain.Post) { r.relate("a", domain.Blocks, reader, true) }, true, timeline.Blocked},
		{"a delete", func(r *rig, p *domain.Post) { r.editPost(p, func(p *domain.Post) { p.Deleted = true }) }, false, timeline.Deleted},
		{"a takedown", func(r *rig, p *domain.Post) { r.editPost(p, func(p *domain.Post) { p.Hidden = true }) }, false, timeline.Hidden},
		{"a hidden author", func(r *rig, _ *domain.Post) { r.putAccount(domain.Account{ID: "a", Hidden: true}) }, false, timeline.Hidden},
		{"an erasure", func(r *rig, _ *domain.Post) { r.putAccount(domain.Account{ID: "a", State: domain.Erasing}) }, false, timeline.Hidden},
		{"a delete by this process", func(r *rig, p *domain.Post) {
			r.editPost(p, func(p *domain.Post) { p.Deleted = true })
			r.must(r.Changed(r.Context(), domain.Notice{Posts: []domain.PostKey{p.PostKey}}))
		}, true, timeline.Deleted},
	} {
		t.Run(c.name, func(t *testing.T) {
			withTimelines(t, func(r *rig) {
				r.follow("a", "b")
				r.push("b", "p1")
				post := r.push("a", "p2")
				r.want("p2 p1")
				if c.hide(r, post); !c.atOnce {
					r.finishAll()
				}
				r.want("p1")
				if verdict, err := r.Explain(r.Context(), reader, post.PostKey); err != nil || verdict.Outcome != c.outcome {
					r.Errorf("the verdict is %+v, %v; want %s", verdict, err, c.outcome)
				}
			})
		})
	}
}

func TestAPrivateProfileIsForItsOwnerAndFollowers(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.putAccount(domain.Account{ID: "a", Private: true})
		r.follow("a")
		post := r.write("a", "p1")
		for viewer, want := range map[string]string{"a": "p1", reader: "p1", "other": "", "": ""} {
			page, err := r.Profile(r.Context(), "a", viewer, timeline.Query{Size: 10})
			r.must(err)
			if one, err := r.Visible(r.Context(), viewer, post.PostKey); err != nil || shownIn(page) != want || (one[0] != nil) != (want != "") {
				r.Errorf("%q sees %q, and asking for the post answers %v", viewer, shownIn(page), err)
			}
		}
	})
}

func TestAReplyIsShownOnlyIfItAnswersTheReaderOrSomeoneTheyFollow(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a", "friend")
		for _, answered := range []string{reader, "friend", "stranger"} {
			parent := r.write(answered, "parent")
			r.push("a", "to-"+answered, func(p *domain.Post) { p.ReplyTo = &parent.PostKey })
		}
		r.want("to-friend to-reader")
	})
}

func TestRepostsOfOnePostAreShownOnceAndGoWithTheirOriginal(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a", "b")
		original := r.write("stranger", "original")
		repost := func(p *domain.Post) { p.RepostOf = &original.PostKey }
		r.push("a", "first", repost)
		r.push("b", "second", repost)
		r.push("a", "quote", func(p *domain.Post) { p.QuoteOf = &original.PostKey })
		r.wantFrom("", 1, "quote second")
		r.relate(reader, domain.Blocks, "stranger", true)
		if page := r.page(10, ""); shownIn(page) != "quote" || page.Items[0].Original != nil {
			r.Errorf("after a block of the original's author the page is %+v", page)
		}
	})
}
