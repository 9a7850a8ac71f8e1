// Package server wires a Fanline process together. It is the only package that chooses adapters.
package server

import (
	"context"
	"errors"
	"sync"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/api"
)

// Server is a running process.
type Server struct {
	// HTTPAddr and GRPCAddr are the addresses that it listens on.
	HTTPAddr, GRPCAddr string
	// KeyFile is where it keeps the API key that it made, if it was given none.
	KeyFile string

	adapters adapters
	backend  api.Backend
	frontend *frontend
	stop     context.CancelFunc
	loops    sync.WaitGroup
}

// Start opens the store and begins to serve. ctx bounds only the start.
func Start(ctx context.Context, c Config) (_ *Server, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	keys, keyFile, err := loadKeys(c)
	if err != nil {
		return nil, err
	}
	s := &Server{KeyFile: keyFile, stop: func() {}}
	if s.frontend, err = listen(c); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	s.HTTPAddr, s.GRPCAddr = s.frontend.httpListener.Addr().String(), s.frontend.grpcListener.Addr().String()
	clock := domain.NewClock(c.Tuning.WallClock)
	if s.adapters, err = openAdapters(ctx, c, clock); err != nil {
		return nil, err
	}
	var loops []func(context.Context)
	if s.backend, loops, err = assemble(ctx, c, s.adapters, clock); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.Background())
	s.stop = stop
	for _, loop := range loops {
		s.loops.Go(func() { loop(running) })
	}
	if c.Cluster == nil {
		if err := s.backend.Outbox.Recover(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.frontend.serve(c, keys, s.backend, s.adapters.store.Ping)
}

// RefreshCounts reloads the cached counts now, without waiting for the next refresh.
func (s *Server) RefreshCounts(ctx context.Context) error { return s.backend.Counts.Refresh(ctx) }

// Failed receives the error of a listener that has stopped by itself.
func (s *Server) Failed() <-chan error { return s.frontend.failed }

// Close ends the streams, lets running calls finish, stops the workers and closes the store. Unfinished work stays in the outbox.
func (s *Server) Close() error {
	if s.backend.Streams != nil {
		s.backend.Streams.Close()
	}
	s.frontend.close()
	s.stop()
	s.loops.Wait()
	if s.adapters.close == nil {
		return nil
	}
	return s.adapters.close()
}
