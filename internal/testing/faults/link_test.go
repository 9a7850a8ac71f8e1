//go:build linux

package faults

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// link is a loopback proxy between one process and one service: Redis, or all the database's nodes.
type link struct {
	addrs []string // in place of the servers'

	mu     sync.Mutex
	mended chan struct{} // nil unless the link is cut
	silent bool
	conns  map[net.Conn]bool

	stopped atomic.Int64 // connections and packets that a cut has stopped
	sought  atomic.Pointer[search]
}

// search looks for a text in what processes send.
type search struct {
	text   []byte
	sender atomic.Pointer[link]
}

// newLink listens beside each server, on one port for all, until ctx ends.
func newLink(ctx context.Context, cql bool, servers ...string) (l *link, err error) {
	for range 10 { // a port that is free on the first address may be taken on another
		l = &link{conns: map[net.Conn]bool{}}
		if err = l.listen(ctx, cql, servers); err == nil {
			break
		}
	}
	return l, err
}

func (l *link) listen(ctx context.Context, cql bool, servers []string) error {
	var port uint16
	for _, server := range servers {
		to, err := netip.ParseAddrPort(server)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", netip.AddrPortFrom(to.Addr(), port).String())
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		l.addrs = append(l.addrs, listener.Addr().String())
		port = netip.MustParseAddrPort(listener.Addr().String()).Port()
		replies := func(w io.Writer, r io.Reader) { _, _ = io.Copy(w, r) }
		if own := port; cql {
			replies = func(w io.Writer, r io.Reader) { copyFrames(w, r, to.Port(), own) }
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go l.carry(conn, server, replies)
			}
		}()
	}
	return nil
}

func (l *link) carry(near net.Conn, server string, replies func(io.Writer, io.Reader)) {
	defer near.Close()
	l.mu.Lock()
	l.conns[near] = true
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.conns, near)
	}()
	if !l.pass() {
		return
	}
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		defer near.Close()
		replies(gate{l, near, false}, far)
	}()
	_, _ = io.Copy(gate{l, far, true}, near)
}

// copyFrames copies CQL replies. The driver dials the port that system.peers_v2 gives, so the link's is put there.
func copyFrames(w io.Writer, r io.Reader, nodePort, linkPort uint16) {
	const header = 9
	cell := func(port uint16) []byte { return binary.BigEndian.AppendUint16([]byte{0, 0, 0, 4, 0, 0}, port) }
	in := bufio.NewReaderSize(r, 64<<10)
	for {
		head, err := in.Peek(header)
		if err != nil {
			return
		}
		frame := make([]byte, header+binary.BigEndian.Uint32(head[5:]))
		if _, err := io.ReadFull(in, frame); err != nil {
			return
		}
		if bytes.Contains(frame, []byte("native_port")) {
			copy(frame[header:], bytes.ReplaceAll(frame[header:], cell(nodePort), cell(linkPort)))
		}
		if _, err := w.Write(frame); err != nil {
			return
		}
	}
}

// gate writes to one end of a link while that is whole.
type gate struct {
	link     *link
	to       net.Conn
	outbound bool
}

func (g gate) Write(p []byte) (int, error) {
	if !g.link.pass() {
		return 0, net.ErrClosed
	}
	if s := g.link.sought.Load(); g.outbound && s != nil && bytes.Contains(p, s.text) {
		s.sender.Store(g.link)
	}
	return g.to.Write(p)
}

// pass waits out a silent cut, and reports whether bytes may go on.
func (l *link) pass() bool {
	l.mu.Lock()
	mended, silent := l.mended, l.silent
	l.mu.Unlock()
	if mended == nil {
		return true
	}
	if l.stopped.Add(1); silent {
		<-mended
	}
	return silent
}

// cut breaks the link until mend is called. A silent cut holds every byte and delivers it late. The other kind closes
// every connection.
func (l *link) cut(silent bool) (mend func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mended, l.silent = make(chan struct{}), silent
	l.stopped.Store(0)
	for conn := range l.conns {
		if !silent {
			conn.Close()
		}
	}
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		close(l.mended)
		l.mended = nil
	})
}
