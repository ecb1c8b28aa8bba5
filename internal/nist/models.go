package nist

import (
	"math"

	"github.com/ad/ad"
)

// A model predicts the response from the parameters b and the predictors x.
// NIST's b1 is b[0].
type model func(b []ad.Var, x []float64) ad.Var

var models = map[string]model{
	"Bennett5": bennett,
	"BoxBOD":   saturation,
	"Chwirut1": chwirut,
	"Chwirut2": chwirut,
	"DanWood":  danWood,
	"ENSO":     enso,
	"Eckerle4": eckerle,
	"Gauss1":   gauss,
	"Gauss2":   gauss,
	"Gauss3":   gauss,
	"Hahn1":    rational,
	"Kirby2":   rational,
	"Lanczos1": lanczos,
	"Lanczos2": lanczos,
	"Lanczos3": lanczos,
	"MGH09":    mgh09,
	"MGH10":    mgh10,
	"MGH17":    mgh17,
	"Misra1a":  saturation,
	"Misra1b":  misra1b,
	"Misra1c":  misra1c,
	"Misra1d":  misra1d,
	"Nelson":   nelson,
	"Rat42":    rat42,
	"Rat43":    rat43,
	"Roszman1": roszman,
	"Thurber":  rational,
}

var one = ad.Const(1)

// decay returns a·exp(−rate·x).
func decay(a, rate ad.Var, x float64) ad.Var { return a.Mul(rate.MulConst(-x).Exp()) }

// polynomial returns c₀ + c₁x + c₂x² + ….
func polynomial(c []ad.Var, x float64) ad.Var {
	var sum ad.Var
	for i := len(c) - 1; i >= 0; i-- {
		sum = sum.MulConst(x).Add(c[i])
	}
	return sum
}

func bennett(b []ad.Var, x []float64) ad.Var {
	return b[0].Mul(b[1].AddConst(x[0]).Pow(b[2].Recip().Neg()))
}

func saturation(b []ad.Var, x []float64) ad.Var { return b[0].Mul(b[1].MulConst(-x[0]).Expm1()).Neg() }

func chwirut(b []ad.Var, x []float64) ad.Var {
	return b[0].MulConst(-x[0]).Exp().Div(polynomial(b[1:], x[0]))
}

func danWood(b []ad.Var, x []float64) ad.Var { return b[0].Mul(ad.Const(x[0]).Pow(b[1])) }

func enso(b []ad.Var, x []float64) ad.Var {
	cycle := func(period, cos, sin ad.Var) ad.Var {
		angle := ad.Const(2 * math.Pi * x[0]).Div(period)
		return cos.Mul(angle.Cos()).Add(sin.Mul(angle.Sin()))
	}
	return b[0].Add(cycle(ad.Const(12), b[1], b[2])).Add(cycle(b[3], b[4], b[5])).Add(cycle(b[6], b[7], b[8]))
}

func eckerle(b []ad.Var, x []float64) ad.Var {
	return b[0].Div(b[1]).Mul(b[2].AddConst(-x[0]).Div(b[1]).Square().MulConst(-0.5).Exp())
}

func gauss(b []ad.Var, x []float64) ad.Var {
	peak := func(height, centre, width ad.Var) ad.Var {
		return height.Mul(centre.AddConst(-x[0]).Div(width).Square().Neg().Exp())
	}
	return decay(b[0], b[1], x[0]).Add(peak(b[2], b[3], b[4])).Add(peak(b[5], b[6], b[7]))
}

// rational is a ratio of polynomials of equal degree, the lower with constant term 1.
func rational(b []ad.Var, x []float64) ad.Var {
	split := len(b)/2 + 1
	return polynomial(b[:split], x[0]).Div(polynomial(b[split:], x[0]).MulConst(x[0]).AddConst(1))
}

func lanczos(b []ad.Var, x []float64) ad.Var {
	return decay(b[0], b[1], x[0]).Add(decay(b[2], b[3], x[0])).Add(decay(b[4], b[5], x[0]))
}

func mgh09(b []ad.Var, x []float64) ad.Var {
	t := x[0]
	return b[0].Mul(b[1].AddConst(t).MulConst(t)).Div(b[2].AddConst(t).MulConst(t).Add(b[3]))
}

func mgh10(b []ad.Var, x []float64) ad.Var { return b[0].Mul(b[1].Div(b[2].AddConst(x[0])).Exp()) }

func mgh17(b []ad.Var, x []float64) ad.Var {
	return b[0].Add(decay(b[1], b[3], x[0])).Add(decay(b[2], b[4], x[0]))
}

func misra1b(b []ad.Var, x []float64) ad.Var {
	return b[0].Mul(one.Sub(b[1].MulConst(x[0] / 2).AddConst(1).PowConst(-2)))
}

func misra1c(b []ad.Var, x []float64) ad.Var {
	return b[0].Mul(one.Sub(b[1].MulConst(2 * x[0]).AddConst(1).PowConst(-0.5)))
}

func misra1d(b []ad.Var, x []float64) ad.Var {
	t := b[1].MulConst(x[0])
	return b[0].Mul(t).Div(t.AddConst(1))
}

// nelson predicts the logarithm of the measured response.
func nelson(b []ad.Var, x []float64) ad.Var { return b[0].Sub(decay(b[1].MulConst(x[0]), b[2], x[1])) }

func rat42(b []ad.Var, x []float64) ad.Var { return b[0].Mul(b[2].MulConst(x[0]).Sub(b[1]).Sigmoid()) }

func rat43(b []ad.Var, x []float64) ad.Var {
	return b[0].Div(b[1].Sub(b[2].MulConst(x[0])).Exp().AddConst(1).Pow(b[3].Recip()))
}

func roszman(b []ad.Var, x []float64) ad.Var {
	angle := b[2].Div(ad.Const(x[0]).Sub(b[3])).Atan()
	return b[0].Sub(b[1].MulConst(x[0])).Sub(angle.MulConst(1 / math.Pi))
}
