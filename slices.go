package ad

import (
	"math"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/special"
)

// Sum returns the sum of xs as one node.
func Sum(xs []Var) Var {
	r := owner(xs)
	var sum float64
	if r == nil {
		for _, x := range xs {
			sum += x.v
		}
		return Const(sum)
	} else if !r.isTape() {
		return sumOf(len(xs), func(i int) Var { return xs[i] })
	}
	slots, partials := r.spare("Sum", xs)
	n := 0
	for _, x := range xs {
		sum += x.v
		if x.r != nil {
			slots[n], partials[n] = r.slot("Sum", x), 1
			n++
		}
	}
	return r.newVar(r.tape.AppendN(n), sum)
}

// Dot returns Σ a[i]·b[i] as one node. The lengths must be equal.
func Dot(a, b []Var) Var {
	must(checkLen("Dot", "b", len(b), len(a)))
	var sum float64
	for i := range a {
		sum += special.Mul(a[i].v, b[i].v)
	}
	r := innermost(owner(a), owner(b))
	if r == nil {
		return Const(sum)
	}
	if !r.isTape() {
		return sumOf(len(a), func(i int) Var { return a[i].Mul(b[i]) })
	}
	slots, partials := r.spare("Dot", a, b)
	n := 0
	// One side after the other, so that consecutive slots stay together for the sweep.
	for range 2 {
		for i, x := range a {
			if x.r != nil {
				slots[n], partials[n] = r.slot("Dot", x), b[i].v
				n++
			}
		}
		a, b = b, a
	}
	return r.newVar(r.tape.AppendN(n), sum)
}

// DotConst returns Σ a[i]·c[i] as one node. The lengths must be equal.
func DotConst(a []Var, c []float64) Var {
	must(checkLen("DotConst", "c", len(c), len(a)))
	var sum float64
	for i := range a {
		sum += special.Mul(a[i].v, c[i])
	}
	r := owner(a)
	if r == nil {
		return Const(sum)
	} else if !r.isTape() {
		return sumOf(len(a), func(i int) Var { return a[i].MulConst(c[i]) })
	}
	return r.node("DotConst", a, sum, c)
}

// Norm returns the Euclidean norm of xs as one node, with no overflow or
// underflow on the way. Its gradient at the zero vector is 0.
func Norm(xs []Var) Var {
	if traced(xs) {
		scale := array.NormScale(variables{}, greatest(xs, 1, Var.Abs))
		sum := sumOf(len(xs), func(i int) Var { return xs[i].Mul(scale).Square() })
		return array.NormOf(variables{}, sum, scale)
	}
	var largest float64
	for _, x := range xs {
		largest = special.Max(largest, math.Abs(x.v))
	}
	scale := array.NormScale(numbers{}, largest)
	var sum float64
	for _, x := range xs {
		sum += special.Square(x.v * scale)
	}
	root := math.Sqrt(sum)
	return weighted("Norm", xs, root/scale, func(x float64) float64 {
		if root == 0 {
			return 0
		}
		return x * scale / root
	})
}

// LogSumExp returns log Σ exp(xs[i]) as one node, without overflow. Of nothing,
// or of only −Inf, it is −Inf with a zero gradient.
func LogSumExp(xs []Var) Var {
	if traced(xs) {
		shift := array.ExpShift(variables{}, greatest(xs, 1, func(x Var) Var { return x }))
		sum := sumOf(len(xs), func(i int) Var { return xs[i].Sub(shift).Exp() })
		return shift.Add(array.LogOfSum(variables{}, sum))
	}
	largest := math.Inf(-1)
	for _, x := range xs {
		largest = special.Max(largest, x.v)
	}
	shift := array.ExpShift(numbers{}, largest)
	var sum float64
	for _, x := range xs {
		sum += special.Exp(x.v - shift)
	}
	return weighted("LogSumExp", xs, shift+special.Log(sum), func(x float64) float64 {
		if sum == 0 {
			return 0
		}
		return special.Exp(x-shift) / sum
	})
}

// traced reports whether xs are in a trace or a nest. There, each function of
// this file is spelt out in primitives, in which the compiler finds the loop.
func traced(xs []Var) bool {
	r := owner(xs)
	return r != nil && !r.isTape()
}

// greatest returns the maximum of f over every step-th element, of which there
// must be one. A tournament vectorises, where a chain would be a serial loop.
func greatest(xs []Var, step int, f func(Var) Var) Var {
	if step >= len(xs) {
		return f(xs[0])
	}
	return greatest(xs, 2*step, f).Max(greatest(xs[step:], 2*step, f))
}

func sumOf(n int, term func(i int) Var) (sum Var) {
	for i := range n {
		sum = sum.Add(term(i))
	}
	return sum
}

// weighted records a node with the value z and the given partial by each of xs.
func weighted(op string, xs []Var, z float64, partial func(x float64) float64) Var {
	r := owner(xs)
	if r == nil {
		return Const(z)
	}
	slots, partials := r.spare(op, xs)
	n := 0
	for _, x := range xs {
		if x.r != nil {
			slots[n], partials[n] = r.slot(op, x), partial(x.v)
			n++
		}
	}
	return r.newVar(r.tape.AppendN(n), z)
}
