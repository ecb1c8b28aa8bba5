package adtest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// boundaries give the cell i of a field, for any i near it.
var boundaries = map[string]func(u, x []Var, i int) Var{
	"zero":     func([]Var, []Var, int) Var { return Var{} },
	"constant": func(_, _ []Var, i int) Var { return Const(0.01 * float64(i)) },
	"periodic": func(u, _ []Var, i int) Var { return u[(i+len(u))%len(u)] },
	"clamped":  func(u, _ []Var, i int) Var { return u[min(max(i, 0), len(u)-1)] },
	"mirrored": func(u, _ []Var, i int) Var { return u[min(max(i, -i), 2*len(u)-2-i)] },
	"driven":   func(u, x []Var, i int) Var { return x[max(i, 0)%3].Mul(u[1]).Sin() },
}

// diffuse takes some steps of a nonlinear stencil of a given radius.
func diffuse(boundary func(u, x []Var, i int) Var, radius, steps int) Func {
	return func(x []Var) (loss Var) {
		u := x
		for range steps {
			at := func(i int) Var {
				if i < 0 || i >= len(u) {
					return boundary(u, x, i)
				}
				return u[i]
			}
			next := make([]Var, len(u))
			for i := range next {
				next[i] = u[i].Sin().Mul(x[i])
				for d := 1; d <= radius; d++ {
					next[i] = next[i].Add(at(i - d).Mul(u[i]).Sub(at(i + d)).MulConst(0.3 / float64(d)))
				}
				loss = loss.Add(next[i].Square())
			}
			u = next
		}
		return loss
	}
}

func TestStencilsAgreeWithTheTapeAtEveryBoundary(t *testing.T) {
	const n = 37
	x, v := Ramp(n, 0.3, 0.02), Ramp(n, -1, 0.1)
	for name, boundary := range boundaries {
		for _, radius := range []int{1, 2, 5} {
			t.Run(fmt.Sprint(name, radius), func(t *testing.T) {
				f := diffuse(boundary, radius, 4)
				p := NewTestProgram(t, f, Ramp(n, 0.1, 0.01))
				RequireClose(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-12)

				slope := func(x []Var) Var { return DotConst(Grad(f, x), v) }
				got := make([]float64, n)
				require.NoError(t, p.HessianVec(got, x, v))
				RequireClose(t, EagerGradient(t, slope, x)[1:], got, 1e-11)
			})
		}
	}
}
