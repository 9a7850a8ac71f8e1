package workload

import (
	"math/rand/v2"
	"strings"
)

// Texts gives posts their text. It is made-up prose that compresses about as English does, since one sentence over and
// over would take next to no room on disk.
type Texts string

// NewTexts returns the same texts every time.
func NewTexts() Texts {
	const (
		vocabulary, size = 20_000, 1 << 20
		letters          = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvk"
	)
	random, words, weights := rand.New(rand.NewPCG(1, 1)), make([]string, vocabulary), make([]float64, vocabulary)
	for rank := range words {
		// By Zipf's laws, a word of twice the rank is half as common, and common words are short.
		word := make([]byte, min(2+rank/12, 4)+random.IntN(min(2+rank/40, 7)))
		for i := range word {
			word[i] = letters[random.IntN(len(letters))]
		}
		words[rank], weights[rank] = string(word)+" ", 1/float64(rank+2)
	}
	var text strings.Builder
	for common := newWeighted(weights); text.Len() < size; {
		text.WriteString(words[common.pick(random)])
	}
	return Texts(text.String())
}

// Of returns the text of a request, of a length that Mix allows.
func (t Texts) Of(op Op, bytes int) string {
	const stride = 611_953 // a prime, which keeps neighbouring posts' texts apart
	start := int(op.Seq * stride % int64(len(t)-bytes))
	return string(t[start : start+bytes])
}
