// Package vmtest holds the conformance suite that every back end passes, and a
// shorthand for writing kernels in tests.
package vmtest

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A Compiler returns a back end for the kernels, and arranges to close it.
type Compiler func(t testing.TB, kernels ...vm.Kernel) vm.Backend

// Conform checks a back end against the contract in package vm.
func Conform(t *testing.T, compile Compiler) {
	t.Run("random kernels", func(t *testing.T) { randomKernels(t, compile) })
	t.Run("empty schedule and kernels", func(t *testing.T) { empty(t, compile) })
	t.Run("updates by special values", func(t *testing.T) { specialUpdates(t, compile) })
	t.Run("a zero factor hides any other", func(t *testing.T) { zeroFactor(t, compile) })
	t.Run("strict kernels round as written", func(t *testing.T) { strictRounding(t, compile) })
	t.Run("equal products cancel", func(t *testing.T) { equalProductsCancel(t, compile) })
	t.Run("sums of weighted squares", func(t *testing.T) { weightedSquares(t, compile) })
	t.Run("runners are independent", func(t *testing.T) { concurrent(t, compile) })
	t.Run("no allocation", func(t *testing.T) { noAllocation(t, compile) })
}

var forms = []vm.Form{vm.Vector, vm.Serial, vm.Once}

func seeds() uint64 {
	if testing.Short() {
		return 60
	}
	return 400
}

func randomProgram(seed uint64) *program {
	p := newProgram(seed)
	for _, form := range []vm.Form{vm.Vector, vm.Serial, vm.Once, vm.Vector} {
		p.addKernel(form, pick(p.Rand, 0, 1, 2, 4, 4, 8, 8, 16, 30, 60, 200))
	}
	return p
}

// ConformOnKnownRows checks a back end that is told all the schedules that it
// will run. From one to the next, some streams move together and some stay.
func ConformOnKnownRows(t *testing.T, compile func([]vm.Kernel, ...[]int32) (vm.Backend, error)) {
	for seed := range 2 * seeds() {
		p := randomProgram(seed)
		longest := pick[int32](p.Rand, 1, 3, 8, 20, maxCount, maxCount)
		schedules := make([][]int32, pick(p.Rand, 1, 1, 2, 3))
		for i := range schedules {
			schedules[i] = p.schedule(1 + p.Int32N(longest))
			p.shift(schedules[i])
		}
		backend, err := compile(p.kernels, schedules...)
		require.NoError(t, err)
		for i, rows := range schedules {
			want, runner := p.memory(), backend.NewRunner()
			got := view(slices.Clone(want.Spaces[0]), want.Ints)
			reference(p.kernels, want, rows)
			runner.Bind(got)
			runner.Run(rows)
			requireSame(t, want.Spaces[0], got.Spaces[0], fmt.Sprintf("seed %d, schedule %d", seed, i))
		}
		require.NoError(t, backend.Close())
	}
}

// shift moves streams on by up to maxShift cells: those that only read in three
// groups, and the others, which may have to meet, all with the first group.
func (p *program) shift(rows []int32) {
	by := [...]int32{p.Int32N(maxShift + 1), p.Int32N(maxShift + 1), 0}
	for rows[0] != vm.End {
		offsets := rows[2:][:len(p.kernels[rows[0]].Streams)]
		for i, offset := range offsets {
			if offset < p.inputs+span {
				offsets[i] += by[i%len(by)]
			} else {
				offsets[i] += by[0]
			}
		}
		rows = rows[2+len(offsets):]
	}
}

func randomKernels(t *testing.T, compile Compiler) {
	for seed := range seeds() {
		p := randomProgram(seed)
		runner := compile(t, p.kernels...).NewRunner()
		want := p.memory()
		got := view(slices.Clone(want.Spaces[0]), want.Ints)
		start := slices.Clone(want.Spaces[0])
		runner.Bind(got)
		for count := int32(1); count <= maxCount; count++ {
			// Each count turns up for a third of the seeds.
			if (uint64(count)+seed)%3 != 0 || count > 36 && count < 64 {
				continue
			}
			copy(want.Spaces[0], start)
			copy(got.Spaces[0], start)
			rows := p.schedule(count)
			reference(p.kernels, want, rows)
			runner.Run(rows)
			requireSame(t, want.Spaces[0], got.Spaces[0], fmt.Sprintf("seed %d, %d lanes", seed, count))
		}
	}
}

func (p *program) memory() vm.Memory {
	cells, ints := make([]float64, p.cells), make([]int32, p.inputs+span+maxShift)
	for i := range cells {
		cells[i] = float64(p.IntN(2*maxInput+1) - maxInput)
	}
	for i := range ints {
		ints[i] = p.Int32N(2*maxIndex+1) - maxIndex
	}
	return view(cells, ints)
}

func view(cells []float64, ints []int32) vm.Memory {
	m := vm.Memory{Ints: ints}
	for s := range spaceCount {
		m.Spaces = append(m.Spaces, cells[s:])
	}
	return m
}

// schedule calls each kernel once, in a random order.
func (p *program) schedule(count int32) []int32 {
	var rows []int32
	for _, i := range p.Perm(len(p.kernels)) {
		lanes := count
		if p.kernels[i].Form == vm.Once {
			lanes = 1
		}
		rows = append(append(rows, int32(i), lanes), p.offsets[i]...)
	}
	return append(rows, vm.End)
}

// requireSame takes all NaNs as equal, and both zeros.
func requireSame(t *testing.T, want, got []float64, context string) {
	t.Helper()
	for i := range want {
		if want[i] != got[i] && (!math.IsNaN(want[i]) || !math.IsNaN(got[i])) {
			require.Equal(t, want[i], got[i], "%s: cell %d", context, i)
		}
	}
}

func empty(t *testing.T, compile Compiler) {
	compile(t).NewRunner().Run([]int32{vm.End})

	k := NewKernel(vm.Once)
	k.Write(vm.Store, 0, 0, k.Const(7))
	cells := []float64{0, 0}
	runner := compile(t, vm.Kernel{Form: vm.Vector}, vm.Kernel{Form: vm.Serial}, k.Kernel).NewRunner()
	runner.Bind(vm.Memory{Spaces: [][]float64{cells, nil}})
	runner.Run([]int32{0, 9, 1, 9, 2, 1, 0, vm.End, 2, 1, 1, vm.End})
	assert.Equal(t, []float64{7, 0}, cells)
}

// specialUpdates compares bits, so the sign of a zero counts.
func specialUpdates(t *testing.T, compile Compiler) {
	specials := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 2}
	for _, kind := range []vm.Kind{vm.AddTo, vm.MinTo, vm.MaxTo} {
		for _, form := range forms[:2] {
			for stride := range int32(3) {
				k := NewKernel(form)
				k.Write(kind, 0, stride, k.Load(1, 1))
				runner, rows := compile(t, k.Kernel).NewRunner(), []int32{0, 31, 0, 0, vm.End}
				for _, cell := range specials {
					for _, value := range specials {
						values := slices.Repeat([]float64{value}, 31)
						want, got := slices.Repeat([]float64{cell}, 62), slices.Repeat([]float64{cell}, 62)
						reference([]vm.Kernel{k.Kernel}, vm.Memory{Spaces: [][]float64{want, values}}, rows)
						runner.Bind(vm.Memory{Spaces: [][]float64{got, values}})
						runner.Run(rows)
						require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "kind %d, stride %d, %v into %v", kind, stride, value, cell)
					}
				}
			}
		}
	}
}

func zeroFactor(t *testing.T, compile Compiler) {
	for _, form := range forms {
		for _, partial := range []float64{math.Inf(1), math.NaN()} {
			k := NewKernel(form)
			seed, loaded := k.Load(0, 1), k.Load(0, 1)
			k.Write(vm.AddTo, 0, 1, k.Prim(prims.MulZero, seed, loaded))
			k.Write(vm.AddTo, 0, 0, k.Prim(prims.MulZero, seed, k.Const(partial)))
			k.Write(vm.Store, 0, 1, k.Prim(prims.Sub, k.Const(5), k.Prim(prims.MulZero, seed, loaded)))
			cells := []float64{0, partial, 1, 2, 3}
			runner := compile(t, k.Kernel).NewRunner()
			runner.Bind(vm.Memory{Spaces: [][]float64{cells}})
			runner.Run([]int32{0, 1, 0, 1, 2, 3, 4, vm.End})
			assert.Equal(t, []float64{1, 2, 5}, cells[2:])
		}
	}
}

func concurrent(t *testing.T, compile Compiler) {
	p := newProgram(1)
	for _, form := range forms {
		p.addKernel(form, 200)
	}
	backend, rows := compile(t, p.kernels...), p.schedule(maxCount)
	var want, got [4]vm.Memory
	var wg sync.WaitGroup
	for i := range want {
		want[i] = p.memory()
		got[i] = view(slices.Clone(want[i].Spaces[0]), want[i].Ints)
		wg.Go(func() {
			runner, start := backend.NewRunner(), slices.Clone(got[i].Spaces[0])
			runner.Bind(got[i])
			for range 20 {
				copy(got[i].Spaces[0], start)
				runner.Run(rows)
			}
		})
		reference(p.kernels, want[i], rows)
	}
	wg.Wait()
	for i := range want {
		requireSame(t, want[i].Spaces[0], got[i].Spaces[0], fmt.Sprint("runner ", i))
	}
}

func noAllocation(t *testing.T, compile Compiler) {
	p := newProgram(2)
	for _, form := range forms {
		p.addKernel(form, 200)
	}
	runner, m, rows := compile(t, p.kernels...).NewRunner(), p.memory(), p.schedule(maxCount)
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		runner.Bind(m)
		runner.Run(rows)
	}))
}
