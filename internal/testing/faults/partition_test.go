//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Cassandra refuses writes to the partitions on its denylist.
const denylistSettings = `partition_denylist_enabled: true
denylist_reads_enabled: false
denylist_range_reads_enabled: false
denylist_refresh: 1s
denylist_consistency_level: ONE`

// denyPartition has the database refuse every write to one reader's timeline. Their pages must stay right, during that
// and afterwards, and neither the other followers nor the change feed may wait.
func (r *run) denyPartition(ctx context.Context) error {
	session := r.cluster.session
	w, reader := r.own, r.readers[r.own.random.IntN(len(r.readers))]
	author, keyspace := fmt.Sprint("neighbour", w.version), r.cluster.keyspace
	// change runs a statement on the denylist, and waits until the reader is among the damaged or no longer is.
	change := func(stmt string, damaged bool) error {
		if err := session.Query(stmt, keyspace, []byte(reader)).Consistency(gocql.One).WithContext(ctx).Exec(); err != nil {
			return err
		}
		var failure error
		return errors.Join(await(ctx, fmt.Sprintf("%s to be damaged: %t", reader, damaged), func() bool {
			var listed int
			failure = errors.Join(r.read(ctx, reader), w.sendDirect(ctx, w.newPost(author)), r.settle(ctx), r.read(ctx, reader),
				session.Query(`SELECT count(*) FROM `+keyspace+`.damaged WHERE shard = 0 AND reader = ?`, reader).WithContext(ctx).Scan(&listed))
			return failure != nil || (listed > 0) == damaged
		}), failure)
	}
	if err := w.sendDirect(ctx, w.event(client.Followed, &fanlinev1.EventData{User: reader, Target: author})); err != nil {
		return err
	}
	return r.unnoticed(func() error {
		return errors.Join(
			change(`INSERT INTO system_distributed.partition_denylist (ks_name, table_name, key) VALUES (?, 'timelines', ?)`, true),
			r.feedCatchesUp(ctx),
			change(`DELETE FROM system_distributed.partition_denylist WHERE ks_name = ? AND table_name = 'timelines' AND key = ?`, false),
			r.read(ctx, reader))
	})
}
