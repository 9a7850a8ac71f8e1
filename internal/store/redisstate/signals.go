package redisstate

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// quietFor is how long a subscription may be silent before it is pinged, and then before it counts as lost.
const quietFor = 3 * time.Second

// Signals implements live.Bus with one channel.
type Signals struct {
	client  redis.UniversalClient
	channel string
}

// NewSignals returns the bus whose channel starts with prefix.
func NewSignals(client redis.UniversalClient, prefix string) *Signals {
	return &Signals{client, prefix + "signals"}
}

// Publish implements live.Bus.
func (s *Signals) Publish(ctx context.Context, message []byte) error {
	return s.client.Publish(ctx, s.channel, message).Err()
}

// Listen implements live.Bus.
func (s *Signals) Listen(ctx context.Context, ready func(), hear func([]byte)) error {
	subscription := s.client.Subscribe(ctx, s.channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })() // ends a blocked read
	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, quietFor)
		if pinged = !pinged && errors.Is(err, os.ErrDeadlineExceeded); pinged {
			err = subscription.Ping(ctx)
		}
		if err != nil {
			return err
		}
		switch m := received.(type) {
		case *redis.Subscription:
			ready()
		case *redis.Message:
			hear([]byte(m.Payload))
		}
	}
}
