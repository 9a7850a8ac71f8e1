package cqlstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
)

const (
	watchEvery   = time.Second
	probeTimeout = 2 * time.Second
	// reconnectAfter is how many looks in a row must find no connection before the session is replaced.
	reconnectAfter = 6
)

// connection is a session with the router that it was opened with.
type connection struct {
	*gocql.Session
	router *router
}

// router keeps queries in one data centre, since LOCAL_QUORUM elsewhere is another quorum. The driver's HostFilter would
// too, but can panic when the keyspace is not in every data centre.
//
// It also puts nodes that have stopped answering last in line. A node that is cut off, unlike one that was killed,
// leaves its connections open, and gocql goes on sending it queries for about a minute.
type router struct {
	gocql.HostSelectionPolicy
	datacenter string
	silent     atomic.Pointer[map[string]bool] // by host id; nil when all answer
}

// onlyHost is the key of a context value that names the one node which a query may go to.
type onlyHost struct{}

func newRouter(datacenter string) *router {
	return &router{datacenter: datacenter, HostSelectionPolicy: gocql.TokenAwareHostPolicy(gocql.DCAwareRoundRobinPolicy(datacenter), gocql.ShuffleReplicas())}
}

// Pick implements gocql.HostSelectionPolicy.
func (r *router) Pick(q gocql.ExecutableQuery) gocql.NextHost {
	next, silent, only := r.local(q), r.silent.Load(), ""
	if q != nil {
		only, _ = q.Context().Value(onlyHost{}).(string)
	}
	if silent == nil && only == "" {
		return next
	}
	var first, last []gocql.SelectedHost
	for host := next(); host != nil; host = next() {
		switch id := host.Info().HostID(); {
		case id == only, only == "" && !(*silent)[id]:
			first = append(first, host)
		case only == "":
			last = append(last, host)
		}
	}
	first = append(first, last...)
	return func() (host gocql.SelectedHost) {
		if len(first) > 0 {
			host, first = first[0], first[1:]
		}
		return host
	}
}

func (r *router) local(q gocql.ExecutableQuery) gocql.NextHost {
	next := r.HostSelectionPolicy.Pick(q)
	return func() gocql.SelectedHost {
		for {
			if host := next(); host == nil || host.Info().DataCenter() == r.datacenter {
				return host
			}
		}
	}
}

// probe asks every node of the data centre for the time. It reports whether the session has a connection to any, how
// many were silent, and how far wall is from each that answered.
func (l *connection) probe(ctx context.Context, wall func() domain.Micros) (connected bool, quiet int, corrections []time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var mu sync.Mutex
	var probes sync.WaitGroup
	var silent *map[string]bool
	next := l.router.local(nil)
	for host := next(); host != nil; host = next() {
		id := host.Info().HostID()
		probes.Go(func() {
			correction, err := askTime(l.Query(selectTime).WithContext(context.WithValue(ctx, onlyHost{}, id)), wall)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				corrections = append(corrections, correction)
			}
			if connected = connected || !errors.Is(err, gocql.ErrNoConnections); errors.Is(err, context.DeadlineExceeded) {
				if silent == nil {
					silent = &map[string]bool{}
				}
				(*silent)[id] = true
				quiet++
			}
		})
	}
	probes.Wait()
	l.router.silent.Store(silent)
	return connected, quiet, corrections
}

// watch probes the nodes, and replaces a session that has had no connection for a while: gocql can fail to find nodes
// that come back after all were down.
func (s *Store) watch(ctx context.Context) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	for lost, wereSilent := 0, 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		before := s.options.Clock.Wall().Sub(s.options.Clock.Now())
		connected, silent, corrections := s.session.Load().probe(ctx, s.options.Clock.Wall)
		// If the wall clock jumped meanwhile, the corrections are for the wrong one.
		if jump := s.options.Clock.Wall().Sub(s.options.Clock.Now()) - before; len(corrections) > 0 && jump.Abs() < MaxSkew {
			s.setClock(s.options.Clock.Now(), corrections)
		}
		if silent != wereSilent {
			s.options.Log.Warn("the number of database nodes that do not answer has changed", "silent", silent)
		}
		if lost, wereSilent = lost+1, silent; connected {
			lost = 0
		}
		if lost < reconnectAfter {
			continue
		}
		if fresh, err := s.dial(); err == nil {
			lost = 0
			s.session.Swap(fresh).Close()
			s.options.Log.Info("reconnected to the database")
		} else if lost%60 == reconnectAfter {
			s.options.Log.Warn("no database node can be reached", "error", err)
		}
	}
}

// dial opens a session on the store's keyspace, the only one in which the driver routes by token.
func (s *Store) dial() (*connection, error) {
	hosts := newRouter(s.server.datacenter)
	session, err := s.options.connect(s.options.Keyspace, hosts, s.server.shards, queryTimeout)
	return &connection{session, hosts}, err
}
