package prims

import (
	"math"

	"github.com/ad/ad/internal/special"
)

// The primitives. Those that package ad has a method for mean what that method
// does. Comparisons give 1 or 0.
const (
	Add Op = iota
	Sub
	Mul
	Div
	Pow
	Atan2
	Hypot
	LogAddExp
	Min
	Max
	Step
	Neg
	Abs
	Square
	Recip
	Sqrt
	Cbrt
	Exp
	Exp2
	Expm1
	Log
	Log2
	Log10
	Log1p
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Tanh
	Asinh
	Acosh
	Atanh
	Erf
	Erfc
	ErfDerivative
	Sigmoid
	Softplus
	Lgamma
	Digamma
	MulAdd
	StopGradient
	Where
	Less
	Equal
	MulZero       // x·y, but 0 where x is 0, even if y is infinite or NaN
	MulEitherZero // x·y, but 0 where either is 0, whatever the other
	Floor
	Ceil
	Trunc
	Round
	RoundToEven
	Logb
	Mod
	Remainder
	Copysign
	Log1mExp
	Erfcx
	Erfinv
	Erfcinv
	NormalLogCDF
	Gamma
	Lbeta
	GammaIncReg
	GammaIncRegComp
	RegIncBeta
	J0
	J1
	Jn // the order is the second operand
	Y0
	Y1
	Yn // likewise
	sign
	isNormal // 0 for zero, a subnormal number, an infinity or NaN, else 1
	sigmoidDerivative
	hypotDerivative
	polygamma
	polygammaGap
	erfcxDerivative
	normalHazard
	normalExcess
	gammaDensity
	betaDensity
	namedOps // the others are in incomplete.go
)

// An entry defines one primitive.
type entry struct {
	name  string
	value function
	rules d      // one per operand; nil where no derivative flows
	doc   string // what the generated method returns; empty for no method
}

// d lists the partial derivatives of a primitive. The name is short for the table's sake.
type d = []*expr

// A function has exactly one of its first three fields set.
type function struct {
	unary   func(x float64) float64
	binary  func(x, y float64) float64
	ternary func(x, y, w float64) float64

	// Generated code cannot name a closure. In place of one it calls the function general,
	// with orders before the operands, as in GammaIncRegPartial(2, a, x).
	general any
	orders  []int
}

func f1(f func(x float64) float64) function       { return function{unary: f} }
func f2(f func(x, y float64) float64) function    { return function{binary: f} }
func f3(f func(x, y, w float64) float64) function { return function{ternary: f} }

var (
	// Min and Max return their left operand on a tie, and when it is NaN.
	minIsLeft = Where.of(Equal.of(x, x), Step.of(y, x), one)
	maxIsLeft = Where.of(Equal.of(x, x), Step.of(x, y), one)

	// 1 − x² with one rounding, so that it does not cancel near ±1.
	oneMinusSquare = MulAdd.of(Neg.of(x), x, one)

	radius = Hypot.of(x, y)

	// −q, where z = x − q·y for a whole q. Rounding x/y alone could give its neighbour.
	minusQuotient = RoundToEven.of(z.over(y).minus(x.over(y)))

	// For any s, 1/(1 + x²) = s / (s + x·(x·s)). With this one neither part overflows.
	atanScale = StopGradient.of(Recip.of(Max.of(Abs.of(x), one)))
)

// quotient is the partial p/q.
func quotient(p, q *expr) *expr { return inSteps(p.over(q), p, Recip.of(q)) }

// powerLaw is the partial whole, by base, of a function that goes as base to the given
// power wherever z/base overflows or underflows. There it is applied in two steps, as
// power·z and 1/base. Elsewhere it is not, because the derivative of that form can cancel.
func powerLaw(whole, base, power *expr) *expr {
	slope := power.times(z)
	extreme := Less.of(isNormal.of(StopGradient.of(z.over(base))), isNormal.of(slope))
	return inSteps(whole, Where.of(extreme, slope, whole), Where.of(extreme, Recip.of(base), one))
}

// curvature is the partial p·y/w² of x/w, where w = hypot(x, y). It is 0 at the origin.
func curvature(p *expr) *expr {
	rest := MulZero.of(hypotDerivative.of(y, x, w), Recip.of(w))
	return inSteps(p.times(rest), p, rest)
}

// besselSlope is the partial of the Bessel function of the given kind and order.
func besselSlope(kind Op, order *expr) *expr {
	return num(0.5).times(kind.of(x, order.minus(one)).minus(kind.of(x, order.plus(one))))
}

// weight is the share of p in z = log(exp(p) + exp(q)).
func weight(p, q *expr) *expr {
	return Where.of(Equal.of(z, num(math.Inf(-1))), num(0), Sigmoid.of(p.minus(q)))
}

// The rules are arranged so that a partial does not overflow, underflow or
// cancel where its true value is a normal number. One that goes as the inverse
// square of an operand, or worse, is applied to a seed in steps.
var table = withFamilies([opCount]entry{
	Add: {"add", f2(special.Add), d{one, one}, "a + b"},
	Sub: {"sub", f2(special.Sub), d{one, num(-1)}, "a − b"},
	Mul: {"mul", f2(special.Mul), d{y, x}, "a · b"},
	Div: {"div", f2(special.Div), d{Recip.of(y), quotient(Neg.of(z), y)}, "a / b"},
	Pow: {"pow", f2(special.Pow), d{powerLaw(MulZero.of(y, Pow.of(x, y.minus(one))), x, y), MulZero.of(z, Log.of(x))},
		"a to the power b"},
	Atan2: {"atan2", f2(special.Atan2), d{quotient(y.over(radius), radius), quotient(Neg.of(x).over(radius), radius)},
		"the angle of the point (b, a); write y.Atan2(x)"},
	Hypot: {"hypot", f2(math.Hypot), d{hypotDerivative.of(x, y, z), hypotDerivative.of(y, x, z)},
		"√(a² + b²). Its gradient at the origin is 0"},
	LogAddExp: {"logaddexp", f2(special.LogAddExp), d{weight(x, y), weight(y, x)},
		"log(exp(a) + exp(b)) without overflow"},
	Min: {"min", f2(special.Min), d{when(minIsLeft), unless(minIsLeft)},
		"the smaller of a and b: a on a tie, the NaN if there is one.\nThe whole derivative goes to the operand returned"},
	Max: {"max", f2(special.Max), d{when(maxIsLeft), unless(maxIsLeft)},
		"the larger of a and b: a on a tie, the NaN if there is one.\nThe whole derivative goes to the operand returned"},
	Step: {"step", f2(special.Step), d{nil, nil}, "1 where a ≥ b, else 0. It has no derivative"},

	Neg:    {"neg", f1(special.Neg), d{num(-1)}, "−a"},
	Abs:    {"abs", f1(math.Abs), d{sign.of(x)}, "|a|. Its derivative at 0 is 0"},
	Square: {"square", f1(special.Square), d{x.plus(x)}, "a²"},
	Recip:  {"recip", f1(special.Recip), d{inSteps(Neg.of(Square.of(z)), Neg.of(z), z)}, "1 / a"},
	// Adding 0 turns √−0 = −0 into +0.
	Sqrt:  {"sqrt", f1(math.Sqrt), d{num(0.5).over(z.plus(num(0)))}, "√a. Its derivative at 0 is +Inf"},
	Cbrt:  {"cbrt", f1(math.Cbrt), d{num(1.0 / 3).over(Square.of(z))}, "the cube root of a"},
	Exp:   {"exp", f1(special.Exp), d{z}, "e to the power a"},
	Exp2:  {"exp2", f1(math.Exp2), d{z.times(num(math.Ln2))}, "2 to the power a"},
	Expm1: {"expm1", f1(special.Expm1), d{Exp.of(x)}, "exp(a) − 1, accurately near 0"},
	Log:   {"log", f1(special.Log), d{Recip.of(x)}, "the natural logarithm of a"},
	Log2:  {"log2", f1(special.Log2), d{num(math.Log2E).over(x)}, "the binary logarithm of a"},
	Log10: {"log10", f1(special.Log10), d{num(math.Log10E).over(x)}, "the decimal logarithm of a"},
	Log1p: {"log1p", f1(math.Log1p), d{Recip.of(one.plus(x))}, "log(1 + a), accurately near 0"},

	Sin:  {"sin", f1(special.Sin), d{Cos.of(x)}, "the sine of a"},
	Cos:  {"cos", f1(special.Cos), d{Neg.of(Sin.of(x))}, "the cosine of a"},
	Tan:  {"tan", f1(special.Tan), d{one.plus(Square.of(z))}, "the tangent of a"},
	Asin: {"asin", f1(special.Asin), d{Recip.of(Sqrt.of(oneMinusSquare))}, "the arcsine of a"},
	Acos: {"acos", f1(special.Acos), d{num(-1).over(Sqrt.of(oneMinusSquare))}, "the arccosine of a"},
	Atan: {"atan", f1(math.Atan), d{inSteps(Recip.of(one.plus(Square.of(x))),
		atanScale, Recip.of(atanScale.plus(x.times(x.times(atanScale)))))}, "the arctangent of a"},
	Sinh:  {"sinh", f1(special.Sinh), d{Cosh.of(x)}, "the hyperbolic sine of a"},
	Cosh:  {"cosh", f1(special.Cosh), d{Sinh.of(x)}, "the hyperbolic cosine of a"},
	Tanh:  {"tanh", f1(math.Tanh), d{num(4).times(sigmoidDerivative.of(x.plus(x)))}, "the hyperbolic tangent of a"},
	Asinh: {"asinh", f1(math.Asinh), d{Recip.of(Hypot.of(x, one))}, "the inverse hyperbolic sine of a"},
	Acosh: {"acosh", f1(math.Acosh), d{Recip.of(Sqrt.of(x.minus(one)).times(Sqrt.of(x.plus(one))))},
		"the inverse hyperbolic cosine of a"},
	Atanh: {"atanh", f1(math.Atanh), d{Recip.of(oneMinusSquare)}, "the inverse hyperbolic tangent of a"},

	Erf:  {"erf", f1(math.Erf), d{ErfDerivative.of(x)}, "the error function of a"},
	Erfc: {"erfc", f1(math.Erfc), d{Neg.of(ErfDerivative.of(x))}, "1 − erf(a), accurately for large a"},
	ErfDerivative: {"erf_derivative", f1(special.ErfDerivative), d{MulZero.of(z, num(-2).times(x))},
		"(2/√π)·exp(−a²)"},
	Sigmoid:  {"sigmoid", f1(special.Sigmoid), d{sigmoidDerivative.of(x)}, "1 / (1 + exp(−a))"},
	Softplus: {"softplus", f1(special.Softplus), d{Sigmoid.of(x)}, "log(1 + exp(a)) without overflow"},
	Lgamma:   {"lgamma", f1(special.Lgamma), d{Digamma.of(x)}, "log |Γ(a)|"},
	Digamma:  {"digamma", f1(special.Digamma), d{powerLaw(polygamma.of(one, x), x, num(-1))}, "the derivative of log |Γ| at a"},

	// Subtracting from 0 gives the pole at 0 the sign that it has from the left.
	Log1mExp: {"log1m_exp", f1(special.Log1mExp), d{quotient(Neg.of(Exp.of(x)), num(0).minus(Expm1.of(x)))},
		"log(1 − exp(a)), accurately both near 0 and far below it"},
	Erfcx:  {"erfcx", f1(special.Erfcx), d{erfcxDerivative.of(one, x)}, "exp(a²)·erfc(a), without overflow for large a"},
	Erfinv: {"erfinv", f1(math.Erfinv), d{Recip.of(ErfDerivative.of(z))}, "the inverse error function of a"},
	Erfcinv: {"erfcinv", f1(special.Erfcinv), d{Neg.of(Recip.of(ErfDerivative.of(z)))},
		"the inverse of Erfc at a, accurately for small a"},
	NormalLogCDF: {"normal_log_cdf", f1(special.NormalLogCDF), d{normalHazard.of(x)},
		"the logarithm of NormalCDF, accurately in both tails"},
	Gamma: {"gamma", f1(math.Gamma), d{inSteps(z.times(Digamma.of(x)), z, Digamma.of(x))}, "Γ(a)"},
	Lbeta: {"lbeta", f2(special.Lbeta), d{Neg.of(polygammaGap.of(num(0), x, y)), Neg.of(polygammaGap.of(num(0), y, x))},
		"log(Γ(a)·Γ(b)/Γ(a + b)), accurately even if one operand dwarfs the\nother. It is NaN if either is negative or infinite"},
	GammaIncReg: {"gamma_inc_reg", f2(special.GammaIncReg), gammaIntegrals.rules(0, 0, gammaDensities.at(0, 0)),
		"the regularised lower incomplete gamma function: the\nprobability that a gamma variate of shape a is below b. It is NaN unless\n" +
			"0 < a ≤ 10¹⁰ and b ≥ 0. A fifth derivative by a is [ErrDerivative]"},
	GammaIncRegComp: {"gamma_inc_reg_comp", f2(special.GammaIncRegComp),
		d{Neg.of(gammaIntegrals.at(1, 0)), Neg.of(gammaDensities.at(0, 0))}, "1 − a.GammaIncReg(b), accurately where that is small"},
	RegIncBeta: {"reg_inc_beta", f3(special.RegIncBeta), betaIntegrals.rules(0, 0, betaDensities.at(0, 0)),
		"the regularised incomplete beta function: the probability that\na beta variate of shapes a and b is below c. It is NaN unless the shapes are\n" +
			"positive and finite, one is at most 10¹⁰, and 0 ≤ c ≤ 1. A fifth derivative by\nthe shapes is [ErrDerivative]"},

	J0: {"j0", f1(math.J0), d{Neg.of(J1.of(x))}, "the Bessel function of the first kind and order 0 at a"},
	J1: {"j1", f1(special.J1), d{besselSlope(Jn, one)}, "the Bessel function of the first kind and order 1 at a"},
	Jn: {"jn", f2(special.Jn), d{besselSlope(Jn, y), nil},
		"the Bessel function of the first kind and order n at a. It is NaN if\n|n| plus the order of the derivative is over 65,536"},
	Y0: {"y0", f1(special.Y0), d{Neg.of(Y1.of(x))}, "the Bessel function of the second kind and order 0 at a"},
	Y1: {"y1", f1(math.Y1), d{besselSlope(Yn, one)}, "the Bessel function of the second kind and order 1 at a"},
	Yn: {"yn", f2(special.Yn), d{besselSlope(Yn, y), nil},
		"the Bessel function of the second kind and order n at a, for n as in Jn"},

	Floor: {"floor", f1(math.Floor), d{nil}, "the greatest whole number not above a. It has no derivative"},
	Ceil:  {"ceil", f1(math.Ceil), d{nil}, "the least whole number not below a. It has no derivative"},
	Trunc: {"trunc", f1(math.Trunc), d{nil}, "a without its fraction. It has no derivative"},
	Round: {"round", f1(math.Round), d{nil}, "the whole number nearest to a, with ties away from zero.\nIt has no derivative"},
	RoundToEven: {"round_to_even", f1(math.RoundToEven), d{nil},
		"the whole number nearest to a, with ties to even.\nIt has no derivative"},
	Logb: {"logb", f1(math.Logb), d{nil}, "the binary exponent of a. It has no derivative"},
	Mod: {"mod", f2(special.Mod), d{one, minusQuotient},
		"what is left of a by dividing it by b, as [math.Mod] does: exactly,\nand with the sign of a"},
	Remainder: {"remainder", f2(math.Remainder), d{one, minusQuotient},
		"a less the nearest multiple of b, as [math.Remainder] does.\nWith b = 2π, it wraps an angle into [−π, π]"},
	Copysign: {"copysign", f2(math.Copysign), d{sign.of(x).times(Copysign.of(one, y)), nil},
		"|a| with the sign of b. It has no derivative by b, and at a = 0\nits derivative is 0"},

	MulAdd: {"muladd", f3(math.FMA), d{y, x, one}, "a·b + c, rounded once"},
	StopGradient: {"stop_gradient", f1(special.Identity), d{nil},
		"the value of a with no derivative. Unlike Const(a.Value()),\nit follows a in a compiled program"},
	Where:   {"where", f3(special.Where), d{nil, when(x), unless(x)}, ""},
	Less:    {"less", f2(special.Less), d{nil, nil}, ""},
	Equal:   {"equal", f2(special.Equal), d{nil, nil}, ""},
	MulZero: {"mulzero", f2(special.MulZero), d{y, masked(x)}, ""},
	// These are differentiated as products, so that higher derivatives survive where a factor is zero.
	MulEitherZero: {"muleitherzero", f2(special.MulEitherZero), d{masked(y), masked(x)}, ""},

	sign:     {"sign", f1(special.Sign), d{nil}, ""},
	isNormal: {"is_normal", f1(special.IsNormal), d{nil}, ""},
	sigmoidDerivative: {"sigmoid_derivative", f1(special.SigmoidDerivative),
		d{Neg.of(z).times(Tanh.of(x.times(num(0.5))))}, ""},
	// The third operand is hypot(x, y), passed to save work; the rules by x and y are total.
	hypotDerivative: {"hypot_derivative", f3(special.HypotDerivative),
		d{curvature(hypotDerivative.of(y, x, w)), curvature(Neg.of(z)), nil}, ""},
	// The polygamma of order n goes as y⁻ⁿ⁻¹ near 0, and as y⁻ⁿ for large y.
	polygamma: {"polygamma", f2(special.Polygamma),
		d{nil, powerLaw(polygamma.of(x.plus(one), y), y, Neg.of(x.plus(Less.of(y, one))))}, ""},
	// The polygamma of order x at y + w, less that at y.
	polygammaGap: {"polygamma_gap", f3(special.PolygammaGap),
		d{nil, polygammaGap.of(x.plus(one), y, w), polygamma.of(x.plus(one), y.plus(w))}, ""},
	erfcxDerivative: {"erfcx_derivative", f2(special.ErfcxDerivative), d{nil, erfcxDerivative.of(x.plus(one), y)}, ""},
	normalHazard:    {"normal_hazard", f1(special.NormalHazard), d{Neg.of(MulZero.of(z, normalExcess.of(x)))}, ""},
	normalExcess:    {"normal_excess", f1(special.NormalExcess), d{one.minus(MulZero.of(normalHazard.of(x), z))}, ""},
})
