package ad

import (
	"math"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// The generated methods compute a value and its partials, and end in one of
// the functions here. The hot path is unary and binary: they handle current
// variables on a tape that has room, and leave all else to a slow path. They are
// methods because the inliner charges less for calling one, and Div needs that.
// Their frames are small, so they leave checking the stack to the slow path too.

// unary records op(a, c), whose value is z and whose partial by a is da. A
// primitive of one operand ignores c.
//
//go:nosplit
func (a Var) unary(op prims.Op, c, z, da float64) Var {
	if r := a.r; r != nil && r.tape.HasRoom() {
		if i, ok := r.current(a); ok {
			return r.newVar(r.tape.Append1(i, da), z)
		}
	}
	return a.unarySlow(op, c, z, da)
}

// binary records op(a, b), whose value is z and whose partials are da and db.
//
//go:nosplit
func (a Var) binary(op prims.Op, b Var, z, da, db float64) Var {
	if r := a.r; r != nil && r == b.r && r.tape.HasRoom() {
		i, okA := r.current(a)
		j, okB := r.current(b)
		if okA && okB {
			return r.newVar(r.tape.Append2(i, da, j, db), z)
		}
	}
	return a.binarySlow(op, b, z, da, db)
}

// unarySlow is unary for any operand.
//
//go:noinline
func (a Var) unarySlow(op prims.Op, c, z, da float64) Var {
	if a.r == nil {
		return Const(z)
	}
	return a.r.recordBinary(op, a, Const(c), z, da, 0)
}

// binarySlow is binary for any operands.
//
//go:noinline
func (a Var) binarySlow(op prims.Op, b Var, z, da, db float64) Var {
	x, dx := a, da // the variable, if there is only one
	if a.r == nil {
		x, dx = b, db
	} else if b.r != nil {
		return innermost(a.r, b.r).recordBinary(op, a, b, z, da, db)
	}
	r := x.r
	if r == nil {
		return Const(z)
	}
	if i, ok := r.current(x); ok && r.tape.HasRoom() {
		return r.newVar(r.tape.Append1(i, dx), z)
	}
	return r.recordBinary(op, a, b, z, da, db)
}

// ternary is binary for three operands.
func (a Var) ternary(op prims.Op, b, c Var, z, da, db, dc float64) Var {
	if r := a.r; r != nil && r.tape.HasRoomFor(3) && r.holds(a) && r.holds(b) && r.holds(c) {
		i, j, k := uint32(a.id-r.base), uint32(b.id-r.base), uint32(c.id-r.base)
		switch {
		case b.r == nil && c.r == nil:
			return r.newVar(r.tape.Append1(i, da), z)
		case b.r == nil:
			return r.newVar(r.tape.Append2(i, da, k, dc), z)
		case c.r == nil:
			return r.newVar(r.tape.Append2(i, da, j, db), z)
		}
		slots, partials := r.tape.Spare(3)
		slots[0], slots[1], slots[2], partials[0], partials[1], partials[2] = i, j, k, da, db, dc
		return r.newVar(r.tape.AppendN(3), z)
	}
	return nary(op, [3]Var{a, b, c}, z, [3]float64{da, db, dc})
}

// compare records that Go code has learnt the outcome of op(a, b), and returns that.
func compare(op prims.Op, a, b Var, outcome bool) bool {
	r := a.r
	if r == nil {
		r = b.r
	}
	if r == nil {
		return outcome
	} else if !r.holds(a) || !r.holds(b) {
		return compareSlow(op, a, b, outcome)
	}
	r.learnOutcome(outcome)
	return outcome
}

// holds reports whether a is a constant, or a current variable of a tape r.
func (r *recorder) holds(a Var) bool {
	return a.r == nil || a.r == r && a.id-r.base < uint64(r.tape.Nodes())
}

// route records op(args) for a primitive that returns one of its operands, as Max
// does: here args[chosen].
func route(op prims.Op, args [3]Var, chosen int) Var {
	a := args[chosen]
	if r := a.r; r != nil && r.tape.HasRoom() && r.graph == nil && r.holds(args[0]) && r.holds(args[1]) && r.holds(args[2]) {
		return r.newVar(r.tape.Append1(uint32(a.id-r.base), 1), a.v)
	}
	return routeSlow(op, &args, chosen)
}

// tapeRoute is route on the tape r, for any operands.
func (r *recorder) tapeRoute(prim prims.Op, args *[3]Var, chosen int) Var {
	op := prim.String()
	r.check(op, args[:])
	r.noteUnchosen(prim, args, chosen)
	a := args[chosen]
	if a.r == nil {
		return r.inert(op, a.v)
	}
	r.reserve(op, 1, 1)
	return r.newVar(r.tape.Append1(r.slot(op, a), 1), a.v)
}

// tapePrim records op(args), whose value is z, on the tape r. It works the
// partials out from the rule, where a generated method has them written out.
func (r *recorder) tapePrim(op prims.Op, args *[3]Var, z float64) Var {
	if isUnitSeed(op, args[0]) {
		return args[1]
	}
	in := formulaInputs{args[0].v, args[1].v, args[2].v, formulaResult: z}
	var slots [3]uint32
	var partials [3]float64
	var idle [3]Var
	name, n := op.String(), 0
	for i := range op.Arity() {
		a, rule := &args[i], chainRules[op].by[i]
		if a.r == nil {
			continue
		}
		slot := r.slot(name, *a)
		if rule == nil {
			continue
		}
		in[formulaSeed] = 1
		partial := rule.number(&in)
		if !isNormal(partial) {
			source, rest := r.extremeEdge(name, *a, partial, rule, &in)
			if source.r == nil {
				idle[i] = *a
				continue
			}
			slot, partial = r.slot(name, source), rest
		}
		slots[n], partials[n], n = slot, partial, n+1
	}
	for _, a := range idle { // only now, as extremeEdge may add a node
		r.noteIdle(a)
	}
	if !r.tape.HasRoomFor(n) {
		must(r.checkOpen(name))
		r.reserve(name, 1, n)
	}
	toSlots, toPartials := r.tape.Spare(n)
	for i := range toSlots {
		toSlots[i], toPartials[i] = slots[i], partials[i]
	}
	return r.newVar(r.tape.AppendN(n), z)
}

// extremeEdge returns the source and the partial of an edge on the tape r that does to a
// seed what the rule by the operand a does, given that it turns 1 into a partial that is
// not a normal number. A constant source means no edge.
func (r *recorder) extremeEdge(op string, a Var, partial float64, rule *formula, in *formulaInputs) (Var, float64) {
	chain := func(seed float64) float64 {
		in[formulaSeed] = seed
		return rule.number(in)
	}
	if partial == 0 && chain(math.NaN()) == 0 {
		return Var{}, 0 // an edge would multiply by zero what must be left out
	}
	// A partial that is out of range may still be the product of two that are not.
	scale := 0x1p1022
	if math.Abs(partial) < 1 {
		scale = 1 / scale
	}
	if rest := chain(1 / scale); isNormal(rest) {
		return r.node(op, []Var{a}, a.v*scale, []float64{scale}), rest
	}
	return a, partial
}

// inert returns z, a value on the tape r that has no derivative, but that would be
// a variable in a trace.
func (r *recorder) inert(op string, z float64) Var {
	if !kinds[r.kind].mirrorsTrace {
		return Const(z)
	}
	return r.edgeless(op, z)
}

// edgeless returns a new variable with no edges.
func (r *recorder) edgeless(op string, z float64) Var {
	r.reserve(op, 1, 0)
	return r.newVar(r.tape.Append0(), z)
}

// check panics unless every operand is a constant or a current variable of r,
// and returns the number of variables.
func (r *recorder) check(op string, args []Var) (variables int) {
	for _, a := range args {
		if !r.holds(a) {
			panic(r.misuse(op, a))
		} else if a.r != nil {
			variables++
		}
	}
	return variables
}

// node appends a node with the value z and an edge to each variable in args.
func (r *recorder) node(op string, args []Var, z float64, partials []float64) Var {
	slots, values := r.spare(op, args)
	n := 0
	for i, a := range args {
		if a.r != nil {
			slots[n], values[n] = r.slot(op, a), partials[i]
			n++
		}
	}
	return r.newVar(r.tape.AppendN(n), z)
}

// spare makes room for a node with an edge to each variable in the lists.
func (r *recorder) spare(op string, lists ...[]Var) (slots []uint32, partials []float64) {
	edges := 0
	for _, args := range lists {
		edges += len(args)
	}
	if r.closed || r.tape.Reserve(1, edges) != nil {
		// Misuse is the better error, and constants need no room.
		edges = 0
		for _, args := range lists {
			edges += r.check(op, args)
		}
		r.reserve(op, 1, edges)
	}
	return r.tape.Spare(edges)
}

// current returns the slot of a, which belongs to r, and whether it is on the tape.
func (r *recorder) current(a Var) (uint32, bool) {
	slot := a.id - r.base
	return uint32(slot), slot < uint64(r.tape.Nodes())
}

// slot returns the slot of a, and panics unless that is a current variable of r.
func (r *recorder) slot(op string, a Var) uint32 {
	slot, ok := r.current(a)
	if !ok || a.r != r {
		panic(r.misuse(op, a))
	}
	return slot
}

// reserve makes room on the tape or panics.
func (r *recorder) reserve(op string, nodes, edges int) {
	if err := r.tape.Reserve(nodes, edges); err != nil {
		panic(fault.Wrap(op, err))
	}
}

// numbers is the prims.Builder that computes.
type numbers = graph.Numbers

// variables is the prims.Builder that applies primitives to Vars.
type variables struct{}

func (variables) Const(c float64) Var { return Const(c) }
