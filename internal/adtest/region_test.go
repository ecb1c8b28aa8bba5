package adtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
	"github.com/ad/ad/linalg"
)

var zero Var

// newton returns the square root of a, which must be positive, by iteration.
func newton(a Var) Var {
	s := []Var{Const(1)}
	While(s, math.MaxInt32/4096, func(s []Var) bool { return !s[0].Square().Sub(a).Abs().LessEq(Const(1e-13)) },
		func(next, s []Var) { next[0] = s[0].Add(a.Div(s[0])).MulConst(0.5) })
	return s[0]
}

func huber(r Var) Var {
	if r.Abs().Less(Const(1)) {
		return r.Square().MulConst(0.5)
	}
	return r.Abs().AddConst(-0.5)
}

// positiveOnly returns operations of each kind that square their input, and panic unless it is positive.
func positiveOnly(t *testing.T) (rule *Op, tensor *TensorOp) {
	square := func(x float64) float64 {
		if !(x > 0) {
			t.Errorf("an operation is called with %v", x)
		}
		return x * x
	}
	rule, err := NewRuleOp("square", 1, 1, func(y, x []float64) { y[0] = square(x[0]) },
		func(jac, _, x []Var) { jac[0] = rule.Call(x[0]).Div(x[0]).MulConst(2) })
	require.NoError(t, err)
	tensor = NewTensorOp(TensorRule{
		Name:  "square",
		Shape: func([][]int) ([]int, error) { return nil, nil },
		Eval:  func(out []float64, in [][]float64, _ [][]int) error { out[0] = square(in[0][0]); return nil },
		Reverse: func(d []Tensor, adjoint, _ Tensor, x []Tensor) {
			d[0] = adjoint.Mul(tensor.Apply(x[0]).Div(x[0])).MulConst(2)
		},
	})
	return rule, tensor
}

// regionCases returns functions of three inputs that have every derivative at regionPoints.
func regionCases(t *testing.T) map[string]Func {
	table, series := ConstTensor(floats{3, 1, 4, 1, 5}), NewData(floats{0.5, -1, 2, 0.25})
	rule, tensor := positiveOnly(t)
	clipped, err := NewCompound("clipped", 1, 1, func(y, x []Var) { y[0] = huber(x[0]) })
	require.NoError(t, err)
	unrolled, err := NewCompound("unrolled", 1, 1, func(y, x []Var) {
		y[0] = x[0]
		Loop(y, 12, func(next, s []Var, _ Var) { next[0] = huber(s[0]).Sin().Add(x[0]) })
		While(y, 8, func(s []Var) bool { return s[0].Abs().Greater(Const(0.3)) }, func(next, s []Var) { next[0] = s[0].MulConst(0.5) })
	})
	require.NoError(t, err)
	ifPositive := func(f func(a Var) Var) func(a Var) Var {
		return func(a Var) Var {
			return Branch(func() Var {
				if a.Greater(zero) {
					return f(a)
				}
				return a.Sin()
			})
		}
	}
	cases := map[string]Func{
		"a loop from constants": func(x []Var) Var {
			s := make([]Var, 2)
			Loop(s, 7, func(next, s []Var, i Var) {
				next[0], next[1] = s[1].Mul(x[0]).Sin().Add(i.MulConst(0.1)), s[0].Add(x[1]).Mul(x[2]).Cos()
			})
			return s[0].Mul(s[1])
		},
		"a loop that reads data": func(x []Var) Var {
			s := []Var{x[0]}
			Loop(s, 4, func(next, s []Var, i Var) {
				next[0] = huber(s[0].Sub(series.Tensor(s[0].Tensor()).Take(i))).Mul(x[1]).Add(table.Take(i.AddConst(1)))
			})
			return s[0]
		},
		"a number of steps from data": func(x []Var) Var {
			s, n := []Var{zero, x[0]}, series.Vars(x)[2]
			While(s, 100, func(s []Var) bool { return s[0].Less(n) }, func(next, s []Var) {
				next[0], next[1] = s[0].AddConst(1), s[1].Mul(x[1]).Sin().Add(table.Take(s[0]))
			})
			return s[1]
		},
		"a loop that compares what it captures": func(x []Var) Var {
			s := []Var{Const(0.5)}
			Loop(s, 3, func(next, s []Var, _ Var) {
				if next[0] = s[0].Mul(x[1]); x[0].Less(x[2]) {
					next[0] = next[0].Cos()
				}
			})
			return s[0]
		},
		"rows": func(x []Var) Var {
			s := []Var{x[0]}
			rows := Iterate(s, 4, 2, nil, func(next, row, s []Var, i Var) { next[0], row[0], row[1] = s[0].Mul(x[1]).Sin(), s[0].Mul(i), x[2] })
			return rows.Square().Sum().Scalar().Mul(s[0])
		},
		"rows without a state": func(x []Var) Var {
			return Iterate(nil, 3, 1, nil, func(_, row, _ []Var, i Var) { row[0] = x[0].Mul(i).Sin() }).Sum().Scalar()
		},
		"rows until a condition": func(x []Var) Var {
			rows := Iterate([]Var{x[0].Square()}, 20, 1, func(s []Var) bool { return s[0].Greater(Const(0.1)) },
				func(next, row, s []Var, _ Var) { next[0], row[0] = s[0].MulConst(0.5), s[0].Mul(x[1]).Cos() })
			return rows.Sum().Scalar()
		},
		"no steps": func(x []Var) Var {
			s := []Var{x[0]}
			rows := Iterate(s, 0, 2, nil, func(_, _, _ []Var, _ Var) { panic("a step") })
			return s[0].Square().Add(rows.Sum().Scalar())
		},
		"tensors": func(x []Var) Var {
			s := []Tensor{TensorOf(x), Const(2).Tensor()}
			rows := TensorIterate(s, 5, 3, nil, func(next, s []Tensor, i Var) Tensor {
				if next[0], next[1] = s[0].Mul(s[1]).Sin(), s[0].Sum().Cos(); s[0].At(0).Less(zero) {
					next[0] = next[0].Add(x[1].Mul(i).Tensor())
				}
				return s[0]
			})
			return rows.Sum().Mul(s[1]).Scalar()
		},
		"tensors until a condition": func(x []Var) Var {
			s := []Tensor{TensorOf(x)}
			TensorIterate(s, 50, 0, func(s []Tensor) bool { return s[0].Norm().Scalar().Greater(Const(0.3)) }, func(next, s []Tensor, _ Var) (_ Tensor) {
				next[0] = s[0].Sin().MulConst(0.6)
				return
			})
			return s[0].Sum().Scalar()
		},
		"whiles in a loop": func(x []Var) Var {
			s := []Var{x[0]}
			Loop(s, 3, func(next, s []Var, i Var) { next[0] = huber(newton(s[0].Square().Add(table.Take(i)))).Mul(x[1]) })
			return s[0]
		},
		"a gradient in a loop": func(x []Var) Var {
			s := []Var{x[0], x[1]}
			Loop(s, 3, func(next, s []Var, _ Var) {
				for k, g := range Grad(func(z []Var) Var { return huber(z[0].Mul(x[2])).Mul(z[1].Sin()) }, s) {
					next[k] = s[k].Sub(g.MulConst(0.1))
				}
			})
			return s[0].Mul(s[1])
		},
		"a solve in a loop": func(x []Var) Var {
			s := []Var{x[0], x[1]}
			Loop(s, 3, func(next, s []Var, i Var) {
				a := TensorOf([]Var{s[0].Square().Add(table.Take(i)), Const(0.5), Const(0.5), x[2].Exp().AddConst(1)}, 2, 2)
				linalg.Solve(a, TensorOf(s)).Vars(next[:0])
			})
			return s[0].Mul(s[1])
		},
		"constant results": func(x []Var) Var {
			return x[1].Square().Mul(Branch(func() Var {
				if x[0].Less(zero) {
					return Const(2)
				}
				return Const(3)
			}))
		},
		"a tuple": func(x []Var) Var {
			y := []Var{x[0], x[1]}
			BranchTuple(y, func(y []Var) {
				if y[0].Greater(y[1]) {
					y[0], y[1] = y[1], y[0]
				}
			})
			return y[0].Square().Mul(y[1].Sin())
		},
		"ifs in sequence": func(x []Var) Var {
			return Branch(func() (sum Var) {
				for k := range 6 {
					sum = sum.Sin().Add(huber(x[k%3].Add(sum)))
				}
				return sum
			})
		},
		"many branches in one": func(x []Var) Var {
			return Branch(func() (sum Var) {
				for k := range 20 {
					sum = sum.Add(Branch(func() Var { return huber(x[k%3].MulConst(float64(k) / 7)) }))
				}
				return huber(sum)
			})
		},
		"a ladder of thresholds": func(x []Var) Var {
			return Branch(func() (sum Var) {
				for k := range 40 {
					if x[0].Greater(Const(float64(k)/8 - 2.51)) {
						sum = sum.Add(x[1].Sin())
					}
				}
				return sum
			})
		},
		"a fold": func(x []Var) Var {
			return Over(TensorOf(x)).Map(func(e []Var) Var { return huber(e[0]) }).Map(func(e []Var) Var { return huber(e[0].AddConst(0.3)) }).
				Reduce(func(a, b Var) Var {
					if a.Less(b) {
						return b
					}
					return a
				}, math.Inf(-1)).Scalar()
		},
		"a range that compares what it captures": func(x []Var) Var {
			return Range(3).Map(func(i []Var) Var { return huber(x[0]).Mul(i[0]) }).Reduce(Var.Add, 0).Scalar()
		},
		"rows of a map": func(x []Var) Var {
			return MapRows(func(r []Tensor) Tensor {
				if r[0].Scalar().Less(zero) {
					return r[0].Sin()
				}
				return r[0].Sqrt()
			}, TensorOf(x, 3, 1)).Sum().Scalar()
		},
		"compounds": func(x []Var) Var { return clipped.Call(x[0]).Mul(unrolled.Call(x[1])) },
	}
	// What must not happen on the side that is not taken, in each setting.
	for deed, f := range map[string]func(a Var) Var{
		"a root":      ifPositive(func(a Var) Var { return a.Sqrt().Mul(a.Log()) }),
		"an index":    ifPositive(func(a Var) Var { return table.Take(a.Floor()).Mul(a.Square()) }),
		"a while":     ifPositive(newton),
		"a rule":      ifPositive(func(a Var) Var { return rule.Call(a) }),
		"a tensor op": ifPositive(func(a Var) Var { return tensor.Apply(a.Tensor()).Scalar() }),
		"a product": ifPositive(func(a Var) Var {
			m := a.Sqrt().Tensor().Broadcast(9, 9)
			return m.MatMul(m).Mean().Scalar().DivConst(9)
		}),
		"a factorisation": ifPositive(func(a Var) Var { return linalg.Cholesky(linalg.Eye(9).Mul(a.Tensor())).Sum().Scalar() }),
		"a refusal": ifPositive(func(a Var) Var {
			if a.Exp().Less(Const(1)) {
				Refuse("it is negative")
			}
			return a.Square()
		}),
		"a panic": ifPositive(func(a Var) Var {
			if a.Exp().Less(Const(1)) {
				panic("it is negative")
			}
			return a.Square()
		}),
		"a step not taken": func(a Var) Var {
			s := []Var{a}
			While(s, 10, func(s []Var) bool { return s[0].Greater(zero) }, func(next, s []Var) {
				next[0] = newton(rule.Call(s[0])).Sub(table.Take(s[0].Floor())).Sub(tensor.Apply(a.Tensor()).Scalar().MulConst(0.1))
			})
			return s[0].Square()
		},
	} {
		all := func(x []Var) Var { return f(x[0]).Mul(f(x[1])).Add(f(x[2])) }
		cases[deed] = all
		cases[deed+" in a map"] = func(x []Var) Var {
			return Over(TensorOf(x)).Map(func(e []Var) Var { return f(e[0]).Mul(x[0]) }).Reduce(Var.Add, 0).Scalar()
		}
		if testing.Short() {
			continue
		}
		cases[deed+" in a loop"] = func(x []Var) Var {
			s, all := make([]Var, 1), TensorOf(x)
			Loop(s, 3, func(next, s []Var, i Var) { next[0] = f(all.Take(i)).Add(s[0].Mul(f(x[1]))) })
			return s[0]
		}
		cases[deed+" in Grad"] = func(x []Var) Var { return Dot(Grad(all, x), x) }
		cases[deed+" in Tangent"] = func(x []Var) Var {
			dy := make([]Var, 1)
			Tangent(nil, dy, func(y, x []Var) { y[0] = all(x) }, x, x)
			return dy[0]
		}
	}
	return cases
}

var regionPoints = []floats{{0.7, -1.3, 2.1}, {-0.4, 1.6, -2.2}, {1.9, 0.3, 0.6}, {-1.2, -0.6, -0.1}}

func TestRegionsGiveWhatTheTapeDoesWithNoGuard(t *testing.T) {
	for name, f := range regionCases(t) {
		t.Run(name, func(t *testing.T) {
			OnEveryBackend(t, func(t *testing.T, opts []Option) {
				p := NewTestProgram(t, f, regionPoints[len(name)%len(regionPoints)], opts...)
				for _, x := range regionPoints {
					assert.InDeltaSlice(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-9)
					if testing.Short() {
						continue
					}
					want, got := make(floats, 9), make(floats, 9)
					require.NoError(t, NewTestTape(t).Jacobian(want, make(floats, 3), func(y, x []Var) { copy(y, Grad(f, x)) }, x))
					require.NoError(t, p.Hessian(got, x))
					assert.InDeltaSlice(t, want, got, 1e-8)
				}
				assert.Zero(t, p.Stats().Fallbacks)
			})
			for _, x := range regionPoints {
				assert.NoError(t, CheckGradient(f, x, 1e-5))
				assert.NoError(t, CheckFinite(f, x))
			}
		})
	}
}
