package adtest

import (
	"math"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/special"
)

// specialPrimitives returns the rest of the table of primitives. Their values are the
// library's, which mpmath checks; their rules are again a textbook's.
func specialPrimitives() map[string]*primitive {
	within := func(centre float64) func(x, y num) (num, num) { // ±0.41
		return func(x, y num) (num, num) { return x.squash().shift(centre), y.squash().shift(centre + 0.5) }
	}
	inverseSlope := func(z, _ num) num { return z.square().call("Exp").scale(math.SqrtPi / 2) }
	normalCDF := func(x, _, _ num) num { return x.scale(-1 / math.Sqrt2).call("Erfc").scale(0.5) }
	return map[string]*primitive{
		"Log1mExp":        {model: func(x, _, _ num) num { return x.call("Exp").neg().call("Log1p") }, domain: within(-0.7)},
		"Erfcx":           {model: func(x, _, _ num) num { return x.square().call("Exp").mul(x.call("Erfc")) }, domain: within(2)},
		"Erfinv":          unary(math.Erfinv, inverseSlope, within(0)),
		"Erfcinv":         {model: func(x, _, _ num) num { return x.neg().shift(1).call("Erfinv") }, domain: within(0.5)},
		"NormalQuantile":  {model: func(x, _, _ num) num { return x.scale(2).shift(-1).call("Erfinv").scale(math.Sqrt2) }, domain: within(0.5)},
		"NormalCDF":       {model: normalCDF},
		"NormalLogCDF":    {model: func(x, _, _ num) num { return normalCDF(x, x, x).call("Log") }, domain: within(-0.1)},
		"Gamma":           {model: func(x, _, _ num) num { return x.call("Lgamma").call("Exp") }, domain: within(3.5)},
		"Lbeta":           {model: modelLbeta, domain: within(3.5)},
		"Beta":            {model: func(x, y, _ num) num { return modelLbeta(x, y, y).call("Exp") }, domain: within(3.5)},
		"XLogY":           {model: func(x, y, _ num) num { return x.mul(y.call("Log")) }, domain: func(x, y num) (num, num) { return x, y.square().shift(0.25) }},
		"FMA":             {model: func(x, y, w num) num { return x.mul(y).add(w) }},
		"GammaIncReg":     {model: func(a, x, _ num) num { return modelIncompleteGamma(0, a, x) }, domain: within(1.8)},
		"GammaIncRegComp": {model: func(a, x, _ num) num { return modelIncompleteGamma(0, a, x).neg().shift(1) }, domain: within(1.8)},
		"RegIncBeta": {model: func(a, b, x num) num { return modelIncompleteBeta(0, 0, a, b, x) }, domain: within(1),
			third: func(x num) num { return x.squash().scale(0.5).shift(0.45) }},
		"J0": bessel(firstKind, 0, within(1)),
		"J1": bessel(firstKind, 1, within(1)),
		"Y0": bessel(math.Yn, 0, within(2)),
		"Y1": bessel(math.Yn, 1, within(1)),
		"Jn": withInt(bessel(firstKind, 3, within(2)), 3, ad.Var.Jn, ad.Tensor.Jn),
		"Yn": withInt(bessel(math.Yn, -2, within(2)), -2, ad.Var.Yn, ad.Tensor.Yn),

		"Ldexp": withInt(&primitive{model: func(x, _, _ num) num { return x.scale(0.125) }}, -3, ad.Var.Ldexp, ad.Tensor.Ldexp),
	}
}

// withInt completes a primitive whose methods take a fixed int.
func withInt(p *primitive, n int, onVar func(ad.Var, int) ad.Var, onTensor func(ad.Tensor, int) ad.Tensor) *primitive {
	p.operands = 1
	p.onVars = func(x, _, _ ad.Var) ad.Var { return onVar(x, n) }
	p.onTensors = func(x, _, _ ad.Tensor) ad.Tensor { return onTensor(x, n) }
	return p
}

func firstKind(n int, x float64) float64 { return special.Jn(x, float64(n)) }

func bessel(kind func(int, float64) float64, n int, domain func(x, y num) (num, num)) *primitive {
	return unary(func(x float64) float64 { return kind(n, x) }, func(z, x num) num {
		return z.scale(float64(n)).div(x).sub(bessel(kind, n+1, nil).model(x, x, x))
	}, domain)
}

func modelLbeta(a, b, _ num) num {
	return a.call("Lgamma").add(b.call("Lgamma")).sub(a.add(b).call("Lgamma"))
}

// moderate returns the value of a function whose size and slopes are some tens at most.
func moderate(value float64, operands ...num) bounded {
	z := bounded{value: value, size: 1 + math.Abs(value)}
	for _, a := range operands {
		z.err += 10 * z.size * a.node.err
	}
	return z.rounded()
}

// differentiated returns f at x, differentiated orders[i] times by x[i].
func differentiated(f func(x []num) num, x []num, orders ...int) num {
	for i, order := range orders {
		for range order {
			inner := f
			f = func(x []num) num { return gradient(x[0], inner, x)[i] }
		}
	}
	return f(x)
}

// modelIncompleteGamma is the ith derivative of P(a, x) by a.
func modelIncompleteGamma(i int, a, x num) num {
	if i > special.MaxShapeOrder {
		return rough(unknown, a, x)
	}
	density := func(v []num) num {
		return v[0].shift(-1).mul(v[1].call("Log")).sub(v[1]).sub(v[0].call("Lgamma")).call("Exp")
	}
	return operation(moderate(special.GammaIncRegPartial(i, a.node.value, x.node.value), a, x), func(_, _, _ num) []num {
		return []num{modelIncompleteGamma(i+1, a, x), differentiated(density, []num{a, x}, i)}
	}, a, x)
}

// modelIncompleteBeta is I(a, b, x), differentiated i times by a and j times by b.
func modelIncompleteBeta(i, j int, a, b, x num) num {
	if i+j > special.MaxShapeOrder {
		return rough(unknown, a, b, x)
	}
	density := func(v []num) num {
		return v[0].shift(-1).mul(v[2].call("Log")).add(v[1].shift(-1).mul(v[2].neg().call("Log1p"))).sub(modelLbeta(v[0], v[1], v[2])).call("Exp")
	}
	return operation(moderate(special.RegIncBetaPartial(i, j, a.node.value, b.node.value, x.node.value), a, b, x), func(_, _, _ num) []num {
		return []num{modelIncompleteBeta(i+1, j, a, b, x), modelIncompleteBeta(i, j+1, a, b, x), differentiated(density, []num{a, b, x}, i, j)}
	}, a, b, x)
}
