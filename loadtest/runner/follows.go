package runner

import (
	"sync"
	"time"

	"github.com/fanline/fanline/loadtest/graph"
)

// followLog is what the load has added to the seeded graph. It is safe for concurrent use.
type followLog struct {
	mu       sync.Mutex
	byTarget map[graph.Account][]followSpan
	made     map[graph.Account]int64
}

// followSpan is the time for which a follow stood. Until is zero while it stands.
type followSpan struct {
	reader      graph.Account
	from, until time.Time
}

func newFollowLog() *followLog {
	return &followLog{byTarget: map[graph.Account][]followSpan{}, made: map[graph.Account]int64{}}
}

func (l *followLog) follow(reader, target graph.Account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standing(reader, target) == nil {
		l.byTarget[target] = append(l.byTarget[target], followSpan{reader: reader, from: time.Now()})
		l.made[reader]++
	}
}

func (l *followLog) unfollow(reader, target graph.Account) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if span := l.standing(reader, target); span != nil {
		span.until = time.Now()
	}
}

func (l *followLog) standing(reader, target graph.Account) *followSpan {
	spans := l.byTarget[target]
	for i := range spans {
		if spans[i].reader == reader && spans[i].until.IsZero() {
			return &spans[i]
		}
	}
	return nil
}

// peak returns the most follows that the reader can have gained.
func (l *followLog) peak(reader graph.Account) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.made[reader]
}

// followersAt returns the added followers that target had at a time.
func (l *followLog) followersAt(target graph.Account, at time.Time) []graph.Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	var readers []graph.Account
	for _, span := range l.byTarget[target] {
		if span.from.Before(at) && (span.until.IsZero() || span.until.After(at)) {
			readers = append(readers, span.reader)
		}
	}
	return readers
}
