package ad

// An Option configures a [Tape] or a [Program]. Each ignores the options that
// do not concern it.
type Option func(*config)

type config struct {
	maxBytes int64
}

const defaultMaxBytes = 8 << 30

func newConfig(opts []Option) config {
	c := config{maxBytes: defaultMaxBytes}
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

// WithMaxBytes limits the size of a tape, at 12 bytes a node and 12 an edge.
// An operation that would pass the limit fails with [ErrTapeFull]. The default
// is 8 GiB.
func WithMaxBytes(n int64) Option {
	return func(c *config) { c.maxBytes = max(n, 0) }
}
