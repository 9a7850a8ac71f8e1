// Package capacity plans the machines for a workload. It counts the work that the product does for each post, page and
// follow, prices that with measured or assumed costs, and compares follow limits and pull thresholds. docs/capacity.md
// is the manual.
package capacity

// Basis says how far a number can be trusted.
type Basis string

// The bases.
const (
	// Measured was counted in a graph or a load test.
	Measured Basis = "measured"
	// Extrapolated was computed for the planned workload, and its main inputs were measured.
	Extrapolated Basis = "extrapolated"
	// Assumed is an assumption, or has one as a main input.
	Assumed Basis = "assumed"
)

// Figure is a number with its basis.
type Figure struct {
	Value float64 `json:"value"`
	Basis Basis   `json:"basis"`
}

// derive returns a figure that was computed from inputs with these bases.
func derive(value float64, inputs ...Basis) Figure {
	for _, basis := range inputs {
		if basis == Assumed {
			return Figure{value, Assumed}
		}
	}
	return Figure{value, Extrapolated}
}
