// Command search reads the change feed into a replica and prints the posts that contain a word.
//
//	FANLINE_API_KEY=$(cat fanline-data/api-key) go run ./client/examples/search hello
//
// A real indexer keeps running, and saves the page token in the same transaction as its index.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/fanline/fanline/client"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: search WORD")
	}
	addr := cmp.Or(os.Getenv("FANLINE_SERVER"), "127.0.0.1:7071")
	if err := run(context.Background(), addr, os.Getenv("FANLINE_API_KEY"), os.Args[1], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, addr, key, word string, out io.Writer) error {
	c, err := client.New(addr, client.Options{APIKey: key})
	if err != nil {
		return err
	}
	defer c.Close()

	var posts index
	if err := posts.catchUp(ctx, c); err != nil {
		return err
	}
	for _, found := range posts.search(word) {
		fmt.Fprintln(out, found)
	}
	return nil
}

type index struct {
	replica client.Replica
	token   string
}

// catchUp applies the changes since the last call.
func (x *index) catchUp(ctx context.Context, c *client.Client) error {
	for page, err := range c.Changes(ctx, client.ChangesOptions{Token: x.token, PageSize: 1000}) {
		if err != nil {
			return err
		}
		for _, event := range page.GetEvents() {
			x.replica.Apply(event)
		}
		// The token moves only after its page is applied, so a failure repeats events and never skips one.
		x.token = page.GetNextPageToken()
		if page.GetCaughtUp() {
			break
		}
	}
	return nil
}

// search returns the public posts that contain word.
func (x *index) search(word string) []string {
	var found []string
	for key, event := range x.replica.All() {
		if key.Kind != client.KindPost || event.GetEventType() == client.PostDeleted {
			continue
		}
		post, author := event.GetData(), x.replica.Get(client.Key{Kind: client.KindUser, User: key.User}).GetData()
		if !post.GetHidden() && !author.GetHidden() && !author.GetPrivate() && strings.Contains(post.GetText(), word) {
			found = append(found, fmt.Sprintf("%q: %q", key.User, post.GetText()))
		}
	}
	slices.Sort(found)
	return found
}
