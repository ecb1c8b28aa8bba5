package bench

import (
	"errors"
	"time"

	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/optim"
)

// An engine is one way of evaluating a model.
type engine struct {
	name string
	open func(problem.Model) (evaluator, error)
}

// engines is in the order in which they are reported.
var engines = []engine{
	{"plain", openPlain},
	{"hand", openHand},
	{"closure", openClosure},
	{"tape", openTape},
	{"compiled", openCompiled},
}

// An evaluator is an engine made ready for one model. Only call is required.
type evaluator struct {
	call      func(grad, x []float64) (float64, error)
	valueOnly bool             // call leaves grad alone
	problem   optimize.Problem // the same engine through package optim
	describe  func(*Result)    // adds the figures that only the engine knows
	release   func() error
}

func (e evaluator) close() error {
	if e.release == nil {
		return nil
	}
	return e.release()
}

func openPlain(m problem.Model) (evaluator, error) {
	return evaluator{
		call:      func(_, x []float64) (float64, error) { return m.Plain(x), nil },
		valueOnly: true,
	}, nil
}

func openHand(m problem.Model) (evaluator, error) {
	return evaluator{
		call: func(grad, x []float64) (float64, error) { return m.Hand(grad, x), nil },
	}, nil
}

func openClosure(m problem.Model) (evaluator, error) {
	tape, f := new(closure.Tape), m.Closure
	return evaluator{
		call: func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x), nil },
	}, nil
}

func openTape(m problem.Model) (evaluator, error) {
	tape, f := ad.NewTape(), m.AD
	return evaluator{
		call:     func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x) },
		problem:  optim.Problem(tape, f),
		describe: func(r *Result) { r.Bytes = tape.Stats().Bytes },
		release:  tape.Close,
	}, nil
}

func openCompiled(m problem.Model) (evaluator, error) {
	x := m.Start()
	grad := make([]float64, len(x))
	start := time.Now()
	p, err := ad.Compile(m.AD, x)
	if err != nil {
		return evaluator{}, err
	}
	// Whatever the compiler leaves to the first call is part of compiling.
	if _, err := p.Gradient(grad, x); err != nil {
		return evaluator{}, errors.Join(err, p.Close())
	}
	elapsed := time.Since(start)
	return evaluator{
		call:    p.Gradient,
		problem: optim.CompiledProblem(p),
		describe: func(r *Result) {
			stats := p.Stats()
			r.Compile, r.Bytes, r.Backend = elapsed, int64(stats.CodeBytes)+stats.DataBytes+stats.WorkspaceBytes, stats.Backend
		},
		release: p.Close,
	}, nil
}
