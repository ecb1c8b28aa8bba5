package ad

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/plan"
	"github.com/ad/ad/prims"
)

// Every switch on the family of a recorder is in this file. Each finds the
// recorder that an operation is for, and hands the work to the files of tapes,
// traces or nests. Other code asks only the yes-or-no questions of kind.go.

// Scalars.

// nary records op(args), whose value is z, for any operands.
func nary(op prims.Op, args [3]Var, z float64, partials [3]float64) Var {
	r := owner(args[:])
	if r.isTape() {
		return r.node(op.String(), args[:], z, partials[:])
	}
	return r.offTape(op, &args, z)
}

// recordBinary is nary for at most two operands, whose owner is r.
func (r *recorder) recordBinary(op prims.Op, a, b Var, z, da, db float64) Var {
	switch r.family() {
	case inTrace:
		return r.traceBinary(op, a, b, z)
	case inNest:
		return r.nestBinary(op, a, b, z, da, db)
	}
	return r.node(op.String(), []Var{a, b}, z, []float64{da, db})
}

// routeSlow is route for any operands.
func routeSlow(op prims.Op, args *[3]Var, chosen int) Var {
	r := owner(args[:])
	if r.isTape() {
		return r.tapeRoute(op, args, chosen)
	}
	return r.offTape(op, args, args[chosen].v)
}

// flat records op(a, b), whose value is z and which has no derivative.
func flat(op prims.Op, a, b Var, z float64) Var {
	args := [3]Var{a, b}
	r := owner(args[:])
	if r.isTape() {
		r.check(op.String(), args[:])
		return r.inert(op.String(), z)
	}
	return r.offTape(op, &args, z)
}

// Apply applies a primitive that is known only by its number.
func (variables) Apply(op prims.Op, args [3]Var) Var {
	r, z := owner(args[:op.Arity()]), op.Eval(args[0].v, args[1].v, args[2].v)
	if r.isTape() {
		return r.tapePrim(op, &args, z)
	}
	return r.offTape(op, &args, z)
}

// offTape records op(args), whose value is z, where its partials are not needed.
func (r *recorder) offTape(op prims.Op, args *[3]Var, z float64) (a Var) {
	switch r.family() {
	case onConstants:
		return Const(z)
	case inTrace:
		a = r.tracePrim(op, args, z)
	case inNest:
		a = r.nestPrim(op, args)
	}
	if involvesRoot(op, args[0], args[1]) {
		return smoothed(variables{}, op, *args, a)
	}
	return a
}

// compareSlow is compare for any operands.
func compareSlow(op prims.Op, a, b Var, outcome bool) bool {
	const name = "comparison"
	args := [3]Var{a, b}
	r := owner(args[:])
	switch r.family() {
	case onConstants:
		return outcome
	case onTape:
		r.check(name, args[:])
	case inTrace:
		return r.decide(op, a, b, outcome)
	case inNest:
		return compare(op, r.unwrap(name, a), r.unwrap(name, b), outcome)
	}
	r.learnOutcome(outcome)
	return outcome
}

// observe records that Go code has read the value of a.
func observe(a Var) {
	const op = "Value"
	switch a.r.family() {
	case onConstants:
		return
	case onTape:
		a.r.slot(op, a)
	case inTrace:
		a.r.guardValue(a)
	case inNest:
		observe(a.r.unwrap(op, a))
		return
	}
	a.r.learn(math.Float64bits(a.v))
}

// checkLive returns a, and panics if it is stale.
func checkLive(op string, a Var) Var {
	switch r := a.r; r.family() {
	case onTape:
		r.slot(op, a)
	case inTrace:
		r.ref(op, a)
	case inNest:
		r.index(op, a)
	}
	return a
}

// whyStale explains why a can no longer be used, or returns "" if it can.
func whyStale(a Var) string {
	switch r := a.r; r.family() {
	case onTape:
		if _, current := r.current(a); !current {
			return "its tape was reset after it was made"
		}
	case inTrace:
		if r.trace.ended() || a.id-r.base >= uint64(r.trace.Len()) {
			return "it was traced, and is used outside its trace"
		} else if r.trace.isHidden(graph.Ref(a.id - r.base)) {
			return "it is used outside the Branch that made it; return it as a result"
		}
	case inNest:
		if a.id-r.base >= uint64(r.nest.nodes.Len()) {
			return "it is used outside the inner function that it belongs to"
		}
	}
	return ""
}

// Tensors.

// pack returns elements as a tensor, whose shape is for the caller to set.
func pack(op string, elements []Var) Tensor {
	switch r := owner(elements); r.family() {
	case onTape:
		return r.tapePack(op, elements)
	case inTrace:
		return r.tracePack(op, elements)
	case inNest:
		return r.nestPack(op, elements)
	}
	return constant(valuesOf(elements), array.Shape{})
}

// element returns element i in row-major order, which must exist.
func (t *Tensor) element(op string, i int) Var {
	if t.form == single {
		return t.v
	}
	switch r := t.v.r; r.family() {
	case onTape:
		if t.form == inert {
			return r.inert(op, t.cells(op)[i])
		}
		return Var{v: t.cells(op)[i], r: r, id: t.v.id + uint64(i)}
	case inTrace:
		note := t.noteForElement(op, i)
		return inheritNote(r.traceElement(op, t, i), note)
	case inNest:
		note := t.noteForElement(op, i)
		return inheritNote(r.nestElement(op, t, i), note)
	}
	return Const(t.values[t.at+i])
}

// checkedTake is [Tensor.Take]. It checks the position now if it can, and has
// code that is compiled check it on every run.
func (t Tensor) checkedTake(op string, position Var) Var {
	notePosition(op, position)
	position = t.onPath(position)
	switch r := innermost(t.v.r, position.r); {
	case t.Len() == 0 && r == position.r && r.traits().captures:
		checkedIndex(op, position, 0) // which is an error only if the body is ever run
		return Var{}
	case t.Len() == 0:
	case r.traits().compiled:
		return r.traceTake(op, t, position)
	case r.isNest():
		return t.take(op, checkedIndex(op, r.unwrap(op, position).StopGradient(), t.Len()))
	}
	must(checkIndex(op, position.v, t.Len()))
	if position.r.isTape() {
		position.r.slot(op, position)
	}
	return t.take(op, position)
}

// take is [Tensor.Take] for a position that has been checked, and is in no nest.
func (t Tensor) take(op string, at Var) Var {
	switch r := innermost(t.v.r, at.r); {
	case at.r == nil:
		return t.element(op, int(at.v))
	case t.Len() == 1 && r.isSymbolic():
		return t.element(op, 0)
	case r.isNest():
		return r.nestTake(op, t, at)
	case r.traits().compiled:
		return r.traceLookup(op, t, at)
	}
	if t.form == ranged {
		t.v.r.noteLookup()
	}
	a := t.element(op, int(at.v))
	if a.r == nil && at.r.isTape() {
		return at.r.inert(op, a.v)
	}
	return a
}

// applyPlan returns all that a plan computes as one vector.
func applyPlan(p *plan.Plan, operands []Tensor) (out Tensor) {
	switch r := tensorOwner(operands); r.family() {
	case onConstants:
		out = constantRoutine(p, operands)
	case onTape:
		out = r.tapeRoutine(p, operands)
	case inTrace:
		out = r.traceRoutine(p, operands)
	case inNest:
		out = r.nestRoutine(p, operands)
	}
	out.shape = array.NewShape(p.Name, p.Len())
	return out
}

// newInert returns a vector with no derivative, and its cells to be filled at
// once. It is on the tape if r is one, and else a constant.
func (r *recorder) newInert(op string, n int) (Tensor, []float64) {
	shape := array.NewShape(op, n)
	if !r.isTape() {
		t := constant(make([]float64, n), shape)
		return t, t.values
	}
	at, _ := r.pushValues(op, n, 0)
	return Tensor{v: r.edgeless(op, 0), form: inert, shape: shape, at: at}, r.tape.Values()[at:][:n]
}

// Users' operations.

// applyOp is [Op.Apply] for slices of the right lengths.
func applyOp(op *Op, y, x []Var) {
	r := owner(x)
	switch {
	case op.compound != nil && r.isTape() && r.runsKernels():
		op.runKernel(r, y, x)
	case op.compound != nil && r.isSymbolic():
		op.inline(r, y, x)
	case op.compound != nil:
		op.inlineValues(r, y, x)
	case r.isNest(), op.hasRule() && (!r.traits().compiled || enclosingMerger() != nil):
		apply(op.tensor, nil, TensorOf(x)).Vars(y[:0])
	case r.isTrace():
		op.traceCall(r, y, x, enclosingMerger().gate())
	default:
		op.tapeCall(r, y, x)
	}
}

// Inputs and data, which only tapes and traces have.

// inputVars makes r.inputs the first variables of r, with the values x.
func (r *recorder) inputVars(op string, x []float64) {
	r.inputs = resize(r.inputs, len(x))
	if r.isTrace() {
		r.traceInputVars(op, loop.Buffer{Name: "x"}, x, r.inputs)
		return
	}
	r.reserve(op, len(x), 0)
	for i, v := range x {
		r.inputs[i] = r.newVar(r.tape.Append0(), v)
	}
}

// inputTensor is inputVars for a function of a tensor.
func (r *recorder) inputTensor(op string, x []float64) Tensor {
	if r.isTrace() {
		return r.traceInput(op, loop.Buffer{Name: "x"}, array.NewShape(op, len(x)), slices.Clone(x))
	}
	return r.tapeInput(op, x, nil)
}

// dataReader returns the tape or trace that is running a function, given
// variables that depend on its inputs.
func dataReader(op string, x ...Var) *recorder {
	for _, a := range x {
		r := checkLive(op, base(op, a)).r
		for r.isTrace() && r.trace.outer != nil {
			r = r.trace.outer
		}
		if r.isTrace() {
			r.permit(readData)
		}
		if r != nil {
			return r
		}
	}
	panic(fault.New(op, ErrShape, "x holds no variable, so it names no tape"))
}

// newDataTensor returns version i of the data that r sees.
func (r *recorder) newDataTensor(op string, i int) Tensor {
	switch values := r.data.values(i); {
	case r.traits().compiled:
		return r.traceInput(op, loop.Buffer{Name: "data", External: i + 1}, array.NewShape(op, len(values)), values)
	case r.isTape():
		return Tensor{v: r.edgeless(op, 0), form: inert, values: values}
	default:
		return Tensor{form: inert, values: values}
	}
}

// State that more than one family has.

// maxBytes returns the limit of [WithMaxBytes] that holds for r.
func (r *recorder) maxBytes() int64 {
	switch r = r.outermost(); {
	case r.tracesValues():
		return r.trace.maxBytes
	case r.isTrace() && r.trace.outer != nil:
		return r.trace.outer.maxBytes()
	case r.isTape() && r.tape.MaxBytes() > 0:
		return r.tape.MaxBytes()
	}
	return defaultMaxBytes
}

// hold counts more bytes until the recording ends, or panics if they do not fit.
func (r *recorder) hold(op string, bytes int64) {
	b := &r.budget
	switch r.family() {
	case onTape:
		if err := r.tape.Hold(bytes); err != nil {
			panic(fault.Wrap(op, err))
		}
		return
	case inTrace:
		r.trace.afford(op, b.held+bytes)
	case inNest:
		if b.payer != nil {
			b.payer.hold(op, bytes)
		} else if b.held+bytes > defaultMaxBytes {
			panic(fault.New(op, ErrTapeFull, "an inner function of constants needs more than %d bytes", int64(defaultMaxBytes)))
		}
	}
	b.held += bytes
}

// refund takes back bytes that have been held.
func (r *recorder) refund(bytes int64) {
	for ; r != nil; r = r.budget.payer {
		if r.isTape() {
			r.tape.Drop(bytes)
		} else {
			r.budget.held -= bytes
		}
	}
}
