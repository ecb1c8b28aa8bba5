package adtest_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func vector(values ...float64) Tensor { return ConstTensor(values) }

func TestStreamEdgeCases(t *testing.T) {
	cases := map[string]struct {
		f       TensorFunc
		x, want []float64
	}{
		"maximum with a tie":  {func(x Tensor) Tensor { return Over(x).Reduce(Var.Max, -inf) }, floats{2, 2, 1}, floats{2, 1, 0, 0}},
		"tie with neutral":    {func(x Tensor) Tensor { return Over(x).Reduce(Var.Max, 0) }, floats{0, 0}, floats{0, 1, 0}},
		"product with a zero": {func(x Tensor) Tensor { return Over(x).Reduce(Var.Mul, 1) }, floats{0, 2, 3}, floats{0, 6, 0, 0}},
		"product underflows": {
			func(x Tensor) Tensor { return Over(x).Reduce(Var.Mul, 1).MulConst(0x1p600) },
			floats{0x1p-600, 0x1p-600}, floats{0, 1, 1},
		},
		"Hessian of a product": {func(x Tensor) Tensor {
			return TensorGrad(func(x Tensor) Tensor { return Over(x).Reduce(Var.Mul, 1) }, x).Row(0)
		}, floats{0, 2, 3}, floats{6, 0, 3, 2}},
		"running products": {func(x Tensor) Tensor { return Over(x).Scan(Var.Mul).Sum() }, floats{2, 3, 0}, floats{8, 4, 2, 6}},
		"last write wins":  {func(x Tensor) Tensor { return Over(x).Scatter(vector(9), []int{0, 0}) }, floats{2, 3}, floats{3, 0, 1}},
		"no indices":       {func(x Tensor) Tensor { return Over(vector()).Scatter(x, nil).Dot(vector(1, 2)) }, floats{2, 3}, floats{8, 1, 2}},
		"product histogram": {
			func(x Tensor) Tensor { return Over(x).Histogram(Var.Mul, vector(1), []int{0, 0}) }, floats{2, 3}, floats{6, 3, 2},
		},
		"ignored NaN": {func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { return e[0].Sqrt() }).Histogram(Var.Add, vector(1), []int{math.MinInt, 0, math.MaxInt})
		}, floats{-1, 4, 0}, floats{3, 0, 0.25, 0}},
		"untaken side": {func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { return Where(e[0].Step(Var{}), e[0].Sqrt(), Var{}) }).Reduce(Var.Add, 0)
		}, floats{-1, 4}, floats{2, 0, 0.25}},
		"empty": {func(x Tensor) Tensor {
			return Range(0).Map(func(i []Var) Var { return x.Take(i[0]) }).Reduce(Var.Mul, 1)
		}, floats{2}, floats{1, 0}},
	}
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) { RequireClose(t, c.want, gradient(t, c.f, c.x), 1e-14) })
		}
	})
}

// loopOver is Map and Collect on scalars.
func loopOver(x Tensor, f Func) Tensor {
	y := x.Vars(nil)
	for i := range y {
		y[i] = f([]Var{y[i]})
	}
	return TensorOf(y, x.Shape()...)
}

// requireSameGradient compares two functions in every mode.
func requireSameGradient(t *testing.T, want, got TensorFunc, x []float64) {
	t.Helper()
	expected := EagerTensorGradient(t, weighed(want), x)
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		RequireClose(t, expected, gradient(t, weighed(got), x), 1e-11)
	})
}

func TestMapBodies(t *testing.T) {
	primitive, err := NewOp("cube", 2, 1, func(y, jac, x []float64) {
		y[0], jac[0], jac[1] = x[0]*x[0]*x[0]*x[1], 3*x[0]*x[0]*x[1], x[0]*x[0]*x[0]
	})
	require.NoError(t, err)
	compound, err := NewCompound("bump", 2, 1, func(y, x []Var) { y[0] = x[0].Mul(x[1]).Square().Neg().Exp() })
	require.NoError(t, err)
	for name, body := range map[string]func(e Var, x Tensor) Var{
		"identity":  func(e Var, _ Tensor) Var { return e },
		"constant":  func(Var, Tensor) Var { return Const(3) },
		"captured":  func(_ Var, x Tensor) Var { return x.At(2) },
		"powers":    func(e Var, _ Tensor) Var { return e.PowConst(3).Add(e.PowConst(1.5)) },
		"primitive": func(e Var, x Tensor) Var { return primitive.Call(e, x.At(1)) },
		"compound":  func(e Var, x Tensor) Var { return compound.Call(e, x.At(1)) },
		"slices":    func(e Var, x Tensor) Var { return LogSumExp([]Var{e, x.At(0), Dot([]Var{e, e}, []Var{e, x.At(1)})}) },
		"tensors":   func(e Var, x Tensor) Var { return x.Mul(e.Tensor()).LogSumExp().Scalar() },
		"sub-slice": func(e Var, x Tensor) Var { return x.Slice(2, 5).Take(e.Step(Const(0.7)).AddConst(1)).Mul(e) },
		"Grad": func(e Var, x Tensor) Var {
			return Grad(func(z []Var) Var { return z[0].Mul(e).Mul(x.At(0)).Sin() }, []Var{e})[0]
		},
		"inner stream": func(e Var, x Tensor) Var {
			return Over(x).Map(func(z []Var) Var { return z[0].Mul(e).Cos() }).Reduce(Var.Mul, 1).Scalar()
		},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(x Tensor) Func { return func(e []Var) Var { return body(e[0], x) } }
			requireSameGradient(t,
				func(x Tensor) Tensor { y := loopOver(x, at(x)); return Concat(0, y, y.Sum().Reshape(1)) },
				func(x Tensor) Tensor {
					s := Over(x).Map(at(x))
					return Concat(0, s.Collect(), s.Reduce(Var.Add, 0).Reshape(1))
				}, Ramp(7, 0.3, 0.125))
		})
	}
}

func TestRangeWithTake(t *testing.T) {
	requireSameGradient(t,
		func(x Tensor) Tensor { return x.Slice(1, 10).Mul(x.Slice(0, 9)).Mul(ConstTensor(Ramp(9, 0, 1))) },
		func(x Tensor) Tensor {
			return Range(9).Map(func(i []Var) Var { return x.Take(i[0].AddConst(1)).Mul(x.Take(i[0])).Mul(i[0]) }).Collect()
		}, Ramp(10, -1, 0.3))
}

func TestChainedMaps(t *testing.T) {
	const maxStages = 8 // that are fused
	for _, n := range []int{2, maxStages + 1, 2*maxStages + 1} {
		step := func(x Tensor) VectorFunc {
			return func(y, e []Var) { y[0], y[1] = e[1].Sin(), e[0].Add(e[1].Mul(x.At(0))) }
		}
		requireSameGradient(t, func(x Tensor) Tensor {
			return loopOver(x, func(e []Var) Var {
				e = []Var{e[0], e[0]}
				for range n {
					step(x)(e, slices.Clone(e))
				}
				return e[0].Mul(e[1])
			}).Sum()
		}, func(x Tensor) Tensor {
			s := Over(x, x)
			for range n {
				s = s.MapTuple(2, step(x))
			}
			return s.Map(func(e []Var) Var { return e[0].Mul(e[1]) }).Reduce(Var.Add, 0)
		}, Ramp(6, 0.1, 0.1))
	}
}

func TestMapRows(t *testing.T) {
	bodies := map[string]func(row, w Tensor) Tensor{
		"row":        func(row, _ Tensor) Tensor { return row },
		"captured":   func(_, w Tensor) Tensor { return w.Row(1) },
		"reductions": func(row, w Tensor) Tensor { return row.Sub(row.Greatest()).Mul(w.Row(0)).LogSoftmax().Mul(row.Norm()) },
		"MatVec":     func(row, w Tensor) Tensor { return w.MatVec(row).Tanh() },
		"MatMul":     func(row, w Tensor) Tensor { return w.MatMul(row.BroadcastAlong(1, 3)) },
		"Gather":     func(row, _ Tensor) Tensor { return row.Gather([]int{1, 0, 1}).Square() },
		"scalars": func(row, w Tensor) Tensor {
			return Rosenbrock(row.Vars(nil)).Mul(w.At(1, 1)).Tensor()
		},
		"Take": func(row, _ Tensor) Tensor {
			return Range(row.Len()).Map(func(i []Var) Var { return row.Take(Const(float64(row.Len() - 1)).Sub(i[0])).Mul(i[0]) }).Collect()
		},
		"nearest": func(row, w Tensor) Tensor {
			return MapRows(func(c []Tensor) Tensor { return c[0].Sub(row).Square().Sum() }, w).Least()
		},
		"TensorGrad": func(row, w Tensor) Tensor {
			return TensorGrad(func(z Tensor) Tensor { return w.MatVec(z).LogSumExp() }, row)
		},
	}
	for _, shape := range [][2]int{{40, 3}, {2, 70}, {1, 2}} {
		rows, columns := shape[0], shape[1]
		x := Ramp((rows+2)*columns, 1, 1)
		for i := range x {
			x[i] = math.Sin(x[i] * x[i])
		}
		for name, body := range bodies {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
				split := func(x Tensor) (m, w Tensor) {
					x = x.Reshape(rows+2, columns)
					return x.Slice(2, rows+2), x.Slice(0, 2)
				}
				requireSameGradient(t, func(x Tensor) Tensor {
					m, w := split(x)
					var all []Var
					for i := range rows {
						all = body(m.Row(i), w).Vars(all)
					}
					return TensorOf(all)
				}, func(x Tensor) Tensor {
					m, w := split(x)
					return MapRows(func(r []Tensor) Tensor { return body(r[0], w) }, m)
				}, x)
			})
		}
	}
}

// Many rows are run in tiles, of which the last is short.
func TestMapRowsInTiles(t *testing.T) {
	const rows = 2*1024 + 1
	body := func(row Tensor) Tensor {
		return row.BroadcastAlong(0, 2).Permute(1, 0).Sin().Greatest(0).Mul(row.Take(row.At(0).Step(Var{})).Tensor())
	}
	x := Ramp(3*rows, 1, 1)
	for i := range x {
		x[i] = math.Sin(x[i])
	}
	requireSameGradient(t, func(x Tensor) Tensor {
		var all []Var
		for i := range rows {
			all = body(x.Slice(3*i, 3*i+3)).Vars(all)
		}
		return TensorOf(all)
	}, func(x Tensor) Tensor {
		return MapRows(func(r []Tensor) Tensor { return body(r[0]) }, x.Reshape(rows, 3))
	}, x)
}

func TestSparseReverseOfMap(t *testing.T) {
	const n = 1024 // enough for the reverse to go row by row
	maps := map[string]TensorFunc{
		"tuples": func(x Tensor) Tensor {
			return Over(x, x.Neg()).MapTuple(2, func(y, e []Var) { y[0], y[1] = e[0].Mul(x.At(3)).Exp(), e[1].Mul(e[0]).Tanh() }).Collect()
		},
		"range": func(x Tensor) Tensor {
			return Range(n).Map(func(i []Var) Var { return x.Take(Const(n - 1).Sub(i[0])).Mul(i[0]).Sin() }).Collect()
		},
		"rows": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return r[0].Mul(x.Slice(4, 6)).LogSoftmax() }, x.Reshape(n/2, 2))
		},
	}
	for name, f := range maps {
		t.Run(name, func(t *testing.T) {
			few := func(x Tensor) Tensor {
				y := f(x)
				y = y.Reshape(y.Len())
				return y.At(2).Add(y.At(3).MulConst(2)).Add(y.At(y.Len() - 1).MulConst(3)).Tensor()
			}
			x := Ramp(n, -1, 0.002)
			p, err := CompileTensor(few, x)
			require.NoError(t, err)
			defer func() { require.NoError(t, p.Close()) }()
			RequireClose(t, ProgramGradient(t, p, x), EagerTensorGradient(t, few, x), 1e-12)
		})
	}
}

func TestSparseReverseVisitsOnlyUsedRows(t *testing.T) {
	var calls int
	counted, err := NewOp("counted", 1, 1, func(y, jac, x []float64) { calls, y[0], jac[0] = calls+1, 2*x[0], 2 })
	require.NoError(t, err)
	tp := NewTestTape(t)
	x := tp.Tensor(Ramp(1000, 0, 1))
	y := Over(x).Map(func(e []Var) Var { return counted.Call(e[0]) }).Collect()
	calls = 0
	tp.Backward(y.At(7).Add(y.At(900)))
	require.Equal(t, 2, calls)
	require.Equal(t, 2.0, x.At(900).Adjoint())
}

func TestOneClosureWithChangingStructure(t *testing.T) {
	x := NewTestTape(t).Tensor(floats{2})
	for power := range 5 {
		y := Over(x).Map(func(e []Var) Var {
			y := Const(1)
			for range power {
				y = y.Mul(e[0])
			}
			return y
		}).Collect()
		require.Equal(t, math.Ldexp(1, power), y.Scalar().Value())
	}
}

func TestStreamsOnManyGoroutines(t *testing.T) {
	var wg sync.WaitGroup
	for g := range 4 {
		tp, c := NewTestTape(t), float64(g)
		wg.Add(1)
		go func() {
			defer wg.Done()
			for range 20 {
				grad := make([]float64, 3)
				_, err := tp.TensorGradient(grad, func(x Tensor) Tensor {
					return Over(x).Map(func(e []Var) Var { return e[0].MulConst(c) }).Scan(Var.Add).Sum()
				}, floats{1, 2, 3})
				assert.NoError(t, err)
				assert.Equal(t, []float64{3 * c, 2 * c, c}, grad)
			}
		}()
	}
	wg.Wait()
}

func TestFusedTapeDoesNotGrow(t *testing.T) {
	size := func(n int) TapeStats {
		tp, p := NewTestTape(t), newDecayProblem(n)
		_, err := tp.TensorGradient(make([]float64, len(p.x)), p.mapReduce(), p.x)
		require.NoError(t, err)
		return tp.Stats()
	}
	require.Equal(t, size(1000), size(100_000))
}

func TestStreamsDoNotAllocate(t *testing.T) {
	indices := []int{0, 3, 3, -1, 2, 1, 0, 5}
	for name, f := range map[string]TensorFunc{
		"chain": func(x Tensor) Tensor {
			c := x.At(0)
			return Over(x, x).MapTuple(2, func(y, e []Var) { y[0], y[1] = e[0].Mul(c), e[1] }).
				Map(func(e []Var) Var { return e[0].Mul(e[1]) }).Collect().Sum()
		},
		"Reduce": func(x Tensor) Tensor {
			c := x.At(0)
			return Range(8).Map(func(i []Var) Var { return x.Take(i[0]) }).Reduce(func(a, b Var) Var { return a.Mul(b).Mul(c) }, 1)
		},
		"tuples": func(x Tensor) Tensor {
			return Over(x, x).ScanTuple(LinearOperator).Sum().Add(Over(x, x).ReduceTuple(LinearOperator, 1, 0).Sum())
		},
		"bins": func(x Tensor) Tensor {
			return Over(x).Histogram(Var.Mul, Over(x).Histogram(Var.Max, Over(x).Scatter(x, indices), indices), indices).Sum()
		},
		"tensors in a body": func(x Tensor) Tensor {
			return Over(x).Map(func(e []Var) Var { return x.Mul(e[0].Tensor()).Sum().Scalar() }).Reduce(Var.Add, 0)
		},
		"MapRows": func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor {
				return Over(r[0]).Map(func(e []Var) Var { return e[0].Mul(x.At(1)).AddConst(2) }).Reduce(Var.Mul, 1)
			}, x.Reshape(4, 2)).Sum()
		},
	} {
		t.Run(name, func(t *testing.T) {
			tp, x, grad := NewTestTape(t), Ramp(8, 1, 0.1), make([]float64, 8)
			// The least of several, as a pool may drop what it holds.
			least := inf
			for i := 0; i < 1000 && least > 0; i++ {
				least = min(least, testing.AllocsPerRun(1, func() {
					if _, err := tp.TensorGradient(grad, f, x); err != nil {
						t.Error(err)
					}
				}))
			}
			require.Zero(t, least)
		})
	}
}

// A matrix product is a call of Go code, which a map makes once for each row.
func TestProductsInsideMapRows(t *testing.T) {
	const n = 5
	square := func(a Tensor) Tensor { return a.Reshape(n, n) }
	type mapper = func(f func([]Tensor) Tensor, tensors ...Tensor) Tensor
	inTurn := func(f func([]Tensor) Tensor, tensors ...Tensor) Tensor {
		var ys []Tensor
		for i := range tensors[0].Dim(0) {
			ys = append(ys, f([]Tensor{tensors[0].Row(i)}).BroadcastAlong(0, 1))
		}
		return Concat(0, ys...)
	}
	for name, f := range map[string]func(each mapper, x Tensor) Tensor{
		"part of a row": func(each mapper, x Tensor) Tensor {
			return each(func(r []Tensor) Tensor { return r[0].Row(0).MatMul(r[0].Row(1)) }, x.Reshape(3, 2, n, n))
		},
		"every pair of rows": func(each mapper, x Tensor) Tensor {
			rows := x.Reshape(6, n*n)
			return each(func(a []Tensor) Tensor {
				return each(func(b []Tensor) Tensor { return square(a[0]).MatMul(square(b[0])) }, rows.Slice(0, 2))
			}, rows.Slice(3, 6))
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := Ramp(6*n*n, -0.5, 0.01)
			want := EagerTensorGradient(t, func(x Tensor) Tensor { return f(inTurn, x).Sin().Sum() }, x)
			mapped := func(x Tensor) Tensor { return f(MapRows, x).Sin().Sum() }
			InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) { RequireClose(t, want, gradient(t, mapped, x), 1e-10) })
			requireHessian(t, NewTestTensorProgram(t, mapped, x), x, differenceHessian(t, mapped, x), 1e-5)
		})
	}
}
