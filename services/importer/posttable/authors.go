package posttable

import (
	"fmt"

	"github.com/fanline/fanline/services/importer/edgelist"
)

// maxAuthorBytes bounds the memory for references without an author, and has room for about two million.
const maxAuthorBytes = 256 << 20

// authors finds who wrote the posts that references name by id alone. It holds only those ids, not the whole file's.
type authors struct {
	of    map[string]string // "" until the post's row is found
	bytes int
	limit int
}

func (a *authors) spend(bytes int) error {
	if a.bytes += bytes; a.bytes > a.limit {
		return fmt.Errorf("is one of too many references without an author: looking them up would take over %d MiB; "+
			"export each reference's author too, in a column such as reply_to_author or repost_of_author", a.limit>>20)
	}
	return nil
}

func (a *authors) want(id string) error {
	const entryBytes = 96
	if _, wanted := a.of[id]; wanted {
		return nil
	}
	a.of[id] = ""
	return a.spend(entryBytes + len(id))
}

func (a *authors) wants(id string) bool {
	_, wanted := a.of[id]
	return wanted
}

func (a *authors) offer(id, author string) error {
	switch known := a.of[id]; known {
	case author:
		return nil
	case "":
		a.of[id] = author
		return a.spend(len(author))
	default:
		return fmt.Errorf("is the id of posts by both %s and %s, and another row refers to it without an author; "+
			"export each reference's author too, in a column such as reply_to_author", edgelist.Show(known), edgelist.Show(author))
	}
}
