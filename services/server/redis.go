package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

func redisPrefix(keyspace string) string { return "fanline:" + keyspace + ":" }

// dialRedis returns a client even if Redis is down, since a node serves without it. It fails if Redis refuses.
func (c Cluster) dialRedis(ctx context.Context, log *slog.Logger) (redis.UniversalClient, error) {
	client, err := c.redisClient()
	if err != nil {
		// The parser's own message may quote the URL, and so its password.
		return nil, errors.New("--redis must be a URL such as redis://:PASSWORD@HOST:6379, with rediss for TLS, " +
			"redis+sentinel://HOST:26379?master_name=NAME or redis+cluster://HOST:6379")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	err = client.Ping(ctx).Err()
	if redis.IsAuthError(err) || redis.IsPermissionError(err) {
		return nil, errors.Join(fmt.Errorf("--redis: %w", err), client.Close())
	}
	if err != nil {
		log.Warn("Redis is out of reach; writes are accepted, and fan out when it is back", "error", err)
	}
	return client, nil
}

func (c Cluster) redisClient() (redis.UniversalClient, error) {
	scheme, rest, _ := strings.Cut(c.Redis, "://")
	scheme, kind, _ := strings.Cut(scheme, "+")
	url := scheme + "://" + rest
	switch kind {
	case "":
		o, err := redis.ParseURL(url)
		if err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig = true, 1, c.redisTLS(o.TLSConfig)
		return redis.NewClient(o), nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(url)
		if err != nil || o.MasterName == "" {
			return nil, errors.Join(err, errors.New("no master_name"))
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig = true, 1, c.redisTLS(o.TLSConfig)
		return redis.NewFailoverClient(o), nil
	case "cluster":
		o, err := redis.ParseClusterURL(url)
		if err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig = true, 1, c.redisTLS(o.TLSConfig)
		return redis.NewClusterClient(o), nil
	}
	return nil, errors.New("unknown kind")
}

// redisTLS leaves the server's name to each dial, since a sentinel or a cluster leads to other hosts than the URL's.
func (c Cluster) redisTLS(fromURL *tls.Config) *tls.Config {
	if c.RedisTLS != nil || fromURL == nil {
		return c.RedisTLS
	}
	fromURL.ServerName = ""
	return fromURL
}
