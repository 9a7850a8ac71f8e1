package graph

import "math"

// Knot says that a share Above of accounts have a degree over Degree.
type Knot struct{ Above, Degree float64 }

// Shape is a degree distribution, as knots from Above 1 downwards. No one power law fits a social graph, so each
// stretch between two knots is a power law of its own.
type Shape []Knot

// BlueskyFollows is how many accounts a Bluesky account follows, among those that follow any. Both shapes are our
// estimates, read from the histogram in Smith et al., "A Blue Start" (arXiv 2505.11608).
func BlueskyFollows() Shape {
	return Shape{
		{1, 1}, {0.75, 1}, {0.5, 6}, {0.25, 26}, {0.1, 100}, {0.05, 220}, {0.01, 890},
		{1e-3, 5100}, {1e-4, 24_000}, {1 / 24.6e6, 450_000},
	}
}

// BlueskyFollowers is how many followers a Bluesky account has, among those that have any. It leaves out the one
// account with 20 million.
func BlueskyFollowers() Shape {
	return Shape{
		{1, 1}, {0.75, 2}, {0.5, 6}, {0.25, 23}, {0.1, 93}, {0.05, 230}, {0.01, 1400},
		{1e-3, 9000}, {1e-4, 44_000}, {2 / 17.4e6, 1_500_000},
	}
}

// FollowedShare is the share of accounts that have a follower: the mean follows, 65, over the mean followers, 92.
const FollowedShare = 65.0 / 92

// Degree returns the degree that the given share of accounts exceed.
func (s Shape) Degree(above float64) float64 {
	for i := 1; i < len(s); i++ {
		if low, high := s[i-1], s[i]; above >= high.Above {
			along := math.Log(low.Above/min(above, low.Above)) / math.Log(low.Above/high.Above)
			return low.Degree * math.Pow(high.Degree/low.Degree, along)
		}
	}
	return s[len(s)-1].Degree
}

// Degrees returns the degrees of n accounts, the greatest first and none over limit. They are evenly spaced
// quantiles, not random draws, so that one lucky draw from the tail cannot change a small graph's size.
func (s Shape) Degrees(n, limit int) []int {
	degrees := make([]int, n)
	for i := range degrees {
		degrees[i] = min(limit, int(math.Round(s.Degree((float64(i)+0.5)/float64(n)))))
	}
	return degrees
}
