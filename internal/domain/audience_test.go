package domain

import (
	"strings"
	"testing"
)

func TestALanguageFilterKeepsNarrowerTagsAndPostsWithNone(t *testing.T) {
	for tag, want := range map[string]bool{"": true, "und": true, "EN": true, "en_gb": true, "pt-br": true, "iw": true, "pt": false, "enm": false, "fr": false} {
		language, err := CanonicalLanguage("language", tag)
		if got := (&Post{Language: language}).InLanguage([]string{"en", "pt-BR", "he"}); got != want || err != nil {
			t.Errorf("%q, read as %q: %v, %v", tag, language, got, err)
		}
	}
	for _, tag := range []string{"English (UK)", "e", "en,fr", "en-" + strings.Repeat("x-", 50)} {
		if language, err := CanonicalLanguage("language", tag); err == nil {
			t.Errorf("%q was read as %q", tag, language)
		}
	}
}

func TestANarrowingThatOvertakesItsPostHolds(t *testing.T) {
	waiting, _ := MergePost(nil, Change{Post: &Post{Stamp: Stamp{Version: 2}, Visibility: Direct}, FlagOnly: true}, RecordID{Time: 5})
	if !waiting.Deleted {
		t.Errorf("a post with no content is readable: %+v", waiting)
	}
	got, outcome := MergePost(waiting, Change{Post: &Post{Stamp: Stamp{Version: 1}, Text: "secret"}}, RecordID{Time: 6})
	if outcome != Applied || got.Deleted || got.Visibility != Direct || got.Text != "secret" {
		t.Errorf("got %+v, %v", got, outcome)
	}
}
