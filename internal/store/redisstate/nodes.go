package redisstate

import (
	"context"
	"fmt"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/telemetry/stats"
)

// forgetAfter is how long a silent node's last report is kept.
const forgetAfter = time.Minute

// Nodes implements stats.Board with one hash.
type Nodes struct {
	client redis.UniversalClient
	key    string
}

// NewNodes returns the board whose key starts with prefix.
func NewNodes(client redis.UniversalClient, prefix string) *Nodes {
	return &Nodes{client: client, key: prefix + "nodes"}
}

// Post implements stats.Board.
func (n *Nodes) Post(ctx context.Context, report stats.Report) error {
	body, err := cbor.Marshal(report)
	if err != nil {
		return err
	}
	_, err = n.client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.HSet(ctx, n.key, report.Node, body)
		p.Expire(ctx, n.key, forgetAfter)
		return nil
	})
	return err
}

// Withdraw implements stats.Board.
func (n *Nodes) Withdraw(ctx context.Context, node string) error {
	return n.client.HDel(ctx, n.key, node).Err()
}

// Reports implements stats.Board.
func (n *Nodes) Reports(ctx context.Context) ([]stats.Report, error) {
	all, err := n.client.HGetAll(ctx, n.key).Result()
	if err != nil {
		return nil, fmt.Errorf("read the nodes' totals from Redis: %w", err)
	}
	var reports []stats.Report
	for node, body := range all {
		var report stats.Report
		if cbor.Unmarshal([]byte(body), &report) == nil && time.Since(report.At.Time()) < forgetAfter {
			reports = append(reports, report)
		} else if err := n.Withdraw(ctx, node); err != nil {
			return nil, fmt.Errorf("forget a node in Redis: %w", err)
		}
	}
	return reports, nil
}

// Drop removes every key that starts with prefix, which must hold no wildcard.
func Drop(ctx context.Context, client redis.UniversalClient, prefix string) error {
	drop := func(ctx context.Context, node redis.Cmdable) error {
		keys := node.Scan(ctx, 0, prefix+"*", 1000).Iterator()
		for key := range keys.Vals(ctx) {
			if err := node.Del(ctx, key).Err(); err != nil {
				return err
			}
		}
		return keys.Err()
	}
	if cluster, ok := client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return drop(ctx, node) })
	}
	return drop(ctx, client)
}
