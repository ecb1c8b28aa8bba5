package adtest

import (
	"fmt"
	"slices"

	"github.com/ad/ad"
)

// These hold functions that a trace sees once, with all their paths.
var regionConstructs = []construct{
	{"Loop", 3, mayNest | mayCall, func(g *generator) value { return g.loop(false, false) }},
	{"While", 3, mayNest | mayCall, func(g *generator) value { return g.loop(true, false) }},
	{"Iterate", 2, mayNest | mayCall | mayTensor, func(g *generator) value { return g.loop(g.oneIn(2), true) }},
	{"TensorIterate", 2, mayNest | mayCall | mayTensor, (*generator).tensorLoop},
	{"BranchTuple", 3, mayNest | mayCall, (*generator).branchTuple},
	{"Refuse", 1, mayCall, (*generator).refuse},
}

// ifAbove is an ordinary if on a ≥ edge. The model takes both sides, and selects.
func ifAbove(a num, edge float64, above, below func() []num) []num {
	if a.node != nil {
		mask, p, q := a.call("Step", a.like(edge)), above(), below()
		return tabulate(len(p), func(k int) num { return mask.call("Where", p[k], q[k]) })
	} else if a.variable.GreaterEq(ad.Const(edge)) {
		return above()
	}
	return below()
}

// cycled returns n numbers from those of x, or zeros if it has none.
func cycled(kind num, x []num, n int) []num {
	if len(x) == 0 {
		x = []num{kind}
	}
	return tabulate(n, func(k int) num { return x[k%len(x)] })
}

// A stopping says how many steps a loop takes. A While goes on for as long as the
// number of the step, plus a bounded function of the state, is below a bound.
type stopping struct {
	while        bool
	bound, limit int
}

func (g *generator) stopping(while, emits bool) stopping {
	s := stopping{while: while, bound: g.extent(0)%6 + g.intn(3)}
	if g.depth == 0 && !g.miniature && g.oneIn(4) {
		s.bound += 20
	}
	if s.limit = s.bound; while {
		s.limit += 2
	}
	if while && !emits && g.depth == 0 && g.oneIn(4) {
		s.limit = 1 << 18
	}
	g.loops = true
	return s
}

func (s stopping) String() string {
	if s.while {
		return fmt.Sprintf("while i + 4·squash(state[0]) < %d.1, at most %d times", s.bound, s.limit)
	}
	return fmt.Sprint(s.bound, " times")
}

func (s stopping) margin(i, first num) num {
	return i.add(first.squash().scale(4)).shift(-float64(s.bound) - 0.1)
}

func (s stopping) holds(i, first ad.Var) bool {
	return s.margin(ofVar(i), ofVar(first)).variable.Less(ad.Var{})
}

// unroll is the loop in the model. It returns the last state and then the rows.
func (s stopping) unroll(kind num, state []num, width int, step func(state []num, i num) (next, row []num)) []num {
	var rows []num
	more := kind.like(1)
	for k := range min(s.limit, s.bound+2) {
		i := kind.like(float64(k))
		if s.while {
			more = more.call("Where", s.margin(i, cycled(kind, state, 1)[0]).call("Step", kind).call("Where", kind, more), more)
		}
		next, row := state, cycled(kind, nil, width)
		if !more.node.isZero() {
			next, row = step(state, i)
		}
		state = tabulate(len(state), func(j int) num { return more.call("Where", next[j], state[j]) })
		rows = append(rows, mapped(row, func(a num) num { return more.call("Where", a, kind) })...)
	}
	return slices.Concat(state, rows)
}

// loop has a state of variables. A While keeps the number of the step after that.
func (g *generator) loop(while, emits bool) value {
	start, stop, branches, width := g.operand(1+g.extent(0)%4), g.stopping(while, emits), g.oneIn(3), 0
	if emits {
		width = g.extent(0) % 3
	}
	n, inner := start.len(), g.function(mayCompare, true, start.shape, nil)
	text := fmt.Sprintf("from %v, %v, damped by %v, with an if: %t, and rows of %d", start, stop, inner.result, branches, width)
	return g.step([]int{n + width*stop.limit}, text, func(f *frame) []num {
		step := func(state []num, i num) (next, row []num) {
			out := cycled(f.kind, f.callScalars(inner, state, []num{i}), n+width)
			advance := func() []num { return tabulate(n, func(k int) num { return damped(state[k], out[k]) }) }
			if branches {
				return ifAbove(state[n-1], 0.0625, advance, func() []num { return mapped(state, num.neg) }), out[n:]
			}
			return advance(), out[n:]
		}
		if f.kind.node != nil {
			return stop.unroll(f.kind, f.at(start), width, step)
		}
		state, rows := vars(f.at(start)), []ad.Var(nil)
		var cond func([]ad.Var) bool
		if while {
			state, cond = append(state, ad.Var{}), func(s []ad.Var) bool { return stop.holds(s[n], s[0]) }
		}
		onVars := func(next, row, s []ad.Var, i ad.Var) {
			after, emitted := step(ofVars(s[:n]), ofVar(i))
			copy(next, append(vars(after), i.AddConst(1)))
			copy(row, vars(emitted))
		}
		switch {
		case emits:
			rows = ad.Iterate(state, stop.limit, width, cond, onVars).Vars(nil)
		case while:
			ad.While(state, stop.limit, cond, func(next, s []ad.Var) { onVars(next, nil, s, s[n]) })
		default:
			ad.Loop(state, stop.limit, func(next, s []ad.Var, i ad.Var) { onVars(next, nil, s, i) })
		}
		return ofVars(append(state[:n], rows...))
	}, nil)
}

// tensorLoop has a tensor and the number of the step as its state, and may emit the tensor.
func (g *generator) tensorLoop() value {
	start, emits := g.any(0, 2), g.oneIn(2)
	n, stop, width := start.len(), g.stopping(start.len() > 0 && g.oneIn(2), emits), 0
	if emits && n < 20 {
		width = n
	} else if emits {
		stop.limit = min(stop.limit, stop.bound+2)
	}
	inner := g.function(mayCompare, false, start.shape, nil)
	advance := func(a, by num) num { return damped(a, a.mul(by).add(by)) }
	text := fmt.Sprintf("TensorIterate from %v, %v, damped by %v, with rows of %d", start, stop, inner.result, width)
	return g.step([]int{n + width*stop.limit}, text, func(f *frame) []num {
		if f.kind.node != nil {
			return stop.unroll(f.kind, f.at(start), width, func(state []num, i num) (next, row []num) {
				by := f.callScalars(inner, state, []num{i})[0]
				return mapped(state, func(a num) num { return advance(a, by) }), state[:width]
			})
		}
		var cond func([]ad.Tensor) bool
		if stop.while {
			cond = func(s []ad.Tensor) bool { return stop.holds(s[1].Scalar(), s[0].Reshape(n).At(0)) }
		}
		state := []ad.Tensor{f.tensor(start), {}}
		rows := ad.TensorIterate(state, stop.limit, width, cond, func(next, s []ad.Tensor, i ad.Var) ad.Tensor {
			by := f.callTensors(inner, s[0], i.Tensor()).Reshape()
			next[0], next[1] = *advance(ofTensor(s[0]), ofTensor(by)).tensor, s[1].AddConst(1)
			return s[0]
		})
		return ofVars(rows.Vars(state[0].Vars(nil)))
	}, nil)
}

// branchTuple has a function on one side, of a root that is NaN on the other, and an
// element whose position is out of range there.
func (g *generator) branchTuple() value {
	on, table, other, n := g.access(), g.earlier(), g.earlier(), 1+g.extent(0)%3
	inner := g.function(mayCompare, true, nil)
	text := fmt.Sprintf("BranchTuple: if a = %v ≥ 0.1875, %v of √(a − 0.125) + %v[0], else %v", on, inner.result, table, other)
	return g.step([]int{n}, text, func(f *frame) []num {
		a := on.in(f)(0)
		sides := func() []num {
			return ifAbove(a, 0.1875, func() []num {
				element := f.at(table)[0]
				if a.node == nil && g.permit&mayTensor != 0 {
					element = ofVar(f.tensor(table).Take(a.variable.Step(ad.Const(0.1875)).AddConst(-1)))
				}
				return cycled(f.kind, f.callScalars(inner, []num{a.shift(-0.125).call("Sqrt").add(element)}), n)
			}, func() []num { return cycled(f.kind, f.at(other), n) })
		}
		if a.node != nil {
			return sides()
		}
		y := make([]ad.Var, n)
		ad.BranchTuple(y, func(y []ad.Var) { copy(y, vars(sides())) })
		return ofVars(y)
	}, nil)
}

// refuse refuses the points at which a sine is above 2.
func (g *generator) refuse() value {
	on := g.access()
	return g.step(nil, fmt.Sprintf("sin %v, with a refusal if that is above 2", on), func(f *frame) []num {
		a := on.in(f)(0).call("Sin")
		if a.node != nil {
			return []num{a}
		}
		return []num{ofVar(ad.Branch(func() ad.Var {
			if a.variable.Greater(ad.Const(2)) {
				ad.Refuse("a sine is above 2")
			}
			return a.variable
		}))}
	}, nil)
}
