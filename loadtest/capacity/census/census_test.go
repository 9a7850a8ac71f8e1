package census

import (
	"math"
	"testing"
)

func TestEveryClassGetsItsDegreeWithNoPairLinkedTwice(t *testing.T) {
	for _, users := range []float64{MinUsers, 20_000, 32_000_000} {
		c := Bluesky(users, 0.25, 0, Readers{})
		var accounts, share float64
		for i, r := range c.Readers {
			var follows float64
			for j, a := range c.Authors {
				if p := r.Chance[j]; !(p >= 0 && p <= 1) {
					t.Fatalf("%g users: class %d follows class %d with chance %g", users, i, j, p)
				}
				follows += a.Count * r.Chance[j]
			}
			if accounts += r.Count; math.Abs(follows/r.Follows-1) > 0.02 {
				t.Errorf("%g users: a class with %.0f follows has %.1f", users, r.Follows, follows)
			}
		}
		for _, a := range c.Authors {
			share += a.Share
		}
		if accounts != users || math.Abs(share-1) > 1e-9 {
			t.Errorf("%g users: %g readers write %g of the posts", users, accounts, share)
		}
	}
}

func TestFullSizeHasBlueskysMeanAndTail(t *testing.T) {
	c := Bluesky(24.6e6, 0, 2e6, Readers{})
	for name, pair := range map[string][2]float64{
		"mean follows": {c.Follows / 24.6e6, 65}, "most follows": {c.Readers[0].Follows, 450_000}, "planted followers": {c.Authors[0].Followers, 2e6},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.1 {
			t.Errorf("%s is %.0f, want about %.0f", name, pair[0], pair[1])
		}
	}
}
