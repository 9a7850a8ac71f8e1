package overload

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// TransferTimeout is how long a client has to send one request or to read one reply.
	TransferTimeout = 30 * time.Second
	// LargeReply is the size past which a reply may be refused. Ordinary pages and the replies to writes are smaller.
	LargeReply = 128 << 10
	// Past softLimit, transfers older than stallTime are cut off, and large replies are refused if that is not enough.
	softLimit = 96 << 20
	stallTime = 2 * time.Second
	// Past hardLimit, the oldest transfers are cut off whatever their age.
	hardLimit = 160 << 20
)

// Budget bounds the bytes that a process holds for unsent replies and for requests that have partly arrived.
//
// Only refusing new replies would let stalled clients keep the whole budget, so room is taken from the oldest transfer.
// Its connection is closed, since gRPC has no other way to take back a reply. The zero value is ready to use.
type Budget struct {
	// Held is the bytes in use, Refused counts replies, and Cut connections.
	Held, Refused, Cut atomic.Int64

	mu        sync.Mutex
	transfers list.List // of *Transfer, oldest first
	timerSet  bool      // whether expire is due to run
}

// Transfer is a request or a reply on its way.
type Transfer struct {
	conn  *Conn
	began time.Time
	place *list.Element
	size  int64 // of a reply
}

// Send accounts for a reply until the transfer's Sent is called, or refuses it with a *domain.Error.
func (c *Conn) Send(size int) (*Transfer, error) {
	if c == nil {
		return nil, nil
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > LargeReply {
		// A reply that is larger than the whole budget is sent when it has the budget to itself.
		if room := max(softLimit-int64(size), 0); !b.reclaim(room, stallTime) {
			b.Refused.Add(1)
			return nil, domain.Overload("OVERLOADED", "too many large replies are waiting to be read; retry, or ask for a smaller page")
		}
	}
	t := c.begin(int64(size))
	c.grow(t.size)
	return t, nil
}

// Sent ends a transfer that Send began.
func (t *Transfer) Sent() {
	if t != nil {
		t.conn.budget.mu.Lock()
		defer t.conn.budget.mu.Unlock()
		t.end(t.size)
	}
}

// Receive accounts for what the connection reads while receive runs, which returns the size of the request it got.
func (c *Conn) Receive(receive func() (size int)) {
	if c == nil {
		receive()
		return
	}
	c.budget.mu.Lock()
	c.receivers.Add(1)
	t := c.begin(0)
	c.budget.mu.Unlock()

	size := int64(receive())

	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	// Streams share a connection's bytes, so the last request takes what is left, such as framing.
	if c.receivers.Add(-1) == 0 || size > c.incoming {
		size = c.incoming
	}
	c.incoming -= size
	t.end(size)
}

// expire cuts off the transfers that are past their deadline. One timer serves all, as they expire in order.
func (b *Budget) expire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.transfers.Len() > 0 {
		oldest := b.transfers.Front().Value.(*Transfer)
		if left := TransferTimeout - time.Since(oldest.began); left > 0 {
			time.AfterFunc(left, b.expire)
			return
		}
		oldest.cut()
	}
	b.timerSet = false
}

// The methods below need the budget's lock.

func (c *Conn) begin(size int64) *Transfer {
	t := &Transfer{conn: c, began: time.Now(), size: size}
	t.place = c.budget.transfers.PushBack(t)
	if b := c.budget; !b.timerSet {
		b.timerSet = true
		time.AfterFunc(TransferTimeout, b.expire)
	}
	return t
}

func (t *Transfer) end(size int64) {
	t.conn.budget.transfers.Remove(t.place)
	t.conn.charge(-size)
}

func (t *Transfer) cut() {
	t.end(0)
	if !t.conn.closed {
		t.conn.budget.Cut.Add(1)
		t.conn.release()
		t.conn.abort()
	}
}

func (c *Conn) charge(size int64) {
	if !c.closed {
		c.held += size
		c.budget.Held.Add(size)
	}
}

func (c *Conn) grow(size int64) {
	c.charge(size)
	c.budget.reclaim(softLimit, stallTime)
	c.budget.reclaim(max(hardLimit, size), 0)
}

// release gives back all that a closing connection holds. gRPC drops its unsent replies without a word.
func (c *Conn) release() {
	c.charge(-c.held)
	c.closed = true
}

// reclaim cuts off transfers of at least the given age until no more than limit is held, and reports whether it is.
func (b *Budget) reclaim(limit int64, age time.Duration) bool {
	for b.Held.Load() > limit {
		oldest := b.transfers.Front().Value.(*Transfer)
		if !oldest.conn.closed && time.Since(oldest.began) < age {
			return false
		}
		oldest.cut()
	}
	return true
}
