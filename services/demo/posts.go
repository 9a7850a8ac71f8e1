package demo

import (
	"context"
	"fmt"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	// celebrityEvery is how many posts there are to each one of the celebrity's.
	celebrityEvery = 80
	// threadDepth is how many replies deep a conversation grows before another begins.
	threadDepth = 5
)

// subjects are what members post about in English.
var subjects = []struct{ phrase, topic string }{
	{"the sourdough", "baking"}, {"my bicycle's gears", "cycling"}, {"the tomato patch", "gardening"},
	{"a jigsaw of the sky", "puzzles"}, {"the night train plan", "travel"}, {"that flaky test", "programming"},
}

var inOtherLanguages = []struct{ text, topic, language string }{
	{"Das Brot ist endlich aufgegangen.", "baking", "de"},
	{"Les tomates sont enfin mûres.", "gardening", "fr"},
	{"Hoy toca subir el puerto en bici.", "cycling", "es"},
	{"O trem noturno saiu na hora.", "travel", "pt-BR"},
}

// nextPost invents a post. Each kind has its turn in every 20 posts, so the first few already hold all of them.
func (n *Network) nextPost() *fanlinev1.CreatePostRequest {
	n.posted++
	post := &fanlinev1.CreatePostRequest{User: member(n.random.IntN(n.authors())), Id: fmt.Sprint("p", n.posted), Language: "en"}
	ref := &fanlinev1.PostRef{Author: post.GetUser(), Id: post.GetId()}
	switch turn := n.posted % 20; {
	case n.posted%celebrityEvery == 0:
		post.User, post.Text = celebrity, n.pick("New album on Friday.", "Tour dates are up!", "Thank you all for last night.", "Back in the studio.")
	case turn == 3 || turn == 4:
		post.RepostOf, post.Language = n.latest, ""
	case turn == 7:
		post.QuoteOf, post.Text = n.latest, n.pick("This, exactly.", "Worth a read.", "Same here.")
	case turn == 9 || turn == 13 || turn == 17:
		if n.depth%threadDepth == 0 {
			n.threadEnd = n.latest
		}
		post.ReplyTo, post.Text = n.threadEnd, n.pick("Tell me more.", "Well done!", "Pictures, please.", "How long did it take?")
		n.threadEnd = ref
		n.depth++
	case turn == 11:
		post.User = member(n.random.IntN(listSize)) // one whom the readers follow
		post.Visibility, post.Text = fanlinev1.Visibility_FOLLOWERS, n.pick("Just between us: it was shop-bought.", "A quiet week, for those who asked.")
	case turn == 15:
		post.User = member(n.random.IntN(listSize))
		post.Visibility, post.Audience = fanlinev1.Visibility_DIRECT, []string{casualReader, listReader}
		post.Text = n.pick("Are we still on for Sunday?", "You left your scarf here.")
	case turn == 6 || turn == 18:
		other := inOtherLanguages[n.random.IntN(len(inOtherLanguages))]
		post.Text, post.Topics, post.Language = other.text, []string{other.topic}, other.language
	default:
		subject := subjects[n.random.IntN(len(subjects))]
		post.Text = n.pick("Finally finished", "Just started on", "Spent all morning on", "Cannot stop thinking about", "Giving up on") + " " +
			subject.phrase + ". " + n.pick("No regrets.", "Send coffee.", "Advice welcome.", "More tomorrow.", "It went as you would expect.")
		post.Topics, n.latest = []string{subject.topic}, ref
	}
	return post
}

// openingPosts returns the posts that have fixed ids: the muted one, and a conversation that ends in two replies.
func openingPosts() []*fanlinev1.CreatePostRequest {
	posts := []*fanlinev1.CreatePostRequest{
		{User: noisyAccount, Id: mutedPost, Text: "HUGE news coming. Stay tuned!"},
		{User: member(0), Id: "flat-loaf", Text: "Why does my sourdough come out flat?", Topics: []string{"baking"}},
	}
	for i, text := range []string{"How old is the starter?", "Four days.", "Give it two weeks, somewhere warm.", "On top of the fridge works.", "Rye flour helps too."} {
		parent := posts[min(i+1, 4)]
		posts = append(posts, &fanlinev1.CreatePostRequest{
			User: member([]int{1, 0, 1, 2, 3}[i]), Id: fmt.Sprint("flat-loaf-", i+1), Text: text,
			ReplyTo: &fanlinev1.PostRef{Author: parent.GetUser(), Id: parent.GetId()},
		})
	}
	return posts
}

func (n *Network) create(ctx context.Context, post *fanlinev1.CreatePostRequest) error {
	if _, err := n.client.CreatePost(ctx, post); err != nil {
		return fmt.Errorf("post: %w", err)
	}
	return nil
}

func (n *Network) pick(phrases ...string) string { return phrases[n.random.IntN(len(phrases))] }
