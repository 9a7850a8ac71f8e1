package cost

import (
	"math"
	"testing"
)

// These are what the benchmark cluster-reads counts on Cassandra.
func TestPartitionsReadByWarmWork(t *testing.T) {
	for want, w := range map[float64]Work{2: {Pages: 1, Items: 50}, 3: {Posts: 1, ListPages: ListPages(40)}, 9: {Follows: 1}} {
		if got := w.Queries(800).Reads; math.Abs(got-want) > 0.01 {
			t.Errorf("%+v reads %v partitions, want %v", w, got, want)
		}
	}
}
