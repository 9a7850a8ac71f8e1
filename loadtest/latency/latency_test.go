package latency

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestQuantilesAreWithinThreeDigitsOfTheSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var r Recorder
	samples := make([]time.Duration, 1000)
	for i := range samples {
		samples[i] = time.Duration(random.ExpFloat64()*1e6) * time.Microsecond
		r.Record(samples[i])
	}
	slices.Sort(samples)
	for q, rank := range map[float64]int{0: 1, 0.5: 500, 0.99: 990, 0.999: 999, 1: 1000} {
		if got, want := r.Histogram().Quantile(q), samples[rank-1]; got > want || got < want-want/1000 {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

func TestMergingAndSubtractingLoseNothing(t *testing.T) {
	var a, b, both Recorder
	for i := range time.Duration(500) {
		a.Record(i * time.Millisecond)
		b.Record(i * i * time.Microsecond)
		both.Record(i * time.Millisecond)
		both.Record(i * i * time.Microsecond)
	}
	if !reflect.DeepEqual(a.Histogram().Plus(b.Histogram()), both.Histogram()) || !reflect.DeepEqual(both.Histogram().Minus(a.Histogram()), b.Histogram()) {
		t.Error("a sum or a difference is not the histogram of its samples")
	}
}

func TestSamplesOutOfRangeStillCount(t *testing.T) {
	var r Recorder
	r.Record(-time.Second)
	r.Record(1000 * time.Hour)
	if h := r.Histogram(); h.Count() != 2 || h.Quantile(1) < 23*time.Hour {
		t.Errorf("%+v", h)
	}
}

func TestFormatKeepsThreeDigits(t *testing.T) {
	for micros, want := range map[time.Duration]string{412: "412 µs", 1234: "1.23 ms", 9996: "10.0 ms", 123_456: "123 ms", 999_700: "1.00 s", 120e6: "120 s"} {
		if got := Format(micros * time.Microsecond); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
