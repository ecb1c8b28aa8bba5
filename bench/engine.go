package bench

import (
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
