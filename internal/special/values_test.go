package special

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

var inf, nan, minusZero = math.Inf(1), math.NaN(), math.Copysign(0, -1)

// show tells the zeros apart and makes NaNs equal.
func show(x float64) string { return fmt.Sprint(x) }

func bothSigns(xs ...float64) []float64 {
	var all []float64
	for _, x := range xs {
		all = append(all, x, -x)
	}
	return all
}

func TestUnarySpecialValues(t *testing.T) {
	operands := [...]float64{-inf, minusZero, 0, inf, nan}
	for name, c := range map[string]struct {
		f    func(float64) float64
		want [len(operands)]float64
	}{
		"Sign":              {Sign, [...]float64{-1, minusZero, 0, 1, nan}},
		"Exp":               {Exp, [...]float64{0, 1, 1, inf, nan}},
		"Expm1":             {Expm1, [...]float64{-1, minusZero, 0, inf, nan}},
		"Log":               {Log, [...]float64{nan, -inf, -inf, inf, nan}},
		"Log2":              {Log2, [...]float64{nan, -inf, -inf, inf, nan}},
		"Log10":             {Log10, [...]float64{nan, -inf, -inf, inf, nan}},
		"Sin":               {Sin, [...]float64{nan, minusZero, 0, nan, nan}},
		"Cos":               {Cos, [...]float64{nan, 1, 1, nan, nan}},
		"Tan":               {Tan, [...]float64{nan, minusZero, 0, nan, nan}},
		"Asin":              {Asin, [...]float64{nan, minusZero, 0, nan, nan}},
		"Acos":              {Acos, [...]float64{nan, math.Pi / 2, math.Pi / 2, nan, nan}},
		"Sinh":              {Sinh, [...]float64{-inf, minusZero, 0, inf, nan}},
		"Cosh":              {Cosh, [...]float64{inf, 1, 1, inf, nan}},
		"ErfDerivative":     {ErfDerivative, [...]float64{0, 2 / math.SqrtPi, 2 / math.SqrtPi, 0, nan}},
		"Sigmoid":           {Sigmoid, [...]float64{0, 0.5, 0.5, 1, nan}},
		"SigmoidDerivative": {SigmoidDerivative, [...]float64{0, 0.25, 0.25, 0, nan}},
		"Softplus":          {Softplus, [...]float64{0, math.Ln2, math.Ln2, inf, nan}},
		"Y0":                {Y0, [...]float64{nan, -inf, -inf, 0, nan}},
		"Lgamma":            {Lgamma, [...]float64{-inf, inf, inf, inf, nan}},
		"Digamma":           {Digamma, [...]float64{nan, inf, -inf, inf, nan}},
		"Polygamma 1":       {func(x float64) float64 { return Polygamma(1, x) }, [...]float64{nan, inf, inf, 0, nan}},
		"Polygamma 2":       {func(x float64) float64 { return Polygamma(2, x) }, [...]float64{nan, inf, -inf, minusZero, nan}},
	} {
		for i, x := range operands {
			assert.Equal(t, show(c.want[i]), show(c.f(x)), "%s(%v)", name, x)
		}
	}
}

func TestOtherSpecialValues(t *testing.T) {
	for i, c := range []struct{ got, want float64 }{
		{Min(0, minusZero), 0}, {Min(nan, 1), nan}, {Min(1, nan), nan},
		{Max(minusZero, 0), minusZero}, {Max(nan, 1), nan}, {Max(1, nan), nan},
		{Step(1, 1), 1}, {Step(nan, 1), 0}, {Less(1, 1), 0}, {Equal(nan, nan), 0},
		{Where(nan, 1, 2), 1}, {Where(minusZero, 1, 2), 2},
		{MulZero(0, inf), 0}, {MulZero(0, nan), 0}, {MulZero(inf, 0), nan},
		{LogAddExp(-inf, -inf), -inf}, {LogAddExp(inf, inf), inf}, {LogAddExp(-inf, inf), inf},
		{LogAddExp(-inf, 3), 3}, {LogAddExp(3, nan), nan},
		{Atan2(minusZero, -1), -math.Pi}, {Atan2(-1e-300, -1e300), -math.Pi}, {Atan2(-1, inf), minusZero},
		{Asin(-1), -math.Pi / 2}, {Asin(1.5), nan}, {Acos(1), 0}, {Acos(-1), math.Pi},
		{HypotDerivative(0, 0, 0), 0},
		{HypotDerivative(3*0x1p-1074, 4*0x1p-1074, 5*0x1p-1074), 0.6},
		{HypotDerivative(3*0x1.cp1021, 4*0x1.cp1021, inf), 0.6},
		{Lgamma(-3), inf}, {Digamma(-3), nan}, {Polygamma(2, -3), nan},
		{Polygamma(0, 1), nan}, {Polygamma(171, 1), nan}, {Polygamma(nan, 1), nan},
	} {
		assert.Equal(t, show(c.want), show(c.got), "case %d", i)
	}
}

// The values are from mpmath.
func TestY0OfSubnormals(t *testing.T) {
	for x, want := range map[float64]float64{
		0x1p-1074: -473.99907342300431,
		1e-310:    -454.49387560035389,
		minNormal: -451.05297100712854,
	} {
		assert.InEpsilon(t, want, Y0(x), 1e-15, "Y0(%v)", x)
		assert.InEpsilon(t, want, Yn(x, 0), 1e-15, "Yn(%v, 0)", x)
	}
}
