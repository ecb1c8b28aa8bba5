package kernel

import "github.com/ad/ad/internal/cpu"

// vectorCells is the most of each vector that one call of the assembly takes.
const vectorCells = 16 << 10

// Dot returns Σ a[i]·b[i], summed in an order that depends only on the length
// and the instruction set. It panics if b is shorter than a.
func Dot(a, b []float64) (sum float64) {
	b = b[:len(a):len(b)]
	for ; len(a) > vectorCells; a, b = a[vectorCells:], b[vectorCells:] {
		sum += dot(a[:vectorCells], b)
	}
	return sum + dot(a, b)
}

// AddScaled sets dst[i] to a[i] + scale·b[i]. An operand may be dst itself, but
// must not otherwise overlap it. It panics if one is shorter than dst.
func AddScaled(dst, a []float64, scale float64, b []float64) {
	a, b = a[:len(dst):len(a)], b[:len(dst):len(b)]
	for ; len(dst) > vectorCells; dst, a, b = dst[vectorCells:], a[vectorCells:], b[vectorCells:] {
		addScaled(dst[:vectorCells], a, scale, b)
	}
	addScaled(dst, a, scale, b)
}

// Mul sets dst[i] to scale·a[i]·b[i], on the same terms as [AddScaled].
func Mul(dst []float64, scale float64, a, b []float64) {
	a, b = a[:len(dst):len(a)], b[:len(dst):len(b)]
	for ; len(dst) > vectorCells; dst, a, b = dst[vectorCells:], a[vectorCells:], b[vectorCells:] {
		mul(dst[:vectorCells], scale, a, b)
	}
	mul(dst, scale, a, b)
}

//go:noinline
func dot(a, b []float64) float64 {
	if cpu.SIMD() {
		return dotSIMD(a, b)
	}
	return dotGo(a, b)
}

//go:noinline
func addScaled(dst, a []float64, scale float64, b []float64) {
	if cpu.SIMD() {
		addScaledSIMD(dst, a, scale, b)
	} else {
		addScaledGo(dst, a, scale, b)
	}
}

//go:noinline
func mul(dst []float64, scale float64, a, b []float64) {
	if cpu.SIMD() {
		mulSIMD(dst, scale, a, b)
	} else {
		mulGo(dst, scale, a, b)
	}
}

func dotGo(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func addScaledGo(dst, a []float64, scale float64, b []float64) {
	for i := range dst {
		dst[i] = a[i] + scale*b[i]
	}
}

func mulGo(dst []float64, scale float64, a, b []float64) {
	for i := range dst {
		dst[i] = scale * a[i] * b[i]
	}
}
