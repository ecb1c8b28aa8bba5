package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/oracle"
)

type (
	floats       = []float64
	gradientFunc = func(grad, x floats) (float64, error)
	// A mode prepares f, which must work at the point given.
	mode func(f ad.TensorFunc, at floats) gradientFunc
)

// inEveryMode runs a test with small matrices in line, and again through LAPACK.
func inEveryMode(t *testing.T, test func(*testing.T, mode)) {
	t.Run("inline", func(t *testing.T) { inEachEngine(t, test) })
	inlineOrder = 0
	defer func() { inlineOrder = maxInline }()
	t.Run("LAPACK", func(t *testing.T) { inEachEngine(t, test) })
}

func inEachEngine(t *testing.T, test func(*testing.T, mode)) {
	t.Run("eager", func(t *testing.T) {
		tape := ad.NewTape()
		defer tape.Close()
		test(t, func(f ad.TensorFunc, _ floats) gradientFunc {
			return func(grad, x floats) (float64, error) { return tape.TensorGradient(grad, f, x) }
		})
	})
	for name, opts := range map[string][]ad.Option{"compiled": nil, "interpreted": {ad.WithInterpreter()}} {
		t.Run(name, func(t *testing.T) {
			test(t, func(f ad.TensorFunc, at floats) gradientFunc {
				p, err := ad.CompileTensor(f, at, opts...)
				require.NoError(t, err)
				t.Cleanup(func() {
					assert.Zero(t, p.Stats().Fallbacks)
					assert.NoError(t, p.Close())
				})
				return p.Gradient
			})
		})
	}
}

// evaluate returns the value followed by the gradient.
func evaluate(t *testing.T, gradient gradientFunc, x floats) floats {
	t.Helper()
	grad := make(floats, len(x))
	value, err := gradient(grad, x)
	require.NoError(t, err)
	return append(floats{value}, grad...)
}

func requireClose(t *testing.T, want, got floats, tol float64) {
	t.Helper()
	require.Len(t, got, len(want))
	for i, w := range want {
		require.InDelta(t, w, got[i], tol*max(1, math.Abs(w)), "element %d", i)
	}
}

func scaled(x floats, by float64) floats { return ad.ConstTensor(x).MulConst(by).Values(nil) }

func TestOracleLinalg(t *testing.T) {
	cases, err := oracle.Read[oracle.ArrayCase]("../testdata", "array.jsonl")
	require.NoError(t, err)
	ops := map[string]func(a, b ad.Tensor) ad.Tensor{
		"cholesky": func(a, _ ad.Tensor) ad.Tensor { return Cholesky(a) },
		"logdet":   func(a, _ ad.Tensor) ad.Tensor { return LogDet(a) },
		"solve":    Solve,
	}
	cases = slices.DeleteFunc(cases, func(c oracle.ArrayCase) bool { return ops[c.Op] == nil })
	require.NotEmpty(t, cases)
	inEveryMode(t, func(t *testing.T, prepare mode) {
		for i, c := range cases {
			t.Run(fmt.Sprint(c.Op, i), func(t *testing.T) {
				var params ad.Params
				var in [2]ad.Param
				var x floats
				output, cotangent := oracle.Floats(c.Output.Data), ad.ConstTensor(oracle.Floats(c.Cotangent.Data))
				want := ad.ConstTensor(output).Dot(cotangent).Values(nil)
				for k, input := range c.Inputs {
					in[k], x = params.Add(fmt.Sprint(k), input.Shape...), append(x, oracle.Floats(input.Data)...)
					want = append(want, oracle.Floats(c.Grads[k].Data)...)
				}
				op := func(x ad.Tensor) ad.Tensor { return ops[c.Op](in[0].In(x), in[1].In(x)) }
				y := op(ad.ConstTensor(x))
				require.Equal(t, c.Output.Shape, y.Shape())
				requireClose(t, output, y.Values(nil), 1e-11)

				f := func(x ad.Tensor) ad.Tensor { return op(x).Reshape(len(output)).Dot(cotangent) }
				requireClose(t, want, evaluate(t, prepare(f, scaled(x, 1.5)), x), 1e-11)
				requireClose(t, want[1:], ad.TensorGrad(f, ad.ConstTensor(x)).Values(nil), 1e-11)
			})
		}
	})
}

// objectives returns functions of an [n n] matrix followed by an [n 2] one, a
// point at which the first is well conditioned, and a direction.
func objectives(n int) (fs map[string]ad.TensorFunc, x, v floats) {
	var params ad.Params
	a, b := params.Add("a", n, n), params.Add("b", n, 2)
	random := rand.New(rand.NewPCG(1, uint64(n)))
	for range params.Len() {
		x, v = append(x, random.Float64()-0.5), append(v, random.Float64()-0.5)
	}
	for i := range n {
		x[i*n+i] += float64(n)
	}
	return map[string]ad.TensorFunc{
		"Cholesky":       func(x ad.Tensor) ad.Tensor { return Cholesky(a.In(x)).AddConst(0.3).Sin().Sum() },
		"LogDet":         func(x ad.Tensor) ad.Tensor { return LogDet(a.In(x)).Square() },
		"Solve":          func(x ad.Tensor) ad.Tensor { return Solve(a.In(x), b.In(x)).Exp().Sum() },
		"SolveLower":     func(x ad.Tensor) ad.Tensor { return SolveLower(a.In(x), b.In(x)).Exp().Sum() },
		"SolveUpper":     func(x ad.Tensor) ad.Tensor { return SolveUpper(a.In(x), x.Slice(1, n+1)).Exp().Sum() },
		"LogDetDefinite": func(x ad.Tensor) ad.Tensor { return LogDetDefinite(a.In(x)).Square() },
		"Solve vector":   func(x ad.Tensor) ad.Tensor { return Solve(a.In(x), x.Slice(1, n+1)).Exp().Sum() },
	}, x, v
}

func TestHigherDerivativesMatchDifferences(t *testing.T) {
	inEveryMode(t, func(t *testing.T, prepare mode) {
		for _, size := range []struct{ n, orders int }{{1, 2}, {3, 3}, {70, 1}} { // 70 is past LAPACK's block size
			if size.n > maxInline && (inlineOrder > 0 || testing.Short()) {
				continue
			}
			fs, x, v := objectives(size.n)
			direction := ad.ConstTensor(v)
			along := func(h float64) floats { return ad.ConstTensor(x).Add(direction.MulConst(h)).Values(nil) }
			for name, f := range fs {
				for order := 1; order <= size.orders; order++ {
					t.Run(fmt.Sprint(name, size.n, order), func(t *testing.T) {
						const h = 1e-5
						gradient := prepare(f, x)
						ahead, behind := ad.ConstTensor(evaluate(t, gradient, along(h))), ad.ConstTensor(evaluate(t, gradient, along(-h)))
						want, lower := ahead.Sub(behind).MulConst(0.5/h).Values(nil), f
						_, tangent := ad.TensorTangent(f, ad.ConstTensor(x), direction)
						requireClose(t, want[:1], tangent.Values(nil), 1e-6)
						f = func(x ad.Tensor) ad.Tensor { return ad.TensorGrad(lower, x).Dot(direction) }
						requireClose(t, want, evaluate(t, prepare(f, along(0.1)), x), 1e-6)
					})
					if testing.Short() {
						break
					}
				}
			}
		}
	})
}

func TestOutsideTheDomain(t *testing.T) {
	solve := func(a ad.Tensor) ad.Tensor { return Solve(a, a.Row(0)) }
	identity := floats{1, 0, 0, 0, 1, 0, 0, 0, 1}
	singular := []floats{make(floats, 9), {1, 2, 3, 4, 5, 6, 7, 8, 9}, {2, 2, 0, 2, 2, 0, 0, 0, 1}, {.1, .2, .3, .4, .5, .6, .7, .8, .9}}
	inEveryMode(t, func(t *testing.T, prepare mode) {
		for name, op := range map[string]ad.TensorFunc{"Cholesky": Cholesky, "LogDet": LogDet, "Solve": solve} {
			gradient := prepare(func(x ad.Tensor) ad.Tensor { return op(x.Reshape(3, 3)).Sum() }, identity)
			want, bad := evaluate(t, gradient, identity), singular
			if name == "Cholesky" {
				bad = append(bad, scaled(identity, -1), floats{1, 2, 0, 2, 1, 0, 0, 0, 1})
			}
			for _, a := range bad {
				_, err := gradient(make(floats, 9), a)
				require.ErrorIs(t, err, ad.ErrDomain, "%s of %v", name, a)
				require.ErrorContains(t, err, name+" of [3 3]")
				require.Equal(t, want, evaluate(t, gradient, identity))
			}
			for _, v := range (floats{math.NaN(), math.Inf(1)}) {
				got := evaluate(t, gradient, floats{1, 0, 0, v, 1, 0, 0, 0, 1})
				require.True(t, math.IsNaN(got[0]) && math.IsNaN(got[1]), "%s gives %v", name, got)
			}
		}
	})
}

func TestBadScalingIsNoError(t *testing.T) {
	a := ad.ConstTensor(floats{4e200, 2, 2, 2e-200}, 2, 2)
	assert.InDelta(t, math.Log(4), LogDet(a).Scalar().Value(), 1e-12)
	assert.InEpsilon(t, 1e-100, Cholesky(a).At(1, 1).Value(), 1e-14)
	assert.InEpsilon(t, 1e200, Solve(a, ad.ConstTensor(floats{0, 1})).At(1).Value(), 1e-14)
	assert.InEpsilon(t, -1074*math.Ln2, LogDet(ad.ConstTensor(floats{0x1p-1074}, 1, 1)).Scalar().Value(), 1e-14)
}

func TestBadShapes(t *testing.T) {
	for name, f := range map[string]ad.TensorFunc{
		"Cholesky of [2 3]":          func(x ad.Tensor) ad.Tensor { return Cholesky(x.Reshape(2, 3)) },
		"LogDet of [6]":              LogDet,
		"LogDet of []":               func(x ad.Tensor) ad.Tensor { return LogDet(x.Sum()) },
		"Solve of [3 2] and [3]":     func(x ad.Tensor) ad.Tensor { return Solve(x.Reshape(3, 2), x.Slice(0, 3)) },
		"Solve of [2 2] and [6]":     func(x ad.Tensor) ad.Tensor { return Solve(x.Slice(0, 4).Reshape(2, 2), x) },
		"Solve of [2 2] and []":      func(x ad.Tensor) ad.Tensor { return Solve(x.Slice(0, 4).Reshape(2, 2), x.Sum()) },
		"Solve of [2 2] and [2 3 1]": func(x ad.Tensor) ad.Tensor { return Solve(x.Slice(0, 4).Reshape(2, 2), x.Reshape(2, 3, 1)) },
		"Dense: wrong shape":         func(x ad.Tensor) ad.Tensor { Dense(x); return x },
		"VecDense: wrong shape":      func(x ad.Tensor) ad.Tensor { VecDense(x.Sum()); return x },
	} {
		_, err := ad.CompileTensor(f, make(floats, 6))
		assert.ErrorIs(t, err, ad.ErrShape)
		assert.ErrorContains(t, err, name)
	}
}

func TestEmptyMatrices(t *testing.T) {
	f := func(x ad.Tensor) ad.Tensor {
		none := x.Slice(0, 0)
		a := none.Reshape(0, 0)
		return ad.AddAll(x.Sum(), LogDet(a), Cholesky(a).Sum(), Solve(a, none).Sum(),
			Solve(a, none.Reshape(0, 3)).Sum(), Solve(x.Reshape(1, 1), none.Reshape(1, 0)).Sum())
	}
	inEveryMode(t, func(t *testing.T, prepare mode) {
		assert.Equal(t, floats{2, 1}, evaluate(t, prepare(f, floats{3}), floats{2}))
	})
}

func TestUnusedResultsDoNotPoison(t *testing.T) {
	inEveryMode(t, func(t *testing.T, prepare mode) {
		b := ad.ConstTensor(floats{2, math.Inf(1), 4, math.NaN()}, 2, 2)
		x := floats{2, 0, 0, 4}
		column := func(x ad.Tensor) ad.Tensor { return Solve(x.Reshape(2, 2), b).Narrow(1, 0, 1).Sum() }
		requireClose(t, floats{2, -0.5, -0.5, -0.25, -0.25}, evaluate(t, prepare(column, x), x), 1e-15)

		untaken := func(x ad.Tensor) ad.Tensor {
			a := x.Reshape(2, 2).AddConst(math.NaN())
			return x.Row(1).Where(ad.AddAll(LogDet(a), Cholesky(a).Sum(), Solve(a, b).Sum()), x.Sum())
		}
		assert.Equal(t, floats{6, 1, 1, 1, 1}, evaluate(t, prepare(untaken, x), x))
	})
}

func TestWarmOperationsDoNotAllocate(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	inEveryMode(t, func(t *testing.T, prepare mode) {
		fs, x, grad := objectives(12)
		if inlineOrder > 0 {
			fs, x, grad = objectives(4)
		}
		s, values := springs(t, 2, 0)
		a := ad.ConstTensor(values)
		fs["sparse"] = func(x ad.Tensor) ad.Tensor { return s.Solve(a, x.Slice(0, 2)).Sum() }
		for name, f := range fs {
			gradient := prepare(f, x)
			assert.Zero(t, testing.AllocsPerRun(5, func() {
				x[0] += 0.1
				_, err := gradient(grad, x)
				require.NoError(t, err)
			}), name)
		}
	})
}

func TestConversions(t *testing.T) {
	tape := ad.NewTape()
	defer tape.Close()
	m := mat.NewDense(3, 3, floats{1, 2, 3, 4, 5, 6, 7, 8, 9})
	for _, want := range []mat.Matrix{m, m.T(), m.Slice(1, 3, 0, 2), mat.NewDiagDense(2, floats{1, 2}), mat.NewSymDense(2, floats{1, 2, 0, 3}), new(mat.Dense)} {
		assert.True(t, mat.Equal(want, Dense(FromMatrix(tape, want))))
		assert.True(t, mat.Equal(want, Dense(FromMatrix(nil, want))))
	}
	assert.True(t, VecDense(FromVector(nil, new(mat.VecDense))).IsEmpty())
	assert.Equal(t, floats{2, 5, 8}, FromVector(nil, m.ColView(1).(*mat.VecDense).TVec()).Values(nil))

	a, x := FromMatrix(tape, m.Slice(0, 2, 0, 3)), FromVector(tape, m.ColView(1))
	m.Zero()
	y := a.MatVec(x)
	tape.TensorBackward(y, floats{1, -1})
	assert.Equal(t, mat.NewVecDense(2, floats{36, 81}), VecDense(y))
	assert.Equal(t, mat.NewDense(2, 3, floats{2, 5, 8, -2, -5, -8}), DenseAdjoint(a))
	assert.Equal(t, mat.NewVecDense(3, floats{-3, -3, -3}), VecDenseAdjoint(x))
}
