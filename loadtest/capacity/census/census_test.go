package census

import (
	"math"
	"testing"
)

func TestEveryClassGetsItsDegreeWithNoPairLinkedTwice(t *testing.T) {
	for _, users := range []int64{MinUsers, 20_000, 32_000_000} {
		c, err := Bluesky(users, 0.25, Planted{})
		if err != nil {
			t.Fatal(err)
		}
		var accounts, share float64
		for i, r := range c.Readers {
			var follows float64
			for j, a := range c.Authors {
				if p := c.Follows(i, j); !(p >= 0 && p <= 1) {
					t.Fatalf("%d users: class %d follows class %d with chance %g", users, i, j, p)
				}
				follows += a.Count * c.Follows(i, j)
			}
			if accounts += r.Count; math.Abs(follows/r.Degree-1) > 0.02 {
				t.Errorf("%d users: a class with %.0f follows has %.1f", users, r.Degree, follows)
			}
		}
		for _, s := range c.Share {
			share += s
		}
		if accounts != float64(users) || math.Abs(share-1) > 1e-9 {
			t.Errorf("%d users: %g readers write %g of the posts", users, accounts, share)
		}
	}
}

func TestFullSizeHasBlueskysMeanAndTail(t *testing.T) {
	c, err := Bluesky(24_600_000, 0, Planted{Authors: []Class{{Count: 1, Degree: 2e6}}})
	if err != nil {
		t.Fatal(err)
	}
	for name, pair := range map[string][2]float64{
		"mean follows": {Edges(c.Readers) / 24.6e6, 65}, "most follows": {c.Readers[0].Degree, 450_000}, "planted followers": {c.Authors[0].Degree, 2e6},
	} {
		if math.Abs(pair[0]/pair[1]-1) > 0.1 {
			t.Errorf("%s is %.0f, want about %.0f", name, pair[0], pair[1])
		}
	}
	if _, err := Bluesky(MinUsers-1, 0, Planted{}); err == nil {
		t.Error("too few users were accepted")
	}
}
