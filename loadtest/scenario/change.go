package scenario

import (
	"fmt"
	"slices"
)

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
