package cqlstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Each group of the outbox's shards has a row with a lease, and with what its holder last found. All the rows are in one
// partition, so a process that holds no lease learns the whole backlog from one read. The holder of the first group also
// sweeps the tasks.
//
// A lease is a plain write, and the last writer holds it. Two processes may think that they do, until the next read.
// That does no harm: an offer is safe to repeat, and a group's mark and the watermark only rise.
const (
	sweepLease = 4 * time.Second
	// While there are no tasks, and always for parked jobs, one look in quietLook is enough.
	quietLook = 5 * time.Second
	// groupRate is the default for Options.GroupRate.
	groupRate = 2000
)

// sweptGroup is a group's row.
type sweptGroup struct {
	holder  string
	renewed domain.Micros
	mark    domain.Micros // all of the group's changes up to it are finished
	backlog store.Backlog
}

// sweeper is what a process remembers between its sweeps.
type sweeper struct {
	sync.Mutex
	name string
	held []int
	// looked is when the tasks and the parked jobs were last listed, and found is what was there.
	looked [store.Sections]time.Time
	found  [store.Sections][]store.Pending
}

// Sweep implements store.Outbox.
func (s *Store) Sweep(ctx context.Context, limit int, offer func([]store.Pending) error) (total store.Backlog, err error) {
	s.sweeper.Lock()
	defer s.sweeper.Unlock()
	now := s.options.Clock.Now()
	groups, err := s.readGroups(ctx)
	if err != nil {
		return total, err
	}
	if s.sweeper.held = s.claimable(groups[:s.shared.Load().groups], now); len(s.sweeper.held) > 0 {
		err = s.sweepHeld(ctx, groups[:], now, limit, offer)
	}
	for _, g := range groups {
		total = total.Plus(g.backlog)
	}
	return total, err
}

func (s *Store) readGroups(ctx context.Context) (groups [maxGroups]sweptGroup, err error) {
	var number int
	var g sweptGroup
	var backlog []byte
	err = rows(s.query(ctx, `SELECT number, holder, renewed, mark, backlog FROM sweeps WHERE shard = 0`), func() error {
		if groups[number] = g; len(backlog) == 0 {
			return nil
		}
		return cbor.Unmarshal(backlog, &groups[number].backlog)
	}, &number, &g.holder, (*int64)(&g.renewed), (*int64)(&g.mark), &backlog)
	return groups, err
}

// claimable returns the groups that this process holds, and the lapsed one that has waited longest. Taking one at a time
// leaves the rest to other processes.
func (s *Store) claimable(groups []sweptGroup, now domain.Micros) (held []int) {
	var lapsed []int
	for i, g := range groups {
		switch {
		case now.Sub(g.renewed).Abs() > sweepLease:
			lapsed = append(lapsed, i)
		case g.holder == s.sweeper.name:
			held = append(held, i)
		}
	}
	if len(lapsed) > 0 {
		held = append(held, slices.MinFunc(lapsed, func(a, b int) int { return cmp.Compare(groups[a].backlog.AsOf, groups[b].backlog.AsOf) }))
	}
	return held
}

// sweepHeld sweeps this process's groups, and updates them in groups.
func (s *Store) sweepHeld(ctx context.Context, groups []sweptGroup, now domain.Micros, limit int, offer func([]store.Pending) error) error {
	// Read after the groups' marks, so a group that is not counted here has no change as old as any of those.
	row, err := s.readShared(ctx)
	if err != nil {
		return err
	}
	var all []store.Pending
	for _, number := range s.sweeper.held {
		pending, err := s.sweepGroup(ctx, row, groups[:row.groups], number, now, limit)
		if err != nil {
			return err
		}
		all = append(all, pending...)
	}
	// A process that cannot reach the queue still reports, but lets its leases lapse in case another can.
	failure := offer(all)
	var rows partition
	for _, number := range s.sweeper.held {
		backlog, err := cbor.Marshal(groups[number].backlog)
		if err != nil {
			return err
		}
		rows.add(0, `UPDATE sweeps SET backlog = ? WHERE shard = 0 AND number = ?`, backlog, number)
		if failure == nil {
			rows.add(0, `UPDATE sweeps SET holder = ?, renewed = ? WHERE shard = 0 AND number = ?`, s.sweeper.name, int64(s.options.Clock.Now()), number)
		}
	}
	return errors.Join(failure, s.write(ctx, rows))
}

func (s *Store) sweepGroup(ctx context.Context, row *shared, groups []sweptGroup, number int, now domain.Micros, limit int) ([]store.Pending, error) {
	g := &groups[number]
	pending, rate, err := s.scanChanges(ctx, shardsOf(number), max(g.mark, row.watermark), now, limit, func(reached domain.Micros) error {
		g.mark = reached
		least := slices.MinFunc(groups, func(a, b sweptGroup) int { return cmp.Compare(a.mark, b.mark) }).mark
		writes := make([]partition, 2)
		writes[0].add(0, `UPDATE sweeps USING TIMESTAMP 1 SET mark = ? WHERE shard = 0 AND number = ?`, int64(reached), number)
		writes[1].add(0, `UPDATE meta USING TIMESTAMP 1 SET watermark = ? WHERE name = 'outbox'`, int64(least))
		return s.write(ctx, writes...)
	})
	if err == nil && rate > s.options.GroupRate && row.groups < maxGroups && now.Add(-MaxSkew) > s.groupedFrom() {
		err = s.setShared(ctx, "shard_groups", int64(row.groups+1))
	}
	if err != nil {
		return nil, err
	}
	backlog := store.Backlog{AsOf: now}.Count(store.Changes, pending)
	if number == 0 {
		if err := s.lookAtJobs(ctx, limit); err != nil {
			return nil, err
		}
		tasks := s.sweeper.found[store.Tasks]
		pending, backlog = append(pending, tasks...), backlog.Count(store.Tasks, tasks).Count(store.Parked, s.sweeper.found[store.Parked])
	}
	g.backlog = backlog
	return pending, nil
}

func (s *Store) lookAtJobs(ctx context.Context, limit int) error {
	for section := store.Tasks; section < store.Sections; section++ {
		if time.Since(s.sweeper.looked[section]) < quietLook && (section == store.Parked || len(s.sweeper.found[section]) == 0) {
			continue
		}
		found, err := s.Pending(ctx, section, limit)
		if err != nil {
			return err
		}
		s.sweeper.found[section], s.sweeper.looked[section] = found, time.Now()
	}
	return nil
}

// resign gives up this process's leases, so that others need not wait for them to lapse.
func (s *Store) resign() {
	s.sweeper.Lock()
	defer s.sweeper.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var rows partition
	for _, number := range s.sweeper.held {
		rows.add(0, `UPDATE sweeps SET renewed = 0 WHERE shard = 0 AND number = ?`, number)
	}
	_ = s.write(ctx, rows) // they lapse otherwise
}
