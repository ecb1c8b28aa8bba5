package adtest_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/oracle"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// compounded returns f as one compound operation.
func compounded(t TestingT, f Func, inputs int) Func {
	op, err := NewCompound("f", inputs, 1, func(y, x []Var) { y[0] = f(x) })
	require.NoError(t, err)
	return func(x []Var) Var { return op.Call(x...) }
}

func TestOracleCompound(t *testing.T) {
	for _, c := range ScalarCases(t) {
		CheckScalar(t, c, EagerGradient(t, compounded(t, OracleFunc(t, c.Op), len(c.Args)), oracle.Floats(c.Args)))
	}
}

func TestCompoundEdgeCases(t *testing.T) {
	for _, c := range edgeCases {
		if len(c.x) > 0 {
			t.Run(c.name, func(t *testing.T) {
				RequireClose(t, c.want, EagerGradient(t, compounded(t, c.f, len(c.x)), c.x), 1e-15)
			})
		}
	}
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		identity := compounded(t, func(x []Var) Var { return x[0] }, 1)
		assert.Equal(t, floats{3, 1}, gradient(t, identity, floats{3}))
		clamp := compounded(t, func(x []Var) Var { return x[0].Max(Const(0)) }, 1)
		assert.Equal(t, floats{0, 0}, gradient(t, func(x []Var) Var { return clamp(x).Sqrt() }, floats{-1}))
	})
}

func TestCompoundIsOneNodeAnOutput(t *testing.T) {
	square := compounded(t, ofOne(Var.Square), 1)
	body := func(y, x []Var) { y[0], y[1], y[2] = x[0].Mul(x[1]).Sin(), square(x[2:]).Add(x[0].Exp()), Const(4) }
	op, err := NewCompound("mix", 3, 3, body)
	require.NoError(t, err)
	using := func(apply VectorFunc) Func {
		return func(x []Var) Var {
			v, c := []Var{x[0], Const(2), x[1]}, []Var{Const(1), Const(2), Const(3)}
			apply(v, v)
			apply(c, c)
			return Dot(v, c)
		}
	}
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		RequireClose(t, EagerGradient(t, using(body), floats{1, 2}), gradient(t, using(op.Apply), floats{1, 2}), 1e-14)
	})

	tp := NewTestTape(t)
	x := []Var{tp.Var(1), tp.Var(2), tp.Var(3)}
	op.Apply(x, x)
	assert.Equal(t, [2]int{3 + 3, 4}, [2]int{tp.Stats().Nodes, tp.Stats().Edges})
	assert.Zero(t, testing.AllocsPerRun(10, func() { op.Apply(x, x) }))
	stale := x[0]
	tp.Reset()
	_ = RequirePanicsWith(t, ErrStale, func() { op.Apply(x, []Var{tp.Var(1), stale, Const(1)}) })
}

func TestBinaryCompoundChecksItsOperands(t *testing.T) {
	op, err := NewCompound("product", 2, 1, func(y, x []Var) { y[0] = x[0].Mul(x[1]) })
	require.NoError(t, err)
	tp := NewTestTape(t)
	stale := tp.Var(1)
	tp.Reset()
	x, foreign := tp.Var(3), NewTestTape(t).Var(1)
	for bad, want := range map[*Var]error{&stale: ErrStale, &foreign: ErrMixedTapes} {
		_ = RequirePanicsWith(t, want, func() { op.Call(x, *bad) })
		_ = RequirePanicsWith(t, want, func() { op.Call(*bad, x) })
	}
	_ = RequirePanicsWith(t, ErrShape, func() { op.Call(x) })
	tp.Backward(op.Call(op.Call(x, x), Const(2)))
	assert.Equal(t, 12.0, x.Adjoint())

	small := NewTape(WithMaxBytes(1 << 10))
	defer func() { require.NoError(t, small.Close()) }()
	_, err = small.Gradient(floats{0}, func(x []Var) Var {
		for y := x[0]; ; {
			y = op.Call(y, x[0])
		}
	}, floats{1})
	assert.ErrorIs(t, err, ErrTapeFull)
}

// Wide bodies spill and Asinh exits to Go, so neither can be a leaf.
func TestCompoundsShareATape(t *testing.T) {
	bodies := []Func{Rosenbrock, func(x []Var) Var { return Rosenbrock(x).Asinh() }}
	var direct, compiled []Func
	for _, n := range []int{2, 3, 100} {
		for _, body := range bodies {
			op := compounded(t, body, n)
			direct = append(direct, func(x []Var) Var { return body(x[:n]) })
			compiled = append(compiled, func(x []Var) Var { return op(x[:n]) })
		}
	}
	twice := func(terms []Func) Func {
		return func(x []Var) (sum Var) {
			for i := range 2 * len(terms) {
				sum = sum.Add(terms[i%len(terms)](x[i:]))
			}
			return sum
		}
	}
	x := Ramp(120, 0.3, 1e-3)
	RequireClose(t, EagerGradient(t, twice(direct), x), EagerGradient(t, twice(compiled), x), 1e-12)
}

func TestCompoundDoesNotLookLikeAChange(t *testing.T) {
	// Fused, a·b − 1 differs from the traced value in every digit.
	residual := compounded(t, ofTwo(func(a, b Var) Var { return a.Mul(b).AddConst(-1) }), 2)
	p := NewTestProgram(t, func(x []Var) Var { return residual(x[1:]).Add(relu(x)) }, floats{-1, 1 + 0x1p-30, 1 - 0x1p-30})
	assert.Equal(t, floats{6, 1, 3, 2}, ProgramGradient(t, p, floats{1, 2, 3}))
}

func TestBadCompoundBodies(t *testing.T) {
	build := func(f Func) error {
		_, err := NewCompound("f", 1, 1, func(y, x []Var) { y[0] = f(x) })
		return err
	}
	err, line := build(func(x []Var) Var { return Const(x[0].Value()) }), here()
	assert.ErrorIs(t, err, ErrTrace)
	assert.ErrorContains(t, err, fmt.Sprintf("compound_test.go:%d; use Where", line))
	assert.ErrorIs(t, build(func(x []Var) Var { return NewData(floats{1}).Vars(x)[0] }), ErrTrace)
	captured := NewTestTape(t).Var(1)
	assert.ErrorContains(t, build(func(x []Var) Var { return x[0].Mul(captured) }), "captures a variable")
	assert.ErrorContains(t, build(func([]Var) Var { return captured.Sin() }), "captures a variable")
	assert.ErrorIs(t, build(ofOne(func(x Var) Var {
		for {
			x = x.Sin()
		}
	})), ErrTapeFull)
	assert.ErrorContains(t, build(func(x []Var) Var {
		Loop(x, 1<<20, func(next, s []Var, _ Var) { next[0] = s[0].Sin() })
		return x[0]
	}), "a compound operation unrolls every loop")
}

func TestListingAndDOT(t *testing.T) {
	const name = "a \"name\" \\N &amp; <b>\n}"
	op, err := NewCompound(name, 2, 1, func(y, x []Var) { y[0] = x[0].Mul(x[1]).Sin() })
	require.NoError(t, err)
	primitive, err := NewOp(name, 1, 1, func(_, _, _ []float64) {})
	require.NoError(t, err)
	p := NewTestProgram(t, func(x []Var) Var { return primitive.Call(Rosenbrock(x)) }, Ramp(100, 0, 0.01))
	assert.Contains(t, op.Listing(), "= cos v2\n")
	assert.Contains(t, p.Listing(), "vector loop, 99 lanes\n")

	if _, err := exec.LookPath("dot"); err != nil || testing.Short() {
		t.Skip("needs Graphviz")
	}
	for _, text := range []string{op.DOT(), p.DOT()} {
		dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
		dot.Stdin = strings.NewReader(text)
		svg, err := dot.CombinedOutput()
		require.NoError(t, err, "%s", svg)
		assert.Contains(t, string(svg), `\N &amp;amp; &lt;b&gt;\n}`)
	}
}

func BenchmarkCompound(b *testing.B) {
	term, err := NewCompound("term", 2, 1, func(y, x []Var) {
		y[0] = x[1].Sub(x[0].Square()).Square().MulConst(100).Add(Const(1).Sub(x[0]).Square())
	})
	require.NoError(b, err)
	compound := func(x []Var) (sum Var) {
		for i := range len(x) - 1 {
			sum = sum.Add(term.Call(x[i], x[i+1]))
		}
		return sum
	}
	for name, f := range map[string]Func{"primitives": Rosenbrock, "compound": compound} {
		b.Run(name, func(b *testing.B) {
			tp, x, grad := NewTestTape(b), Ramp(1000, 0.3, 1e-3), make([]float64, 1000)
			for b.Loop() {
				_, err = tp.Gradient(grad, f, x)
			}
			require.NoError(b, err)
		})
	}
}
