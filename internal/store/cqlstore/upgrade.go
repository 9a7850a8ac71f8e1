package cqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

func (m meta) checkUpgraded() error {
	if m.format < store.Format || m.upgrading {
		return fmt.Errorf("the keyspace is not yet in format %d: stop every fanline that uses it, and run fanline migrate", store.Format)
	}
	return nil
}

// addColumns adds those that the tables of format 1 lack.
func addColumns(ctx context.Context, session *gocql.Session, keyspace string) error {
	for _, c := range [][3]string{
		{"meta", "upgrading", "boolean"}, {"meta", "fence", "bigint"}, {"meta", "damage", "bigint"}, {"feeds", "answers", "text"},
		{"timelines", "resets", "bigint static"}, {"timelines", "odd_sampling", "blob static"}, {"timelines", "whole", "bigint static"},
		{"timelines", "last_read", "bigint static"}, {"timelines", "fed_from", "bigint static"}, {"timelines", "rebuilt", "bigint static"},
		{"timelines", "edited", "bigint static"}, {"timelines", "preferences", "bigint static"}, {"feeds", "direct", "boolean"}, {"splits", "followers_layout", "tinyint"},
		{"meta", "upgraded", "bigint"}, {"meta", "idle_before", "bigint"}, {"meta", "shard_groups", "bigint"},
	} {
		found, err := count(ctx, session, `SELECT count(*) FROM system_schema.columns WHERE keyspace_name = ? AND table_name = ? AND column_name = ?`, keyspace, c[0], c[1])
		if err == nil && found == 0 {
			err = session.Query(fmt.Sprintf(`ALTER TABLE %q.%s ADD %s %s`, keyspace, c[0], c[1], c[2])).WithContext(ctx).Exec()
		}
		if err != nil {
			return fmt.Errorf("add %s to table %s: %w", c[1], c[0], err)
		}
	}
	return nil
}

// upgrade brings a keyspace from format 1. It stamps the new format before it changes a value, so that neither release
// opens a keyspace that is half done, and starts again from the top when it is run again.
func upgrade(ctx context.Context, c Connection, first *gocql.Session, found server) error {
	if err := createTables(ctx, first, c.Keyspace, found); err != nil {
		return err
	}
	s := &Store{options: Options{Connection: c, Clock: domain.NewClock(time.Now)}, server: found, placements: newPlacements()}
	session, err := s.dial()
	if err != nil {
		return err
	}
	defer session.Close()
	s.session.Store(session)
	stamp := func(upgrading bool) error {
		now, err := databaseTime(ctx, first)
		if err == nil {
			_, err = s.posts().conditional(ctx, `UPDATE meta SET format = ?, upgrading = ?, upgraded = ? WHERE name = 'store' IF EXISTS`,
				store.Format, upgrading, int64(now))
		}
		return err
	}
	for name, option := range map[string]string{
		"outbox": fmt.Sprintf(`gc_grace_seconds = %d`, int(unfinishedKept.Seconds())), "posts": postCompression(found.scylla),
	} {
		if err := first.Query(fmt.Sprintf(`ALTER TABLE %q.%s WITH %s`, c.Keyspace, name, option)).WithContext(ctx).Exec(); err != nil {
			return fmt.Errorf("give table %s %s: %w", name, option, err)
		}
	}
	if err := stamp(true); err != nil {
		return err
	}
	for _, step := range []func(context.Context, []byte) ([]byte, error){s.upgradeAccounts, s.upgradePosts, s.upgradeWindows, s.upgradeSplits} {
		for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
			if cursor, err = step(ctx, cursor); err != nil {
				return fmt.Errorf("upgrade to format %d, which is safe to run again: %w", store.Format, err)
			}
		}
		failpoint.Pass(failpoint.Upgrading)
	}
	return stamp(false)
}

func (s *Store) upgradeAccounts(ctx context.Context, cursor []byte) ([]byte, error) {
	accounts, next, err := s.ScanAccounts(ctx, cursor)
	if err != nil {
		return nil, err
	}
	return next, parallel.Each(ctx, readers, accounts, func(ctx context.Context, _ int, a domain.Account) error {
		return s.UpdateAccount(ctx, a.ID, store.UpgradeAccount)
	})
}

func (s *Store) upgradePosts(ctx context.Context, cursor []byte) ([]byte, error) {
	posts, next, err := s.ScanPosts(ctx, cursor)
	if err != nil {
		return nil, err
	}
	return next, parallel.Each(ctx, readers, posts, func(ctx context.Context, _ int, p *domain.Post) error {
		if store.UpgradePost(p) != p {
			if _, err := s.posts().update(ctx, postID(p.PostKey), false, store.UpgradePost); err != nil {
				return err
			}
		}
		if p.ReplyTo == nil {
			return nil
		}
		return s.enterEverywhere(ctx, p)
	})
}

func (s *Store) upgradeWindows(ctx context.Context, cursor []byte) ([]byte, error) {
	var all []partition
	var reader string
	var stale int64
	var epoch []byte
	next, err := page(s.query(ctx, `SELECT DISTINCT reader, stale, sampling FROM timelines`), cursor, 1000, func() error {
		if sampling, sampled := store.UpgradeSampling(decodeEpoch(epoch)); sampled {
			var p partition
			p.add(0, `UPDATE timelines USING TIMESTAMP 1 SET stale = ?, sampling = ?, whole = ? WHERE reader = ?`,
				stale+1, encodeEpoch(sampling.Epochs[0]), sampling.Whole, reader)
			all = append(all, p)
		}
		return nil
	}, &reader, &stale, &epoch)
	if err != nil {
		return nil, err
	}
	return next, s.write(ctx, all...)
}

// upgradeSplits moves the marks of lists of followers, which had a partition of their own, beside those of follows.
func (s *Store) upgradeSplits(ctx context.Context, cursor []byte) ([]byte, error) {
	list := store.List{Kind: domain.Followers}
	var layout int8
	return page(s.query(ctx, `SELECT owner, layout FROM splits WHERE kind = ?`, int8(list.Kind)), cursor, 1000, func() error {
		if err := s.copyLayout(ctx, list, layout); err != nil {
			return err
		}
		return s.query(ctx, `DELETE FROM splits WHERE kind = ? AND owner = ?`, int8(list.Kind), list.User).Exec()
	}, &list.User, &layout)
}
