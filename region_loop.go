package ad

import (
	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/fault"
)

// Loop takes state through a number of steps, and overwrites it with the result.
// Each step stores in next, which starts as zeros, the state that follows. It is
// given its number, from 0, with which [Tensor.Take] can read data.
//
// On a tape this is a plain Go loop. A trace sees the step once, for all steps, so
// the size of a program does not depend on how many there are. The step may capture
// variables and tensors, which get their derivatives, and may compare variables as
// in a [Branch]. It must change nothing outside itself, nor read the values of
// next, state or i; a trace fails with [ErrTrace] if it finds either.
func Loop(state []Var, steps int, step func(next, state []Var, i Var)) {
	const op = "Loop"
	needFunction(op, step != nil)
	l := recurrence{steps: steps, step: func(next, state frame, _ []Var, i Var) (_ Tensor) {
		step(next.vars, state.vars, i)
		return
	}}
	l.run(op, frame{vars: state})
}

// While is like [Loop], but takes steps for as long as cond holds of the state. If it
// still does after limit steps, the function fails with [ErrDomain]. Steps that are
// not taken cost nothing. The derivatives are those of the steps that are.
func While(state []Var, limit int, cond func(state []Var) bool, step VectorFunc) {
	const op = "While"
	needFunction(op, cond != nil && step != nil)
	l := recurrence{steps: limit, cond: func(state frame) bool { return cond(state.vars) }}
	l.step = func(next, state frame, _ []Var, _ Var) (_ Tensor) {
		step(next.vars, state.vars)
		return
	}
	l.run(op, frame{vars: state})
}

// Iterate is [Loop] if cond is nil, and else [While] with steps as its limit. Each
// step also stores a row of the result, which has the shape [steps width]. Rows start
// as zeros, and those of steps that are not taken stay so.
func Iterate(state []Var, steps, width int, cond func(state []Var) bool, step func(next, row, state []Var, i Var)) Tensor {
	const op = "Iterate"
	needFunction(op, step != nil)
	l := recurrence{steps: steps, width: width, emits: true, step: func(next, state frame, row []Var, i Var) (_ Tensor) {
		step(next.vars, row, state.vars, i)
		return
	}}
	if cond != nil {
		l.cond = func(state frame) bool { return cond(state.vars) }
	}
	return l.run(op, frame{vars: state})
}

// TensorIterate is [Iterate] for a state of tensors, each of which must keep its shape.
// A step returns its row, in any shape with width elements. If width is 0, what it
// returns is ignored.
func TensorIterate(state []Tensor, steps, width int, cond func(state []Tensor) bool, step func(next, state []Tensor, i Var) (row Tensor)) Tensor {
	const op = "TensorIterate"
	needFunction(op, step != nil)
	l := recurrence{steps: steps, width: width, emits: true, returnsRows: width > 0}
	l.step = func(next, state frame, _ []Var, i Var) Tensor { return step(next.tensors, state.tensors, i) }
	if cond != nil {
		l.cond = func(state frame) bool { return cond(state.tensors) }
	}
	return l.run(op, frame{tensors: state})
}

// A recurrence is a loop of any form. It must hold no pointer but to its functions:
// if one field escaped to the heap, the user's closures would too.
type recurrence struct {
	steps, width int
	cond         func(state frame) bool // or nil
	step         func(next, state frame, row []Var, i Var) (returned Tensor)
	emits        bool // the caller wants the rows
	returnsRows  bool // a step returns its row, and does not store it
	converged    bool // its one step stands for a limit; see Converged
}

// maxSteps is the most that a loop can take. A higher limit on a While counts as this.
const maxSteps = array.MaxSize

// run takes the steps, and returns the rows.
func (l *recurrence) run(op string, state frame) (rows Tensor) {
	if l.steps < 0 || l.steps > maxSteps && (l.cond == nil || l.width > 0) || l.width < 0 {
		panic(fault.New(op, ErrShape, "it has %d steps of width %d; neither may be negative, and the most steps is %d", l.steps, l.width, maxSteps))
	}
	l.steps = min(l.steps, maxSteps)
	r := state.loopTracer(op)
	if r == nil {
		// The state is no guide to what the step captures, so the steps are taken until
		// that shows. Usually, on a tape, it never does.
		if announced := tentatively(func() { rows, r = l.unroll(op, state, true) }); announced != nil {
			r = announced
		}
	}
	switch {
	case r == nil:
	case r.isTrace() && r.traits().may&useTensors == 0:
		if l.width > 0 {
			r.permit(useTensors) // which fails, since the rows are a tensor
		}
		rows, _ = l.unroll(op, state, false)
	default:
		rows = l.trace(op, r, state)
	}
	return rows
}

// loopTracer returns the innermost recorder of the values in f that traces its loops, or nil.
func (f frame) loopTracer(op string) (r *recorder) {
	for i := range f.vars {
		if a := &f.vars[i]; a.r != nil && a.r.kind != userTape {
			r = checkLive(op, base(op, *a)).r.orIfTracesLoops(r)
		}
	}
	for i := range f.tensors {
		r = checkLive(op, base(op, f.tensors[i].v)).r.orIfTracesLoops(r)
	}
	return r
}

// orIfTracesLoops returns the innermost of r and other, where r counts only if it traces loops.
func (r *recorder) orIfTracesLoops(other *recorder) *recorder {
	if t := r.traits(); t.compiled || t.compilesLoops {
		return innermost(other, r)
	}
	return other
}

// unroll takes the steps one by one. If tentative, it gives up on meeting a variable of a
// recorder that traces loops, and returns that, with the state as it was. Otherwise it
// is in a trace that cannot hold a loop, and merges the paths of each step.
func (l *recurrence) unroll(op string, state frame, tentative bool) (Tensor, *recorder) {
	now, next, rows := state.borrowCopy(), state.borrowCopy(), frame{}.borrowCopy()
	defer now.release()
	defer next.release()
	defer rows.release()
	i := 0
	for ; l.cond != nil || i < l.steps; i++ {
		if l.cond != nil {
			next.copyFrom(*now) // so that the condition cannot change the state, as in a trace
			if !l.cond(next.clipped()) {
				break
			}
		}
		if i == l.steps {
			panic(l.pastLimit().raised(op))
		}
		row := l.addRows(op, rows, now, 1)
		next.clear()
		if tentative {
			l.take(op, *next, *now, row, Const(float64(i)))
		} else {
			l.takeMerged(op, *next, *now, i)
		}
		if r := innermost(next.loopTracer(op), frame{vars: row}.loopTracer(op)); tentative && r != nil {
			return Tensor{}, r
		}
		now, next = next, now
	}
	state.copyFrom(*now)
	if !l.emits {
		return Tensor{}, nil
	}
	l.addRows(op, rows, now, l.steps-i)
	return TensorOf(rows.vars, l.steps, l.width), nil
}

// addRows appends n rows of zeros, and returns them.
func (l *recurrence) addRows(op string, rows, state *frame, n int) []Var {
	if l.width == 0 {
		return nil
	}
	first := len(rows.vars)
	if limit := innermost(owner(state.vars), tensorOwner(state.tensors)).orDefault().maxBytes(); float64(l.steps)*float64(l.width) > float64(limit/varBytes) {
		panic(fault.New(op, ErrTapeFull, "%d rows of width %d need more than %d bytes", l.steps, l.width, limit))
	}
	rows.vars = append(rows.vars, make([]Var, n*l.width)...)
	return rows.vars[first:len(rows.vars):len(rows.vars)]
}

// orDefault returns r, or for nil a recorder with the default limits.
func (r *recorder) orDefault() *recorder {
	if r == nil {
		return &defaultLimits
	}
	return r
}

var defaultLimits recorder

// take takes one step, and leaves its row in variables.
func (l *recurrence) take(op string, next, state frame, row []Var, i Var) {
	if returned := l.checkedStep(op, next, state, row, i); l.returnsRows {
		returned.Vars(row[:0])
	}
}

// takeMerged is take for a step that has no row, as a Branch.
func (l *recurrence) takeMerged(op string, next, state frame, i int) {
	branching(op, nil, next, func() {
		given := state.borrowCopy()
		defer given.release()
		l.take(op, next, *given, nil, Const(float64(i)))
	})
}

// checkedStep calls the user's step, and checks the shapes that it gives.
func (l *recurrence) checkedStep(op string, next, state frame, row []Var, i Var) (returned Tensor) {
	var short [4]array.Shape
	shapes := short[:0]
	for k := range state.tensors {
		shapes = append(shapes, state.tensors[k].shape)
	}
	returned = l.step(next.clipped(), state.clipped(), row, i)
	for k := range shapes {
		if got := next.tensors[k].shape; got != shapes[k] {
			panic(fault.New(op, ErrShape, "a step takes state %d from the shape %v to %v", k, shapes[k], got))
		}
	}
	if l.returnsRows && returned.Len() != l.width {
		panic(fault.New(op, ErrShape, "a step returns a row of shape %v, and the width is %d", returned.shape, l.width))
	}
	return returned
}

// pastLimit is the failure of a While whose condition still holds.
func (l *recurrence) pastLimit() failure {
	return failure{kind: ErrDomain, site: callsite.Find(), n: l.steps, format: "the While at %v has not ended after %d steps"}
}
