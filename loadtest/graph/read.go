package graph

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/fanline/fanline/services/importer/edgelist"
)

// ReadFile reads an edge list in any form that `fanline import` takes, leaving out self-loops and repeats. Columns
// names the follower's column and the followee's, or is empty to detect them.
func ReadFile(ctx context.Context, path, columns string) (*Graph, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the graph: %w", err)
	}
	defer f.Close()
	g, err := read(ctx, f, columns)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return g, nil
}

func read(ctx context.Context, r io.Reader, columns string) (*Graph, error) {
	text, err := edgelist.Decompress(r)
	if err != nil {
		return nil, err
	}
	// A load test gives every account a new id, so what the rows mean can expose nobody.
	rows, err := edgelist.NewReader(text, edgelist.Options{Columns: columns, As: edgelist.Follows, IgnoreAll: true})
	if err != nil {
		return nil, err
	}
	var (
		ids   []string
		known = map[string]Account{}
		edges []edge
	)
	intern := func(id string) Account {
		a, ok := known[id]
		if !ok {
			a, id = Account(len(ids)), strings.Clone(id)
			known[id], ids = a, append(ids, id)
		}
		return a
	}
	for ctx.Err() == nil {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(edges) == 0:
			return nil, errors.New("every edge is a self-loop")
		case errors.Is(err, io.EOF):
			g := build(len(ids), edges)
			g.id = func(a Account) string { return ids[a] }
			return g, nil
		case err != nil:
			return nil, err
		case len(edges) == MaxEdges || len(ids) >= MaxAccounts:
			return nil, fmt.Errorf("a load test takes at most %d accounts and %d edges", MaxAccounts, MaxEdges)
		case row.Follower != row.Followee:
			edges = append(edges, newEdge(intern(row.Follower), intern(row.Followee)))
		}
	}
	return nil, ctx.Err()
}
