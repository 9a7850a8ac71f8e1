package overload

import (
	"net"
	"sync/atomic"
)

// Conn is a client's connection, whose transfers count against a Budget. A nil Conn has no budget.
type Conn struct {
	net.Conn
	budget    *Budget
	receivers atomic.Int64 // requests that are being received

	// The budget's lock guards these. incoming is the part of held that is for requests.
	held, incoming int64
	closed         bool
}

// Listener returns a listener whose connections count against b.
func (b *Budget) Listener(l net.Listener) net.Listener { return listener{l, b} }

type listener struct {
	net.Listener
	budget *Budget
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: c, budget: l.budget}, nil
}

// localAddr leads a handler to its Conn: both gRPC and net/http pass the local address on, even through TLS.
type localAddr struct {
	net.Addr
	conn *Conn
}

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

// ConnAt returns the connection with a local address, or nil if it did not come from a Budget's listener.
func ConnAt(local net.Addr) *Conn {
	addr, _ := local.(localAddr)
	return addr.conn
}

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.receivers.Load() > 0 {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		if c.receivers.Load() > 0 {
			c.incoming += int64(n)
			c.grow(int64(n))
		}
	}
	return n, err
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.budget.mu.Lock()
	c.release()
	c.budget.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *Conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// abort closes the connection, and drops what the kernel has not sent.
func (c *Conn) abort() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // fails only if it is closed already
	}
	_ = c.Conn.Close()
}
