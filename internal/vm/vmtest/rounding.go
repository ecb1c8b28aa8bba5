package vmtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// strictRounding runs random arithmetic on numbers that round at every step.
// Its additions to memory overlap, so their order shows too.
func strictRounding(t *testing.T, compile Compiler) {
	const lanes = 77
	ops := []prims.Op{prims.Add, prims.Sub, prims.Mul, prims.Mul, prims.MulZero, prims.Square, prims.Neg, prims.Div}
	for seed := range uint64(90) {
		r, k := rand.New(rand.NewPCG(seed, 0)), NewKernel(forms[seed%3])
		k.Strict = true
		refs := []vm.Ref{k.Load(0, 1), k.Load(0, 1), k.Load(0, 0), k.Const(3)}
		for range 12 {
			op := pick(r, ops...)
			args := []vm.Ref{refs[len(refs)-1], pick(r, refs...)}
			refs = append(refs, k.Prim(op, args[:op.Arity()]...))
		}
		row := []int32{0, lanes, 0, 1, 2}
		if k.Form == vm.Once {
			row[1] = 1
		}
		for range 1 + r.IntN(3) {
			k.Write(vm.AddTo, 1, r.Int32N(2), k.Prim(prims.Mul, refs[len(refs)-1], pick(r, refs...)))
			row = append(row, r.Int32N(2))
		}
		row = append(row, vm.End)

		inputs := make([]float64, lanes+1)
		for i := range inputs {
			inputs[i] = r.NormFloat64()
		}
		want, got := slices.Clone(inputs), slices.Clone(inputs)
		reference([]vm.Kernel{k.Kernel}, vm.Memory{Spaces: [][]float64{inputs, want}}, row)
		runner := compile(t, k.Kernel).NewRunner()
		runner.Bind(vm.Memory{Spaces: [][]float64{inputs, got}})
		runner.Run(row)
		requireSame(t, want, got, fmt.Sprint("seed ", seed))
	}
}

// equalProductsCancel sets a product against an equal one in many ways. Each
// case leaves its result in space 0, which starts as zeros.
func equalProductsCancel(t *testing.T, compile Compiler) {
	const a, b = 0.7, 0.3
	ab := special.Mul(a, b)
	cells := [][]float64{{0}, {a}, {b}, {-a}, {ab}, {-ab}}
	const result, spaceA, spaceB, minusA, rounded, minusRounded = 0, 1, 2, 3, 4, 5
	var k *Kernel
	load := func(space int32) vm.Ref { return k.Load(space, 1) }
	p := func() vm.Ref { return k.Prim(prims.Mul, load(spaceA), load(spaceB)) }
	minusP := func() vm.Ref { return k.Prim(prims.Mul, load(spaceB), load(minusA)) }
	square := func() vm.Ref { return k.Prim(prims.Square, load(spaceA)) }
	add := func(x, y vm.Ref) vm.Ref { return k.Prim(prims.Add, x, y) }
	sub := func(x, y vm.Ref) vm.Ref { return k.Prim(prims.Sub, x, y) }
	neg := func(x vm.Ref) vm.Ref { return k.Prim(prims.Neg, x) }
	for name, build := range map[string]func() vm.Ref{
		"a² − a²":         func() vm.Ref { return sub(square(), square()) },
		"p + (−a)·b":      func() vm.Ref { return add(p(), minusP()) },
		"0 + p + (−a)·b":  func() vm.Ref { return add(add(k.Const(0), p()), minusP()) },
		"−p + p":          func() vm.Ref { return add(neg(p()), p()) },
		"loaded − p":      func() vm.Ref { return sub(load(rounded), p()) },
		"p − uniform":     func() vm.Ref { return sub(p(), k.Load(rounded, 0)) },
		"p + constant":    func() vm.Ref { return add(p(), k.Const(-ab)) },
		"p + p − p − p":   func() vm.Ref { return sub(sub(add(p(), p()), p()), p()) },
		"√(p + loaded)":   func() vm.Ref { return k.Prim(prims.Sqrt, k.Prim(prims.Mul, add(p(), load(minusRounded)), p())) },
		"shared − p":      func() vm.Ref { shared := p(); return k.Prim(prims.Mul, sub(shared, p()), shared) },
		"masked − masked": func() vm.Ref { return sub(k.Prim(prims.MulZero, load(spaceA), load(spaceB)), p()) },
		"√(chain − p)": func() vm.Ref {
			step := p()
			k.Code[step].InChain = true
			return k.Prim(prims.Sqrt, add(sub(step, p()), k.Const(0)))
		},
		"in the cell": func() vm.Ref { k.Write(vm.AddTo, result, 1, p()); return minusP() },
	} {
		for _, form := range forms {
			k = NewKernel(form)
			k.Write(vm.AddTo, result, 1, build())
			lanes := 45
			if form == vm.Once {
				lanes = 1
			}
			var m vm.Memory
			for _, c := range cells {
				m.Spaces = append(m.Spaces, slices.Repeat(c, lanes))
			}
			runner := compile(t, k.Kernel).NewRunner()
			runner.Bind(m)
			runner.Run(slices.Concat([]int32{0, int32(lanes)}, make([]int32, len(k.Streams)), []int32{vm.End}))
			requireSame(t, make([]float64, lanes), m.Spaces[result], fmt.Sprint(name, ", form ", form))
		}
	}
}

// weightedSquares adds squares of whole numbers, some with weights, to one cell.
func weightedSquares(t *testing.T, compile Compiler) {
	x := make([]float64, 100)
	for i := range x {
		x[i] = float64(i*i%11 - 4)
	}
	for _, weights := range [][]float64{{3}, {100, 1}, {1, 0.5, 1, 7}, {2, -3}, {0, 5}, {1, 2, 3, 4, 5, 6}} {
		k, sum := NewKernel(vm.Vector), vm.Ref(vm.None)
		for i, weight := range weights {
			term := k.Prim(prims.Square, k.Prim(prims.Add, k.Load(1, 1), k.Const(float64(i))))
			if weight != 1 {
				term = k.Prim(prims.Mul, k.Const(weight), term)
			}
			if i > 0 {
				term = k.Prim(prims.Add, sum, term)
			}
			sum = term
		}
		k.Write(vm.AddTo, 0, 0, sum)
		runner := compile(t, k.Kernel).NewRunner()
		for _, lanes := range []int32{1, 7, 100} {
			rows := slices.Concat([]int32{0, lanes}, make([]int32, len(k.Streams)), []int32{vm.End})
			want, got := []float64{2}, []float64{2}
			reference([]vm.Kernel{k.Kernel}, vm.Memory{Spaces: [][]float64{want, x}}, rows)
			runner.Bind(vm.Memory{Spaces: [][]float64{got, x}})
			runner.Run(rows)
			requireSame(t, want, got, fmt.Sprint(weights, ", lanes ", lanes))
		}
	}
}
