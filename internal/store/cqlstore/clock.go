package cqlstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
)

// Every process sets its clock by the database's nodes once a second, and counts the time in between. So a machine
// whose own clock is wrong, or jumps, still dates its records and moves the watermark as all the others do.
const (
	// MaxSkew is how far apart two processes' clocks may be, and how far a machine's may be off before it is not ready.
	MaxSkew = 2 * time.Second
	// A machine's clock within closeEnough of the database's is taken as it is, since it is the more precise.
	closeEnough = 100 * time.Millisecond

	selectTime = `SELECT toUnixTimestamp(now()) FROM system.local`
)

// askTime runs selectTime, and returns the least that must be added to wall for it to agree with the answer.
func askTime(q *gocql.Query, wall func() domain.Micros) (time.Duration, error) {
	var millis int64
	asked := time.Now()
	if err := q.Consistency(gocql.One).Scan(&millis); err != nil {
		return 0, err
	}
	own, earliest := wall(), domain.Micros(millis*1000)
	return min(max(own, earliest.Add(-closeEnough)), earliest.Add(time.Since(asked)+closeEnough)).Sub(own), nil
}

// rightTime chooses between this machine's clock and the median of the database's, which differ by corrections. The
// database is right unless it alone departs from the time that was expected.
func rightTime(wall, expected domain.Micros, corrections []time.Duration) domain.Micros {
	slices.Sort(corrections)
	n := len(corrections)
	database := wall.Add(slices.MinFunc(corrections[(n-1)/2:n/2+1], func(a, b time.Duration) int { return cmp.Compare(a.Abs(), b.Abs()) }))
	near := func(a, b domain.Micros) bool { return a.Sub(b).Abs() <= MaxSkew }
	if !near(database, wall) && !near(database, expected) && near(wall, expected) {
		return wall
	}
	return database
}

func (s *Store) setClock(expected domain.Micros, corrections []time.Duration) {
	wall := s.options.Clock.Wall()
	now := rightTime(wall, expected, corrections)
	s.options.Clock.Set(now)
	was := s.clockError()
	s.clockOff.Store(int64(wall.Sub(now)))
	if is := s.clockError(); is != nil && was == nil {
		s.options.Log.Error("this process is not ready", "error", is)
	} else if is == nil && was != nil {
		s.options.Log.Info("this machine's clock is right again")
	}
}

func (s *Store) clockError() error {
	off := time.Duration(s.clockOff.Load())
	if off.Abs() <= MaxSkew {
		return nil
	}
	return &domain.Error{Kind: domain.Unavailable, Reason: "WRONG_CLOCK", Message: fmt.Sprintf(
		"this machine's clock is off by %v from the database's, by which Fanline goes; set it right", off.Round(time.Second))}
}

// databaseTime returns the time by one node's clock.
func databaseTime(ctx context.Context, session *gocql.Session) (domain.Micros, error) {
	wall := domain.NewClock(time.Now).Wall
	correction, err := askTime(session.Query(selectTime).WithContext(ctx), wall)
	return wall().Add(correction), domain.Wrap("ask the database for the time", err)
}
