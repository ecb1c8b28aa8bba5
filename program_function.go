package ad

import (
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/internal/trace"
)

// A programFunction runs a user's function for a program, in traces and on the
// tape that the program falls back on. It is a [program.Function], which
// documents its methods.
type programFunction struct {
	function
	config  config
	results int // how many the first trace had; −1 until then

	// merged is set once a trace has had a Branch or a loop, and loops then has the
	// results of the latest one's loops, until Rerun has used them.
	merged bool
	loops  loopResults

	tape     *Tape  // nil until it is needed
	recorded Tensor // the results on the tape
	elements []Var  // of recorded, once they have been needed
	values   []float64
	graph    sparse.Graph
}

func (f *programFunction) Trace(at program.Point, t *trace.Trace) (traced program.Traced) {
	f.loops = loopResults{}
	r := f.openTrace(programTrace, at, t)
	defer r.trace.end()
	y := f.call(r, at.Op, at.X)
	r.trace.checkAnnounced()
	f.merged = f.merged || r.merged
	if y.Len() == 1 {
		traced.Result = r.ref(at.Op, y.scalar(at.Op))
	} else {
		block, first := r.locate(at.Op, y)
		traced.Result, traced.First = block, int(first)
	}
	if f.results < 0 {
		f.results = y.Len()
	}
	traced.Outcome, traced.GuardSites = f.outcome(r, at.Op, f.counted(at.Op, y)), r.trace.guardSites
	traced.Advice, traced.Errors = r.trace.advice, r.trace.errors()
	return traced
}

func (f *programFunction) openTrace(k kind, at program.Point, t *trace.Trace) *recorder {
	r := openTrace(k, at.Op, t, f.config.maxBytes)
	r.plans.Interpret, r.trace.loops = f.config.interpret, &f.loops
	r.seeData(at.Data)
	return r
}

func (f *programFunction) Record(at program.Point) program.Outcome {
	y := f.counted(at.Op, f.run(at, &f.function))
	return f.outcome(f.tape.r, at.Op, y)
}

func (f *programFunction) RecordGradient(at program.Point, weights []float64) program.Outcome {
	grad := f.run(at, &function{tensor: func(x Tensor) Tensor {
		return pullBack("TensorGrad", f.inNest(at.Op), x, f.inert(at.Op, weights))
	}})
	return f.outcome(f.tape.r, at.Op, grad)
}

func (f *programFunction) Pull(op string, dst, seed []float64) {
	f.tape.r.backward(op, f.recordedVars(), seed)
	copy(dst, f.tape.r.tape.Adjoints())
	runtime.KeepAlive(f.tape)
}

func (f *programFunction) RecordGraph(at program.Point, gradient bool, weights []float64) (o program.Outcome, _ *sparse.Graph) {
	r, g := f.recorder(), &f.graph
	g.Idle, g.Whole, r.graph = g.Idle[:0], true, g
	defer func() { r.graph = nil }()
	if gradient {
		o = f.RecordGradient(at, weights)
	} else {
		o = f.Record(at)
	}
	if !r.completeGraph(at.Op, g, len(at.X), f.recordedVars()) {
		return o, nil
	}
	return o, g
}

// recordedVars returns the elements of the results on the tape.
func (f *programFunction) recordedVars() []Var {
	if len(f.elements) == 0 {
		f.elements = f.recorded.Vars(f.elements)
	}
	return f.elements
}

func (f *programFunction) Push(at program.Point, seed []float64) program.Outcome {
	dy := f.run(at, &function{tensor: func(x Tensor) Tensor {
		_, dy := TensorTangent(f.inNest(at.Op), x, f.inert(at.Op, seed))
		return dy
	}})
	return f.outcome(f.tape.r, at.Op, dy)
}

func (f *programFunction) Rerun(at program.Point) []float64 {
	if f.merged {
		// A tape would round a loop otherwise, and many steps can make much of that.
		r := f.openTrace(ordinaryTrace, at, new(trace.Trace))
		defer r.trace.end()
		defer func() { f.loops = loopResults{} }()
		return f.outcome(r, at.Op, f.call(r, at.Op, at.X)).Values
	}
	r := f.recorder()
	was := r.kind
	r.kind = originTape
	defer func() { r.kind = was }()
	return f.outcome(r, at.Op, f.run(at, &f.function)).Values
}

func (f *programFunction) MeasureTerms(at program.Point, sizes []float64) {
	measureTerms(sizes, f.inNest(at.Op), f.run(at, &function{tensor: func(x Tensor) Tensor { return x }}))
}

func (f *programFunction) Close() error {
	if f.tape == nil {
		return nil
	}
	return f.tape.Close()
}

// recorder returns the recorder of the tape, which it makes on first use.
func (f *programFunction) recorder() *recorder {
	if f.tape == nil {
		f.tape = NewTape(WithMaxBytes(f.config.maxBytes))
		f.tape.r.kind, f.tape.r.plans.Interpret = fallbackTape, f.config.interpret
		if f.config.checked || f.config.preparedOnly {
			f.tape.r.kind = plainTape
		}
	}
	return f.tape.r
}

// run records g on the tape, and returns its results.
func (f *programFunction) run(at program.Point, g *function) Tensor {
	f.recorded, f.elements = g.record(f.recorder(), at.Op, at.X, at.Data), f.elements[:0]
	return f.recorded
}

// inert returns a copy of values on the tape, with no derivative.
func (f *programFunction) inert(op string, values []float64) Tensor {
	t, cells := f.tape.r.newInert(op, len(values))
	copy(cells, values)
	return t
}

// outcome describes the run on r that has just given y.
func (f *programFunction) outcome(r *recorder, op string, y Tensor) program.Outcome {
	f.values = unobserved(f.values[:0], op, y)
	return program.Outcome{Values: f.values, Data: r.data.Versions(), Path: r.path, Merged: r.merged}
}

// inNest returns the function as one of a tensor that belongs to a nest.
func (f *programFunction) inNest(op string) TensorFunc {
	return func(x Tensor) Tensor {
		if f.tensor != nil {
			return f.counted(op, f.tensor(x))
		}
		r := x.v.r
		r.inputs = x.Vars(r.inputs[:0])
		return f.counted(op, f.callOnInputs(r))
	}
}

// counted returns the results y, and panics unless the first trace had as many.
func (f *programFunction) counted(op string, y Tensor) Tensor {
	if y.Len() != f.results {
		panic(fault.New(op, ErrShape, "the function has %d results here, and had %d where it was compiled", y.Len(), f.results))
	}
	return y
}
