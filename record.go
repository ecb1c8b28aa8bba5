package ad

import "github.com/ad/ad/prims"

// The generated methods compute a value and its partials, and end in one of
// the functions here. The first three are the hot path: they handle current
// variables on a tape that has room, and leave all else to nary. They are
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

// nary records op(args), whose value is z, for any operands.
func nary(op prims.Op, args [3]Var, z float64, partials [3]float64) Var {
	r := owner(args[:])
	if r == nil {
		return Const(z)
	} else if !r.isTape() {
		return r.record(op, args, z)
	}
	return r.node(op.String(), args[:], z, partials[:])
}

// route records op(args), which returns args[chosen].
func route(op prims.Op, args [3]Var, chosen int) Var {
	a := args[chosen]
	if r := a.r; r != nil && r.tape.HasRoom() && r.holds(args[0]) && r.holds(args[1]) && r.holds(args[2]) {
		return r.newVar(r.tape.Append1(uint32(a.id-r.base), 1), a.v)
	}
	r := owner(args[:])
	if r == nil {
		return a
	} else if !r.isTape() {
		return r.record(op, args, a.v)
	}
	r.check(op.String(), args[:])
	if a.r == nil {
		return r.inert(op.String(), a.v)
	}
	r.reserve(op.String(), 1, 1)
	return r.newVar(r.tape.Append1(r.slot(op.String(), a), 1), a.v)
}

// flat records op(a, b), whose value is z and which has no derivative.
func flat(op prims.Op, a, b Var, z float64) Var {
	args := [3]Var{a, b}
	if r := owner(args[:]); r != nil && !r.isTape() {
		return r.record(op, args, z)
	} else if r != nil {
		r.check(op.String(), args[:])
		return r.inert(op.String(), z)
	}
	return Const(z)
}

// inert returns a value that has no derivative but would vary in a replay.
func (r *recorder) inert(op string, z float64) Var {
	if !r.comparable {
		return Const(z)
	}
	return r.leaf(op, z)
}

// leaf returns a new variable with no edges.
func (r *recorder) leaf(op string, z float64) Var {
	r.reserve(op, 1, 0)
	return r.newVar(r.tape.Append0(), z)
}

// compare records that Go code has learnt the outcome of op(a, b).
func compare(op prims.Op, a, b Var, outcome bool) bool {
	args := [3]Var{a, b}
	r := owner(args[:])
	for ; r != nil && r.nest != nil; r = owner(args[:]) {
		args[0], args[1] = r.lower("comparison", args[0]), r.lower("comparison", args[1])
	}
	switch {
	case r == nil:
		return outcome
	case r.trace != nil:
		r.guard(op, args, outcome)
	default:
		r.check("comparison", args[:])
	}
	if outcome {
		r.learn(1)
	} else {
		r.learn(0)
	}
	return outcome
}

// owner returns the recorder of an operation on args, nil if all are constants.
func owner(args []Var) (r *recorder) {
	for i := range args {
		if args[i].r != r {
			r = innermost(r, args[i].r)
		}
	}
	return r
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
