package capacity

import (
	"math"
	"testing"
	"time"
)

func TestPartitionsReadByWarmWork(t *testing.T) {
	c := Assume(ScyllaDB, 100*time.Millisecond)
	c.CacheHits.Value = 1
	for want, w := range map[float64]Work{2: {Pages: 1, Items: 50}, 3: {Posts: 1}, 9: {Follows: 1}} {
		if got := queriesOf(w, Traffic{ListPages: 1, PulledReads: 1}, History{TimelineLength: 800}, c).reads; math.Abs(got-want) > 0.01 {
			t.Errorf("%+v reads %v partitions, want %v", w, got, want)
		}
	}
}

func TestPullCostsByFollowsAndIdleReadersGetNoRows(t *testing.T) {
	p, err := OfUsers(3e6, 0, 0.25)
	if err != nil {
		t.Fatal(err)
	}
	all := p.Traffic(Settings{PullThreshold: 500}, History{Posts: 1e6, TimelineLength: 800, PageSize: 50})
	if all.PulledAuthors < 10_000 || all.PulledReads < 1 || all.PulledReads > 1.5 {
		t.Errorf("%v partitions for %v pulled authors", all.PulledReads, all.PulledAuthors)
	}
	if half := all.withActive(0.5); half.Rows != all.Rows/2 || half.Dropped != all.Rows/2 {
		t.Errorf("%v rows and %v left out, of %v", half.Rows, half.Dropped, all.Rows)
	}
}
