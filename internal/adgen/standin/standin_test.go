package standin

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"
)

var reals = []float64{math.Inf(-1), -1e300, -3, -2.5, -1.5, -0.5, math.Copysign(0, -1), 0, 5e-324, 0.7, 3, math.Inf(1), math.NaN()}

// same compares as text, which tells the zeros apart and makes NaNs equal.
func same(t *testing.T, want, got, operand any) {
	t.Helper()
	assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "at %v", operand)
}

func TestReal(t *testing.T) {
	for _, x := range reals {
		same(t, math.IsNaN(x), mathIsNaN(x), x)
		same(t, math.Signbit(x), mathSignbit(x), x)
		same(t, math.Ilogb(x), mathIlogb(x), x)
		same(t, fmt.Sprint(math.Lgamma(x)), fmt.Sprint(mathLgamma(x)), x)
		for sign := -1; sign <= 1; sign++ {
			same(t, math.IsInf(x, sign), mathIsInf(x, sign), x)
		}
		for _, y := range reals {
			z := complex(x, y)
			same(t, cmplx.IsInf(z), cmplxIsInf(z), z)
			same(t, cmplx.IsNaN(z), cmplxIsNaN(z), z)
			same(t, cmplx.Conj(z), cmplxConj(z), z)
			same(t, cmplx.Abs(z), cmplxAbs(z), z)
			same(t, cmplx.Phase(z), cmplxPhase(z), z)
			same(t, fmt.Sprint(cmplx.Polar(z)), fmt.Sprint(cmplxPolar(z)), z)
			same(t, cmplx.Rect(x, y), cmplxRect(x, y), z)
		}
	}
}

func TestComplex(t *testing.T) {
	toPower := func(pow func(z, p complex128) complex128) func(complex128) complex128 {
		return func(z complex128) complex128 { return pow(z, 1.5-0.3i) }
	}
	parts := []float64{-7, -1.2, -0.3, 1e-3, 0.8, 2.5}
	for i, pair := range [][2]func(complex128) complex128{
		{cmplx.Exp, cmplxExp}, {cmplx.Log, cmplxLog}, {cmplx.Log10, cmplxLog10}, {cmplx.Sqrt, cmplxSqrt},
		{cmplx.Sin, cmplxSin}, {cmplx.Cos, cmplxCos}, {cmplx.Tan, cmplxTan}, {cmplx.Cot, cmplxCot},
		{cmplx.Sinh, cmplxSinh}, {cmplx.Cosh, cmplxCosh}, {cmplx.Tanh, cmplxTanh},
		{cmplx.Asin, cmplxAsin}, {cmplx.Acos, cmplxAcos}, {cmplx.Atan, cmplxAtan},
		{cmplx.Asinh, cmplxAsinh}, {cmplx.Acosh, cmplxAcosh}, {cmplx.Atanh, cmplxAtanh},
		{toPower(cmplx.Pow), toPower(cmplxPow)},
	} {
		for _, re := range parts {
			for _, im := range parts {
				want, got := pair[0](complex(re, im)), pair[1](complex(re, im))
				assert.LessOrEqual(t, cmplx.Abs(got-want), 1e-12*cmplx.Abs(want), "function %d at (%v, %v)", i, re, im)
			}
		}
	}
}

func TestSlices(t *testing.T) {
	assert.Nil(t, slicesClone([]float64(nil)))
	assert.Nil(t, mapsClone(map[int]float64(nil)))
	assert.Equal(t, map[int]float64{1: 2}, mapsClone(map[int]float64{1: 2}))
	for _, s := range [][]float64{{1}, {3, -1, 2, 2, 7}, {-1, 4}, {math.NaN(), 1, -2}, {2, math.NaN(), 3}} {
		same(t, s, slicesClone(s), s)
		same(t, slices.Max(s), slicesMax(s), s)
		same(t, floats.Max(s), floatsMax(s), s)
		same(t, floats.Min(s), floatsMin(s), s)
		same(t, sort.Float64sAreSorted(s), sortFloat64sAreSorted(s), s)

		sorted := slices.Sorted(slices.Values(s))
		same(t, sort.SearchFloat64s(sorted, 2), sortSearchFloat64s(sorted, 2), s)
		for _, inPlace := range []func([]float64){
			slicesSort[[]float64], sortFloat64s,
			func(s []float64) { sortSort(sort.Float64Slice(s)) },
			func(s []float64) { sortStable(sortReverse(sortReverse(sort.Float64Slice(s)))) },
		} {
			got := slices.Clone(s)
			inPlace(got)
			same(t, sorted, got, s)
		}
	}
	assert.InEpsilon(t, 5e200, f64L2DistanceUnitary([]float64{4e200, 1e200}, []float64{1e200, 5e200}), 1e-15)
}

func TestLengths(t *testing.T) {
	for _, scale := range []float64{0, 1e-200, 1, 1e200} {
		v, q := r3.Scale(scale, r3.Vec{X: 1, Y: -2, Z: 3}), quat.Scale(scale, quat.Number{Real: 1, Imag: -2, Jmag: 3, Kmag: 4})
		assert.InDelta(t, r3.Norm(v), r3Norm(v), 1e-14*scale)
		assert.InDelta(t, quat.Abs(q), quatAbs(q), 1e-14*scale)
	}
}
