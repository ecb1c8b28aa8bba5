package ad

import (
	"errors"
	"sync"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/team"
)

// Shards is a sum of functions, such as one for each part of a data set, that
// are differentiated eagerly on several goroutines. They may have any control
// flow. Calls of its methods from several goroutines take turns.
type Shards struct {
	mu      sync.Mutex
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
// that each has. A tape holds one shard at a time.
func NewShards(n int, f func(shard int, x []Var) Var, opts ...Option) *Shards {
	s, c := &Shards{n: n}, newConfig(opts)
	for range max(min(c.workers, n), 1) {
		w := &shardWorker{tape: NewTape(WithMaxBytes(c.maxBytes))}
		w.f = func(x []Var) Var { return f(w.shard, x) }
		s.workers = append(s.workers, w)
	}
	s.team = team.New(s.work)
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
func (s *Shards) Gradient(grad, x []float64) (value float64, err error) {
	const op = "Shards.Gradient"
	if err := checkLen(op, "grad", len(grad), len(x)); err != nil {
		return 0, err
	} else if s.n < 0 {
		return 0, fault.New(op, ErrShape, "there are %d shards", s.n)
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

// Close waits for a call in progress and closes the tapes. Closing again does nothing.
func (s *Shards) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.workers {
		err = errors.Join(err, w.tape.Close())
	}
	s.workers = nil
	return err
}
