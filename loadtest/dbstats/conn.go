package dbstats

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// The parts of version 4 of the native protocol that a SELECT of text columns needs.
const (
	opError, opStartup, opReady, opQuery, opResult = 0, 1, 2, 7, 8

	codeInvalid = 0x2200 // such as an unknown keyspace or table
	maxFrame    = 64 << 20
)

var errMalformed = errors.New("malformed answer")

// conn is a connection to one node. Drivers belong to the store's adapters, and choose the node themselves.
type conn struct {
	net.Conn
	stop func() bool
}

func dial(ctx context.Context, addr string) (*conn, error) {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		addr = net.JoinHostPort(addr, "9042")
	}
	raw, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	c := &conn{raw, context.AfterFunc(ctx, func() { _ = raw.Close() })}
	_ = c.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := c.call(opStartup, []byte("\x00\x01\x00\x0bCQL_VERSION\x00\x053.0.0"), opReady); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() {
	c.stop()
	_ = c.Close()
}

func (c *conn) call(op byte, body []byte, want byte) (*frame, error) {
	head := binary.BigEndian.AppendUint32([]byte{4, 0, 0, 0, op}, uint32(len(body)))
	if _, err := c.Write(append(head, body...)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(c, head); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[5:])
	if size > maxFrame {
		return nil, errMalformed
	}
	f := &frame{rest: make([]byte, size)}
	if _, err := io.ReadFull(c, f.rest); err != nil {
		return nil, err
	}
	if head[1]&8 != 0 { // warnings
		for range f.number(2) {
			f.text(2)
		}
	}
	switch head[4] {
	case want:
		return f, nil
	case opError:
		code, message := f.number(4), f.text(2)
		if code == codeInvalid {
			return nil, fmt.Errorf("%w: %s", errors.ErrUnsupported, message)
		}
		return nil, errors.New(message)
	}
	return nil, errors.New("the database wants a password")
}

// query runs a SELECT, unpaged, whose columns are all text. A null is "".
func (c *conn) query(statement string) ([][]string, error) {
	f, err := c.execute(statement)
	if err != nil {
		return nil, err
	}
	kind, flags, columns := f.number(4), f.number(4), f.number(4)
	if kind != 2 || flags != 1 || columns < 1 || columns > 100 { // rows of one table
		return nil, errMalformed
	}
	f.text(2) // keyspace
	f.text(2) // table
	for range columns {
		f.text(2)   // name
		f.number(2) // type
	}
	var rows [][]string
	for n := f.number(4); n > 0 && !f.short; n-- {
		row := make([]string, columns)
		for i := range row {
			row[i] = f.text(4)
		}
		rows = append(rows, row)
	}
	if f.short {
		return nil, errMalformed
	}
	return rows, nil
}

func (c *conn) execute(statement string) (*frame, error) {
	body := binary.BigEndian.AppendUint32(nil, uint32(len(statement)))
	return c.call(opQuery, append(append(body, statement...), 0, 1, 0), opResult) // consistency ONE, no flags
}

// frame is what is left to read of an answer.
type frame struct {
	rest  []byte
	short bool
}

func (f *frame) take(n int) (taken []byte) {
	if n > len(f.rest) {
		f.short = true
		return nil
	}
	taken, f.rest = f.rest[:n], f.rest[n:]
	return taken
}

func (f *frame) number(width int) int {
	var n int32
	for _, b := range f.take(width) {
		n = n<<8 | int32(b)
	}
	return int(n)
}

// text reads a string whose length takes width bytes.
func (f *frame) text(width int) string { return string(f.take(max(f.number(width), 0))) }
