package adtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// squaringsOf returns ways to write the square of r, which is a Var or a Tensor.
func squaringsOf[T interface {
	Square() T
	Neg() T
	Mul(T) T
	Div(T) T
	MulAdd(T, T) T
	MulConst(float64) T
	PowConst(float64) T
}](constant func(float64) T) map[string]func(r T) T {
	return map[string]func(r T) T{
		"Square":   func(r T) T { return r.Square() },
		"Mul":      func(r T) T { return r.Mul(r) },
		"PowConst": func(r T) T { return r.PowConst(2) },
		"MulAdd":   func(r T) T { return r.MulAdd(r, constant(0)) },
		"a kernel": func(r T) T { return r.Div(constant(3)).Square().MulConst(9) },
		"a spring": func(r T) T { return constant(0.5).Mul(r).Mul(r.Neg()).MulConst(-2) },
	}
}

// squaredNorms returns many ways to write x₀² + x₁² through a kink.
func squaredNorms(t *testing.T) map[string]Func {
	all := make(map[string]Func)
	for name, square := range squaringsOf(Const) {
		ofAbs := func(x []Var) Var { return square(x[0].Abs()) }
		compound, err := NewCompound(name, 2, 1, func(y, x []Var) { y[0] = square(x[0].Hypot(x[1])) })
		require.NoError(t, err)
		all[name+" of Norm"] = func(x []Var) Var { return square(Norm(x)) }
		all[name+" of Hypot"] = func(x []Var) Var { return square(x[0].Hypot(x[1])) }
		all[name+" of Abs"] = func(x []Var) Var { return ofAbs(x).Add(ofAbs(x[1:])) }
		all[name+" in a compound"] = func(x []Var) Var { return compound.Call(x...) }
		all[name+" in a stream"] = func(x []Var) Var { return Over(TensorOf(x)).Map(ofAbs).Reduce(Var.Add, 0).Scalar() }
		all[name+" of a tensor's norm"] = func(x []Var) Var { return square(TensorOf(x).Norm().Scalar()) }
		all[name+" of elements"] = func(x []Var) Var {
			r := TensorOf(x).Abs().Neg()
			return square(r.At(0)).Add(square(r.At(1)))
		}
	}
	for name, square := range squaringsOf(func(c float64) Tensor { return Const(c).Tensor() }) {
		for how, f := range map[string]TensorFunc{
			"Norm":    func(x Tensor) Tensor { return square(x.Norm()) },
			"a Var":   func(x Tensor) Tensor { return square(Norm(x.Vars(nil)).Tensor()) },
			"columns": func(x Tensor) Tensor { return square(x.Reshape(1, 2).Norm(0)).Sum() },
			"Abs":     func(x Tensor) Tensor { return square(x.Abs()).Sum() },
			"Hypot":   func(x Tensor) Tensor { return square(x.Slice(0, 1).Hypot(x.Row(1))).Sum() },
			"a slice": func(x Tensor) Tensor { return square(Concat(0, x.Exp(), x).Abs().Slice(2, 4)).Sum() },
			"each row": func(x Tensor) Tensor {
				return MapRows(func(r []Tensor) Tensor { return square(r[0].Norm()) }, x.Reshape(2, 1)).Sum()
			},
		} {
			all["Tensor."+name+" of "+how] = func(x []Var) Var { return f(TensorOf(x)).Scalar() }
		}
	}
	return all
}

func TestSquaresOfRootsAreSmooth(t *testing.T) {
	all, points := squaredNorms(t), []floats{{0, 0}, {0, -2}, {3, -4}}
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for name, f := range all {
			hessian := prepare(t, f, 2)
			for _, x := range points {
				assert.InDeltaSlice(t, floats{2, 0, 0, 2}, hessian(x), 1e-14, "%s at %v", name, x)
			}
		}
	})
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for name, f := range all {
			assert.Equal(t, floats{0, 0, 0}, gradient(t, f, points[0]), name)
		}
	})
	for name, f := range all {
		assert.NoError(t, CheckSmooth(f, points[0]), name)
	}
}

func TestSquareOfARootWithAVariableScale(t *testing.T) {
	kernel := func(x []Var) Var { return Norm(x[:2]).Div(x[2]).Square().Neg().Exp() }
	smooth := func(x []Var) Var { return Dot(x[:2], x[:2]).Div(x[2].Square()).Neg().Exp() }
	inEveryHessianMode(t, func(t *testing.T, prepare hessianMode) {
		for _, x := range []floats{{0, 0, 2}, {1, 0, 2}} {
			RequireClose(t, prepare(t, smooth, 3)(x), prepare(t, kernel, 3)(x), 1e-14)
			RequireClose(t, prepare(t, partial(smooth, 2), 3)(x), prepare(t, partial(kernel, 2), 3)(x), 1e-14)
		}
	})
}

func TestProductOfDifferentRootsIsLeftAlone(t *testing.T) {
	InEveryMode(t, func(t *testing.T, gradient Mode) {
		for _, f := range []Func{
			func(x []Var) Var { return x[0].Abs().Mul(x[1].Abs()) },
			func(x []Var) Var { r := TensorOf(x).Abs(); return r.Row(0).Mul(r.Row(1)).Scalar() },
		} {
			require.Equal(t, floats{6, 3, -2}, gradient(t, f, floats{2, -3}))
			require.Equal(t, floats{0, 0, 0}, gradient(t, f, floats{0, -3}))
		}
	})
}
