// Package mpi sums an objective over the processes of an MPI job. Each rank
// holds a shard of the data and its own tape or program, and runs the same
// optimiser; one all-reduce in each evaluation keeps them in step.
//
// It is a module of its own because it needs cgo and Open MPI.
//
// Every method of a [World] but Rank and Size is collective: all ranks must make
// the same calls in the same order. An error on one rank is an error on all.
package mpi

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/ad/ad"
)

// A World is the ranks of the job. Goroutines that share it take turns.
type World struct {
	rank, size int

	mu     sync.Mutex
	stop   func() error // nil once closed
	buffer []float64
}

var started atomic.Bool

// Init joins the job. A process can do that once. Without mpirun, it is the only rank.
func Init() (*World, error) {
	if started.Swap(true) {
		return nil, errors.New("mpi: Init was called before")
	}
	rank, size, stop, err := start()
	if err != nil {
		return nil, err
	}
	return &World{rank: rank, size: size, stop: stop}, nil
}

// Rank returns the number of this process, from 0.
func (w *World) Rank() int { return w.rank }

// Size returns the number of processes.
func (w *World) Size() int { return w.size }

// Close leaves the job. Closing again does nothing.
func (w *World) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	stop := w.stop
	if w.stop = nil; stop == nil {
		return nil
	}
	return stop()
}

// A RankError is the error of the lowest rank that failed. Ranks that failed with
// [ad.ErrDomain] come last, so that an optimiser never backs away from a worse fault.
type RankError struct {
	Rank int
	// Err is the error itself on that rank. On the others it has the same text, and
	// wraps the same errors of packages ad and context.
	Err error
}

// Error names the rank and its error.
func (e *RankError) Error() string { return fmt.Sprintf("mpi: rank %d: %v", e.Rank, e.Err) }

// Unwrap returns Err.
func (e *RankError) Unwrap() error { return e.Err }

// Agree returns nil if err is nil on every rank, and otherwise a [*RankError] on
// every rank. Use it after a step that may fail on some, such as reading a shard,
// so that the others do not wait for them.
func (w *World) Agree(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err = w.agree(err, 0)
	return err
}

// agree also reports whether n is the same on all ranks, as its least and greatest.
func (w *World) agree(own error, n int) (span [2]int, err error) {
	if w.stop == nil {
		return span, fmt.Errorf("mpi: %w", ad.ErrClosed)
	}
	w.buffer = append(w.buffer[:0], math.Inf(1), float64(n), -float64(n))
	if errors.Is(own, ad.ErrDomain) {
		w.buffer[0] = float64(w.size + w.rank)
	} else if own != nil {
		w.buffer[0] = float64(w.rank)
	}
	if err := allLeast(w.buffer); err != nil {
		return span, err
	}
	if math.IsInf(w.buffer[0], 1) {
		return [2]int{int(w.buffer[1]), int(-w.buffer[2])}, nil
	}
	failed, message := int(w.buffer[0])%w.size, make([]byte, messageBytes)
	if failed == w.rank {
		encodeError(message, own)
	}
	if err := broadcast(message, failed); err != nil {
		return span, err
	} else if failed != w.rank {
		own = decodeError(message)
	}
	return span, &RankError{failed, own}
}

// Sum returns the sum over all ranks of local, which stores a gradient and
// returns a value, as the Gradient method of an [ad.Program] does. The result is
// a collective function of that kind, for optim.Minimize or optim.GradientProblem.
//
// A panic in local becomes an error, so that no rank is left waiting. Ranks that
// differ in the number of parameters fail with [ad.ErrShape]. The value beside
// an error is NaN.
func (w *World) Sum(local func(grad, x []float64) (float64, error)) func(grad, x []float64) (float64, error) {
	var sums []float64 // the gradient, then the value
	var turn sync.Mutex
	return func(grad, x []float64) (float64, error) {
		turn.Lock()
		defer turn.Unlock()
		n := len(x)
		if len(sums) != n+1 {
			sums = make([]float64, n+1)
		}
		var err error
		if len(grad) != n || n >= math.MaxInt32 {
			err = fmt.Errorf("%w: grad has length %d and x has %d, of at most 2³¹ − 2", ad.ErrShape, len(grad), n)
		} else {
			sums[n], err = survive(local, sums[:n], x)
		}
		if err := w.reduce(sums, err); err != nil {
			return math.NaN(), err
		}
		copy(grad, sums)
		return sums[n], nil
	}
}

func survive(f func(grad, x []float64) (float64, error), grad, x []float64) (value float64, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("panic: %w", r)
		default:
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return f(grad, x)
}

// reduce sums over the ranks, once they have agreed that it is safe to: MPI
// leaves undefined what happens if their lengths differ.
func (w *World) reduce(sums []float64, own error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	span, err := w.agree(own, len(sums)-1)
	if err != nil {
		return err
	} else if span[0] != span[1] {
		return fmt.Errorf("mpi: %w: ranks have from %d to %d parameters", ad.ErrShape, span[0], span[1])
	}
	return allSum(sums)
}
