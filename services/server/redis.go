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

// dialRedis returns a client even if Redis is down, since a node serves without it. It fails on what waiting cannot
// mend, since a node that started then would accept posts and never deliver them.
func (c Cluster) dialRedis(ctx context.Context, log *slog.Logger) (redis.UniversalClient, error) {
	client, err := c.redisClient()
	if err != nil {
		// The parser's own message may quote the URL, and so its password.
		return nil, errors.New("--redis must be a URL such as redis://:PASSWORD@HOST:6379, with rediss for TLS, " +
			"redis+sentinel://HOST:26379?master_name=NAME or redis+cluster://HOST:6379; percent-encode the password")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	var info string
	if err = client.Ping(ctx).Err(); err == nil {
		info = client.Info(ctx, "server").Val() // a hosted service may refuse it
	}
	if wrong := c.redisMistake(client, info, err); wrong != nil {
		return nil, errors.Join(fmt.Errorf("--redis: %w", wrong), client.Close())
	}
	if err != nil {
		log.Warn("Redis is out of reach; writes are accepted, and fan out when it is back", "error", err)
	}
	return client, nil
}

// redisMistake returns the wrong setting that the outcome of PING and INFO shows, if any.
func (c Cluster) redisMistake(client redis.UniversalClient, info string, err error) error {
	_, clustered := client.(*redis.ClusterClient)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case redis.IsAuthError(err) && strings.Contains(c.Redis, "+sentinel://"):
		return fmt.Errorf("%w (the password before the @ is the sentinels', and ?password= is the master's)", err)
	case redis.IsAuthError(err), redis.IsPermissionError(err):
		return err
	case untrusted:
		return fmt.Errorf("%w (see --redis-ca)", err)
	case errors.Is(err, redis.Nil):
		return errors.New("the sentinels watch no master with this master_name")
	case err != nil && strings.Contains(err.Error(), "cluster support disabled"):
		return errors.New("this server is not in a cluster: leave out +cluster")
	case strings.Contains(info, "_mode:cluster") && !clustered:
		return errors.New("this server is in a cluster: use redis+cluster://")
	case strings.Contains(info, "_mode:sentinel"):
		return errors.New("this server is a sentinel: use redis+sentinel://HOST:PORT?master_name=NAME")
	}
	return nil
}

func (c Cluster) redisClient() (redis.UniversalClient, error) {
	if strings.Contains(c.Redis, "#") {
		return nil, errors.New("a # in a password would make its start the host's port, which is logged")
	}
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
