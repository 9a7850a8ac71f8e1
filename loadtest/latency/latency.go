// Package latency records durations in HDR histograms, and saves, merges and subtracts them without loss.
package latency

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const longest = 24 * time.Hour

// Recorder counts durations from a microsecond to a day, to three significant digits. It is not safe for
// concurrent use. Its zero value is ready.
type Recorder struct{ h *hdrhistogram.PackedHistogram }

// Record adds one sample.
func (r *Recorder) Record(d time.Duration) {
	if r.h == nil {
		r.h = hdrhistogram.NewPacked(1, longest.Microseconds(), 3)
	}
	_ = r.h.RecordValue(min(max(d, 0), longest).Microseconds()) // only a value out of range fails
}

// Histogram returns what has been recorded.
func (r *Recorder) Histogram() Histogram {
	var h Histogram
	if r.h != nil {
		for micros, count := range r.h.ForEachBucket {
			h.Micros, h.Counts = append(h.Micros, micros), append(h.Counts, count)
		}
	}
	return h
}

// Histogram says that Counts[i] samples took Micros[i], which rises with i. The server reports in the same form.
type Histogram struct {
	Micros []int64 `json:"micros,omitempty"`
	Counts []int64 `json:"counts,omitempty"`
}

// Validate checks a histogram that came from outside.
func (h Histogram) Validate() error {
	if len(h.Micros) != len(h.Counts) || !slices.IsSorted(h.Micros) {
		return errors.New("a histogram needs one count for each duration, with the durations in order")
	}
	for i, micros := range h.Micros {
		if micros < 0 || micros > 2*longest.Microseconds() || h.Counts[i] < 0 || h.Counts[i] > 1<<40 {
			return errors.New("a histogram has a duration or a count out of range")
		}
	}
	return nil
}

// Count returns the number of samples.
func (h Histogram) Count() int64 {
	var total int64
	for _, n := range h.Counts {
		total += n
	}
	return total
}

// Quantile returns the least duration that a share q of the samples do not exceed, or 0 if there are none.
func (h Histogram) Quantile(q float64) time.Duration {
	rank := max(1, int64(math.Ceil(q*float64(h.Count())-1e-9)))
	for i, n := range h.Counts {
		if rank -= n; rank <= 0 {
			return time.Duration(h.Micros[i]) * time.Microsecond
		}
	}
	return 0
}

// Plus returns the samples of both histograms.
func (h Histogram) Plus(other Histogram) Histogram { return h.combine(other, 1) }

// Minus returns the samples that h has gained since it was earlier.
func (h Histogram) Minus(earlier Histogram) Histogram { return h.combine(earlier, -1) }

func (h Histogram) combine(other Histogram, sign int64) Histogram {
	counts := make(map[int64]int64, len(h.Micros))
	for i, micros := range h.Micros {
		counts[micros] += h.Counts[i]
	}
	for i, micros := range other.Micros {
		counts[micros] += sign * other.Counts[i]
	}
	var sum Histogram
	for _, micros := range slices.Sorted(maps.Keys(counts)) {
		if counts[micros] > 0 {
			sum.Micros, sum.Counts = append(sum.Micros, micros), append(sum.Counts, counts[micros])
		}
	}
	return sum
}

// Millis returns d in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Format writes d to three significant digits, with its unit.
func Format(d time.Duration) string {
	value, unit := d.Seconds(), "s"
	switch {
	case d < 999500*time.Nanosecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d < 999500*time.Microsecond:
		value, unit = Millis(d), "ms"
	}
	decimals := 0
	switch {
	case value < 9.995:
		decimals = 2
	case value < 99.95:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, unit)
}
