// Package standin holds plain Go that adgen translates in place of functions
// whose own source is assembly, looks at bits, or would make a poor twin. A
// stand-in's name is that of the original's package and then its own.
package standin

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
	"sort"
)

func mathIsNaN(x float64) bool { return !(x >= math.Inf(-1)) }

func mathIsInf(x float64, sign int) bool {
	switch {
	case sign > 0:
		return x > math.MaxFloat64
	case sign < 0:
		return x < -math.MaxFloat64
	}
	return math.Abs(x) > math.MaxFloat64
}

func mathSignbit(x float64) bool { return math.Copysign(1, x) < 0 }

func mathLgamma(x float64) (float64, int) {
	if x < 0 && math.Mod(math.Floor(x), 2) < 0 && x > math.Floor(x) {
		return lgamma(x), -1
	}
	return lgamma(x), 1
}

func lgamma(x float64) float64 {
	y, _ := math.Lgamma(x)
	return y
}

func mathIlogb(x float64) int {
	switch exponent := math.Logb(x); {
	case exponent < math.MinInt32:
		return math.MinInt32
	case exponent < math.MaxInt32:
		return int(exponent)
	}
	return math.MaxInt32
}

func cmplxAbs(z complex128) float64 { return math.Hypot(real(z), imag(z)) }

func cmplxPhase(z complex128) float64 { return math.Atan2(imag(z), real(z)) }

func cmplxConj(z complex128) complex128 { return complex(real(z), -imag(z)) }

func cmplxPolar(z complex128) (float64, float64) { return cmplx.Abs(z), cmplx.Phase(z) }

func cmplxRect(r, angle float64) complex128 { return complex(r*math.Cos(angle), r*math.Sin(angle)) }

func cmplxExp(z complex128) complex128 { return cmplx.Rect(math.Exp(real(z)), imag(z)) }

func cmplxLog(z complex128) complex128 { return complex(math.Log(cmplx.Abs(z)), cmplx.Phase(z)) }

func cmplxLog10(z complex128) complex128 { return cmplx.Log(z) * math.Log10E }

// The larger part of the root comes first, as it does not cancel. The real axis
// is no special case, where the derivative by the imaginary part would be lost.
func cmplxSqrt(z complex128) complex128 {
	re, im := real(z), imag(z)
	size := cmplx.Abs(z)
	if size <= 0 {
		return 0
	}
	if re >= 0 {
		root := math.Sqrt(0.5*size + 0.5*re)
		return complex(root, 0.5*im/root)
	}
	root := math.Copysign(math.Sqrt(0.5*size-0.5*re), im)
	return complex(0.5*im/root, root)
}

func cmplxPow(z, p complex128) complex128 {
	if cmplx.Abs(z) <= 0 {
		return complex(math.Pow(0, real(p)), 0)
	}
	return cmplx.Exp(p * cmplx.Log(z))
}

func cmplxSin(z complex128) complex128 {
	return complex(math.Sin(real(z))*math.Cosh(imag(z)), math.Cos(real(z))*math.Sinh(imag(z)))
}

func cmplxCos(z complex128) complex128 {
	return complex(math.Cos(real(z))*math.Cosh(imag(z)), -math.Sin(real(z))*math.Sinh(imag(z)))
}

func cmplxSinh(z complex128) complex128 { return -1i * cmplx.Sin(1i*z) }

func cmplxCosh(z complex128) complex128 { return cmplx.Cos(1i * z) }

func cmplxTanh(z complex128) complex128 {
	re, im := math.Tanh(real(z)), math.Tan(imag(z))
	return complex(re, im) / complex(1, re*im)
}

func cmplxTan(z complex128) complex128 { return -1i * cmplx.Tanh(1i*z) }

func cmplxCot(z complex128) complex128 { return 1 / cmplx.Tan(z) }

// The inverse functions are by Kahan's formulas, which keep the sides of the cuts apart.
func cmplxAsin(z complex128) complex128 {
	below, above := cmplx.Sqrt(complex(1-real(z), -imag(z))), cmplx.Sqrt(complex(1+real(z), imag(z)))
	return complex(math.Atan2(real(z), real(below*above)), math.Asinh(imag(cmplx.Conj(below)*above)))
}

func cmplxAcos(z complex128) complex128 {
	w := cmplx.Asin(z)
	return complex(math.Pi/2-real(w), -imag(w))
}

func cmplxAsinh(z complex128) complex128 {
	w := cmplx.Asin(complex(-imag(z), real(z)))
	return complex(imag(w), -real(w))
}

func cmplxAcosh(z complex128) complex128 {
	below, above := cmplx.Sqrt(complex(real(z)-1, imag(z))), cmplx.Sqrt(complex(real(z)+1, imag(z)))
	return complex(math.Asinh(real(cmplx.Conj(below)*above)), 2*math.Atan2(imag(below), real(above)))
}

func cmplxAtanh(z complex128) complex128 {
	re, im := real(z), imag(z)
	return complex(0.25*math.Log1p(4*re/((1-re)*(1-re)+im*im)), 0.5*math.Atan2(2*im, (1-re)*(1+re)-im*im))
}

func cmplxAtan(z complex128) complex128 {
	w := cmplx.Atanh(complex(-imag(z), real(z)))
	return complex(imag(w), -real(w))
}

func cmplxIsInf(z complex128) bool { return math.IsInf(real(z), 0) || math.IsInf(imag(z), 0) }

func cmplxIsNaN(z complex128) bool {
	return !cmplx.IsInf(z) && (math.IsNaN(real(z)) || math.IsNaN(imag(z)))
}

func slicesClone[S ~[]E, E any](s S) S {
	if s == nil {
		return nil
	}
	return append(S{}, s...)
}

func mapsClone[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil {
		return nil
	}
	clone := make(M, len(m))
	for k, v := range m {
		clone[k] = v
	}
	return clone
}

func slicesMax[S ~[]E, E cmp.Ordered](s S) E {
	greatest := s[0]
	for _, v := range s[1:] {
		greatest = max(greatest, v)
	}
	return greatest
}

// With a merge sort of its own, a guard has no frame of package slices above it.
func slicesSort[S ~[]E, E cmp.Ordered](s S) {
	if len(s) < 2 {
		return
	}
	left, right := slices.Clone(s[:len(s)/2]), s[len(s)/2:]
	slices.Sort(left)
	slices.Sort(right)
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && cmp.Less(right[0], left[0]) {
			s[i], right = right[0], right[1:]
		} else {
			s[i], left = left[0], left[1:]
		}
	}
}

func sortFloat64s(s []float64) { slices.Sort(s) }

func sortFloat64sAreSorted(s []float64) bool { return slices.IsSorted(s) }

func sortSearchFloat64s(s []float64, x float64) int {
	return sort.Search(len(s), func(i int) bool { return s[i] >= x })
}

func sortSort(data sort.Interface) { sort.Sort(sorter(data.Len, data.Less, data.Swap)) }

func sortStable(data sort.Interface) { sort.Stable(sorter(data.Len, data.Less, data.Swap)) }

func sortReverse(data sort.Interface) sort.Interface {
	return sort.Reverse(sorter(data.Len, data.Less, data.Swap))
}

// sorter hides a twin from package sort, which is not translated. Its own twin is
// adSorter of package support.
func sorter(length func() int, less func(i, j int) bool, swap func(i, j int)) sort.Interface {
	return sortable{length, less, swap}
}

type sortable struct {
	length func() int
	less   func(i, j int) bool
	swap   func(i, j int)
}

func (s sortable) Len() int           { return s.length() }
func (s sortable) Less(i, j int) bool { return s.less(i, j) }
func (s sortable) Swap(i, j int)      { s.swap(i, j) }

func floatsMax(s []float64) float64 {
	if len(s) == 0 {
		panic("floats: zero length slice")
	}
	greatest := s[0]
	for _, v := range s[1:] {
		if v > greatest || math.IsNaN(greatest) && !math.IsNaN(v) {
			greatest = v
		}
	}
	return greatest
}

func floatsMin(s []float64) float64 {
	negated := make([]float64, len(s))
	for i, v := range s {
		negated[i] = -v
	}
	return -floatsMax(negated)
}

func f64L2DistanceUnitary(x, y []float64) float64 {
	difference := make([]float64, len(x))
	for i, v := range x {
		difference[i] = v - y[i]
	}
	return norm(difference)
}

// The original nests two calls of Hypot, of which the inner has a kink all along the x axis.
func r3Norm(p struct{ X, Y, Z float64 }) float64 { return norm([]float64{p.X, p.Y, p.Z}) }

// The original makes some twenty comparisons, each of which a trace would follow both ways.
func quatAbs(q struct{ Real, Imag, Jmag, Kmag float64 }) float64 {
	return norm([]float64{q.Real, q.Imag, q.Jmag, q.Kmag})
}

func norm(x []float64) (length float64) {
	for _, v := range x {
		length = math.Hypot(length, v)
	}
	return length
}
