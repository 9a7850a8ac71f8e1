// Package redisstate holds what a cluster's processes share through Redis besides jobs: the cached counts and each
// node's running totals. All of it can be lost.
package redisstate

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
)

// Beside the two sorted sets is a hash that vouches for them. It holds their floors, their sizes, and the run id of the
// Redis that was filled. So the sets do not pass as whole after a flush (no hash), a restart, restore or failover (another
// run id), or an eviction (another size).
const prelude = `
local follows, followers, state = KEYS[1], KEYS[2], KEYS[3]
local function intact()
	local noted = redis.call('HMGET', state, 'run', 'size')
	return noted[1] == string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
		and tonumber(noted[2]) == redis.call('ZCARD', follows) + redis.call('ZCARD', followers)
end
`

const loadScript = prelude + `
local noted = redis.call('HMGET', state, 'follows', 'followers', 'whole')
return {
	{noted[1] or '0', noted[2] or '0', intact() and noted[3] or ''},
	redis.call('ZRANGE', follows, 0, -1, 'WITHSCORES'), redis.call('ZRANGE', followers, 0, -1, 'WITHSCORES')}`

// Without floors the board is waiting for a refill, which reads the totals after these were stored.
const putScript = prelude + `
local floors, grown = redis.call('HMGET', state, 'follows', 'followers'), 0
if not floors[1] then return 0 end
for i = 1, #ARGV, 3 do
	for set = 1, 2 do
		if tonumber(ARGV[i + set]) >= tonumber(floors[set]) then
			grown = grown + redis.call('ZADD', KEYS[set], ARGV[i + set], ARGV[i])
		else
			grown = grown - redis.call('ZREM', KEYS[set], ARGV[i])
		end
	end
end
return redis.call('HINCRBY', state, 'size', grown)`

// A fill is named, and joins one in progress unless it needs lower floors or data was lost, so that processes which
// refill at once do not undo each other.
const beginScript = prelude + `
local noted, same = redis.call('HMGET', state, 'follows', 'followers', 'fill'), intact()
for set = 1, 2 do
	if noted[set] and tonumber(noted[set]) <= tonumber(ARGV[set]) then ARGV[set] = noted[set] else same = false end
end
if same then return noted[3] end
redis.call('HSET', state, 'follows', ARGV[1], 'followers', ARGV[2], 'fill', ARGV[3], 'whole', '',
	'run', string.match(redis.call('INFO', 'server'), 'run_id:(%x+)'),
	'size', redis.call('ZCARD', follows) + redis.call('ZCARD', followers))
return ARGV[3]`

const endScript = prelude + `
if intact() and redis.call('HGET', state, 'fill') == ARGV[1] then redis.call('HSET', state, 'whole', 'yes') end
return 0`

// Counts implements followcache.Board.
type Counts struct {
	client                redis.UniversalClient
	keys                  []string
	load, put, begin, end *redis.Script
}

// NewCounts returns the board whose keys start with prefix.
func NewCounts(client redis.UniversalClient, prefix string) *Counts {
	tag := prefix + "{counts}:"
	return &Counts{
		client: client, keys: []string{tag + "follows", tag + "followers", tag + "state"},
		load: redis.NewScript(loadScript), put: redis.NewScript(putScript),
		begin: redis.NewScript(beginScript), end: redis.NewScript(endScript),
	}
}

// Load implements followcache.Board.
func (c *Counts) Load(ctx context.Context) (followcache.Sets, error) {
	reply, err := c.load.Run(ctx, c.client, c.keys).Slice()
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
	return c.put.Run(ctx, c.client, c.keys, args...).Err()
}

// Fill implements followcache.Board.
func (c *Counts) Fill(ctx context.Context, floors followcache.Floors, fill func() error) error {
	name, err := c.begin.Run(ctx, c.client, c.keys, floors.Follows, floors.Followers, rand.Text()).Text()
	if err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return c.end.Run(ctx, c.client, c.keys, name).Err()
}
