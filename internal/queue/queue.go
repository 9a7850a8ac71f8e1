// Package queue defines how jobs reach workers. A queue only dispatches: the outbox is the record of what must be done,
// so a queue may lose or repeat any job. Adapters live in its sub-packages and pass the suite in queuetest.
package queue

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Key names a job: the work of one record in one lane. Only the large lane has several parts.
type Key struct {
	Record domain.RecordID
	Lane   domain.Lane
	Part   int
}

// Job is a pointer to work.
type Job struct {
	Key
	// Applied says that the record's changes are known to be stored, so that only their consequences remain.
	Applied bool
	// Brief, if set, stands in for an applied record, so that the worker need not read it. It holds no post's content.
	Brief *domain.Record
	// Receipt is the adapter's own note of a received job.
	Receipt string
}

// Queue carries jobs, first in first out within a lane.
type Queue interface {
	// Enqueue adds jobs, but for any whose key is already waiting or being worked on. So it is safe to repeat.
	Enqueue(ctx context.Context, jobs []Job) error
	// Receive waits for jobs of a lane and returns up to limit. It may return none. The caller holds them until it
	// acknowledges them; if its process dies or stalls, another receives them.
	Receive(ctx context.Context, lane domain.Lane, limit int) ([]Job, error)
	// Ack removes a received job, whether or not its work succeeded.
	Ack(ctx context.Context, job Job) error
	Close() error
}
