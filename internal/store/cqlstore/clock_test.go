package cqlstore

import (
	"testing"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

func TestOneWrongClockIsOutvoted(t *testing.T) {
	const right = domain.Micros(1e15)
	for name, c := range map[string]struct {
		wall, expected time.Duration
		nodes          []time.Duration
	}{
		"this machine is ahead":        {time.Hour, 0, []time.Duration{0}},
		"this machine is behind":       {-time.Hour, 0, []time.Duration{0}},
		"it starts with a wrong clock": {time.Hour, -96 * time.Hour, []time.Duration{0}},
		"one node of three is ahead":   {0, 0, []time.Duration{0, time.Hour, 0}},
		"one node of two is behind":    {0, 0, []time.Duration{-time.Hour, 0}},
		"the only node is ahead":       {0, 0, []time.Duration{time.Hour}},
		"the machine was suspended":    {0, -time.Hour, []time.Duration{0}},
	} {
		for i := range c.nodes {
			c.nodes[i] -= c.wall
		}
		if off := rightTime(right.Add(c.wall), right.Add(c.expected), c.nodes).Sub(right); off != 0 {
			t.Errorf("%s: the time is %v off", name, off)
		}
	}
}
