// Package dbstats reads the database's own counts of its work. A statement can name many partitions, and the
// database pays by the partition, so counts of statements understate the cost.
package dbstats

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// PartitionReads returns how many partitions of each of the keyspace's tables have been read so far, summed over the
// cluster's nodes, so that a read counts once for each replica asked. A range scan counts as one. The hosts are
// contact points, as host or host:port, that need neither a password nor TLS.
//
// The error is errors.ErrUnsupported where the database lacks Cassandra's system_views, as ScyllaDB does.
func PartitionReads(ctx context.Context, hosts []string, keyspace string) (map[string]int64, error) {
	return sum(ctx, hosts, keyspace, "local_read_latency", "local_scan_latency")
}

// PartitionWrites is PartitionReads for writes. Rows that one batch writes to one partition count as one.
func PartitionWrites(ctx context.Context, hosts []string, keyspace string) (map[string]int64, error) {
	return sum(ctx, hosts, keyspace, "local_write_latency")
}

// sum asks every node, since a node's views describe only itself.
func sum(ctx context.Context, hosts []string, keyspace string, views ...string) (map[string]int64, error) {
	if len(hosts) == 0 {
		return nil, errors.New("read the database's counters: no hosts")
	}
	counts, asked, queue := map[string]int64{}, map[string]bool{}, slices.Clone(hosts)
	peers := map[string]string{} // host ID by address
	ask := func(addr string) error {
		c, err := dial(ctx, addr)
		if err != nil {
			return err
		}
		defer c.close()
		self, err := c.query("SELECT CAST(host_id AS text) FROM system.local")
		if err != nil || len(self) == 0 || asked[self[0][0]] {
			return err
		}
		asked[self[0][0]] = true
		for _, view := range views {
			rows, err := c.query("SELECT keyspace_name, table_name, CAST(count AS text) FROM system_views." + view)
			if err != nil {
				return err
			}
			for _, row := range rows {
				if !strings.EqualFold(row[0], keyspace) {
					continue
				}
				n, err := strconv.ParseInt(row[2], 10, 64)
				if err != nil {
					return err
				}
				counts[row[1]] += n
			}
		}
		rows, err := c.query("SELECT CAST(host_id AS text), CAST(native_address AS text), CAST(native_port AS text) FROM system.peers_v2")
		for _, row := range rows {
			peer := net.JoinHostPort(row[1], row[2])
			peers[peer], queue = row[0], append(queue, peer)
		}
		return err
	}
	for i := 0; i < len(queue); i++ {
		if id, known := peers[queue[i]]; known && asked[id] {
			continue
		}
		if err := ask(queue[i]); err != nil {
			return nil, fmt.Errorf("read the counters of %s: %w", queue[i], err)
		}
	}
	return counts, nil
}
