package overload

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

const mebibyte = 1 << 20

// socket fills every read at once.
type socket struct {
	net.Conn
	closed bool
}

func (s *socket) Read(p []byte) (int, error) { return len(p), nil }
func (s *socket) Close() error               { s.closed = true; return nil }

func connect(b *Budget) *Conn { return &Conn{Conn: new(socket), budget: b} }

func isCut(c *Conn) bool {
	synctest.Wait()
	return c.Conn.(*socket).closed
}

func send(t *testing.T, c *Conn, size int) *Transfer {
	t.Helper()
	transfer, err := c.Send(size)
	if err != nil {
		t.Fatal(err)
	}
	return transfer
}

func wantHeld(t *testing.T, b *Budget, want int64) {
	t.Helper()
	if got := b.Held.Load(); got != want {
		t.Fatalf("%d bytes are held, want %d", got, want)
	}
}

func TestOnlyAStalledTransferIsCutAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		reading, stalled, slowSender := connect(&b), connect(&b), connect(&b)
		send(t, reading, mebibyte).Sent()
		reading.Receive(func() int { n, _ := reading.Read(make([]byte, 100)); return n })
		time.Sleep(TransferTimeout / 2)
		late := send(t, stalled, mebibyte)
		send(t, stalled, 100).Sent() // another stream of the same connection
		slowSender.Receive(func() int {
			_, _ = slowSender.Read(make([]byte, mebibyte))
			time.Sleep(TransferTimeout - time.Second)
			wantHeld(t, &b, 2*mebibyte)
			time.Sleep(2 * time.Second)
			return 0
		})
		if isCut(reading) || !isCut(stalled) || !isCut(slowSender) {
			t.Errorf("cut: the reader %v, the stalled %v, the slow sender %v", isCut(reading), isCut(stalled), isCut(slowSender))
		}
		late.Sent()
		wantHeld(t, &b, 0)
	})
}

func TestLargeRepliesAreRefusedUntilStalledOnesCanBeCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		first, second, healthy := connect(&b), connect(&b), connect(&b)
		send(t, first, softLimit/2)
		send(t, second, softLimit/2)
		if _, err := healthy.Send(mebibyte); !isOverloaded(err) {
			t.Fatalf("a large reply: %v", err)
		}
		send(t, healthy, LargeReply).Sent()
		time.Sleep(stallTime)
		send(t, healthy, mebibyte).Sent()
		if !isCut(first) || isCut(second) || isCut(healthy) {
			t.Errorf("cut: the first %v, the second %v, the healthy %v", isCut(first), isCut(second), isCut(healthy))
		}
		_ = second.Close()
		wantHeld(t, &b, 0)
	})
}

func TestSmallRepliesAndRequestsCannotPassTheHardLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Budget
		greedy, sender := connect(&b), connect(&b)
		for range hardLimit/LargeReply + 1 {
			send(t, greedy, LargeReply)
		}
		wantHeld(t, &b, 0)
		sender.Receive(func() int {
			for chunk, n := make([]byte, mebibyte), 0; n <= hardLimit; n += mebibyte {
				_, _ = sender.Read(chunk)
			}
			wantHeld(t, &b, 0)
			return 0
		})
		if !isCut(greedy) || !isCut(sender) {
			t.Errorf("cut: the reader %v, the sender %v", isCut(greedy), isCut(sender))
		}
	})
}

func TestOverlappingRequestsDoNotAddUp(t *testing.T) {
	var b Budget
	c, chunk := connect(&b), make([]byte, mebibyte)
	c.Receive(func() int {
		for range 2 * hardLimit / mebibyte {
			c.Receive(func() int { n, _ := c.Read(chunk); return n })
		}
		return 0
	})
	if b.Cut.Load() != 0 {
		t.Error("the connection was cut")
	}
	wantHeld(t, &b, 0)
}
