package main

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"io"
	"iter"
	"strconv"
)

// postText is the body of every post.
const postText = "Spent the morning walking along the river, and the light on the water was worth the cold. Back at my desk now, with tea and a long list. Onward"

// id returns the i-th id of a kind: 32 bytes that look random, like a did:plc.
func id(kind string, i int) string {
	sum := sha256.Sum256(strconv.AppendInt([]byte(kind), int64(i), 10))
	return "did:plc:" + base32.StdEncoding.EncodeToString(sum[:15])
}

func ids(kind string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = id(kind, i)
	}
	return all
}

// newPostID returns 32 bytes that no other post has.
func newPostID() string { return (rand.Text() + rand.Text())[:32] }

// writeEdges writes an edge list, follower first.
func writeEdges(to io.Writer, edges iter.Seq2[string, string]) error {
	w := bufio.NewWriterSize(to, 1<<16)
	for follower, followee := range edges {
		if _, err := w.WriteString(follower + "," + followee + "\n"); err != nil {
			return err
		}
	}
	return w.Flush()
}

// followersOf yields n follows of an author, by the accounts id(kind, 0) onwards.
func followersOf(author, kind string, n int) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := 0; i < n && yield(id(kind, i), author); i++ {
		}
	}
}
