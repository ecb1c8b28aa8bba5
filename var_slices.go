package ad

import (
	"math"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// Sum returns the sum of xs as one node.
func Sum(xs []Var) Var {
	if r := tapeWithRoom(xs, 1); r != nil {
		slots, partials := r.tape.Spare(len(xs))
		sum, base, nodes, i := 0.0, r.base, uint64(r.tape.Nodes()), 0
		for ; i < len(xs) && xs[i].r == r && xs[i].id-base < nodes; i++ {
			sum, slots[i], partials[i] = sum+xs[i].v, uint32(xs[i].id-base), 1
		}
		if i == len(xs) {
			return r.newVar(r.tape.AppendN(i), sum)
		}
	}
	if symbolic(xs) {
		return sumOf(len(xs), func(i int) Var { return xs[i] })
	}
	var sum float64
	for i := range xs {
		sum += xs[i].v
	}
	return weighted("Sum", xs, sum, func(int) float64 { return 1 })
}

// tapeWithRoom returns the tape of xs[0] if it has room for so many edges for each
// of xs, and else nil. The caller can then try a single pass, which succeeds if
// all of xs are current variables of that tape.
func tapeWithRoom(xs []Var, edges int) *recorder {
	if len(xs) > 0 && xs[0].r != nil && xs[0].r.tape.HasRoomFor(edges*len(xs)) {
		return xs[0].r
	}
	return nil
}

// Dot returns Σ a[i]·b[i] as one node. The lengths must be equal.
func Dot(a, b []Var) Var {
	if len(a) != len(b) {
		panic(checkLen("Dot", "b", len(b), len(a)))
	}
	// One side after the other, so that consecutive slots stay together for the sweep.
	if r := tapeWithRoom(a, 2); r != nil {
		slots, partials := r.tape.Spare(2 * len(a))
		sum, base, nodes, i := 0.0, r.base, uint64(r.tape.Nodes()), 0
		for n := len(a); i < n && a[i].r == r && b[i].r == r && max(a[i].id-base, b[i].id-base) < nodes; i++ {
			sum += special.Mul(a[i].v, b[i].v)
			slots[i], partials[i], slots[n+i], partials[n+i] = uint32(a[i].id-base), b[i].v, uint32(b[i].id-base), a[i].v
		}
		if i == len(a) {
			return r.newVar(r.tape.AppendN(2*i), sum)
		}
	}
	r := innermost(owner(a), owner(b))
	if !r.isTape() {
		return sumOf(len(a), func(i int) Var { return a[i].Mul(b[i]) })
	}
	var sum float64
	for i := range a {
		sum += special.Mul(a[i].v, b[i].v)
	}
	slots, partials := r.spare("Dot", a, b)
	n := 0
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
	if len(a) != len(c) {
		panic(checkLen("DotConst", "c", len(c), len(a)))
	}
	if r := tapeWithRoom(a, 1); r != nil {
		slots, partials := r.tape.Spare(len(a))
		sum, base, nodes, i := 0.0, r.base, uint64(r.tape.Nodes()), 0
		for ; i < len(a) && a[i].r == r && a[i].id-base < nodes; i++ {
			sum, slots[i], partials[i] = sum+special.Mul(a[i].v, c[i]), uint32(a[i].id-base), c[i]
		}
		if i == len(a) {
			return r.newVar(r.tape.AppendN(i), sum)
		}
	}
	if symbolic(a) {
		return sumOf(len(a), func(i int) Var { return a[i].MulConst(c[i]) })
	}
	var sum float64
	for i := range a {
		sum += special.Mul(a[i].v, c[i])
	}
	return weighted("DotConst", a, sum, func(i int) float64 { return c[i] })
}

// Norm returns the Euclidean norm of xs as one node, with no overflow or
// underflow on the way. Its gradient at the zero vector is 0.
func Norm(xs []Var) Var {
	if symbolic(xs) {
		scale := array.NormScale(variables{}, greatest(xs, 1, Var.Abs))
		sum := sumOf(len(xs), func(i int) Var { return xs[i].Mul(scale).Square() })
		norm := array.NormOf(variables{}, sum, scale)
		variables{}.setNote(norm, rootNote[Var]{op: prims.Sqrt, args: [2]Var{sum}}) // at 0 the scale is 1
		return norm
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
	return weighted("Norm", xs, root/scale, func(i int) float64 {
		if root == 0 {
			return 0
		}
		return xs[i].v * scale / root
	})
}

// LogSumExp returns log Σ exp(xs[i]) as one node, without overflow. Of nothing,
// or of only −Inf, it is −Inf with a zero gradient.
func LogSumExp(xs []Var) Var {
	r := owner(xs)
	if r.isSymbolic() {
		shift := array.Shift(variables{}, greatest(xs, 1, func(x Var) Var { return x }))
		// With Step for Equal, the two sums share no node, and each stays one loop.
		ones := sumOf(len(xs), func(i int) Var { return xs[i].Step(shift) }).StopGradient()
		rest := sumOf(len(xs), func(i int) Var { return array.ExpRest(variables{}, xs[i], shift) })
		return shift.Add(array.LogOfSum(variables{}, ones, rest))
	}
	var slots []uint32
	var weights []float64
	if r != nil {
		slots, weights = r.spare("LogSumExp", xs)
	}
	largest, n := math.Inf(-1), 0
	for _, x := range xs {
		if largest = special.Max(largest, x.v); x.r == nil {
			continue
		} else if !r.holds(x) {
			panic(r.misuse("LogSumExp", x))
		}
		slots[n], n = uint32(x.id-r.base), n+1
	}
	// This loop is apart because whatever is live in it is saved round each call of Exp.
	shift, ones, rest, n := array.Shift(numbers{}, largest), 0.0, 0.0, 0
	for i := range xs {
		e := special.Exp(xs[i].v - shift)
		if xs[i].v == shift {
			ones++
		} else {
			rest += e
		}
		if xs[i].r != nil {
			weights[n], n = e, n+1
		}
	}
	sum, z := ones+rest, shift+math.Log1p(ones-1+rest)
	if r == nil {
		return Const(z)
	}
	for i := 0; i < n && sum != 0; i++ {
		weights[i] /= sum
	}
	return r.newVar(r.tape.AppendN(n), z)
}

// symbolic reports whether xs are in a trace or a nest. There, each function of
// this file is spelt out in primitives, in which the compiler finds the loop.
func symbolic(xs []Var) bool { return owner(xs).isSymbolic() }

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
func weighted(op string, xs []Var, z float64, partial func(i int) float64) Var {
	r := owner(xs)
	if r == nil {
		return Const(z)
	}
	slots, partials := r.spare(op, xs)
	n := 0
	for i, x := range xs {
		if x.r != nil {
			slots[n], partials[n] = r.slot(op, x), partial(i)
			n++
		}
	}
	return r.newVar(r.tape.AppendN(n), z)
}
