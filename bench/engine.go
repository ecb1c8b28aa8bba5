package bench

import (
	"errors"
	"slices"
	"time"

	"gonum.org/v1/gonum/optimize"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/closure"
	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/optim"
)

// An engine is one way of evaluating a model.
type engine struct {
	name  string
	needs problem.Forms // of a problem, to run on it
	peers problem.Forms // of a problem on which every engine of its kind runs
	open  func(problem.Model) (evaluator, error)
}

// engines is in the order in which they are reported.
var engines = []engine{
	{"plain", 0, problem.Scalar, openPlain},
	{"hand", 0, problem.Scalar, openHand},
	{"closure", problem.Scalar, problem.Scalar, openClosure},
	{"tape", problem.Func, problem.Scalar, openTape},
	{"compiled", problem.Func, problem.Scalar, openCompiled},
	{"vector-closure", problem.Vector, problem.Basic, openVectorClosure},
	{"tensor-tape", problem.Tensor, problem.Basic, openTensorTape},
	{"tensor-compiled", problem.Tensor, problem.Basic, openTensorCompiled},
}

// enginesFor returns those of the engines that run on a problem.
func enginesFor(s problem.Spec, engines []engine) []engine {
	return slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return !s.Forms.Has(e.needs) })
}

// An evaluator is an engine made ready for one model. Only call is required.
type evaluator struct {
	call      func(grad, x []float64) (float64, error)
	valueOnly bool             // call leaves grad alone
	problem   optimize.Problem // the same engine through package optim
	describe  func(*Result)    // adds the figures that only the engine knows
	release   func() error
}

func (e evaluator) check(m problem.Model) (float64, error) {
	return problem.Check(m, e.call, e.valueOnly)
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
	tape, f := new(closure.Tape), m.(problem.ScalarModel).Closure
	return evaluator{
		call: func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x), nil },
	}, nil
}

func openTape(m problem.Model) (evaluator, error) {
	tape, f := ad.NewTape(), m.(problem.FuncModel).PlainAD
	return evaluator{
		call:     func(grad, x []float64) (float64, error) { return tape.Gradient(grad, f, x) },
		problem:  optim.Problem(tape, f),
		describe: func(r *Result) { r.Bytes = tape.Stats().Bytes },
		release:  tape.Close,
	}, nil
}

func openVectorClosure(m problem.Model) (evaluator, error) {
	tape, f := new(closure.Tape), m.(problem.VectorModel).Vector
	return evaluator{
		call: func(grad, x []float64) (float64, error) { return tape.VectorGradient(grad, f, x), nil },
	}, nil
}

func openTensorTape(m problem.Model) (evaluator, error) {
	tape, f := ad.NewTape(), m.(problem.TensorModel).Tensor
	return evaluator{
		call:     func(grad, x []float64) (float64, error) { return tape.TensorGradient(grad, f, x) },
		describe: func(r *Result) { r.Bytes = tape.Stats().Bytes },
		release:  tape.Close,
	}, nil
}

func openCompiled(m problem.Model) (evaluator, error) {
	return openProgram(ad.Compile, m.(problem.FuncModel).PlainAD, m.Start())
}

func openTensorCompiled(m problem.Model) (evaluator, error) {
	return openProgram(ad.CompileTensor, m.(problem.TensorModel).Tensor, m.Start())
}

func openProgram[F any](compile func(F, []float64, ...ad.Option) (*ad.Program, error), f F, x []float64) (evaluator, error) {
	grad := make([]float64, len(x))
	start := time.Now()
	p, err := compile(f, x)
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
