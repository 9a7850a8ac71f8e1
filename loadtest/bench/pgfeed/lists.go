package pgfeed

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// LoadReplyIndexes adds the indexes with which a list's queries can judge a reply without fetching its row.
func (s *Server) LoadReplyIndexes(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		CREATE INDEX ON posts (author, at DESC) INCLUDE (parent_author) WHERE NOT deleted;
		CREATE INDEX ON posts (at DESC) INCLUDE (author, parent_author) WHERE NOT deleted`)
	return err
}

const columns = `SELECT p.author, p.id, p.body, p.at, `

// ListQueries returns the candidates for the newest 50 posts of the list that $1 owns, each with its parent. A reply is shown
// if it answers a member or a followed account.
func ListQueries() []Query {
	const (
		members = `(SELECT whom FROM members WHERE who = $1 AND whom NOT IN ` + hidden + `)`
		shown   = ` NOT deleted AND (parent_author IS NULL OR parent_author NOT IN ` + hidden + ` AND parent_author IN
			(SELECT whom FROM members WHERE who = $1 UNION ALL SELECT whom FROM follows WHERE who = $1))`
		byAuthor = `SELECT at FROM posts WHERE author = f.whom AND` + shown
		parent   = ` LEFT JOIN LATERAL (SELECT id, body FROM posts WHERE author = p.parent_author AND id = p.parent_id AND NOT deleted LIMIT 1) up
			ON true ORDER BY p.at DESC`
		from = columns + `coalesce(up.id, ''), coalesce(up.body, '') FROM (`
	)
	whole := func(where string) string {
		return from + `SELECT * FROM posts WHERE` + shown + ` AND ` + where + newest + `) p` + parent
	}
	rows := func(times string) string {
		return from + times + newest + `) t CROSS JOIN LATERAL (SELECT * FROM posts WHERE at = t.at LIMIT 1) p` + parent
	}
	return []Query{
		{"plain join", whole(`author IN ` + members)},
		{"merge of each member's posts", rows(`SELECT at FROM ` + members + ` f, LATERAL (` + byAuthor + newest + `) a`)},
		{"time index with hashed members", rows(`SELECT at FROM posts WHERE (author IN ` + members + `) IS TRUE AND` + shown)},
		{"author index with an array of members", rows(`SELECT at FROM posts WHERE author = ANY (ARRAY` + members + `) AND` + shown)},
	}
}

// TopicQueries returns the candidates for the newest 50 posts of the topic $2, as $1 may see them.
func TopicQueries() []Query {
	const from = columns + `'', '' FROM posts p WHERE topic = $2 AND NOT deleted AND `
	return []Query{
		{"topic index with hashed exclusions", from + `author NOT IN ` + hidden + newest},
		{"topic index with an array of exclusions", from + `author <> ALL (ARRAY` + hidden + `)` + newest},
		{"topic index with an anti-join", from + `NOT EXISTS (SELECT FROM ` + hidden + ` h WHERE h.whom = p.author)` + newest},
	}
}

// ThreadQueries returns the candidates for the oldest 100 replies to the post $3 of $2, as $1 may see them.
func ThreadQueries() []Query {
	const (
		parent = `FROM posts WHERE author = $2 AND id = $3 AND NOT deleted AND author NOT IN ` + blocked + `), '')`
		from   = columns + `coalesce((SELECT id ` + parent + `, coalesce((SELECT body ` + parent + `
			FROM posts p WHERE parent_author = $2 AND parent_id = $3 AND NOT deleted AND `
		oldest = ` ORDER BY at LIMIT 100`
	)
	return []Query{
		{"parent index with hashed exclusions", from + `author NOT IN ` + blocked + oldest},
		{"parent index with an array of exclusions", from + `author <> ALL (ARRAY` + blocked + `)` + oldest},
		{"parent index with an anti-join", from + `NOT EXISTS (SELECT FROM ` + blocked + ` h WHERE h.whom = p.author)` + oldest},
	}
}

// Items runs a list's, topic's or thread's query as a prepared statement. ParentID is set where the parent may be seen.
func (s *Server) Items(ctx context.Context, q Query, args ...any) ([]Post, error) {
	rows, err := s.pool.Query(ctx, q.sql, args...)
	if err != nil {
		return nil, err
	}
	page := make([]Post, 0, 50)
	var p Post
	var parentText string
	_, err = pgx.ForEachRow(rows, []any{&p.Author, &p.ID, &p.Text, &p.Time, &p.ParentID, &parentText}, func() error {
		page = append(page, p)
		return nil
	})
	return page, err
}
