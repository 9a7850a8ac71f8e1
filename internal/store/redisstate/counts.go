// Package redisstate holds what a cluster's processes share through Redis besides jobs: the cached counts and each
// node's running totals. All of it can be lost.
package redisstate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
)

// Beside the two sorted sets is a hash that vouches for them, so that they do not pass as whole after a loss:
//
//   - a flush leaves no hash, and an eviction another size than the hash has noted;
//   - a restore or a failover to a replica that was behind takes back some process's last write, whose number that
//     process remembers;
//   - a restart has another run id, which also covers a loss whose writers are gone. Hosted services refuse INFO in a
//     script, so the client asks, and does without if that is refused too.
//
// Every script takes the process's name and the number of its last write first.
const prelude = `
local follows, followers, state = KEYS[1], KEYS[2], KEYS[3]
local writer, written = 'by:' .. ARGV[1], tonumber(ARGV[2])
if tonumber(redis.call('HGET', state, writer) or 0) < written then
	redis.call('HSET', state, writer, written, 'run', 'lost')
end
local function intact(run)
	local noted = redis.call('HMGET', state, 'run', 'size')
	return noted[1] == run and tonumber(noted[2]) == redis.call('ZCARD', follows) + redis.call('ZCARD', followers)
end
`

const loadScript = prelude + `
local noted = redis.call('HMGET', state, 'follows', 'followers', 'whole')
return {
	{noted[1] or '0', noted[2] or '0', intact(ARGV[3]) and noted[3] or ''},
	redis.call('ZRANGE', follows, 0, -1, 'WITHSCORES'), redis.call('ZRANGE', followers, 0, -1, 'WITHSCORES')}`

// Without floors the board is waiting for a refill, which reads the totals after these were stored.
const putScript = prelude + `
local floors, grown = redis.call('HMGET', state, 'follows', 'followers'), 0
if not floors[1] then return written end
for i = 3, #ARGV, 3 do
	for set = 1, 2 do
		if tonumber(ARGV[i + set]) >= tonumber(floors[set]) then
			grown = grown + redis.call('ZADD', KEYS[set], ARGV[i + set], ARGV[i])
		else
			grown = grown - redis.call('ZREM', KEYS[set], ARGV[i])
		end
	end
end
redis.call('HINCRBY', state, 'size', grown)
return redis.call('HINCRBY', state, writer, 1)`

// A fill is named, and joins one in progress unless it needs lower floors or data was lost, so that processes which
// refill at once do not undo each other.
const beginScript = prelude + `
local noted, same, floors = redis.call('HMGET', state, 'follows', 'followers', 'fill'), intact(ARGV[3]), {ARGV[4], ARGV[5]}
for set = 1, 2 do
	if noted[set] and tonumber(noted[set]) <= tonumber(floors[set]) then floors[set] = noted[set] else same = false end
end
if same then return noted[3] end
redis.call('HSET', state, 'follows', floors[1], 'followers', floors[2], 'fill', ARGV[6], 'whole', '', 'run', ARGV[3],
	'size', redis.call('ZCARD', follows) + redis.call('ZCARD', followers))
return ARGV[6]`

const endScript = prelude + `
if intact(ARGV[3]) and redis.call('HGET', state, 'fill') == ARGV[4] then redis.call('HSET', state, 'whole', 'yes') end
return 0`

// Counts implements followcache.Board.
type Counts struct {
	client                redis.UniversalClient
	keys                  []string
	load, put, begin, end *redis.Script

	name    string
	putting sync.Mutex
	written atomic.Int64
}

// NewCounts returns the board whose keys start with prefix.
func NewCounts(client redis.UniversalClient, prefix string) *Counts {
	tag := prefix + "{counts}:"
	return &Counts{
		client: client, keys: []string{tag + "follows", tag + "followers", tag + "state"}, name: rand.Text()[:12],
		load: redis.NewScript(loadScript), put: redis.NewScript(putScript),
		begin: redis.NewScript(beginScript), end: redis.NewScript(endScript),
	}
}

func (c *Counts) run(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	return script.Run(ctx, c.client, c.keys, append([]any{c.name, c.written.Load()}, args...)...)
}

// runID returns the id of the server that holds the board, or "" if it does not tell.
func (c *Counts) runID(ctx context.Context) (_ string, err error) {
	node := c.client
	if cluster, ok := node.(*redis.ClusterClient); ok {
		if node, err = cluster.MasterForKey(ctx, c.keys[0]); err != nil {
			return "", err
		}
	}
	info, err := node.Info(ctx, "server").Result()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return "", nil
	}
	_, id, _ := strings.Cut(info, "run_id:")
	id, _, _ = strings.Cut(id, "\r")
	return id, err
}

// Load implements followcache.Board.
func (c *Counts) Load(ctx context.Context) (followcache.Sets, error) {
	var reply []any
	id, err := c.runID(ctx)
	if err == nil {
		reply, err = c.run(ctx, c.load, id).Slice()
	}
	var parts [3][]string
	for i := 0; err == nil && i < len(parts); i++ {
		parts[i], err = redis.NewCmdResult(reply[i], nil).StringSlice()
	}
	if err != nil {
		return followcache.Sets{}, fmt.Errorf("load counts from Redis: %w", err)
	}
	return followcache.Sets{
		Floors: followcache.Floors{Follows: number(parts[0][0]), Followers: number(parts[0][1])},
		Whole:  parts[0][2] != "", Follows: scores(parts[1]), Followers: scores(parts[2]),
	}, nil
}

// number reads a count that putScript or beginScript wrote.
func number(text string) int64 {
	n, _ := strconv.ParseFloat(text, 64)
	return int64(n)
}

func scores(pairs []string) map[string]int64 {
	set := make(map[string]int64, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		set[pairs[i]] = number(pairs[i+1])
	}
	return set
}

// Put implements followcache.Board.
func (c *Counts) Put(ctx context.Context, counts []domain.Count) error {
	args := make([]any, 0, 3*len(counts))
	for _, count := range counts {
		args = append(args, count.User, count.Follows, count.Followers)
	}
	c.putting.Lock()
	defer c.putting.Unlock()
	written, err := c.run(ctx, c.put, args...).Int64()
	if err == nil {
		c.written.Store(written)
	}
	return err
}

// Fill implements followcache.Board.
func (c *Counts) Fill(ctx context.Context, floors followcache.Floors, fill func() error) error {
	id, err := c.runID(ctx)
	if err != nil {
		return err
	}
	name, err := c.run(ctx, c.begin, id, floors.Follows, floors.Followers, rand.Text()).Text()
	if err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return c.run(ctx, c.end, id, name).Err()
}
