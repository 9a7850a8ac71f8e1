package fanout

// Strategy is how a post reaches its followers.
type Strategy int

// The strategies.
const (
	// Push writes the post into each follower's timeline, in a lane that large accounts cannot hold up.
	Push Strategy = iota
	// PushShared splits the followers into checkpointed ranges that all workers share.
	PushShared
	// Pull writes nothing: readers merge the author's feed in.
	Pull
)

// SharedFrom is the follower count from which a push is shared.
const SharedFrom = 10_000

// Choose returns the strategy for a cached follower count. A pullThreshold of 0 always pushes.
func Choose(followers, pullThreshold int64) Strategy {
	switch {
	case pullThreshold > 0 && followers >= pullThreshold:
		return Pull
	case followers >= SharedFrom:
		return PushShared
	}
	return Push
}

// LargeFrom returns the smallest follower count for which Choose does not return Push.
func LargeFrom(pullThreshold int64) int64 {
	if pullThreshold > 0 {
		return min(pullThreshold, SharedFrom)
	}
	return SharedFrom
}
