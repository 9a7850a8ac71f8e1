package pgfeed

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Post is a row of the posts table. Time is in microseconds, and no two posts share one.
type Post struct {
	Author, ID, Text string
	Time             int64
	Deleted          bool
	// These are empty for a post that answers none, or has no topic.
	ParentAuthor, ParentID, Topic string
}

// Pair is a relation from one account to another.
type Pair struct{ From, To string }

// Data is everything that a page depends on. Each reader must follow themselves, to see their own posts.
type Data struct {
	Posts                  []Post
	Follows, Mutes, Blocks []Pair
	// Members go from the owner of a list, who has only one, to each of its members.
	Members []Pair
}

// Load stores, indexes, clusters and analyses the data.
func (s *Server) Load(ctx context.Context, d Data) error {
	if _, err := s.pool.Exec(ctx, `
		CREATE TABLE posts (author text NOT NULL, id text NOT NULL, body text NOT NULL, at bigint NOT NULL, deleted bool NOT NULL,
			parent_author text, parent_id text, topic text);
		CREATE TABLE follows (who text NOT NULL, whom text NOT NULL);
		CREATE TABLE mutes (LIKE follows);
		CREATE TABLE members (LIKE follows);
		CREATE TABLE blocks (LIKE follows)`); err != nil {
		return err
	}
	if _, err := s.pool.CopyFrom(ctx, pgx.Identifier{"posts"}, []string{"author", "id", "body", "at", "deleted", "parent_author", "parent_id", "topic"},
		pgx.CopyFromSlice(len(d.Posts), func(i int) ([]any, error) {
			p := d.Posts[i]
			return []any{p.Author, p.ID, p.Text, p.Time, p.Deleted, orNull(p.ParentAuthor), orNull(p.ParentID), orNull(p.Topic)}, nil
		})); err != nil {
		return err
	}
	for name, pairs := range map[string][]Pair{"follows": d.Follows, "mutes": d.Mutes, "blocks": d.Blocks, "members": d.Members} {
		if _, err := s.pool.CopyFrom(ctx, pgx.Identifier{name}, []string{"who", "whom"},
			pgx.CopyFromSlice(len(pairs), func(i int) ([]any, error) { return []any{pairs[i].From, pairs[i].To}, nil })); err != nil {
			return err
		}
	}
	for _, statement := range []string{
		`ALTER TABLE posts ADD PRIMARY KEY (author, id)`,
		`CREATE INDEX ON posts (author, at DESC) WHERE NOT deleted`,
		`CREATE UNIQUE INDEX by_time ON posts (at DESC) INCLUDE (author)`,
		`CREATE INDEX ON posts (at DESC) INCLUDE (author) WHERE NOT deleted`,
		`ALTER TABLE follows ADD PRIMARY KEY (who, whom)`,
		`ALTER TABLE mutes ADD PRIMARY KEY (who, whom)`,
		`ALTER TABLE blocks ADD PRIMARY KEY (who, whom)`,
		`CREATE INDEX ON blocks (whom, who)`,
		`ALTER TABLE members ADD PRIMARY KEY (who, whom)`,
		`CREATE INDEX ON posts (topic, at DESC) INCLUDE (author) WHERE topic IS NOT NULL AND NOT deleted`,
		`CREATE INDEX ON posts (parent_author, parent_id, at) INCLUDE (author) WHERE parent_id IS NOT NULL AND NOT deleted`,
		`CLUSTER posts USING by_time`,
		`VACUUM (FREEZE, ANALYZE)`,
		`CHECKPOINT`,
	} {
		if _, err := s.pool.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// These select the accounts that a block, or else a mute or a block, hides from the reader $1.
const (
	blockedAccounts = `SELECT whom FROM blocks WHERE who = $1 UNION ALL SELECT who FROM blocks WHERE whom = $1`
	blocked         = `(` + blockedAccounts + `)`
	hidden          = `(SELECT whom FROM mutes WHERE who = $1 UNION ALL ` + blockedAccounts + `)`
	newest          = ` ORDER BY at DESC LIMIT 50`
)

// Query is one way to ask for a page that a reader may see.
type Query struct{ Name, sql string }

// Queries returns the candidates for a home page. All give the same rows; which is fastest depends on the number of follows.
func Queries() []Query {
	const (
		followed = `(SELECT whom FROM follows WHERE who = $1 AND whom NOT IN ` + hidden + `)`
		byAuthor = `SELECT at FROM posts WHERE author = f.whom AND NOT deleted`
	)
	// The times are chosen from indexes alone, and only the 50 winners' rows are fetched.
	rows := func(times string) string {
		return `SELECT p.author, p.id, p.body, p.at FROM (` + times + newest + `) t,
			LATERAL (SELECT * FROM posts WHERE at = t.at LIMIT 1) p ORDER BY t.at DESC`
	}
	const walk = `SELECT author, id, body, at FROM posts p WHERE NOT deleted AND `
	return []Query{
		{"plain join", walk + `author IN ` + followed + newest},
		{"merge of each author's posts", rows(`SELECT at FROM ` + followed + ` f, LATERAL (` + byAuthor + newest + `) a`)},
		{"merge of the 50 latest authors", rows(`SELECT at FROM (SELECT whom FROM ` + followed + ` f, LATERAL (` + byAuthor +
			` ORDER BY at DESC LIMIT 1) head` + newest + `) f, LATERAL (` + byAuthor + newest + `) a`)},
		// IS TRUE and OFFSET 0 keep the planner from turning the subquery into a join.
		{"time index with hashed follows", rows(`SELECT at FROM posts WHERE NOT deleted AND (author IN ` + followed + `) IS TRUE`)},
		{"time index with follow probes", walk + `EXISTS (SELECT FROM follows WHERE who = $1 AND whom = p.author OFFSET 0)
			AND author NOT IN ` + hidden + newest},
	}
}

// Page runs a query as a prepared statement.
func (s *Server) Page(ctx context.Context, q Query, reader string) ([]Post, error) {
	rows, err := s.pool.Query(ctx, q.sql, reader)
	if err != nil {
		return nil, err
	}
	page := make([]Post, 0, 50)
	var p Post
	_, err = pgx.ForEachRow(rows, []any{&p.Author, &p.ID, &p.Text, &p.Time}, func() error {
		page = append(page, p)
		return nil
	})
	return page, err
}
