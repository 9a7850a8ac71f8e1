package cqlstore

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// A list starts in one partition, its head, so that 20 followers cost one read. When a list of follows or followers
// outgrows SplitAt it moves to 256 buckets, so that 20 million make no huge partition. A member's slot is its bucket's
// number followed by its id, so both layouts have one order and a cursor survives the move.
//
// The move needs no lock. The mover marks the head "moving", copies it, and then in one batch marks it "moved" and
// empties it. A writer writes to the head and then reads the mark: if there is none, the copy has yet to start and will
// see the row; otherwise it writes to the bucket as well. Readers use the head until it says "moved".
const (
	buckets = 256
	ranges  = 16

	head int16 = -1

	moving int8 = 1
	moved  int8 = 2

	// listPage keeps most pages of rows under the 1 MiB at which ScyllaDB cuts them.
	listPage = 2500
)

type bucketKey struct {
	store.List
	bucket int16
}

type listRow struct {
	list   store.List
	member string
	state  []byte
}

func splits(kind domain.Kind) bool { return kind == domain.Follows || kind == domain.Followers }

func bucketOf(member string) int16 { return int16(xxhash.Sum64String(member) % buckets) }

func slotOf(kind domain.Kind, member string) []byte {
	var bucket byte
	if splits(kind) {
		bucket = byte(bucketOf(member))
	}
	return append([]byte{bucket}, member...)
}

func (s *Store) isSplit(list store.List) bool {
	_, known := s.split.Load(list)
	return known
}

func (r listRow) addTo(ps partitions[bucketKey], bucket int16) {
	ps.at(bucketKey{r.list, bucket}).add(len(r.member)+2*len(r.state),
		`UPDATE lists USING TIMESTAMP 1 SET link = ? WHERE owner = ? AND kind = ? AND bucket = ? AND slot = ?`,
		r.state, r.list.User, int8(r.list.Kind), bucket, slotOf(r.list.Kind, r.member))
}

// putMembers writes list rows, and other along with them.
func (s *Store) putMembers(ctx context.Context, members []listRow, other []partition) error {
	first := partitions[bucketKey]{}
	var unsure []listRow
	var owners []string
	for _, r := range members {
		if s.isSplit(r.list) {
			r.addTo(first, bucketOf(r.member))
			continue
		}
		r.addTo(first, head)
		if splits(r.list.Kind) {
			unsure, owners = append(unsure, r), append(owners, r.list.User)
		}
	}
	if err := s.write(ctx, append(other, first.list()...)...); err != nil {
		return err
	}
	layouts, err := s.layouts(ctx, owners)
	if err != nil {
		return err
	}
	second := partitions[bucketKey]{}
	for i, r := range unsure {
		if layouts[i][r.list.Kind] >= moving {
			r.addTo(second, bucketOf(r.member))
		}
	}
	return s.write(ctx, second.list()...)
}

// layouts reads the copies of the marks of each owner's two lists. They are few and share one partition, so that a
// follow needs one read, and an import need not read each head that it writes to.
func (s *Store) layouts(ctx context.Context, owners []string) ([]map[domain.Kind]int8, error) {
	return lookUpRows(ctx, owners, func(ctx context.Context, group []string, found map[string]map[domain.Kind]int8) error {
		var owner string
		var follows, followers int8
		q := s.query(ctx, `SELECT owner, layout, followers_layout FROM splits WHERE kind = ? AND owner IN ?`, int8(domain.Follows), group)
		return rows(q, func() error {
			found[owner] = map[domain.Kind]int8{domain.Follows: follows, domain.Followers: followers}
			for kind, layout := range found[owner] {
				s.noteLayout(store.List{User: owner, Kind: kind}, layout)
			}
			return nil
		}, &owner, &follows, &followers)
	})
}

func (s *Store) copyLayout(ctx context.Context, list store.List, layout int8) error {
	column := map[domain.Kind]string{domain.Follows: "layout", domain.Followers: "followers_layout"}[list.Kind]
	return s.query(ctx, `UPDATE splits USING TIMESTAMP 1 SET `+column+` = ? WHERE kind = ? AND owner = ?`, layout, int8(domain.Follows), list.User).Exec()
}

// checkLayout reads a head's mark by itself.
func (s *Store) checkLayout(ctx context.Context, list store.List) error {
	var layout int8
	err := one(s.query(ctx, `SELECT layout FROM lists WHERE owner = ? AND kind = ? AND bucket = ? LIMIT 1`, list.User, int8(list.Kind), head), &layout)
	s.noteLayout(list, layout)
	return err
}

func (s *Store) noteLayout(list store.List, layout int8) {
	if layout == moved {
		s.split.Store(list, struct{}{})
	}
}

// Members implements store.Relations.
func (s *Store) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	first, last := int16(0), int16(buckets-1)
	if part != store.AllRanges {
		first = int16(part * buckets / ranges)
		last = first + buckets/ranges - 1
	}
	from := []byte{byte(first)}
	if after != "" {
		from = slotOf(list.Kind, after)
	}
	if !s.isSplit(list) {
		members, err := s.readBucket(ctx, bucketKey{list, head}, from, last, limit)
		if err != nil || !s.isSplit(list) {
			return members, err
		}
	}
	// Buckets are read one at first and then several at once, since many may be small.
	var members []store.Member
	for next, width := int16(from[0]), 1; next <= last && len(members) < limit; width = min(2*width, readers) {
		read, wanted := make([][]store.Member, min(width, int(last-next)+1)), limit-len(members)
		err := parallel.Each(ctx, readers, read, func(ctx context.Context, i int, _ []store.Member) (err error) {
			read[i], err = s.readBucket(ctx, bucketKey{list, next + int16(i)}, from, last, wanted)
			return err
		})
		if err != nil {
			return nil, err
		}
		members, next = append(members, slices.Concat(read...)...), next+int16(len(read))
	}
	return members[:min(limit, len(members))], nil
}

// readBucket returns up to limit rows of one partition with slots after from and in buckets up to last. If it reads
// a head that has moved, the list is known to be split when it returns.
func (s *Store) readBucket(ctx context.Context, key bucketKey, from []byte, last int16, limit int) ([]store.Member, error) {
	const selectRows = `SELECT slot, link, layout FROM lists WHERE owner = ? AND kind = ? AND bucket = ?`
	var members []store.Member
	for {
		size, whole := min(limit-len(members), listPage), len(from) == 1 && from[0] == 0 && last == buckets-1
		stmt, args := selectRows+` LIMIT ?`, []any{key.User, int8(key.Kind), key.bucket, size}
		if !whole {
			stmt, args = selectRows+` AND slot > ? AND slot < ? LIMIT ?`, append(args[:3], from, []byte{byte(last), 0xff}, size)
		}
		var slot, state []byte
		var layout int8
		before := len(members)
		paged, err := pagedRows(s.query(ctx, stmt, args...), func() error {
			s.noteLayout(key.List, layout)
			if len(slot) == 0 { // the static column alone
				return nil
			}
			decoded, err := domain.DecodeRelationState(state)
			members = append(members, store.Member{ID: string(slot[1:]), RelationState: decoded})
			return err
		}, &slot, &state, &layout)
		got := len(members) - before
		// A slice with no rows brings no static column, and neither does a later page of a head that was emptied meanwhile.
		if err == nil && (paged || got == 0 && !whole) && key.bucket == head && splits(key.Kind) {
			err = s.checkLayout(ctx, key.List)
		}
		if err != nil || got < size || len(members) == limit {
			return members, err
		}
		from = slotOf(key.Kind, members[len(members)-1].ID)
	}
}

// splitList moves a list from its head to buckets. Several processes may do it at once.
func (s *Store) splitList(ctx context.Context, list store.List) error {
	const mark = `UPDATE lists USING TIMESTAMP 1 SET layout = ? WHERE owner = ? AND kind = ? AND bucket = ?`
	if err := s.query(ctx, mark, moving, list.User, int8(list.Kind), head).Exec(); err != nil {
		return err
	}
	if err := s.copyLayout(ctx, list, moving); err != nil {
		return err
	}
	for from := []byte{0}; ; {
		members, err := s.readBucket(ctx, bucketKey{list, head}, from, buckets-1, listPage)
		if err != nil {
			return err
		}
		copies := partitions[bucketKey]{}
		for _, m := range members {
			listRow{list, m.ID, m.Append(nil)}.addTo(copies, bucketOf(m.ID))
		}
		if err := s.write(ctx, copies.list()...); err != nil {
			return err
		}
		if len(members) < listPage {
			break
		}
		from = slotOf(list.Kind, members[len(members)-1].ID)
	}
	var done partition
	done.add(0, mark, moved, list.User, int8(list.Kind), head)
	done.add(0, `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ? AND slot >= 0x00`, list.User, int8(list.Kind), head)
	if err := s.write(ctx, done); err != nil {
		return err
	}
	s.noteLayout(list, moved)
	return s.copyLayout(ctx, list, moved)
}
