package ad

import (
	"math"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// The generated methods compute a value and its partials, and end in one of
// the functions here. The first three are the hot path: they handle current
// variables on a tape that has room, and leave all else to dispatch.go. They are
// methods because the inliner charges less for calling one, and Div needs that.

// unary records op(a, c), whose value is z and whose partial by a is da. A
// primitive of one operand ignores c.
func (a Var) unary(op prims.Op, c, z, da float64) Var {
	r := a.r
	if r == nil {
		return Const(z)
	}
	if i, ok := r.current(a); ok && r.tape.HasRoom() {
		return r.newVar(r.tape.Append1(i, da), z)
	}
	return unarySlow(op, a, c, z, da)
}

// binary records op(a, b), whose value is z and whose partials are da and db.
func (a Var) binary(op prims.Op, b Var, z, da, db float64) Var {
	switch r := a.r; {
	case r == nil:
		if r = b.r; r == nil {
			return Const(z)
		}
		if j, ok := r.current(b); ok && r.tape.HasRoom() {
			return r.newVar(r.tape.Append1(j, db), z)
		}
	case r == b.r:
		i, okA := r.current(a)
		j, okB := r.current(b)
		if okA && okB && r.tape.HasRoom() {
			return r.newVar(r.tape.Append2(i, da, j, db), z)
		}
	case b.r == nil:
		if i, ok := r.current(a); ok && r.tape.HasRoom() {
			return r.newVar(r.tape.Append1(i, da), z)
		}
	}
	return binarySlow(op, a, b, z, da, db)
}

// ternary is binary for three operands.
func (a Var) ternary(op prims.Op, b, c Var, z, da, db, dc float64) Var {
	if r := a.r; r != nil && r.tape.HasRoomFor(3) && r.holds(a) && r.holds(b) && r.holds(c) {
		slots, partials := r.tape.Spare(3)
		slots[0], partials[0] = uint32(a.id-r.base), da
		n := 1
		if b.r != nil {
			slots[n], partials[n], n = uint32(b.id-r.base), db, n+1
		}
		if c.r != nil {
			slots[n], partials[n], n = uint32(c.id-r.base), dc, n+1
		}
		return r.newVar(r.tape.AppendN(n), z)
	}
	return nary(op, [3]Var{a, b, c}, z, [3]float64{da, db, dc})
}

// holds reports whether a is a constant, or a current variable of a tape r.
func (r *recorder) holds(a Var) bool {
	return a.r == nil || a.r == r && a.id-r.base < uint64(r.tape.Nodes())
}

// The slow calls are apart so that the hot path needs no stack frame for arrays.

//go:noinline
func unarySlow(op prims.Op, a Var, c, z, da float64) Var {
	return nary(op, [3]Var{a, Const(c)}, z, [3]float64{da})
}

//go:noinline
func binarySlow(op prims.Op, a, b Var, z, da, db float64) Var {
	return nary(op, [3]Var{a, b}, z, [3]float64{da, db})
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
	if (op == prims.MulZero || op == prims.MulEitherZero) && args[0].r == nil && args[0].v == 1 {
		return args[1] // the commonest seed
	}
	values := [3]float64{args[0].v, args[1].v, args[2].v}
	var partials [3]float64
	var edges [3]Var
	for i := range op.Arity() {
		if args[i].r == nil {
			continue
		}
		if r.slot(op.String(), args[i]); op.Differentiable(i) {
			edges[i], partials[i] = r.edge(op, args[i], func(seed float64) float64 {
				return prims.Chain(numbers{}, op, i, values, z, seed)
			})
		}
	}
	for i := 0; r.graph != nil && i < op.Arity(); i++ { // only now, as edge may add a node
		if edges[i].r == nil && op.Differentiable(i) {
			r.noteIdle(args[i])
		}
	}
	return r.node(op.String(), edges[:op.Arity()], z, partials[:])
}

// edge returns the source and the partial of an edge on the tape r that does what
// chain, the rule of op by its operand a, does to a seed. A constant source means no edge.
func (r *recorder) edge(op prims.Op, a Var, chain func(seed float64) float64) (Var, float64) {
	partial := chain(1)
	switch {
	case special.Normal(partial) != 0:
		return a, partial
	case partial == 0 && chain(math.NaN()) == 0:
		return Var{}, 0 // an edge would multiply by zero what must be left out
	}
	// A partial that is out of range may still be the product of two that are not.
	scale := 0x1p1022
	if math.Abs(partial) < 1 {
		scale = 1 / scale
	}
	if rest := chain(1 / scale); special.Normal(rest) != 0 {
		return r.node(op.String(), []Var{a}, a.v*scale, []float64{scale}), rest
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
