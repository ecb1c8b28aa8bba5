package ad

import (
	"cmp"
	"errors"
	"sync"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/reentry"
	"github.com/ad/ad/internal/team"
)

// Shards is a sum of functions, such as one for each part of a data set, that
// are differentiated eagerly on several goroutines. They may have any control
// flow. Calls of its methods from several goroutines take turns.
type Shards struct {
	mu      sync.Mutex
	inside  reentry.Section // the calls of the user's function
	invalid error           // what was wrong with the arguments of NewShards
	n       int
	workers []*shardWorker // nil once closed
	team    *team.Team
	x       []float64
}

// A shardWorker sums the shards from its own number on, in steps of the number
// of workers. That order is fixed, and so are the bits of the result.
type shardWorker struct {
	tape      *Tape
	f         Func // of the shard in hand
	shard     int
	value     float64
	sum, grad []float64
	err       error
}

// NewShards returns the sum of f over the shards 0 to n−1. [WithWorkers] says on
// how many goroutines f is called at once, and [WithMaxBytes] limits the tape
// that each has. A tape holds one shard at a time. An error in the arguments is
// returned by [Shards.Gradient].
func NewShards(n int, f func(shard int, x []Var) Var, opts ...Option) *Shards {
	const op = "NewShards"
	c, err := newConfig(op, opts)
	if n < 0 {
		err = fault.New(op, ErrShape, "there are %d shards", n)
	} else if f == nil {
		err = errNil(op, "the function")
	}
	s := &Shards{n: n, invalid: err}
	for range max(min(c.workers, n), 1) {
		w := &shardWorker{tape: NewTape(WithMaxBytes(c.maxBytes))}
		w.f = func(x []Var) Var { return f(w.shard, x) }
		s.workers = append(s.workers, w)
	}
	s.team = team.New(func(member int) { s.inside.Run(func() { s.work(member) }) })
	return s
}

func (s *Shards) work(member int) {
	w := s.workers[member]
	w.value, w.err, w.sum, w.grad = 0, nil, resize(w.sum, len(s.x)), resize(w.grad, len(s.x))
	clear(w.sum)
	for w.shard = member; w.shard < s.n; w.shard += len(s.workers) {
		var value float64
		if value, w.err = w.tape.Gradient(w.grad, w.f, s.x); w.err != nil {
			return
		}
		w.value += value
		for i, g := range w.grad {
			w.sum[i] += g
		}
	}
}

// Gradient stores the gradient of the sum at x in grad and returns its value.
// An error or a panic in a shard is the call's, once the other workers are done.
// On an error, the value is NaN and grad is unchanged.
func (s *Shards) Gradient(grad, x []float64) (value float64, err error) {
	const op = "Shards.Gradient"
	defer nanOnError(&value, &err)
	if err := s.checkUsable(op); err != nil {
		return 0, err
	}
	if err := cmp.Or(s.invalid, checkLen(op, "grad", len(grad), len(x))); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers == nil {
		return 0, fault.New(op, ErrClosed, "the shards are closed")
	}
	s.x = append(s.x[:0], x...)
	s.team.Run(len(s.workers))
	for _, w := range s.workers {
		if w.err != nil {
			return 0, w.err
		}
	}
	clear(grad)
	for _, w := range s.workers {
		value += w.value
		for i, g := range w.sum {
			grad[i] += g
		}
	}
	return value, nil
}

func (s *Shards) checkUsable(op string) error {
	if s == nil || s.team == nil {
		return errUnmade(op, "Shards", "NewShards")
	} else if s.inside.Inside() {
		return fault.New(op, ErrBusy, "the shards are used by their own function")
	}
	return nil
}

// Close waits for a call in progress and closes the tapes. Closing again does nothing.
func (s *Shards) Close() (err error) {
	if s != nil && s.team == nil {
		return nil // the zero Shards holds nothing
	} else if err := s.checkUsable("Shards.Close"); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workers {
		err = errors.Join(err, w.tape.Close())
	}
	s.workers = nil
	return err
}
