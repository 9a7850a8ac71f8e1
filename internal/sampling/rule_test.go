package sampling

import (
	"fmt"
	"math"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
)

func TestTheDrawIsTheDocumentedHash(t *testing.T) {
	// XXH64 of no bytes is fixed by its specification, so a changed library would show here.
	if xxhash.Sum64(nil) != 0xef46db3751d8e999 {
		t.Fatal("the hash is not XXH64")
	}
	want := float64(xxhash.Sum64String("reader\x00author\x00id")>>11) / (1 << 53)
	if got := Draw("reader", domain.PostKey{Author: "author", ID: "id"}); got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestReadersKeepLimitOverFollowsIndependently(t *testing.T) {
	const posts = 100_000
	p := KeepProbability(2000, 8000)
	var kept, both float64
	for i := range posts {
		key := domain.PostKey{Author: fmt.Sprint(i % 100), ID: fmt.Sprint(i)}
		if Keeps("1", key, p) {
			kept++
			if Keeps("2", key, p) {
				both++
			}
		}
	}
	for _, c := range [][2]float64{{kept, 0.25}, {both, 0.25 * 0.25}} {
		if got, want := c[0]/posts, c[1]; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/posts) {
			t.Errorf("kept %v, want %v", got, want)
		}
	}
	if KeepProbability(2000, 2000) != 1 || KeepProbability(0, 1e9) != 1 || KeepProbability(2000, 0) != 1 {
		t.Error("a reader within the limit, or with none, must keep everything")
	}
}
