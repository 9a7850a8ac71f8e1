// Package bounds checks the numbers that users give to the load generator, the simulation and the planner.
package bounds

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Check returns an error that names the input and its unit, if it has one, unless its value is from low to high.
func Check[N int | int64 | float64](name string, value N, low, high float64, unit string) error {
	if float64(value) >= low && float64(value) <= high {
		return nil
	}
	return fmt.Errorf("%s must be from %s to %s, not %.10g", name, humanize.Commaf(low), strings.TrimSpace(humanize.Commaf(high)+" "+unit), float64(value))
}
