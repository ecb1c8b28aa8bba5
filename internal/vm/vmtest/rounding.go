package vmtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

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
