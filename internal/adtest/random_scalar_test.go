package adtest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ad/ad"
)

// These are Go loops over variables, which the compiler has to rediscover.
var scalarConstructs = []construct{
	{"map loop", 4, 0, (*generator).mapLoop},
	{"binning loop", 2, 0, (*generator).binningLoop},
	{"loop of sums", 2, 0, (*generator).loopOfSums},
	{"recurrence", 2, 0, (*generator).recurrence},
	{"stencil", 2, 0, (*generator).stencil},
	{"irregular code", 2, 0, (*generator).irregular},
	{"Checkpoint", 2, mayCall, (*generator).checkpoint},
}

// An access picks an element of a value for each iteration of a loop.
type access struct {
	from     value
	text     string
	position func(i int) int
}

func (g *generator) access() access {
	a, start, k := g.earlier(), g.intn(256), g.intn(30)
	ways := []access{
		{a, fmt.Sprint("i+", start%3), func(i int) int { return i + start%3 }},
		{a, "i", func(i int) int { return i }},
		{a, fmt.Sprint(start), func(int) int { return start }},
		{a, fmt.Sprintf("%d%+d*i", 100_000+start, k%9-3), func(i int) int { return 100_000 + start + (k%9-3)*i }},
		{a, fmt.Sprintf("scramble(%d+i)", start), func(i int) int { return scramble(start + i) }},
		{a, fmt.Sprint("i/", k+1), func(i int) int { return i / (k + 1) }},
	}
	return pick(g, ways...)
}

func (a access) String() string { return fmt.Sprintf("%v[%s]", a.from, a.text) }

func (a access) in(f *frame) func(i int) num {
	elements := f.at(a.from)
	return func(i int) num { return elements[a.position(i)%len(elements)] }
}

// A loopBody is an expression in two accesses, a and b, and some more variables.
type loopBody struct {
	a, b access
	expression
}

func (g *generator) loopBody(more int) loopBody {
	return loopBody{g.access(), g.access(), g.expression(1+g.intn(3-min(g.depth, 1)), 2+more, 0)}
}

func (b loopBody) String() string { return fmt.Sprintf("%s with a = %v, b = %v", b.text, b.a, b.b) }

func (b loopBody) in(f *frame) func(i int, more ...num) num {
	x, y := b.a.in(f), b.b.in(f)
	return func(i int, more ...num) num { return b.eval(append([]num{x(i), y(i)}, more...), i) }
}

func (g *generator) mapLoop() value {
	n, body := g.length(), g.loopBody(0)
	return g.step([]int{n}, fmt.Sprint("for each i, ", body), func(f *frame) []num {
		term := body.in(f)
		return tabulate(n, func(i int) num { return term(i) })
	}, nil)
}

func (g *generator) binningLoop() value {
	names := []string{"Add", "Sub", "Max", "LogAddExp"}
	if !g.can(mayCall) {
		names = names[:2]
	}
	bins, n, op, body := g.extent(1), g.length(), pick(g, names...), g.loopBody(0)
	return g.step([]int{bins}, fmt.Sprintf("%d times, bin = %s(term, bin) of the term %v", n, op, body), func(f *frame) []num {
		out, term := slices.Repeat([]num{f.kind}, bins), body.in(f)
		for i := range n {
			out[scramble(i)%bins] = term(i).call(op, out[scramble(i)%bins])
		}
		return out
	}, nil)
}

func (g *generator) loopOfSums() value {
	shape, column, body := g.shape(2, 2), g.access(), g.loopBody(1)
	weights := numbers(g.more, shape[1])
	sums := []reduction{{name: "Add", scalars: chain}, {name: "Sum", scalars: sum}, {name: "Norm", scalars: norm},
		{name: "LogSumExp", scalars: func(kind num, x []num) num { return logSumExp(kind, append(x, kind)) }},
		{name: "Dot", scalars: func(kind num, x []num) num { return dot(kind, x[:len(x)/2], x[(len(x)+1)/2:]) }},
		{name: "DotConst", scalars: func(kind num, x []num) num { return dotConst(kind, x, weights) }}}
	if !g.can(mayCall) {
		sums = sums[:1]
	}
	r := pick(g, sums...)
	return g.step(shape[:1], fmt.Sprintf("%s of %d terms %v, c = %v", r.name, shape[1], body, column), func(f *frame) []num {
		term, c := body.in(f), column.in(f)
		return tabulate(shape[0], func(i int) num {
			return r.scalars(f.kind, tabulate(shape[1], func(j int) num { return term(i*shape[1]+j, c(j)) }))
		})
	}, nil)
}

// damped returns the next state of a recurrence, which stays small and forgets its errors.
func damped(state, change num) num { return state.scale(0.5).add(change.squash().scale(0.25)) }

// recurrence carries a few states, each from one or more steps back.
func (g *generator) recurrence() value {
	states, lag, first := 1+g.intn(3), 1+g.intn(3), g.access()
	steps, bodies := g.length()/states, tabulate(states, func(int) loopBody { return g.loopBody(2) })
	kept := pick(g, states, states*(lag+steps))
	text := fmt.Sprintf("%d steps from %v, with c the last state and d at lag %d, of %v", steps, first, lag, bodies)
	return g.step([]int{kept}, text, func(f *frame) []num {
		out, changes := tabulate(states*lag, first.in(f)), mapped(bodies, func(b loopBody) func(int, ...num) num { return b.in(f) })
		for i := range steps {
			for _, change := range changes {
				last := out[len(out)-1]
				out = append(out, damped(last, change(i, last, out[len(out)-states*lag])))
			}
		}
		return out[len(out)-kept:]
	}, nil)
}

// stencil advances an array through time, with a boundary.
func (g *generator) stencil() value {
	n, first, body := max(g.extent(1), min(g.length(), 14)), g.access(), g.loopBody(2)
	steps, edge := min(g.extent(0), 1+(maxElements>>(2*g.depth))/n), pick(g, "decaying", "periodic", "constant")
	return g.step([]int{n}, fmt.Sprintf("%d steps from %v, with neighbours c and d and a %s edge, of %v", steps, first, edge, body), func(f *frame) []num {
		y, change := tabulate(n, first.in(f)), body.in(f)
		for t := range steps {
			wide := slices.Concat(y[n-1:], y, y[:1])
			if edge == "constant" {
				wide[0], wide[n+1] = y[0].like(0.5), y[0].like(0)
			}
			y = tabulate(n, func(i int) num {
				if i == 0 && edge == "decaying" {
					return y[0].scale(0.9)
				}
				return damped(y[i], change(t, wide[i], wide[i+2]))
			})
		}
		return y
	}, nil)
}

func (g *generator) irregular() value {
	n, first := min(g.length(), 60), g.access()
	bodies, back := tabulate(n, func(int) loopBody { return g.loopBody(2) }), tabulate(n, func(i int) int { return g.intn(i + 1) })
	return g.step([]int{n + 1}, fmt.Sprintf("from %v, with c the element %v and d the last, each of %v", first, back, bodies), func(f *frame) []num {
		out := tabulate(1, first.in(f))
		for i, body := range bodies {
			out = append(out, body.in(f)(i, out[back[i]], out[i]).squash())
		}
		return out
	}, nil)
}

func (g *generator) checkpoint() value {
	// A tight budget makes the reverse pass run steps again. It suits only steps that are all alike.
	tight, denied, budget := g.oneIn(2), permit(0), int64(1<<20)
	if tight {
		denied = mayCompare | mayCall // a selection records less when it selects a constant
	}
	start, params := g.operand(g.extent(0)%6), g.operand(g.extent(0)%4)
	n, steps, e := start.len(), g.length()%60+g.intn(4), g.expression(1+g.intn(2), 2+params.len(), denied)
	advance := func(state, params []num, i int) []num {
		weight := 1 / float64(i+2)
		if tight {
			i = 0
		}
		return tabulate(n, func(k int) num {
			return damped(state[k], e.eval(append([]num{state[k], state[(k+1)%n]}, params...), i).scale(weight))
		})
	}
	step := func(next, state, params []ad.Var, i int) { copy(next, vars(advance(ofVars(state), ofVars(params), i))) }
	if tight {
		budget = leastBudget(step, n, params.len())
	}
	text := fmt.Sprintf("Checkpoint of %v, %d steps in %d bytes, with states a and b and parameters %v, of %s", start, steps, budget, params, e.text)
	return g.step(start.shape, text, func(f *frame) []num {
		state := f.at(start)
		if f.kind.node != nil {
			for i := range steps {
				state = advance(state, f.at(params), i)
			}
			return state
		}
		v := vars(state)
		ad.Checkpoint(v, step, steps, vars(f.at(params)), budget)
		return ofVars(v)
	}, nil)
}

// leastBudget returns a little more than a checkpoint needs for one step.
func leastBudget(step ad.StepFunc, states, params int) int64 {
	tape, x := ad.NewTape(), slices.Repeat([]float64{0.7}, states+params)
	defer tape.Close()
	for budget := int64(64); ; budget += budget / 8 {
		_, err := tape.Gradient(slices.Clone(x), func(x []ad.Var) ad.Var {
			state := slices.Clone(x[:states])
			ad.Checkpoint(state, step, 1, x[states:], budget)
			return ad.Sum(state)
		}, x)
		if !errors.Is(err, ad.ErrTapeFull) {
			return budget + budget/8
		}
	}
}
