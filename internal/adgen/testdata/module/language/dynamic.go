package language

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/ad/ad"
)

type potential interface{ energy(r float64) float64 }

type (
	spring  struct{ k float64 }
	well    struct{ depth, calls float64 }
	linear  float64
	formula func(float64) float64
	both    []potential
	wrapped struct{ potential }
)

func (s spring) energy(r float64) float64  { return s.k * r * r }
func (s spring) String() string            { return "spring" }
func (l linear) energy(r float64) float64  { return float64(l) * r }
func (f formula) energy(r float64) float64 { return f(r) }

func (w *well) energy(r float64) float64 { return -w.depth * math.Exp(-r*r) }

func (b both) energy(r float64) (sum float64) {
	for _, p := range b {
		sum += p.energy(r)
	}
	return sum
}

func Interfaces(x []float64) float64 {
	w := &well{depth: 1}
	all := both{spring{x[0]}, spring{2}, w, linear(x[1]), wrapped{linear(3)}, formula(func(r float64) float64 { return r * x[2] })}
	w.depth = x[2]
	return all.energy(x[3]) + all.energy(0.5)
}

type force interface{ Force(r float64) float64 }

func (s spring) Force(r float64) float64 { return -s.k * r }
func (w *well) Force(r float64) float64  { return w.depth * math.Sin(r) }

var forces = []force{spring{2}, &well{depth: 3}}

func InterfacesFromOutside(x []float64) float64 {
	return forces[0].Force(x[0])*forces[1].Force(x[1]) + forces[1].Force(2)
}

func TypeSwitches(x []float64) (y float64) {
	for _, v := range []any{x[0], 2.5, 3, meters(x[1]), vec{x[2], 1}, spring{x[3]}, linear(x[0]), nil, "s"} {
		switch v := v.(type) {
		case float64:
			y += v
		case int:
			y *= float64(v)
		case meters:
			y += v.per(2)
		case vec, nil:
			y++
		case fmt.Stringer:
			y += float64(len(v.String()))
		case potential:
			y += v.energy(2)
		default:
			y /= 2
		}
		if p, ok := v.(vec); ok {
			y += p.dot(p)
		}
		if m, ok := v.(meters); ok {
			y += float64(m)
		}
		if p, ok := v.(potential); ok {
			y += p.energy(x[1])
		}
	}
	var held any = linear(x[2])
	return y + float64(held.(linear)) + held.(potential).energy(1)
}

type number interface{ ~int | ~float64 }

func sumOf[T number](values []T) (sum T) {
	for _, v := range values {
		sum += v * T(2)
	}
	return sum
}

func mapped[T, U any](values []T, f func(T) U) []U {
	out := make([]U, 0, len(values))
	for _, v := range values {
		out = append(out, f(v))
	}
	return out
}

type stack[T any] struct{ items []T }

func (s *stack[T]) push(v T) { s.items = append(s.items, v) }

func (s *stack[T]) pop() T {
	v := s.items[len(s.items)-1]
	s.items = s.items[:len(s.items)-1]
	return v
}

func twiceAt[P potential](p P, r float64) float64 { return 2 * p.energy(r) }

func Generics(x []float64) float64 {
	var s stack[float64]
	var ids stack[int]
	s.push(x[0])
	s.push(2)
	ids.push(1)
	lengths := mapped(x, func(v float64) meters { return meters(v * v) })
	return sumOf(x)*float64(sumOf([]int{1, 2})) + float64(sumOf[meters](lengths)) + s.pop()*s.pop()*x[ids.pop()] +
		twiceAt(spring{x[1]}, 3) + twiceAt(linear(2), x[2]) + apply(func(v float64) float64 { return sumOf([]float64{v}) }, x[3])
}

func Complex(x []float64) float64 {
	z, w := complex(x[0], x[1]), complex(x[2], 1)
	var sum complex128
	for _, c := range []complex128{1, 2i, -z} {
		sum = sum*z + c/w - 3
	}
	sum *= cmplx.Conj(w)
	if z == w {
		return 0
	}
	r, angle := cmplx.Polar(sum)
	return real(sum) - imag(sum) + r*math.Cos(angle) + imag(cmplx.Pow(z, w)+cmplx.Rect(x[3], 2))
}

func ComplexFunctions(x []float64) (y float64) {
	for i, f := range []func(complex128) complex128{
		cmplx.Exp, cmplx.Log, cmplx.Log10, cmplx.Sqrt, cmplx.Sin, cmplx.Cos, cmplx.Tan, cmplx.Cot, cmplx.Sinh, cmplx.Cosh,
		cmplx.Tanh, cmplx.Asin, cmplx.Acos, cmplx.Atan, cmplx.Asinh, cmplx.Acosh, cmplx.Atanh,
	} {
		z := f(complex(x[0], x[1]))
		y += float64(i+1) * (real(z) + 0.3*imag(z))
	}
	return y
}

// rounded cannot be translated, so its twin is written by hand.
func rounded(x float64) float64 { return math.Float64frombits(math.Float64bits(x)) * 3 }

func roundedAD(x ad.Var) ad.Var { return x.MulConst(3) }

func (v vec) bits() float64 { return rounded(v.X) + float64(math.Float64bits(v.Y)&0) }

func vecBitsAD(v vecAD) ad.Var { return roundedAD(v.X) }

func HandWritten(x []float64) float64 { return rounded(x[0]) * rounded(2) * vec{x[1], x[2]}.bits() }
