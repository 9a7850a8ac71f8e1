package page

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/latency"
)

// Count writes the nearest whole number, with commas.
func Count[N int | int64 | float64](n N) string { return humanize.Commaf(math.Round(float64(n))) }

// Significant writes three significant digits, with commas.
func Significant(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // it was just formatted
	return humanize.Commaf(rounded)
}

// Seconds writes a time to three significant digits, in the unit that suits it.
func Seconds(s float64) string {
	return latency.Format(time.Duration(min(s, 1e9) * float64(time.Second)))
}

// Percent writes a share to a tenth of a percent.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Change writes how far a figure moved, as -96.0% or +12.5%.
func Change(from, to float64) string {
	if from <= 0 {
		return "-"
	}
	return fmt.Sprintf("%+.1f%%", 100*(to/from-1))
}
