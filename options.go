package ad

import "github.com/ad/ad/internal/fault"

// An Option configures a [Tape], a [Program] or [Shards]. Each ignores the
// options that do not concern it.
type Option func(*config)

type config struct {
	maxBytes     int64
	workers      int
	checked      bool
	tolerance    float64
	interpret    bool
	strict       bool
	preparedOnly bool
}

const defaultMaxBytes = 8 << 30

func newConfig(op string, opts []Option) (config, error) {
	c := config{maxBytes: defaultMaxBytes, workers: 1}
	for i, opt := range opts {
		if opt == nil {
			return c, fault.New(op, ErrNil, "option %d of %d is nil", i+1, len(opts))
		}
		opt(&c)
	}
	return c, nil
}

// WithMaxBytes limits the memory of a tape, at 12 bytes a node, 12 an edge and 20
// an element of a tensor, together with what it holds on the Go heap and the inner
// functions of [Grad] and [Tangent] on it. For a program it limits each trace,
// each compilation, each call's workspace, and the tape that it falls back on.
// What would pass the limit fails with [ErrTapeFull]. The default is 8 GiB.
// No limit lets a trace pass 2²⁶ operations and constants.
func WithMaxBytes(n int64) Option {
	return func(c *config) { c.maxBytes = max(n, 0) }
}

// WithWorkers lets a program, [Shards], or the tensor operations of a tape use
// up to n goroutines, from 1 to 1024; other numbers count as the nearest of
// those. The default is 1. A loop is divided only if it takes about 100 µs or
// more. Results depend on n, to rounding, but not on timing or on the number of
// processors.
func WithWorkers(n int) Option {
	return func(c *config) { c.workers = min(max(n, 1), 1024) }
}

// WithCheck makes a program run the eager tape as well on every call, and fail
// with [ErrChanged] if a result r differs from the tape's e by more than
// tol·max(1, |e|). It is slow; use it in tests, with a tol of about 1e-9.
func WithCheck(tol float64) Option {
	return func(c *config) { c.checked, c.tolerance = true, tol }
}

// WithInterpreter makes a program use the portable interpreter, as it does by
// itself where it cannot generate machine code. Nothing that the program or its
// function computes then maps executable memory, be it with tensors or with
// compound operations. AD_BACKEND=interpreter does that for the whole process.
func WithInterpreter() Option {
	return func(c *config) { c.interpret = true }
}

// WithStrictOrder makes a program compute the values of scalar code as it is
// written: sums keep their order, and no product is fused with a sum. Addition,
// subtraction, multiplication, division and square roots then give the same bits
// as on a tape. Long sums become serial, and so slower. Derivatives and the
// operations of tensors still agree with the tape only to rounding.
func WithStrictOrder() Option {
	return func(c *config) { c.strict = true }
}

// WithPreparedOnly keeps a program from compiling anything after [Compile], but in
// [Program.Prepare]. A kind of call that has not been prepared fails with
// [ErrNotPrepared]. The tape answers on a path that has not, unless that too would
// have to compile, for a sparse pattern or a tensor operation.
func WithPreparedOnly() Option {
	return func(c *config) { c.preparedOnly = true }
}
