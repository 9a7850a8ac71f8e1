// Package scenario describes a load test: its graph, its load, the server settings to compare and the bounds to
// hold. The built-in scenarios are files in the same YAML form that users write.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/workload"
)

// Scenario is a whole load test. docs/loadtest.md describes each field.
type Scenario struct {
	Name  string `json:"name" yaml:"name"`
	About string `json:"about,omitempty" yaml:"about"`
	Seed  uint64 `json:"seed" yaml:"seed"`
	// Scale multiplies the graph's accounts and planted degrees, and the pull thresholds that the scenario sets.
	Scale float64      `json:"scale" yaml:"scale"`
	Graph graph.Spec   `json:"graph" yaml:"graph"`
	Load  workload.Mix `json:"load" yaml:"load"`
	// Active is the share of accounts that read; all if nil. The others are idle.
	Active *float64 `json:"active,omitempty" yaml:"active"`
	// History is the number of posts made before the warm-up, so that reads find something.
	History  int               `json:"history" yaml:"history"`
	Warmup   workload.Duration `json:"warmup" yaml:"warmup"`
	Duration workload.Duration `json:"duration" yaml:"duration"`
	Limits   Limits            `json:"limits" yaml:"limits"`
	// Shards is the number of shards over which the derived load is spread.
	Shards int `json:"shards" yaml:"shards"`

	Server     Server      `json:"server" yaml:"server"`
	Arms       []Arm       `json:"arms,omitempty" yaml:"arms"`
	Thresholds []Threshold `json:"thresholds,omitempty" yaml:"thresholds"`
	// Saturate, if set, searches for the highest multiple of Load that holds the thresholds.
	Saturate *Search `json:"saturate,omitempty" yaml:"saturate"`
}

// Limits bound the generator's patience.
type Limits struct {
	Request workload.Duration `json:"request" yaml:"request"`
	Visible workload.Duration `json:"visible" yaml:"visible"`
	Drain   workload.Duration `json:"drain" yaml:"drain"`
	// SendLag is the P99 lateness of sending past which a run is invalid.
	SendLag  workload.Duration `json:"sendLag" yaml:"sendLag"`
	InFlight int               `json:"inFlight" yaml:"inFlight"`
}

// Server holds settings for a throwaway server. What is not set keeps the server's default.
type Server struct {
	Fanout         string `json:"fanout,omitempty" yaml:"fanout"`
	FollowLimit    *int64 `json:"followLimit,omitempty" yaml:"followLimit"`
	PullThreshold  *int64 `json:"pullThreshold,omitempty" yaml:"pullThreshold"`
	TimelineLength *int64 `json:"timelineLength,omitempty" yaml:"timelineLength"`
	// IdleReaders starts the server with every reader idle. It follows from Scenario.Active.
	IdleReaders bool `json:"-" yaml:"-"`
}

// Over returns s, with base's settings wherever s has none.
func (s Server) Over(base Server) Server {
	return Server{
		Fanout: cmp.Or(s.Fanout, base.Fanout), FollowLimit: cmp.Or(s.FollowLimit, base.FollowLimit),
		PullThreshold: cmp.Or(s.PullThreshold, base.PullThreshold), TimelineLength: cmp.Or(s.TimelineLength, base.TimelineLength),
	}
}

// Arm is one set of server settings that gets the scenario's load. The first arm is the baseline.
type Arm struct {
	Name             string      `json:"name" yaml:"name"`
	Server           Server      `json:"server" yaml:"server"`
	NoCelebrityPosts bool        `json:"noCelebrityPosts,omitempty" yaml:"noCelebrityPosts"`
	Thresholds       []Threshold `json:"thresholds,omitempty" yaml:"thresholds"`
}

// Search bounds a search for the saturation rate.
type Search struct {
	// Steps is the most rates to try; 12 if 0.
	Steps int `json:"steps" yaml:"steps"`
	// Precision ends the search when the lowest failing rate is within this share of the highest that held; 0.1 if 0.
	Precision float64 `json:"precision" yaml:"precision"`
}

func seconds(n time.Duration) workload.Duration { return workload.Duration(n * time.Second) }

// Default returns the values of whatever a file leaves out.
func Default() Scenario {
	return Scenario{
		Seed: 1, Scale: 1, Graph: graph.Spec{Accounts: 10_000}, Load: workload.DefaultMix(),
		History: 5000, Warmup: seconds(3), Duration: seconds(20), Shards: 64,
		Limits: DefaultLimits(),
	}
}

// ActiveShare returns the share of accounts that read.
func (s Scenario) ActiveShare() float64 { return *cmp.Or(s.Active, new(1.0)) }

// Resolved returns the scenario as it runs: at its scale, with at least one arm, and with the shared server
// settings moved into every arm. Resolving it again changes nothing.
func (s Scenario) Resolved() Scenario {
	s.Graph = s.Graph.Scaled(s.Scale)
	s.Arms = slices.Clone(s.Arms)
	if len(s.Arms) == 0 {
		s.Arms = []Arm{{Name: s.Name}}
	}
	for i := range s.Arms {
		server := s.Arms[i].Server.Over(s.Server)
		if server.PullThreshold != nil {
			server.PullThreshold = new(int64(math.Ceil(float64(*server.PullThreshold)*s.Scale - 1e-6)))
		}
		s.Arms[i].Server = server
	}
	if s.Saturate != nil {
		s.Saturate = &Search{Steps: cmp.Or(s.Saturate.Steps, 12), Precision: cmp.Or(s.Saturate.Precision, 0.1)}
	}
	s.Scale, s.Server = 1, Server{}
	return s
}

// Validate names the first field that cannot be run.
func (s Scenario) Validate() error {
	if err := cmp.Or(bounds.Check("scale", s.Scale, 1e-6, 1e6, ""), bounds.Check("shards", s.Shards, 1, 10_000, "")); err != nil {
		return err
	}
	if err := s.Graph.Scaled(s.Scale).Validate(); err != nil {
		return fmt.Errorf("graph: %w", err)
	}
	if err := s.Load.Validate(); err != nil {
		return fmt.Errorf("load: %w", err)
	}
	const day = workload.Duration(24 * time.Hour)
	within := func(d workload.Duration) bool { return d > 0 && d <= day }
	switch l := s.Limits; {
	case !isName(s.Name):
		return errors.New("name must be one line of 1 to 60 bytes")
	case !within(s.Duration) || s.Warmup != 0 && !within(s.Warmup):
		return errors.New("duration must be over 0, warmup 0 or more, and both at most 24h")
	case !(s.ActiveShare() > 0 && s.ActiveShare() <= 1):
		return fmt.Errorf("active must be over 0 and at most 1, not %g", s.ActiveShare())
	case s.History < 0:
		return errors.New("history cannot be negative")
	case !within(l.Request) || !within(l.Visible) || !within(l.Drain) || !within(l.SendLag) || l.InFlight < 1:
		return errors.New("limits: each must be over 0, and a duration at most 24h")
	case len(s.Arms) > 8:
		return errors.New("a scenario has at most 8 arms")
	case s.Saturate != nil && len(s.Thresholds) == 0:
		return errors.New("saturate needs thresholds: they are the targets that a rate must hold")
	case s.Saturate != nil && !(s.Saturate.Steps >= 0 && s.Saturate.Steps <= 100 && s.Saturate.Precision >= 0):
		return errors.New("saturate: steps must be from 0 to 100, and precision cannot be negative")
	}
	names := map[string]bool{}
	for _, arm := range s.Arms {
		if !isName(arm.Name) || names[arm.Name] {
			return fmt.Errorf("arm %q: each arm needs a name of its own, one line of 1 to 60 bytes", arm.Name)
		}
		names[arm.Name] = true
		if err := arm.Server.validate(); err != nil {
			return fmt.Errorf("arm %q: %w", arm.Name, err)
		}
	}
	return s.Server.validate()
}

func isName(s string) bool {
	return s != "" && len(s) <= 60 && !strings.ContainsFunc(s, unicode.IsControl)
}

func (s Server) validate() error {
	if s.Fanout != "" && s.Fanout != "pipeline" && s.Fanout != "classic" {
		return fmt.Errorf("server: fanout must be pipeline or classic, not %q", s.Fanout)
	}
	for _, n := range []*int64{s.FollowLimit, s.PullThreshold, s.TimelineLength} {
		if n != nil && (*n < 0 || *n > 1e12) {
			return fmt.Errorf("server: followLimit, pullThreshold and timelineLength must be from 0 to 10^12, not %d", *n)
		}
	}
	return nil
}

// WithThreshold returns the scenario with t on every arm, in place of any bound on the same figure.
func (s Scenario) WithThreshold(t Threshold) Scenario {
	without := func(list []Threshold) []Threshold {
		return slices.DeleteFunc(slices.Clone(list), func(old Threshold) bool { return old.Metric == t.Metric && old.Quantile == t.Quantile })
	}
	s.Thresholds, s.Arms = append(without(s.Thresholds), t), slices.Clone(s.Arms)
	for i := range s.Arms {
		s.Arms[i].Thresholds = without(s.Arms[i].Thresholds)
	}
	return s
}

// WithOnlyArms returns the scenario with only the named arms, in its own order.
func (s Scenario) WithOnlyArms(names []string) (Scenario, error) {
	var known []string
	for _, arm := range s.Arms {
		known = append(known, arm.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return s, fmt.Errorf("%s has no arm %q; its arms are %q", s.Name, name, known)
		}
	}
	s.Arms = slices.DeleteFunc(slices.Clone(s.Arms), func(arm Arm) bool { return !slices.Contains(names, arm.Name) })
	return s, nil
}

// DefaultLimits are those of a scenario that sets none.
func DefaultLimits() Limits {
	return Limits{
		Request: seconds(10), Visible: seconds(120), Drain: seconds(300),
		SendLag: workload.Duration(50 * time.Millisecond), InFlight: 10_000,
	}
}
