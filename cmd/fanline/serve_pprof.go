package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"
)

// profiler serves Go's profiles. They need no key, so it listens only on loopback.
type profiler struct {
	addr    string
	server  *http.Server
	serving sync.WaitGroup
}

func startProfiler(addr string) (*profiler, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--pprof-addr: %w", err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, errors.New("--pprof-addr must be a loopback address such as 127.0.0.1:6060, as profiles need no key; forward the port to reach it")
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("--pprof-addr: %w", err)
	}
	// pprof.Cmdline is left out: flags may hold keys.
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	p := &profiler{addr: listener.Addr().String(), server: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}}
	p.serving.Go(func() { _ = p.server.Serve(listener) }) // the service does not depend on it
	return p, nil
}

func (p *profiler) close() {
	_ = p.server.Close() // nothing is left to save
	p.serving.Wait()
}
