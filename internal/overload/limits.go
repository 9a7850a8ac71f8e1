package overload

// The default limits on a deployment's unfinished changes, and on the open streams of one process.
const (
	DefaultMaxBacklog = 200_000
	DefaultMaxStreams = 20_000
)
