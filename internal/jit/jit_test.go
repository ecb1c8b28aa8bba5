package jit_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/internal/vm/vmtest"
	"github.com/ad/ad/prims"
)

func needMachineCode(t testing.TB) {
	if !cpu.SIMD() {
		t.Skip("this build or processor runs no machine code")
	}
}

// onEachBackend runs a test with every instruction set that this process may use.
func onEachBackend(t *testing.T, test func(*testing.T)) {
	needMachineCode(t)
	defer func(b cpu.Backend) { cpu.Active = b }(cpu.Active)
	for _, cpu.Active = range cpu.Usable()[1:] {
		t.Run(cpu.Active.String(), test)
	}
}

func compile(t testing.TB, kernels ...vm.Kernel) vm.Backend {
	needMachineCode(t)
	backend, err := jit.Compile(kernels)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	return backend
}

func bind(backend vm.Backend, spaces ...[]float64) vm.Runner {
	runner := backend.NewRunner()
	runner.Bind(vm.Memory{Spaces: spaces})
	return runner
}

func TestMachineCodeConforms(t *testing.T) {
	onEachBackend(t, func(t *testing.T) { vmtest.Conform(t, compile) })
}

func TestCodeFittedToItsRowsConforms(t *testing.T) {
	onEachBackend(t, func(t *testing.T) { vmtest.ConformOnKnownRows(t, jit.Compile) })
}

func TestUnsupportedProcessor(t *testing.T) {
	defer func(b cpu.Backend) { cpu.Active = b }(cpu.Active)
	cpu.Active = cpu.Interpreter
	_, err := jit.Compile(nil)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

// apply returns a kernel that stores op of spaces 1 to 3 in space 0.
func apply(form vm.Form, op prims.Op) vm.Kernel {
	k := vmtest.NewKernel(form)
	args := []vm.Ref{k.Load(1, 1), k.Load(2, 1), k.Load(3, 1)}
	k.Write(vm.Store, 0, 1, k.Prim(op, args[:op.Arity()]...))
	return k.Kernel
}

func TestPrimitivesAreAccurateAndAlikeInEveryLane(t *testing.T) { onEachBackend(t, testPrimitives) }

func testPrimitives(t *testing.T) {
	n := 2000
	if testing.Short() {
		n = 200
	}
	for _, op := range prims.All() {
		t.Run(op.String(), func(t *testing.T) {
			points := vmathtest.Points(op, n, 1)
			var columns [prims.MaxArity][]float64
			for _, p := range points {
				for i, x := range p {
					columns[i] = append(columns[i], x)
				}
			}
			backend := compile(t, apply(vm.Vector, op), apply(vm.Serial, op))
			run := func(kernel int32, rowLength int) []float64 {
				var rows []int32
				for at := int32(0); int(at) < len(points); at += int32(rowLength) {
					rows = append(rows, kernel, int32(min(rowLength, len(points)-int(at))), at, at, at, at)
				}
				results := make([]float64, len(points))
				bind(backend, results, columns[0], columns[1], columns[2]).Run(append(rows, vm.End))
				return results
			}
			wide, tails, serial := run(0, len(points)), run(0, 15), run(1, len(points))
			for i, p := range points {
				if ulps := vmathtest.Ulps(op, p, wide[i]); ulps > vmathtest.Tolerance {
					require.Failf(t, "inaccurate", "%v%v = %v, off by %v ulp", op, p, wide[i], ulps)
				}
				if !sameBits(wide[i], tails[i]) || !sameBits(wide[i], serial[i]) {
					require.Failf(t, "lanes differ", "%v%v = %v, %v or %v", op, p, wide[i], tails[i], serial[i])
				}
			}
		})
	}
}

func sameBits(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

func TestFoldingConstantsChangesNoBits(t *testing.T) { onEachBackend(t, testFolding) }

func testFolding(t *testing.T) {
	for _, op := range prims.All() {
		points := vmathtest.Points(op, 30, 2)
		r := rand.New(rand.NewPCG(1, 2))
		for range 8 {
			p, k := points[r.IntN(len(points))], vmtest.NewKernel(vm.Once)
			loads := []vm.Ref{k.Load(0, 0), k.Load(0, 0), k.Load(0, 0)}
			row := []int32{0, 1, 0, 1, 2}
			results := make([]float64, 1<<op.Arity())
			for constants := range results {
				args := slices.Clone(loads[:op.Arity()])
				for i := range args {
					if constants>>i&1 != 0 {
						args[i] = k.Const(p[i])
					}
				}
				k.Write(vm.Store, 1, 0, k.Prim(op, args...))
				row = append(row, int32(constants))
			}
			bind(compile(t, k.Kernel), p[:], results).Run(append(row, vm.End))
			for _, got := range results {
				require.True(t, sameBits(results[0], got), "%v%v = %v", op, p, results)
			}
		}
	}
}

func TestSumsDoNotDependOnAlignment(t *testing.T) { onEachBackend(t, testAlignment) }

func testAlignment(t *testing.T) {
	const n = 203
	x := randomCells(n)
	backend := compile(t, dot())
	var sums [8]float64
	for shift := range sums {
		shifted := append(make([]float64, shift, shift+n), x...)[shift:]
		bind(backend, shifted, sums[shift:]).Run([]int32{0, n, 0, 0, 0, vm.End})
		assert.Equal(t, sums[0], sums[shift])
	}
}

func randomCells(n int) []float64 {
	r, cells := rand.New(rand.NewPCG(3, 4)), make([]float64, n)
	for i := range cells {
		cells[i] = r.NormFloat64()
	}
	return cells
}

// A collection has to stop every goroutine several times. These runs would take
// many minutes, so if generated code never paused, the test would not end.
func TestCollectionsProceedDuringALongRun(t *testing.T) {
	for name, rows := range map[string][]int32{
		"one long row":    {0, math.MaxInt32, 1, 0},
		"many short rows": slices.Repeat([]int32{0, 1, 1, 0}, 1<<21),
	} {
		t.Run(name, func(t *testing.T) {
			k := vmtest.NewKernel(vm.Serial)
			x := k.Instr(vm.Position, k.Stream(0, 1))
			for range 100_000 {
				x = k.Prim(prims.Sqrt, x)
			}
			k.Write(vm.AddTo, 0, 0, x)
			k.Strict = true // so that each lane shows in the cell at once
			backend, lanesDone := compile(t, k.Kernel), []float64{0}

			var wg sync.WaitGroup
			wg.Go(func() { bind(backend, lanesDone).Run(append(rows, vm.End)) })
			for peek(&lanesDone[0]) == 0 {
				runtime.Gosched()
			}
			runtime.GC()
			runtime.GC()
			jit.Abandon(backend)
			wg.Wait()
			assert.Less(t, lanesDone[0], float64(1<<21))
		})
	}
}

// peek reads a cell that generated code is writing.
//
//go:noinline
func peek(cell *float64) float64 { return *cell }

// The body is longer than a conditional jump reaches on arm64, and its constants
// lie further into the frame than a load does.
func TestHugeKernel(t *testing.T) { onEachBackend(t, testHugeKernel) }

func testHugeKernel(t *testing.T) {
	const terms, lanes = 60_000, 7
	k := vmtest.NewKernel(vm.Vector)
	x := k.Load(0, 1)
	sum := k.Prim(prims.Asinh, k.Const(math.Inf(1)))
	sum = k.Prim(prims.Less, sum, x)
	for i := range terms {
		sum = k.Prim(prims.Add, sum, k.Prim(prims.Min, x, k.Const(float64(i))))
	}
	k.Write(vm.Store, 0, 1, sum)
	backend := compile(t, k.Kernel)
	cells := slices.Repeat([]float64{terms}, lanes)
	bind(backend, cells).Run([]int32{0, lanes, 0, 0, vm.End})
	assert.Equal(t, slices.Repeat([]float64{terms * (terms - 1) / 2}, lanes), cells)
	assert.Greater(t, backend.CodeBytes(), 2<<20)
}

// Pieces of code are neighbours in memory, and a freed one's pages are written again.
func TestCodeRunsWhileOtherCodeComesAndGoes(t *testing.T) {
	needMachineCode(t)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range 200 {
				want, k := float64(1+i+1000*worker), vmtest.NewKernel(vm.Serial)
				for range 1 + i%3 {
					k.Write(vm.AddTo, 0, 0, k.Const(want))
				}
				backend, err := jit.Compile([]vm.Kernel{k.Kernel})
				if !assert.NoError(t, err) {
					return
				}
				total := []float64{0}
				bind(backend, total).Run(append([]int32{0, 10_000, 0, 0, 0}[:2+len(k.Streams)], vm.End))
				assert.Equal(t, 10_000*want*float64(len(k.Streams)), total[0])
				assert.NoError(t, backend.Close())
			}
		})
	}
	wg.Wait()
}
