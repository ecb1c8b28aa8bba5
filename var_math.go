package ad

import (
	"math"

	"github.com/ad/ad/prims"
)

// The functions here are compositions of primitives that lose nothing by it. Their
// names are those of package math and of gonum's mathext, where those have them.

// FMA is [Var.MulAdd] by the name that package math has for it.
func (a Var) FMA(b, c Var) Var { return a.MulAdd(b, c) }

// FMA is [Var.FMA] for each element.
func (t Tensor) FMA(u, v Tensor) Tensor { return t.MulAdd(u, v) }

// Dim returns the larger of a − b and 0. Its derivatives on a tie are 0.
// For tensors, whose Dim is an extent, write t.Sub(u).MaxConst(0).
func (a Var) Dim(b Var) Var { return Const(0).Max(a.Sub(b)) }

// Sincos returns the sine and the cosine of a.
func (a Var) Sincos() (sin, cos Var) { return a.Sin(), a.Cos() }

// Modf returns the whole part of a and its fraction, both with its sign.
func (a Var) Modf() (whole, fraction Var) { return a.Trunc(), a.ModConst(1) }

// Frexp writes a as fraction·2ᵉ, as [math.Frexp] does. A compiled program must
// guard the exponent, as it does a [Var.Value]; [Var.Logb] needs no guard.
func (a Var) Frexp() (fraction Var, e int) {
	if exponent := a.Logb().Value(); math.Abs(exponent) <= math.MaxFloat64 {
		e = int(exponent) + 1
	}
	return a.Ldexp(-e), e
}

// Ldexp returns a·2ᵉ, rounded once.
func (a Var) Ldexp(e int) Var { return ldexp(Var.MulConst, a, e) }

// Ldexp is [Var.Ldexp] for each element.
func (t Tensor) Ldexp(e int) Tensor { return ldexp(Tensor.MulConst, t, e) }

// ldexp multiplies in steps if 2ᵉ is no float64. Only the last step rounds,
// unless the result is 0 anyway.
func ldexp[T any](scale func(T, float64) T, a T, e int) T {
	const least, greatest = -1074, 1023
	e = min(max(e, 3*least), 3*greatest)
	last := min(max(e, least), greatest)
	if e != last {
		a = ldexp(scale, a, e-last)
	}
	return scale(a, math.Ldexp(1, last))
}

// XLogY returns a·log(b), and 0 where a is 0, whatever b is. Its derivative by b
// is 0 there too.
func (a Var) XLogY(b Var) Var { return variables{}.Apply(prims.MulZero, [3]Var{a, b.Log()}) }

// XLogY is [Var.XLogY] for each element.
func (t Tensor) XLogY(u Tensor) Tensor { return elementwise(prims.MulZero, t, u.Log()) }

// Beta returns the beta function Γ(a)·Γ(b)/Γ(a + b), where [Var.Lbeta] is defined.
func (a Var) Beta(b Var) Var { return a.Lbeta(b).Exp() }

// Beta is [Var.Beta] for each element.
func (t Tensor) Beta(u Tensor) Tensor { return t.Lbeta(u).Exp() }

// NormalCDF returns the probability that a standard normal variate is below a.
func (a Var) NormalCDF() Var { return a.MulConst(-1 / math.Sqrt2).Erfc().MulConst(0.5) }

// NormalCDF is [Var.NormalCDF] for each element.
func (t Tensor) NormalCDF() Tensor { return t.MulConst(-1 / math.Sqrt2).Erfc().MulConst(0.5) }

// NormalQuantile returns the inverse of [Var.NormalCDF] at a. It is NaN outside [0, 1].
func (a Var) NormalQuantile() Var { return a.MulConst(2).Erfcinv().MulConst(-math.Sqrt2) }

// NormalQuantile is [Var.NormalQuantile] for each element.
func (t Tensor) NormalQuantile() Tensor { return t.MulConst(2).Erfcinv().MulConst(-math.Sqrt2) }
