package adtest_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// settings returns f of the first input inside each kind of region.
func settings(f func(a Var) Var) map[string]Func {
	looped := func(a Var) Var {
		s := []Var{zero}
		Loop(s, 3, func(next, s []Var, _ Var) { next[0] = s[0].Add(f(a.Add(s[0].MulConst(0)))) })
		return s[0]
	}
	mapped := func(g func(Var) Var) Func {
		return func(x []Var) Var {
			return Over(TensorOf(x)).Map(func(e []Var) Var { return g(e[0]) }).Reduce(Var.Add, 0).Scalar()
		}
	}
	return map[string]Func{
		"a Branch": func(x []Var) Var { return Branch(func() Var { return f(x[0]) }) },
		"a Loop":   func(x []Var) Var { return looped(x[0]) },
		"a While": func(x []Var) Var {
			s := []Var{zero, x[0]}
			While(s, 9, func(s []Var) bool { return s[0].Less(Const(2)) }, func(next, s []Var) { next[0], next[1] = s[0].AddConst(1), f(x[0]).Add(s[1]) })
			return s[1]
		},
		"a condition": func(x []Var) Var {
			s := []Var{zero}
			While(s, 99, func(s []Var) bool { return s[0].Less(f(x[0].Mul(s[0].AddConst(1).Min(Const(1))))) }, func(next, s []Var) { next[0] = s[0].AddConst(1) })
			return s[0]
		},
		"a map":          mapped(f),
		"a map of loops": mapped(looped),
		"Grad":           func(x []Var) Var { return Grad(func(x []Var) Var { return looped(x[0]) }, x)[0] },
		"Grad in a map":  mapped(func(a Var) Var { return Grad(func(x []Var) Var { return looped(x[0]) }, []Var{a})[0] }),
	}
}

// requireFailsAtMinusOne checks the error of f at −1 in every mode, and that a program survives it.
func requireFailsAtMinusOne(t *testing.T, f Func, kind error, text func() string) {
	good, bad, grad := floats{1}, floats{-1}, floats{0}
	p := NewTestProgram(t, f, good)
	_, eager := NewTestTape(t).Gradient(grad, f, bad)
	_, compiled := p.Gradient(grad, bad)
	_, checked := NewTestProgram(t, f, good, WithCheck(1e-9)).Gradient(grad, bad)
	_, prepared := NewTestProgram(t, f, good, WithPreparedOnly()).Gradient(grad, bad)
	batch := p.Gradients(make(floats, 3), make(floats, 3), floats{1, -1, 1})
	for _, err := range []error{eager, compiled, checked, prepared, batch, p.Hessian(grad, bad), errorOf(Compile(f, bad)), CheckFinite(f, bad)} {
		require.ErrorIs(t, err, kind)
		require.ErrorContains(t, err, text())
	}
	assert.InDeltaSlice(t, EagerGradient(t, f, floats{1.5}), ProgramGradient(t, p, floats{1.5}), 1e-12)
	assert.Zero(t, p.Stats().Fallbacks)
}

func TestFailuresReachTheCallerFromEveryRegion(t *testing.T) {
	var line int
	table := vector(1, 2)
	refusing := func(a Var) Var {
		if line = here() + 1; a.Less(zero) {
			Refuse("100% wrong")
		}
		return a.Square()
	}
	endless := func(a Var) Var {
		s := []Var{a}
		line = here() + 1
		While(s, 50, func(s []Var) bool { return s[0].Less(Const(3)) }, func(next, s []Var) { next[0] = s[0].MulConst(2) })
		return s[0]
	}
	for name, c := range map[string]struct {
		f      func(Var) Var
		kind   error
		format string
	}{
		"a refusal": {refusing, ErrDomain, `100%% wrong, at %s`},
		"a limit":   {endless, ErrDomain, "the While at %s has not ended after 50 steps"},
		"a refusal before a limit": {func(a Var) Var {
			b := Branch(func() Var { return refusing(a) })
			at := line
			defer func() { line = at }()
			return endless(a).Add(b)
		}, ErrDomain, `100%% wrong, at %s`},
		"a position": {func(a Var) Var { return table.Take(a.Floor()).Mul(a) }, ErrIndex, "%.0sa whole number in [0, 2)"},
	} {
		for setting, f := range settings(c.f) {
			t.Run(name+" in "+setting, func(t *testing.T) {
				requireFailsAtMinusOne(t, f, c.kind, func() string { return fmt.Sprintf(c.format, fmt.Sprint(thisFile(), ":", line)) })
			})
		}
	}
	op, err := NewCompound("refusing", 1, 1, func(y, x []Var) { y[0] = refusing(x[0]) })
	require.NoError(t, err)
	others := settings(func(a Var) Var { return op.Call(a) })
	others["nothing"] = func(x []Var) Var { return op.Call(x[0]) }
	others["an operator"] = func(x []Var) Var {
		return Over(x[0].Tensor().Broadcast(3)).Reduce(func(a, b Var) Var { return a.Add(op.Call(b)) }, 0).Scalar()
	}
	for setting, f := range others {
		t.Run("a compound in "+setting, func(t *testing.T) {
			requireFailsAtMinusOne(t, f, ErrDomain, func() string { return "100% wrong" })
		})
	}
}

func thisFile() string {
	_, file, _, _ := runtime.Caller(0)
	return file
}

func TestAPathThatPanicsDoesSoOnlyWhenTaken(t *testing.T) {
	for setting, f := range settings(func(a Var) Var {
		if a.Less(zero) {
			panic("mine")
		}
		return a.Square()
	}) {
		p := NewTestProgram(t, f, floats{1})
		assert.PanicsWithValue(t, "mine", func() { _, _ = p.Value(floats{-1}) }, setting)
		assert.PanicsWithValue(t, "mine", func() { EagerGradient(t, f, floats{-1}) }, setting)
		assert.InDeltaSlice(t, EagerGradient(t, f, floats{2}), ProgramGradient(t, p, floats{2}), 1e-12, setting)
	}
}

func TestAPrimitiveIsNotCalledOnAnUntakenSide(t *testing.T) {
	log, err := NewOp("log", 1, 1, func(y, jac, x []float64) {
		assert.Positive(t, x[0])
		y[0], jac[0] = math.Log(x[0]), 1/x[0]
	})
	require.NoError(t, err)
	for setting, f := range settings(func(a Var) Var {
		if a.Greater(zero) {
			return log.Call(a)
		}
		return a.Square()
	}) {
		if setting == "Grad" || setting == "Grad in a map" {
			continue // which would need its second derivative
		}
		p := NewTestProgram(t, f, floats{-1})
		for _, x := range []floats{{2}, {-2}} {
			assert.InDeltaSlice(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-12, setting)
		}
		assert.Zero(t, p.Stats().Fallbacks, setting)
	}
}

func TestEffectsOutsideARegionAreErrors(t *testing.T) {
	data := floats{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for name, c := range map[string]struct {
		f    Func
		kind error
	}{
		"a variable leaves a Branch": {func(x []Var) (kept Var) {
			Branch(func() Var {
				if x[0].Less(zero) {
					kept = x[0].Sin()
				}
				return x[0]
			})
			return kept.Exp()
		}, ErrStale},
		"a variable leaves a Loop": {func(x []Var) (kept Var) {
			Loop([]Var{x[0]}, 3, func(next, s []Var, _ Var) { next[0], kept = s[0].Sin(), s[0] })
			return kept
		}, ErrStale},
		"a number leaves a Branch": {func(x []Var) Var {
			sign := 1.0
			y := Branch(func() Var {
				if x[0].Less(zero) {
					sign = -1
				}
				return x[0].Abs()
			})
			return y.MulConst(sign)
		}, ErrTrace},
		"a Loop counts for itself": {func(x []Var) Var {
			s, k := []Var{zero}, 0
			Loop(s, 3, func(next, s []Var, _ Var) { next[0], k = s[0].Add(x[0].AddConst(-1).MulConst(data[k])), k+1 })
			return s[0]
		}, ErrTrace},
		"a Loop counts for an inner one": {func(x []Var) Var {
			s, k := []Var{x[0]}, 0
			Loop(s, 3, func(next, s []Var, _ Var) {
				c := data[k]
				next[0], k = s[0], k+1
				Loop(next, 2, func(next, s []Var, _ Var) { next[0] = s[0].MulConst(c) })
			})
			return s[0]
		}, ErrTrace},
		"a Loop counts for what follows": {func(x []Var) Var {
			s, steps := []Var{x[0]}, 0.0
			Loop(s, 7, func(next, s []Var, _ Var) { next[0], steps = s[0].Sin(), steps+1 })
			return s[0].DivConst(steps)
		}, ErrTrace},
		"a Loop sums outside itself": {func(x []Var) (sum Var) {
			Loop([]Var{x[0]}, 3, func(next, s []Var, _ Var) { next[0], sum = s[0].Sin(), sum.Add(x[0]) })
			return sum
		}, ErrTrace},
		"a map counts its paths": {func(x []Var) Var {
			k := 0
			return Over(TensorOf(x)).Map(func(e []Var) Var { k++; return huber(e[0]).MulConst(data[k]) }).Collect().Scalar()
		}, ErrTrace},
		"a step reads a value": {func(x []Var) Var {
			Loop(x, 3, func(next, s []Var, i Var) { next[0] = s[0].MulConst(data[int(i.Value())]) })
			return x[0]
		}, ErrTrace},
		"a Branch recovers": {func(x []Var) Var {
			return Branch(func() (y Var) {
				defer func() { _ = recover() }()
				return huber(x[0])
			})
		}, ErrTrace},
	} {
		assert.ErrorIs(t, errorOf(Compile(c.f, floats{1})), c.kind, name)
	}
}

func TestASumInTheOrderOfAMapIsNoEffect(t *testing.T) {
	weights := map[int]float64{}
	for k := range 20 {
		weights[k] = 1 / float64(k+3)
	}
	f := func(x []Var) Var {
		s := []Var{x[0]}
		Loop(s, 3, func(next, s []Var, _ Var) {
			for _, w := range weights {
				next[0] = next[0].Add(s[0].MulConst(w).Sin())
			}
		})
		return s[0]
	}
	assert.InDeltaSlice(t, EagerGradient(t, f, floats{0.3}), ProgramGradient(t, NewTestProgram(t, f, floats{1}), floats{0.3}), 1e-12)
}

func TestTooManyPaths(t *testing.T) {
	if testing.Short() {
		t.Skip("traces thousands of paths")
	}
	independent := func(a Var) (sum Var) {
		for k := range 30 {
			sum = sum.Add(huber(a.MulConst(float64(k) / 9)))
		}
		return sum
	}
	halving := func(a Var) Var {
		for a.Greater(Const(0.1)) {
			a = a.MulConst(0.5)
		}
		return a
	}
	for _, crowded := range []func(Var) Var{independent, halving} {
		// Where there are values, the comparisons become guards.
		for _, f := range []Func{
			func(x []Var) Var { return Branch(func() Var { return crowded(x[0]) }) },
			func(x []Var) Var {
				return Range(2).Map(func(i []Var) Var { return crowded(x[0]).Mul(i[0]) }).Collect().Sum().Scalar()
			},
		} {
			p := NewTestProgram(t, f, floats{1})
			for _, x := range []floats{{1}, {3}, {0.2}, {3}} {
				assert.InDeltaSlice(t, EagerGradient(t, f, x), ProgramGradient(t, p, x), 1e-12)
			}
			assert.Contains(t, p.Stats().Advice, "too many paths")
		}
		err, line := errorOf(Compile(func(x []Var) Var {
			Loop(x, 2, func(next, s []Var, _ Var) { next[0] = crowded(s[0]) })
			return x[0]
		}, floats{1})), here()-2
		require.ErrorIs(t, err, ErrTrace)
		assert.ErrorContains(t, err, fmt.Sprintf("region_misuse_test.go:%d, has more than 256 paths", line))
	}
}

func TestGuardsRoundRegionsAreStillCompiled(t *testing.T) {
	f := func(x []Var) (sum Var) {
		for k := range 20 {
			sum = sum.Add(Branch(func() Var { return huber(x[1].MulConst(float64(k) / 5)) }))
		}
		if x[0].Less(zero) {
			return newton(sum).Mul(x[0])
		}
		return sum
	}
	p := NewTestProgram(t, f, floats{1, 1})
	var jacobian Sparse
	for i := range 40 {
		x := floats{float64(i%2*2 - 1), 0.2 + float64(i)/30}
		want := EagerGradient(t, f, x)
		assert.InDeltaSlice(t, want, ProgramGradient(t, p, x), 1e-9)
		require.NoError(t, errorOf(p.SparseJacobian(&jacobian, floats{0}, x)))
		assert.InDelta(t, want[1], jacobian.At(0, 0), 1e-9)
	}
	assert.EqualValues(t, 1, p.Stats().Recompilations)
	assert.LessOrEqual(t, p.Stats().Fallbacks, int64(3))
}

func TestAdviceNamesTheLineAndTheConstruct(t *testing.T) {
	var line int
	for construct, f := range map[string]Func{
		"Branch": func(x []Var) Var { line = here(); x[0].Less(zero); return x[0] },
		"Take":   func(x []Var) Var { line = here(); return Const(x[0].Value()) },
	} {
		p := NewTestProgram(t, f, floats{1})
		assert.Empty(t, p.Stats().Advice)
		ProgramGradient(t, p, floats{-1})
		assert.Regexp(t, fmt.Sprintf("region_misuse_test.go:%d: .*%s", line, construct), p.Stats().Advice)
	}
	_, err := Compile(func(x []Var) Var {
		for range 1 << 20 {
			x[0], line = x[0].Sin(), here()
		}
		return x[0]
	}, floats{1}, WithMaxBytes(1<<20))
	require.ErrorIs(t, err, ErrTapeFull)
	assert.Regexp(t, fmt.Sprintf("region_misuse_test.go:%d; .*use Loop", line), err.Error())
}

func TestBadArgumentsOfRegions(t *testing.T) {
	always := func([]Var) bool { return true }
	for name, c := range map[string]struct {
		f    func(x []Var)
		kind error
	}{
		"no function":    {func([]Var) { Branch(nil) }, ErrNil},
		"no step":        {func(x []Var) { Loop(x, 1, nil) }, ErrNil},
		"no condition":   {func(x []Var) { While(x, 1, nil, func(_, _ []Var) {}) }, ErrNil},
		"negative steps": {func(x []Var) { Loop(x, -1, func(_, _ []Var, _ Var) {}) }, ErrShape},
		"negative width": {func(x []Var) { Iterate(x, 1, -1, nil, func(_, _, _ []Var, _ Var) {}) }, ErrShape},
		"huge rows":      {func(x []Var) { Iterate(x, 1<<30, 1<<10, always, func(_, _, _ []Var, _ Var) {}) }, ErrTapeFull},
		"a limit of 0":   {func(x []Var) { While(x, 0, always, func(_, _ []Var) {}) }, ErrDomain},
		"a new shape": {func(x []Var) {
			TensorIterate([]Tensor{TensorOf(x)}, 2, 0, nil, func(_, _ []Tensor, _ Var) (_ Tensor) { return })
		}, ErrShape},
		"a wrong row": {func(x []Var) {
			TensorIterate([]Tensor{TensorOf(x)}, 2, 2, nil, func(next, s []Tensor, _ Var) Tensor { next[0] = s[0]; return s[0] })
		}, ErrShape},
	} {
		f := func(x []Var) Var { c.f(x); return x[0] }
		assert.ErrorIs(t, errorOf(NewTestTape(t).Gradient(floats{0}, f, floats{1})), c.kind, name)
		assert.ErrorIs(t, errorOf(Compile(f, floats{1})), c.kind, name)
	}
	_ = RequirePanicsWith(t, ErrShape, func() {
		MapRows(func(r []Tensor) Tensor {
			if r[0].Scalar().Less(zero) {
				return r[0].Broadcast(2)
			}
			return r[0]
		}, vector(1, 2))
	})
}

func TestACompoundCannotEmitRows(t *testing.T) {
	_, err := NewCompound("rows", 1, 1, func(y, x []Var) {
		y[0] = Iterate(nil, 3, 1, nil, func(_, row, _ []Var, _ Var) { row[0] = x[0] }).At(2, 0)
	})
	require.ErrorIs(t, err, ErrTrace)
	assert.ErrorContains(t, err, "cannot use tensors")
}

func TestAConditionCannotChangeTheState(t *testing.T) {
	f := func(x []Var) Var {
		s := []Var{x[0]}
		While(s, 9, func(s []Var) bool { s[0] = s[0].Abs(); return s[0].Less(Const(5)) }, func(next, s []Var) { next[0] = s[0].MulConst(2) })
		return s[0]
	}
	InEveryMode(t, func(t *testing.T, mode Mode) { assert.Equal(t, floats{-8, 8}, mode(t, f, floats{-1})) })
}

func TestStaleVariablesInRegions(t *testing.T) {
	var ofTrace, ofBody Var
	NewTestProgram(t, func(x []Var) Var { ofTrace = x[0]; return x[0] }, floats{1})
	Range(1).Map(func(i []Var) Var { ofBody = i[0]; return i[0] }).Collect()
	for _, stale := range []Var{ofTrace, ofBody} {
		for name, f := range map[string]Func{
			"compared": func([]Var) Var { return Branch(func() Var { return huber(stale) }) },
			"returned": func(x []Var) Var { return Branch(func() Var { x[0].Less(zero); return stale }) },
			"a state":  func([]Var) Var { return newton(stale) },
			"captured": func(x []Var) Var { Loop(x, 2, func(next, _ []Var, _ Var) { next[0] = stale }); return x[0] },
			"mapped": func([]Var) Var {
				return Over(stale.Tensor().Reshape(1)).Map(func(e []Var) Var { return huber(e[0]) }).Collect().Scalar()
			},
		} {
			assert.ErrorIs(t, errorOf(Compile(f, floats{1})), ErrStale, name)
			assert.ErrorIs(t, errorOf(NewTestTape(t).Gradient(floats{0}, f, floats{1})), ErrStale, name)
		}
	}
}

func TestRecoveringThePanicOfABranch(t *testing.T) {
	f := func(x []Var) (y Var) {
		defer func() {
			if recover() != nil {
				y = x[0].Square()
			}
		}()
		return Branch(func() Var {
			if x[0].Less(Const(0)) {
				panic("negative")
			}
			return x[0]
		})
	}
	for _, start := range []float64{-1, 1} {
		p := NewTestProgram(t, f, floats{start})
		assert.Equal(t, floats{9, -6}, ProgramGradient(t, p, floats{-3}))
		assert.Equal(t, floats{3, 1}, ProgramGradient(t, p, floats{3}))
	}
}

// The map is run once more when it is checked, which only the first run of the outer body does.
func TestAFoldOfAMapWithPathsIsNoEffect(t *testing.T) {
	f := func(x []Var) Var {
		return Range(2).Map(func(i []Var) Var {
			sums := Over(TensorOf([]Var{i[0], x[1]})).Map(func(e []Var) Var { return huber(e[0].Mul(x[0].Exp())) }).Scan(Var.Add)
			return huber(sums.At(1))
		}).Reduce(Var.Add, 0).Scalar()
	}
	x := floats{0.3, 0.8}
	assert.InDeltaSlice(t, EagerGradient(t, f, x), ProgramGradient(t, NewTestProgram(t, f, x), x), 1e-12)
}
