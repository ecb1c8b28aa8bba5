// Code generated from the table in package prims by go generate. DO NOT EDIT.

package ad

import (
	"math"

	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// Add returns a + b.
func (a Var) Add(b Var) Var {
	return a.binary(prims.Add, b, a.v+b.v, 1, 1)
}

// Add is [Var.Add] for each element.
func (t Tensor) Add(u Tensor) Tensor { return elementwise(prims.Add, t, u) }

// AddConst is Add with a constant scalar.
func (t Tensor) AddConst(c float64) Tensor { return t.Add(Const(c).Tensor()) }

// AddConst is Add with a constant operand.
func (a Var) AddConst(c float64) Var {
	return a.unary(prims.Add, c, a.v+c, 1)
}

// Sub returns a − b.
func (a Var) Sub(b Var) Var {
	return a.binary(prims.Sub, b, a.v-b.v, 1, -1)
}

// Sub is [Var.Sub] for each element.
func (t Tensor) Sub(u Tensor) Tensor { return elementwise(prims.Sub, t, u) }

// SubConst is Sub with a constant scalar.
func (t Tensor) SubConst(c float64) Tensor { return t.Sub(Const(c).Tensor()) }

// SubConst is Sub with a constant operand.
func (a Var) SubConst(c float64) Var {
	return a.unary(prims.Sub, c, a.v-c, 1)
}

// Mul returns a · b.
func (a Var) Mul(b Var) Var {
	return a.binary(prims.Mul, b, a.v*b.v, b.v, a.v)
}

// Mul is [Var.Mul] for each element.
func (t Tensor) Mul(u Tensor) Tensor { return elementwise(prims.Mul, t, u) }

// MulConst is Mul with a constant scalar.
func (t Tensor) MulConst(c float64) Tensor { return t.Mul(Const(c).Tensor()) }

// MulConst is Mul with a constant operand.
func (a Var) MulConst(c float64) Var {
	return a.unary(prims.Mul, c, a.v*c, c)
}

// Div returns a / b.
func (a Var) Div(b Var) Var {
	return a.binary(prims.Div, b, a.v/b.v, 1/b.v, (-(a.v / b.v))/b.v)
}

// Div is [Var.Div] for each element.
func (t Tensor) Div(u Tensor) Tensor { return elementwise(prims.Div, t, u) }

// DivConst is Div with a constant scalar.
func (t Tensor) DivConst(c float64) Tensor { return t.Div(Const(c).Tensor()) }

// DivConst is Div with a constant operand.
func (a Var) DivConst(c float64) Var {
	return a.unary(prims.Div, c, a.v/c, 1/c)
}

// Pow returns a to the power b.
func (a Var) Pow(b Var) Var {
	z := special.Pow(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = special.MulZero(b.v, special.Pow(a.v, b.v-1))
	}
	if b.r != nil {
		db = special.MulZero(z, special.Log(a.v))
	}
	return a.binary(prims.Pow, b, z, da, db)
}

// Pow is [Var.Pow] for each element.
func (t Tensor) Pow(u Tensor) Tensor { return elementwise(prims.Pow, t, u) }

// PowConst is Pow with a constant scalar.
func (t Tensor) PowConst(c float64) Tensor { return t.Pow(Const(c).Tensor()) }

// PowConst is Pow with a constant operand.
func (a Var) PowConst(c float64) Var {
	z := special.Pow(a.v, c)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Pow, c, z, special.MulZero(c, special.Pow(a.v, c-1)))
}

// Atan2 returns the angle of the point (b, a); write y.Atan2(x).
func (a Var) Atan2(b Var) Var {
	z := special.Atan2(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = (b.v / math.Hypot(a.v, b.v)) / math.Hypot(a.v, b.v)
	}
	if b.r != nil {
		db = ((-a.v) / math.Hypot(a.v, b.v)) / math.Hypot(a.v, b.v)
	}
	return a.binary(prims.Atan2, b, z, da, db)
}

// Atan2 is [Var.Atan2] for each element.
func (t Tensor) Atan2(u Tensor) Tensor { return elementwise(prims.Atan2, t, u) }

// Hypot returns √(a² + b²). Its gradient at the origin is 0.
func (a Var) Hypot(b Var) Var {
	z := math.Hypot(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = special.HypotDerivative(a.v, b.v, z)
	}
	if b.r != nil {
		db = special.HypotDerivative(b.v, a.v, z)
	}
	return a.binary(prims.Hypot, b, z, da, db)
}

// Hypot is [Var.Hypot] for each element.
func (t Tensor) Hypot(u Tensor) Tensor { return elementwise(prims.Hypot, t, u) }

// LogAddExp returns log(exp(a) + exp(b)) without overflow.
func (a Var) LogAddExp(b Var) Var {
	z := special.LogAddExp(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = special.Where(special.Equal(z, math.Inf(-1)), 0, special.Sigmoid(a.v-b.v))
	}
	if b.r != nil {
		db = special.Where(special.Equal(z, math.Inf(-1)), 0, special.Sigmoid(b.v-a.v))
	}
	return a.binary(prims.LogAddExp, b, z, da, db)
}

// LogAddExp is [Var.LogAddExp] for each element.
func (t Tensor) LogAddExp(u Tensor) Tensor { return elementwise(prims.LogAddExp, t, u) }

// Min returns the smaller of a and b: a on a tie, the NaN if there is one.
// The whole derivative goes to the operand returned.
func (a Var) Min(b Var) Var {
	if special.Where(special.Equal(a.v, a.v), special.Step(b.v, a.v), 1) != 0 {
		return route(prims.Min, [3]Var{a, b}, 0)
	}
	return route(prims.Min, [3]Var{a, b}, 1)
}

// Min is [Var.Min] for each element.
func (t Tensor) Min(u Tensor) Tensor { return elementwise(prims.Min, t, u) }

// MinConst is Min with a constant scalar.
func (t Tensor) MinConst(c float64) Tensor { return t.Min(Const(c).Tensor()) }

// MinConst is Min with a constant operand.
func (a Var) MinConst(c float64) Var {
	return a.Min(Const(c))
}

// Max returns the larger of a and b: a on a tie, the NaN if there is one.
// The whole derivative goes to the operand returned.
func (a Var) Max(b Var) Var {
	if special.Where(special.Equal(a.v, a.v), special.Step(a.v, b.v), 1) != 0 {
		return route(prims.Max, [3]Var{a, b}, 0)
	}
	return route(prims.Max, [3]Var{a, b}, 1)
}

// Max is [Var.Max] for each element.
func (t Tensor) Max(u Tensor) Tensor { return elementwise(prims.Max, t, u) }

// MaxConst is Max with a constant scalar.
func (t Tensor) MaxConst(c float64) Tensor { return t.Max(Const(c).Tensor()) }

// MaxConst is Max with a constant operand.
func (a Var) MaxConst(c float64) Var {
	return a.Max(Const(c))
}

// Step returns 1 where a ≥ b, else 0. It has no derivative.
func (a Var) Step(b Var) Var {
	return flat(prims.Step, a, b, special.Step(a.v, b.v))
}

// Step is [Var.Step] for each element.
func (t Tensor) Step(u Tensor) Tensor { return elementwise(prims.Step, t, u) }

// Neg returns −a.
func (a Var) Neg() Var {
	return a.unary(prims.Neg, 0, -a.v, -1)
}

// Neg is [Var.Neg] for each element.
func (t Tensor) Neg() Tensor { return elementwise(prims.Neg, t) }

// Abs returns |a|. Its derivative at 0 is 0.
func (a Var) Abs() Var {
	z := math.Abs(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Abs, 0, z, special.Sign(a.v))
}

// Abs is [Var.Abs] for each element.
func (t Tensor) Abs() Tensor { return elementwise(prims.Abs, t) }

// Square returns a².
func (a Var) Square() Var {
	return a.unary(prims.Square, 0, a.v*a.v, a.v+a.v)
}

// Square is [Var.Square] for each element.
func (t Tensor) Square() Tensor { return elementwise(prims.Square, t) }

// Recip returns 1 / a.
func (a Var) Recip() Var {
	return a.unary(prims.Recip, 0, 1/a.v, -((1 / a.v) * (1 / a.v)))
}

// Recip is [Var.Recip] for each element.
func (t Tensor) Recip() Tensor { return elementwise(prims.Recip, t) }

// Sqrt returns √a. Its derivative at 0 is +Inf.
func (a Var) Sqrt() Var {
	z := math.Sqrt(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Sqrt, 0, z, 0.5/(z+0))
}

// Sqrt is [Var.Sqrt] for each element.
func (t Tensor) Sqrt() Tensor { return elementwise(prims.Sqrt, t) }

// Cbrt returns the cube root of a.
func (a Var) Cbrt() Var {
	z := math.Cbrt(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Cbrt, 0, z, 0.3333333333333333/(z*z))
}

// Cbrt is [Var.Cbrt] for each element.
func (t Tensor) Cbrt() Tensor { return elementwise(prims.Cbrt, t) }

// Exp returns e to the power a.
func (a Var) Exp() Var {
	z := special.Exp(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Exp, 0, z, z)
}

// Exp is [Var.Exp] for each element.
func (t Tensor) Exp() Tensor { return elementwise(prims.Exp, t) }

// Exp2 returns 2 to the power a.
func (a Var) Exp2() Var {
	z := math.Exp2(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Exp2, 0, z, z*0.6931471805599453)
}

// Exp2 is [Var.Exp2] for each element.
func (t Tensor) Exp2() Tensor { return elementwise(prims.Exp2, t) }

// Expm1 returns exp(a) − 1, accurately near 0.
func (a Var) Expm1() Var {
	z := special.Expm1(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Expm1, 0, z, special.Exp(a.v))
}

// Expm1 is [Var.Expm1] for each element.
func (t Tensor) Expm1() Tensor { return elementwise(prims.Expm1, t) }

// Log returns the natural logarithm of a.
func (a Var) Log() Var {
	z := special.Log(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Log, 0, z, 1/a.v)
}

// Log is [Var.Log] for each element.
func (t Tensor) Log() Tensor { return elementwise(prims.Log, t) }

// Log2 returns the binary logarithm of a.
func (a Var) Log2() Var {
	z := special.Log2(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Log2, 0, z, 1.4426950408889634/a.v)
}

// Log2 is [Var.Log2] for each element.
func (t Tensor) Log2() Tensor { return elementwise(prims.Log2, t) }

// Log10 returns the decimal logarithm of a.
func (a Var) Log10() Var {
	z := special.Log10(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Log10, 0, z, 0.4342944819032518/a.v)
}

// Log10 is [Var.Log10] for each element.
func (t Tensor) Log10() Tensor { return elementwise(prims.Log10, t) }

// Log1p returns log(1 + a), accurately near 0.
func (a Var) Log1p() Var {
	z := math.Log1p(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Log1p, 0, z, 1/(1+a.v))
}

// Log1p is [Var.Log1p] for each element.
func (t Tensor) Log1p() Tensor { return elementwise(prims.Log1p, t) }

// Sin returns the sine of a.
func (a Var) Sin() Var {
	z := special.Sin(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Sin, 0, z, special.Cos(a.v))
}

// Sin is [Var.Sin] for each element.
func (t Tensor) Sin() Tensor { return elementwise(prims.Sin, t) }

// Cos returns the cosine of a.
func (a Var) Cos() Var {
	z := special.Cos(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Cos, 0, z, -special.Sin(a.v))
}

// Cos is [Var.Cos] for each element.
func (t Tensor) Cos() Tensor { return elementwise(prims.Cos, t) }

// Tan returns the tangent of a.
func (a Var) Tan() Var {
	z := special.Tan(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Tan, 0, z, 1+(z*z))
}

// Tan is [Var.Tan] for each element.
func (t Tensor) Tan() Tensor { return elementwise(prims.Tan, t) }

// Asin returns the arcsine of a.
func (a Var) Asin() Var {
	z := special.Asin(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Asin, 0, z, 1/math.Sqrt(math.FMA(-a.v, a.v, 1)))
}

// Asin is [Var.Asin] for each element.
func (t Tensor) Asin() Tensor { return elementwise(prims.Asin, t) }

// Acos returns the arccosine of a.
func (a Var) Acos() Var {
	z := special.Acos(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Acos, 0, z, -1/math.Sqrt(math.FMA(-a.v, a.v, 1)))
}

// Acos is [Var.Acos] for each element.
func (t Tensor) Acos() Tensor { return elementwise(prims.Acos, t) }

// Atan returns the arctangent of a.
func (a Var) Atan() Var {
	z := math.Atan(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Atan, 0, z, 1/(1+(a.v*a.v)))
}

// Atan is [Var.Atan] for each element.
func (t Tensor) Atan() Tensor { return elementwise(prims.Atan, t) }

// Sinh returns the hyperbolic sine of a.
func (a Var) Sinh() Var {
	z := special.Sinh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Sinh, 0, z, special.Cosh(a.v))
}

// Sinh is [Var.Sinh] for each element.
func (t Tensor) Sinh() Tensor { return elementwise(prims.Sinh, t) }

// Cosh returns the hyperbolic cosine of a.
func (a Var) Cosh() Var {
	z := special.Cosh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Cosh, 0, z, special.Sinh(a.v))
}

// Cosh is [Var.Cosh] for each element.
func (t Tensor) Cosh() Tensor { return elementwise(prims.Cosh, t) }

// Tanh returns the hyperbolic tangent of a.
func (a Var) Tanh() Var {
	z := math.Tanh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Tanh, 0, z, 4*special.SigmoidDerivative(a.v+a.v))
}

// Tanh is [Var.Tanh] for each element.
func (t Tensor) Tanh() Tensor { return elementwise(prims.Tanh, t) }

// Asinh returns the inverse hyperbolic sine of a.
func (a Var) Asinh() Var {
	z := math.Asinh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Asinh, 0, z, 1/math.Hypot(a.v, 1))
}

// Asinh is [Var.Asinh] for each element.
func (t Tensor) Asinh() Tensor { return elementwise(prims.Asinh, t) }

// Acosh returns the inverse hyperbolic cosine of a.
func (a Var) Acosh() Var {
	z := math.Acosh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Acosh, 0, z, 1/(math.Sqrt(a.v-1)*math.Sqrt(a.v+1)))
}

// Acosh is [Var.Acosh] for each element.
func (t Tensor) Acosh() Tensor { return elementwise(prims.Acosh, t) }

// Atanh returns the inverse hyperbolic tangent of a.
func (a Var) Atanh() Var {
	z := math.Atanh(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Atanh, 0, z, 1/math.FMA(-a.v, a.v, 1))
}

// Atanh is [Var.Atanh] for each element.
func (t Tensor) Atanh() Tensor { return elementwise(prims.Atanh, t) }

// Erf returns the error function of a.
func (a Var) Erf() Var {
	z := math.Erf(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Erf, 0, z, special.ErfDerivative(a.v))
}

// Erf is [Var.Erf] for each element.
func (t Tensor) Erf() Tensor { return elementwise(prims.Erf, t) }

// Erfc returns 1 − erf(a), accurately for large a.
func (a Var) Erfc() Var {
	z := math.Erfc(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Erfc, 0, z, -special.ErfDerivative(a.v))
}

// Erfc is [Var.Erfc] for each element.
func (t Tensor) Erfc() Tensor { return elementwise(prims.Erfc, t) }

// ErfDerivative returns (2/√π)·exp(−a²).
func (a Var) ErfDerivative() Var {
	z := special.ErfDerivative(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.ErfDerivative, 0, z, special.MulZero(z, -2*a.v))
}

// ErfDerivative is [Var.ErfDerivative] for each element.
func (t Tensor) ErfDerivative() Tensor { return elementwise(prims.ErfDerivative, t) }

// Sigmoid returns 1 / (1 + exp(−a)).
func (a Var) Sigmoid() Var {
	z, da := special.SigmoidAndDerivative(a.v)
	return a.unary(prims.Sigmoid, 0, z, da)
}

// Sigmoid is [Var.Sigmoid] for each element.
func (t Tensor) Sigmoid() Tensor { return elementwise(prims.Sigmoid, t) }

// Softplus returns log(1 + exp(a)) without overflow.
func (a Var) Softplus() Var {
	z, da := special.SoftplusAndDerivative(a.v)
	return a.unary(prims.Softplus, 0, z, da)
}

// Softplus is [Var.Softplus] for each element.
func (t Tensor) Softplus() Tensor { return elementwise(prims.Softplus, t) }

// Lgamma returns log |Γ(a)|.
func (a Var) Lgamma() Var {
	z := special.Lgamma(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Lgamma, 0, z, special.Digamma(a.v))
}

// Lgamma is [Var.Lgamma] for each element.
func (t Tensor) Lgamma() Tensor { return elementwise(prims.Lgamma, t) }

// Digamma returns the derivative of log |Γ| at a.
func (a Var) Digamma() Var {
	z := special.Digamma(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Digamma, 0, z, special.Polygamma(1, a.v))
}

// Digamma is [Var.Digamma] for each element.
func (t Tensor) Digamma() Tensor { return elementwise(prims.Digamma, t) }

// MulAdd returns a·b + c, rounded once.
func (a Var) MulAdd(b, c Var) Var {
	return a.ternary(prims.MulAdd, b, c, math.FMA(a.v, b.v, c.v), b.v, a.v, 1)
}

// MulAdd is [Var.MulAdd] for each element.
func (t Tensor) MulAdd(u, v Tensor) Tensor { return elementwise(prims.MulAdd, t, u, v) }

// StopGradient returns the value of a with no derivative. Unlike Const(a.Value()),
// it follows a in a compiled program.
func (a Var) StopGradient() Var {
	return flat(prims.StopGradient, a, Var{}, special.Identity(a.v))
}

// StopGradient is [Var.StopGradient] for each element.
func (t Tensor) StopGradient() Tensor { return elementwise(prims.StopGradient, t) }

// Floor returns the greatest whole number not above a. It has no derivative.
func (a Var) Floor() Var {
	return flat(prims.Floor, a, Var{}, math.Floor(a.v))
}

// Floor is [Var.Floor] for each element.
func (t Tensor) Floor() Tensor { return elementwise(prims.Floor, t) }

// Ceil returns the least whole number not below a. It has no derivative.
func (a Var) Ceil() Var {
	return flat(prims.Ceil, a, Var{}, math.Ceil(a.v))
}

// Ceil is [Var.Ceil] for each element.
func (t Tensor) Ceil() Tensor { return elementwise(prims.Ceil, t) }

// Trunc returns a without its fraction. It has no derivative.
func (a Var) Trunc() Var {
	return flat(prims.Trunc, a, Var{}, math.Trunc(a.v))
}

// Trunc is [Var.Trunc] for each element.
func (t Tensor) Trunc() Tensor { return elementwise(prims.Trunc, t) }

// Round returns the whole number nearest to a, with ties away from zero.
// It has no derivative.
func (a Var) Round() Var {
	return flat(prims.Round, a, Var{}, math.Round(a.v))
}

// Round is [Var.Round] for each element.
func (t Tensor) Round() Tensor { return elementwise(prims.Round, t) }

// RoundToEven returns the whole number nearest to a, with ties to even.
// It has no derivative.
func (a Var) RoundToEven() Var {
	return flat(prims.RoundToEven, a, Var{}, math.RoundToEven(a.v))
}

// RoundToEven is [Var.RoundToEven] for each element.
func (t Tensor) RoundToEven() Tensor { return elementwise(prims.RoundToEven, t) }

// Logb returns the binary exponent of a. It has no derivative.
func (a Var) Logb() Var {
	return flat(prims.Logb, a, Var{}, math.Logb(a.v))
}

// Logb is [Var.Logb] for each element.
func (t Tensor) Logb() Tensor { return elementwise(prims.Logb, t) }

// Mod returns what is left of a by dividing it by b, as [math.Mod] does: exactly,
// and with the sign of a.
func (a Var) Mod(b Var) Var {
	z := special.Mod(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = 1
	}
	if b.r != nil {
		db = math.RoundToEven((z / b.v) - (a.v / b.v))
	}
	return a.binary(prims.Mod, b, z, da, db)
}

// Mod is [Var.Mod] for each element.
func (t Tensor) Mod(u Tensor) Tensor { return elementwise(prims.Mod, t, u) }

// ModConst is Mod with a constant scalar.
func (t Tensor) ModConst(c float64) Tensor { return t.Mod(Const(c).Tensor()) }

// ModConst is Mod with a constant operand.
func (a Var) ModConst(c float64) Var {
	z := special.Mod(a.v, c)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Mod, c, z, 1)
}

// Remainder returns a less the nearest multiple of b, as [math.Remainder] does.
// With b = 2π, it wraps an angle into [−π, π].
func (a Var) Remainder(b Var) Var {
	z := math.Remainder(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = 1
	}
	if b.r != nil {
		db = math.RoundToEven((z / b.v) - (a.v / b.v))
	}
	return a.binary(prims.Remainder, b, z, da, db)
}

// Remainder is [Var.Remainder] for each element.
func (t Tensor) Remainder(u Tensor) Tensor { return elementwise(prims.Remainder, t, u) }

// Copysign returns |a| with the sign of b. It has no derivative by b, and at a = 0
// its derivative is 0.
func (a Var) Copysign(b Var) Var {
	return variables{}.Apply(prims.Copysign, [3]Var{a, b})
}

// Copysign is [Var.Copysign] for each element.
func (t Tensor) Copysign(u Tensor) Tensor { return elementwise(prims.Copysign, t, u) }

// Log1mExp returns log(1 − exp(a)), accurately both near 0 and far below it.
func (a Var) Log1mExp() Var {
	z := special.Log1mExp(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Log1mExp, 0, z, (-special.Exp(a.v))/(0-special.Expm1(a.v)))
}

// Log1mExp is [Var.Log1mExp] for each element.
func (t Tensor) Log1mExp() Tensor { return elementwise(prims.Log1mExp, t) }

// Erfcx returns exp(a²)·erfc(a), without overflow for large a.
func (a Var) Erfcx() Var {
	z := special.Erfcx(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Erfcx, 0, z, special.ErfcxDerivative(1, a.v))
}

// Erfcx is [Var.Erfcx] for each element.
func (t Tensor) Erfcx() Tensor { return elementwise(prims.Erfcx, t) }

// Erfinv returns the inverse error function of a.
func (a Var) Erfinv() Var {
	z := math.Erfinv(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Erfinv, 0, z, 1/special.ErfDerivative(z))
}

// Erfinv is [Var.Erfinv] for each element.
func (t Tensor) Erfinv() Tensor { return elementwise(prims.Erfinv, t) }

// Erfcinv returns the inverse of Erfc at a, accurately for small a.
func (a Var) Erfcinv() Var {
	z := special.Erfcinv(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Erfcinv, 0, z, -(1 / special.ErfDerivative(z)))
}

// Erfcinv is [Var.Erfcinv] for each element.
func (t Tensor) Erfcinv() Tensor { return elementwise(prims.Erfcinv, t) }

// NormalLogCDF returns the logarithm of NormalCDF, accurately in both tails.
func (a Var) NormalLogCDF() Var {
	z := special.NormalLogCDF(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.NormalLogCDF, 0, z, special.NormalHazard(a.v))
}

// NormalLogCDF is [Var.NormalLogCDF] for each element.
func (t Tensor) NormalLogCDF() Tensor { return elementwise(prims.NormalLogCDF, t) }

// Gamma returns Γ(a).
func (a Var) Gamma() Var {
	z := math.Gamma(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Gamma, 0, z, z*special.Digamma(a.v))
}

// Gamma is [Var.Gamma] for each element.
func (t Tensor) Gamma() Tensor { return elementwise(prims.Gamma, t) }

// Lbeta returns log(Γ(a)·Γ(b)/Γ(a + b)), accurately even if one operand dwarfs the
// other. It is NaN if either is negative or infinite.
func (a Var) Lbeta(b Var) Var {
	z := special.Lbeta(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = -special.PolygammaGap(0, a.v, b.v)
	}
	if b.r != nil {
		db = -special.PolygammaGap(0, b.v, a.v)
	}
	return a.binary(prims.Lbeta, b, z, da, db)
}

// Lbeta is [Var.Lbeta] for each element.
func (t Tensor) Lbeta(u Tensor) Tensor { return elementwise(prims.Lbeta, t, u) }

// GammaIncReg returns the regularised lower incomplete gamma function: the
// probability that a gamma variate of shape a is below b. It is NaN unless
// 0 < a ≤ 10¹⁰ and b ≥ 0. A fifth derivative by a is [ErrDerivative].
func (a Var) GammaIncReg(b Var) Var {
	z := special.GammaIncReg(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = special.GammaIncRegPartial(1, a.v, b.v)
	}
	if b.r != nil {
		db = special.GammaDensityPartial(0, a.v, b.v)
	}
	return a.binary(prims.GammaIncReg, b, z, da, db)
}

// GammaIncReg is [Var.GammaIncReg] for each element.
func (t Tensor) GammaIncReg(u Tensor) Tensor { return elementwise(prims.GammaIncReg, t, u) }

// GammaIncRegComp returns 1 − a.GammaIncReg(b), accurately where that is small.
func (a Var) GammaIncRegComp(b Var) Var {
	z := special.GammaIncRegComp(a.v, b.v)
	var da, db float64
	if a.r != nil {
		da = -special.GammaIncRegPartial(1, a.v, b.v)
	}
	if b.r != nil {
		db = -special.GammaDensityPartial(0, a.v, b.v)
	}
	return a.binary(prims.GammaIncRegComp, b, z, da, db)
}

// GammaIncRegComp is [Var.GammaIncRegComp] for each element.
func (t Tensor) GammaIncRegComp(u Tensor) Tensor { return elementwise(prims.GammaIncRegComp, t, u) }

// RegIncBeta returns the regularised incomplete beta function: the probability that
// a beta variate of shapes a and b is below c. It is NaN unless the shapes are
// positive and finite, one is at most 10¹⁰, and 0 ≤ c ≤ 1. A fifth derivative by
// the shapes is [ErrDerivative].
func (a Var) RegIncBeta(b, c Var) Var {
	z := special.RegIncBeta(a.v, b.v, c.v)
	var da, db, dc float64
	if a.r != nil {
		da = special.RegIncBetaPartial(1, 0, a.v, b.v, c.v)
	}
	if b.r != nil {
		db = special.RegIncBetaPartial(0, 1, a.v, b.v, c.v)
	}
	if c.r != nil {
		dc = special.BetaDensityPartial(0, 0, a.v, b.v, c.v)
	}
	return a.ternary(prims.RegIncBeta, b, c, z, da, db, dc)
}

// RegIncBeta is [Var.RegIncBeta] for each element.
func (t Tensor) RegIncBeta(u, v Tensor) Tensor { return elementwise(prims.RegIncBeta, t, u, v) }

// J0 returns the Bessel function of the first kind and order 0 at a.
func (a Var) J0() Var {
	z := math.J0(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.J0, 0, z, -special.J1(a.v))
}

// J0 is [Var.J0] for each element.
func (t Tensor) J0() Tensor { return elementwise(prims.J0, t) }

// J1 returns the Bessel function of the first kind and order 1 at a.
func (a Var) J1() Var {
	z := special.J1(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.J1, 0, z, 0.5*(special.Jn(a.v, 1-1)-special.Jn(a.v, 1+1)))
}

// J1 is [Var.J1] for each element.
func (t Tensor) J1() Tensor { return elementwise(prims.J1, t) }

// Jn returns the Bessel function of the first kind and order n at a. It is NaN if
// |n| plus the order of the derivative is over 65,536.
func (a Var) Jn(n int) Var {
	z := special.Jn(a.v, float64(n))
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Jn, float64(n), z, 0.5*(special.Jn(a.v, float64(n)-1)-special.Jn(a.v, float64(n)+1)))
}

// Jn is [Var.Jn] for each element.
func (t Tensor) Jn(n int) Tensor { return elementwise(prims.Jn, t, Const(float64(n)).Tensor()) }

// Y0 returns the Bessel function of the second kind and order 0 at a.
func (a Var) Y0() Var {
	z := special.Y0(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Y0, 0, z, -math.Y1(a.v))
}

// Y0 is [Var.Y0] for each element.
func (t Tensor) Y0() Tensor { return elementwise(prims.Y0, t) }

// Y1 returns the Bessel function of the second kind and order 1 at a.
func (a Var) Y1() Var {
	z := math.Y1(a.v)
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Y1, 0, z, 0.5*(special.Yn(a.v, 1-1)-special.Yn(a.v, 1+1)))
}

// Y1 is [Var.Y1] for each element.
func (t Tensor) Y1() Tensor { return elementwise(prims.Y1, t) }

// Yn returns the Bessel function of the second kind and order n at a, for n as in Jn.
func (a Var) Yn(n int) Var {
	z := special.Yn(a.v, float64(n))
	if a.r == nil {
		return Const(z)
	}
	return a.unary(prims.Yn, float64(n), z, 0.5*(special.Yn(a.v, float64(n)-1)-special.Yn(a.v, float64(n)+1)))
}

// Yn is [Var.Yn] for each element.
func (t Tensor) Yn(n int) Tensor { return elementwise(prims.Yn, t, Const(float64(n)).Tensor()) }
