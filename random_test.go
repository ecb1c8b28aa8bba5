package ad

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A generator builds a random function out of loops. Every choice comes from
// the seed, so the function is the same each time it runs. Values stay moderate
// and functions smooth or piecewise so, which lets results be compared tightly.
type generator struct {
	*rand.Rand
	arrays   [][]Var
	branches bool
	op       *Op
}

func randomFunc(seed uint64, branches bool, op *Op) Func {
	return func(x []Var) Var {
		g := &generator{rand.New(rand.NewPCG(seed, 0)), [][]Var{x}, branches, op}
		stages := []func() []Var{g.mapLoop, g.mapLoop, g.reduce, g.matrix, g.recurrence, g.stepping, g.irregular}
		for range 1 + g.IntN(5) {
			g.arrays = append(g.arrays, stages[g.IntN(len(stages))]())
		}
		var y Var
		for _, a := range g.arrays[1+g.IntN(len(g.arrays)-1):] {
			if g.IntN(4) == 0 {
				a = a[len(a)-1:]
			}
			for _, v := range a {
				y = y.Add(v)
			}
		}
		return g.expression(g.IntN(2), 1)([]Var{y.MulConst(0.01)}, 0)
	}
}

func (g *generator) length() int { return 1 + g.IntN([]int{4, 20, 70, 200}[g.IntN(4)]) }

// operand returns a way to pick an element for each iteration.
func (g *generator) operand() func(i int) Var {
	a, start := g.arrays[g.IntN(len(g.arrays))], g.IntN(1000)
	switch g.IntN(7) {
	case 0:
		return func(int) Var { return a[start%len(a)] }
	case 1:
		stride := g.IntN(9) - 3
		return func(i int) Var { return a[(start+100_000+i*stride)%len(a)] }
	case 2:
		return func(i int) Var { return a[scramble(start+i)%len(a)] }
	case 3:
		width := 1 + g.IntN(30)
		return func(i int) Var { return a[i/width%len(a)] }
	}
	return func(i int) Var { return a[(start%3+i)%len(a)] }
}

func scramble(i int) int { return int(uint32(i) * 0x9e3779b1 >> 12) }

// expression returns a function of some variables and an iteration number.
func (g *generator) expression(depth, variables int) func(v []Var, i int) Var {
	if depth == 0 {
		k := g.IntN(variables)
		return func(v []Var, _ int) Var { return v[k] }
	}
	a, b := g.expression(depth-1, variables), g.expression(g.IntN(depth), variables)
	salt, levels := g.IntN(1000), []int{1, 2, 1000}[g.IntN(3)]
	datum := func(i int) float64 { return float64((scramble(salt+i)%levels+salt)%1001) / 1000 }
	if levels == 2 {
		datum = func(i int) float64 { return float64(scramble(salt+i) % 2) }
	}
	forms := []func(a, b Var, c float64) Var{
		func(a, b Var, _ float64) Var { return a.Add(b).MulConst(0.5) },
		func(a, b Var, c float64) Var { return a.MulConst(c * 0.6).Sub(b.MulConst(0.4)) },
		func(a, b Var, _ float64) Var { return a.Mul(b).MulConst(0.5).Sin() },
		func(a, b Var, _ float64) Var { return a.Div(b.Square().AddConst(1.5)) },
		func(a, _ Var, c float64) Var { return a.AddConst(c).Tanh() },
		func(a, _ Var, _ float64) Var { return a.Neg().Sigmoid().PowConst(3) },
		func(a, b Var, c float64) Var { return Where(Const(c), a, b.Cos()) },
		func(a, b Var, _ float64) Var { return a.Sin().Max(b.Cos().MulConst(0.731)) },
		func(a, b Var, _ float64) Var { s := a.Sin(); return s.MulAdd(s, b.StopGradient().Cos()).MulConst(0.4) },
		func(a, _ Var, _ float64) Var { return a.Asinh().Cos().Exp().Log1p() },
		func(a, b Var, c float64) Var {
			if c > 0.5 {
				return a.Atan()
			}
			return b
		},
		func(a, b Var, _ float64) Var {
			v := []Var{a.Sin(), b}
			g.op.Apply(v, v)
			return v[0].Sub(v[1]).MulConst(0.5)
		},
		func(a, b Var, _ float64) Var {
			if g.branches && a.Less(Const(0.123)) {
				return b.Erf()
			}
			return a
		},
	}
	form := forms[g.IntN(len(forms))]
	return func(v []Var, i int) Var { return form(a(v, i), b(v, i), datum(i)) }
}

// body returns an expression in elements of earlier arrays and some more variables.
func (g *generator) body(more int) func(i int, v ...Var) Var {
	x, y := g.operand(), g.operand()
	e := g.expression(1+g.IntN(3), 2+more)
	return func(i int, v ...Var) Var { return e(append([]Var{x(i), y(i)}, v...), i) }
}

func (g *generator) mapLoop() []Var {
	out, body := make([]Var, g.length()), g.body(0)
	for i := range out {
		out[i] = body(i)
	}
	return out
}

func (g *generator) reduce() []Var {
	out, body, n, kind := make([]Var, 1+g.IntN(12)), g.body(0), g.length(), g.IntN(4)
	for i := range n {
		switch bin := &out[scramble(i)%len(out)]; kind {
		case 0:
			*bin = bin.Add(body(i).MulConst(0.05))
		case 1:
			*bin = body(i).MulConst(0.05).Sub(*bin)
		case 2:
			*bin = bin.Max(body(i).AddConst(1e-3 * math.Sqrt(float64(i+2))))
		default:
			*bin = bin.LogAddExp(body(i).AddConst(-4))
		}
	}
	return out
}

func (g *generator) matrix() []Var {
	out, terms := make([]Var, 1+g.IntN(25)), make([]Var, 1+g.IntN(25))
	x, body, combine := g.operand(), g.body(1), []Func{Sum, Norm, LogSumExp}[g.IntN(3)]
	for i := range out {
		for j := range terms {
			terms[j] = body(i*len(terms)+j, x(j))
		}
		out[i] = combine(terms).MulConst(0.1)
	}
	return out
}

// recurrence carries a few states, each from one or more steps back.
func (g *generator) recurrence() []Var {
	states, lag, keep := 1+g.IntN(3), 1+g.IntN(3), g.IntN(2) == 0
	var out []Var
	var bodies []func(int, ...Var) Var
	for first := g.operand(); len(out) < states*lag; {
		out = append(out, first(len(out)))
	}
	for range states {
		bodies = append(bodies, g.body(2))
	}
	for i := range g.length() {
		for _, body := range bodies {
			last := out[len(out)-1]
			out = append(out, body(i, last, out[len(out)-states*lag]).MulConst(0.4).Add(last.MulConst(0.4)))
		}
	}
	if keep {
		return out
	}
	return out[len(out)-states:]
}

// stepping advances an array through time, with a boundary.
func (g *generator) stepping() []Var {
	y, body := g.mapLoop(), g.body(2)
	y = y[:min(len(y), 30)]
	for step := range 1 + g.IntN(10) {
		next := []Var{y[0].MulConst(0.9)}
		for i := 1; i < len(y); i++ {
			next = append(next, y[i].MulConst(0.7).Add(body(step, y[i-1], y[(i+1)%len(y)]).MulConst(0.3)))
		}
		y = next
	}
	return y
}

func (g *generator) irregular() []Var {
	out := []Var{g.operand()(0)}
	for i := range g.length() {
		out = append(out, g.body(2)(i, out[g.IntN(len(out))], out[len(out)-1]))
	}
	return out
}

// checkRandomProgram compares a compiled random function with the eager tape,
// at the traced point and away from it.
func checkRandomProgram(t testingT, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	x := make([]float64, 1+random.IntN(60))
	move := func(by float64) {
		for i := range x {
			x[i] += by * (2*random.Float64() - 1)
		}
	}
	move(1)
	f := randomFunc(seed, seed%3 == 0, polarOp(t))
	var programs []*Program
	for _, opts := range backends {
		programs = append(programs, newTestProgram(t, f, x, opts...))
	}
	for _, by := range []float64{0, 1e-3, 1, 0, 0} {
		move(by)
		want := eagerGradient(t, f, x)
		for _, p := range programs {
			requireClose(t, want, programGradient(t, p, x), 1e-9)
			value, err := p.Value(x)
			require.NoError(t, err)
			requireClose(t, want[:1], floats{value}, 1e-9)
			if seed%3 != 0 {
				require.Zero(t, p.Stats().Fallbacks)
			}
		}
	}
}

func TestRandomPrograms(t *testing.T) {
	checkProperty(t, func(t *rapid.T) { checkRandomProgram(t, rapid.Uint64().Draw(t, "seed")) })
}

func FuzzCompile(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { checkRandomProgram(t, seed) })
}
