package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/internal/trace"
)

// A loop is traced as a body, whose first operands are its state: all its variables
// as one vector, or else each tensor. Then comes a flag, which says whether to take a
// step. The flag is part of the state of a While. A Loop needs it only if a step can
// fail and has code that must not run after a failure, and is then compiled as a While.

// trace does what run does, by tracing the step and applying its code in outer.
func (l *recurrence) trace(op string, outer *recorder, state frame) (rows Tensor) {
	flag := l.firstFlag(op, outer, state)
	if l.steps > 0 {
		rows, flag = l.traceSteps(op, outer, state, flag)
	} else if l.emits {
		rows = ConstTensor(nil, 0, l.width)
	}
	if l.cond != nil {
		enclosingMerger().fail(base(op, flag), l.pastLimit().in(op))
	}
	return rows
}

// firstFlag returns a mask that is 1 if the first step is to be taken.
func (l *recurrence) firstFlag(op string, outer *recorder, state frame) Var {
	m := openMerger(op, outer, nil)
	defer m.close()
	if l.cond == nil {
		return m.live
	}
	var flag [1]Var
	m.guarding = false
	m.merge(frame{vars: flag[:]}, func() {
		if l.holds(state) {
			flag[0] = m.gate()
		}
	})
	return flag[0]
}

// holds reports whether the condition holds of a state, which it cannot change.
func (l *recurrence) holds(state frame) bool {
	given := state.borrowCopy()
	defer given.release()
	return l.cond(given.clipped())
}

// traceSteps takes the steps, and returns the rows and the last flag.
func (l *recurrence) traceSteps(op string, outer *recorder, state frame, flag Var) (rows Tensor, last Var) {
	r := openBody(op)
	defer r.closeBody()
	t := r.trace
	if t.outer = outer; outer.isTrace() && outer.traits().literal {
		r.kind, t.maxNodes, t.maxBytes = stepTrace, max(outer.trace.maxNodes, maxBodyNodes), max(outer.trace.maxBytes, maxBodyBytes)
	}
	in := frame{}.borrowCopy()
	defer in.release()
	if len(state.tensors) == 0 {
		all := TensorOf(state.vars)
		in.vars = r.mapped(all, all.shape).Vars(in.vars)
	}
	for _, s := range state.tensors {
		in.tensors = append(in.tensors, r.mapped(s, s.shape))
	}
	taken := r.mapped(flag.Tensor(), array.Shape{}).Scalar()
	states := len(t.operands) - firstTensorOperand
	while := l.traceStep(r, *in, taken)
	if !while {
		states--
	}

	host := r.finishOperands()
	rotate(t.operands, firstTensorOperand)
	rotate(t.blocks, firstTensorOperand)
	out := r.runBody(host, []int{l.steps, states, len(t.refs)}, func(shapes []array.Shape, maxCells int64) *array.Routine {
		outputs := slices.Clone(shapes[:states])
		if l.width > 0 {
			outputs = append(outputs, array.NewShape(op, l.width))
		}
		body := r.recoverBody(t.blocks, t.refs, outputs)
		return array.Loop(op, array.Recurrence{Body: body, States: states, Steps: l.steps, While: while, Converged: l.converged}, shapes, maxCells)
	})

	at := len(state.vars)
	out.view(0, array.NewShape(op, at)).Vars(state.vars[:0])
	for k := range state.tensors {
		state.tensors[k] = out.view(at, state.tensors[k].shape)
		at += state.tensors[k].Len()
	}
	if while {
		last, at = out.element(op, at), at+1
	}
	if l.emits {
		rows = out.view(at, array.NewShape(op, l.steps, l.width))
	}
	return rows, last
}

// traceStep traces one step from the state in, and lists the outputs of the body r. It
// reports whether they include a flag.
func (l *recurrence) traceStep(r *recorder, in frame, taken Var) (while bool) {
	t, n := r.trace, len(in.vars)
	t.index = t.newInput(1)
	index := r.traced(t.op, t.Elem(t.index, 0), 0)

	// The results are the next state, the next flag, and the row in either form.
	y, given := in.borrowCopy(), in.borrowCopy()
	defer y.release()
	defer given.release()
	y.vars, y.tensors = append(y.vars, make([]Var, 1)...), append(y.tensors, Tensor{})
	if !l.returnsRows {
		y.vars = append(y.vars, make([]Var, l.width)...)
	}
	next, flag := frame{y.vars[:n], y.tensors[:len(in.tensors)]}, y.vars[n:n+1]
	row, returned := slices.Clip(y.vars[n+1:]), &y.tensors[len(in.tensors)]

	needsFlag := l.mergeStep(r, *y, taken, func() {
		given.copyFrom(in)
		next.clear()
		if z := l.checkedStep(t.op, next, *given, row, index); l.returnsRows {
			*returned = z.view(0, array.NewShape(t.op, l.width))
		}
		if flag[0] = Const(1); l.cond != nil {
			flag[0] = Var{}
			branching(t.op, nil, frame{vars: flag}, func() {
				if l.holds(next) {
					flag[0] = Const(1)
				}
			})
		}
	})

	if len(in.tensors) == 0 {
		t.refs = append(t.refs, r.packed(next.vars))
	}
	for _, s := range next.tensors {
		t.refs = append(t.refs, r.output(t.op, s))
	}
	if while = l.cond != nil || needsFlag && t.Guarded() && !l.converged; while {
		t.refs = append(t.refs, r.packed(flag))
	}
	switch {
	case l.returnsRows && returned.Len() != l.width: // every path has failed
		t.refs = append(t.refs, r.packed(make([]Var, l.width)))
	case l.returnsRows:
		t.refs = append(t.refs, r.output(t.op, *returned))
	case l.width > 0:
		t.refs = append(t.refs, r.packed(row))
	}
	return while
}

// mergeStep merges the paths of a step, and reports whether any code has asked if it is taken.
func (l *recurrence) mergeStep(r *recorder, y frame, taken Var, step func()) bool {
	m := openMerger(r.trace.op, r.trace.outer, r)
	defer m.close()
	m.repeats, m.live = true, taken
	if l.cond != nil {
		m.within, m.hasWithin, m.live = taken, true, Const(1)
	}
	m.merge(y, step)
	return m.needsLive
}

// rotate moves the first n elements of s to its end.
func rotate[T any](s []T, n int) {
	slices.Reverse(s[:n])
	slices.Reverse(s[n:])
	slices.Reverse(s)
}

// loopResults remembers what the loops of a trace have given, so that each is run once,
// though the function is run for each path and once more as a check.
type loopResults struct {
	known map[loopKey][]float64
	cells int
}

type loopKey struct {
	plan     *plan.Plan
	operands uint64 // a hash of their values
}

// evaluate is r.evaluate, but remembers the results of loops. The receiver may be nil, and then remembers nothing.
func (l *loopResults) evaluate(r *recorder, p *plan.Plan, operands []Tensor) []float64 {
	if l == nil || !p.Repeats {
		return r.evaluate(p, operands)
	}
	key := loopKey{plan: p}
	for i := range operands {
		cells := []float64{operands[i].v.v}
		if operands[i].form != single {
			cells = operands[i].cells(p.Name)
		}
		for _, x := range cells {
			key.operands = trace.Mix(key.operands, math.Float64bits(x))
		}
	}
	values, ok := l.known[key]
	if ok {
		return values
	}
	values = r.evaluate(p, operands)
	if l.known == nil {
		l.known = make(map[loopKey][]float64)
	}
	if cells := l.cells + len(values) + keptEntryBytes/8; cells <= array.Allowance/8 {
		l.known[key], l.cells = values, cells
	}
	return values
}
