package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
)

// loadtestScenarioFlags choose a scenario and change it. A flag that is not given leaves the scenario's value.
type loadtestScenarioFlags struct {
	Scenario string `arg:"" optional:"" default:"steady" help:"steady, feeds, celebrity, long-tail, saturate, or a YAML file."`

	Duration      *time.Duration `group:"Scenario" placeholder:"20s" help:"How long to measure; in a search, each step."`
	Warmup        *time.Duration `group:"Scenario" placeholder:"3s" help:"How long to send load before measuring."`
	Scale         *float64       `group:"Scenario" placeholder:"X" help:"The graph's size, as a multiple of the scenario's full size."`
	Rate          float64        `group:"Scenario" default:"1" placeholder:"X" help:"Multiply the rates of posts, celebrities' too, reads and follows."`
	Active        *float64       `group:"Scenario" placeholder:"SHARE" help:"The share of readers who read, such as 0.33. The others are idle."`
	History       *int           `group:"Scenario" placeholder:"N" help:"Make this many posts before the warm-up."`
	Seed          *uint64        `group:"Scenario" placeholder:"N" help:"The seed of the graph and the load."`
	Arm           []string       `group:"Scenario" sep:"none" placeholder:"NAME" help:"Run only this arm. May be repeated."`
	Threshold     []string       `group:"Scenario" placeholder:"BOUND" help:"A bound such as 'timelineRead.p99<50ms', in place of the scenario's on the same figure. May be repeated."`
	FollowLimit   *int64         `group:"Scenario" placeholder:"N" help:"A throwaway server's follow limit, in arms that do not set their own."`
	PullThreshold *int64         `group:"Scenario" placeholder:"N" help:"A throwaway server's pull threshold, in arms that do not set their own."`
}

func (f loadtestScenarioFlags) scenario() (scenario.Scenario, error) {
	s, err := scenario.Load(f.Scenario)
	if err != nil {
		return s, err
	}
	if !(f.Rate >= 1e-6 && f.Rate <= 1e6) {
		return s, errors.New("--rate must be from 0.000001 to 1000000")
	}
	s.Load = s.Load.Times(f.Rate)
	s.Load.CelebrityEvery = workload.Duration(float64(s.Load.CelebrityEvery) / f.Rate)
	s.Duration = *cmp.Or((*workload.Duration)(f.Duration), &s.Duration)
	s.Warmup = *cmp.Or((*workload.Duration)(f.Warmup), &s.Warmup)
	s.Scale, s.History, s.Seed = *cmp.Or(f.Scale, &s.Scale), *cmp.Or(f.History, &s.History), *cmp.Or(f.Seed, &s.Seed)
	s.Active = cmp.Or(f.Active, s.Active)
	s.Server.FollowLimit = cmp.Or(f.FollowLimit, s.Server.FollowLimit)
	for _, text := range f.Threshold {
		threshold, err := scenario.ParseThreshold(text)
		if err != nil {
			return s, err
		}
		s = s.WithThreshold(threshold)
	}
	if len(f.Arm) > 0 {
		if s, err = s.WithOnlyArms(f.Arm); err != nil {
			return s, fmt.Errorf("--arm: %w", err)
		}
	}
	if err := s.Validate(); err != nil {
		return s, err
	}
	// Set after resolving, since a threshold given by hand is not to be scaled.
	resolved := s.Resolved()
	for i := range resolved.Arms {
		if f.PullThreshold != nil && (len(s.Arms) == 0 || s.Arms[i].Server.PullThreshold == nil) {
			resolved.Arms[i].Server.PullThreshold = f.PullThreshold
		}
	}
	return resolved, resolved.Validate()
}

// loadtestTargetFlags choose what to drive: with none, a throwaway embedded server.
type loadtestTargetFlags struct {
	Protocol string `enum:"grpc,rest" default:"grpc" help:"How to send the measured requests: grpc or rest."`

	Scylla            string `group:"A throwaway cluster" placeholder:"HOSTS" help:"CQL servers on which to make, use and drop a keyspace."`
	Redis             string `group:"A throwaway cluster" placeholder:"URL" help:"The Redis to use with them."`
	Workers           int    `group:"A throwaway cluster" default:"2" placeholder:"N" help:"Worker processes, beside one API process (2 if not given)."`
	ReplicationFactor int    `group:"A throwaway cluster" default:"1" placeholder:"N" help:"The keyspace's replication factor (1 if not given)."`

	Server  string `group:"An existing server" placeholder:"HOST:PORT" help:"Drive the deployment at this gRPC address. The test's data stays in it."`
	RESTURL string `name:"rest-url" group:"An existing server" placeholder:"URL" help:"Its REST address, for --protocol rest."`
	APIKey  string `name:"api-key" group:"An existing server" placeholder:"KEY" help:"Its admin key. Prefer the environment variable: other users can see flags."`
	DataDir string `group:"An existing server" default:"fanline-data" placeholder:"DIR" help:"With no key given, where a server on this machine keeps its own."`
	TLS     bool   `name:"tls" group:"An existing server" help:"Connect with TLS."`
	TLSCA   string `name:"tls-ca" group:"An existing server" placeholder:"FILE" help:"Connect with TLS, and trust these PEM certificates."`
}

func (f loadtestTargetFlags) target(program string, measureDisk bool) (target.Target, error) {
	switch cluster := f.Scylla != "" || f.Redis != ""; {
	case f.Server != "" && cluster:
		return nil, errors.New("--server drives an existing deployment, and --scylla and --redis start a throwaway one: give one or the other, in flags and in the environment")
	case f.Server != "":
		return f.existing()
	case f.RESTURL != "":
		return nil, errors.New("--rest-url needs --server too: seeding and statistics go over gRPC")
	case !cluster:
		return target.NewEmbedded(program)
	case f.Scylla == "" || f.Redis == "":
		return nil, errors.New("a throwaway cluster needs both --scylla and --redis")
	case f.Workers < 1 || f.Workers > 64 || f.ReplicationFactor < 1:
		return nil, errors.New("--workers must be from 1 to 64, and --replication-factor at least 1")
	}
	connection := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return !strings.HasPrefix(v, "FANLINE_SCYLLA_") && !strings.HasPrefix(v, "FANLINE_REDIS_") && !strings.HasPrefix(v, "FANLINE_DATACENTER=")
	})
	return target.NewCluster(program, target.ClusterOptions{
		Scylla: f.Scylla, Redis: f.Redis, Workers: f.Workers, ReplicationFactor: f.ReplicationFactor, Env: connection, MeasureDisk: measureDisk,
	})
}

func (f loadtestTargetFlags) existing() (target.Target, error) {
	if f.Protocol == "rest" && f.RESTURL == "" {
		return nil, errors.New("--protocol rest with --server needs --rest-url, such as http://127.0.0.1:7070")
	}
	server := remote{Server: f.Server, APIKey: f.APIKey, DataDir: f.DataDir, TLS: f.TLS, TLSCA: f.TLSCA}
	// Dialling explains a wrong address, key or certificate.
	c, err := server.dial(client.Options{})
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(f.Server)
	key, _, keyErr := server.findKey(host)
	config, tlsErr := clientTLS(server.TLS, "--tls-ca", server.TLSCA)
	return target.NewExisting(target.Endpoint{GRPC: f.Server, REST: f.RESTURL, APIKey: key, TLS: config}), errors.Join(keyErr, tlsErr, c.Close())
}
