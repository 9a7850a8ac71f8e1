package loadtest

import (
	"strings"
	"testing"

	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// searchWith searches a system that fails as spoil says.
func searchWith(t *testing.T, spoil func(n int, step *result.Step)) *result.Saturation {
	t.Helper()
	steps, err := search(scenario.Search{Steps: 12, Precision: 0.1}, 1e6, func(n int, multiple float64) (result.Step, error) {
		step := result.Step{Multiple: multiple, Measurement: result.Measurement{Seconds: 10, Drained: true}}
		spoil(n, &step)
		step.Failures = append(failures(step.Measurement, nil), step.Failures...)
		return step, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	found, _ := conclude(steps, true)
	return found
}

func TestSearchFindsTheCapacityFromAboveOrBelowAndNamesTheLimit(t *testing.T) {
	for _, capacity := range []float64{0.1, 0.9, 1, 5.5, 70} {
		found := searchWith(t, func(_ int, step *result.Step) {
			step.Backlog = []result.Backlog{{At: 1}, {At: 9}}
			if step.Multiple > capacity {
				step.Backlog[1].OldestSeconds = 2
			}
		})
		if found.Multiple > capacity || found.Multiple < capacity/1.1 || found.AtLeast || !strings.HasPrefix(found.Limit, "Fan-out throughput") {
			t.Errorf("capacity %v: found %v. %s", capacity, found.Multiple, found.Limit)
		}
	}
}

func TestOneStallDoesNotEndTheClimb(t *testing.T) {
	found := searchWith(t, func(n int, step *result.Step) {
		if n == 2 || step.Multiple > 10 {
			step.Failures = []string{"timelineRead.p99<100ms was not met"}
		}
	})
	if found.Multiple < 9 || found.Multiple > 10 || !strings.HasPrefix(found.Limit, "Read latency") {
		t.Errorf("found %v. %s", found.Multiple, found.Limit)
	}
}

func TestTheRateIsALowerBoundWhenTheServerWasNotTheLimit(t *testing.T) {
	late := searchWith(t, func(_ int, step *result.Step) {
		if step.Multiple > 3 {
			step.Invalid = []string{"sent late"}
		}
	})
	unbroken := searchWith(t, func(int, *result.Step) {})
	if !late.AtLeast || !strings.HasPrefix(late.Limit, "The load generator") || !unbroken.AtLeast || unbroken.Multiple != 2048 {
		t.Errorf("%v: %s; %v: %s", late.Multiple, late.Limit, unbroken.Multiple, unbroken.Limit)
	}
}

func TestNoRateIsReportedWhenNoneHeld(t *testing.T) {
	found := searchWith(t, func(_ int, step *result.Step) { step.Failures = []string{"errors<0.1% was not met"} })
	if found.Multiple != 0 || found.AtLeast || !strings.HasPrefix(found.Limit, "Errors") {
		t.Errorf("found %v. %s", found.Multiple, found.Limit)
	}
}
