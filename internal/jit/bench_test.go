package jit_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/internal/vm/vmtest"
	"github.com/ad/ad/prims"
)

// These kernels read space 0 and write space 1.

func axpy() vm.Kernel {
	k := vmtest.NewKernel(vm.Vector)
	k.Write(vm.AddTo, 1, 1, k.Prim(prims.Mul, k.Load(0, 0), k.Load(0, 1)))
	return k.Kernel
}

func dot() vm.Kernel {
	k := vmtest.NewKernel(vm.Vector)
	k.Write(vm.AddTo, 1, 0, k.Prim(prims.Mul, k.Load(0, 1), k.Load(0, 1)))
	return k.Kernel
}

func sumOf(op prims.Op) vm.Kernel {
	k := vmtest.NewKernel(vm.Vector)
	k.Write(vm.AddTo, 1, 0, k.Prim(op, k.Prim(prims.Abs, k.Load(0, 1))))
	return k.Kernel
}

func gatherScatter() vm.Kernel {
	k := vmtest.NewKernel(vm.Vector)
	index := k.Instr(vm.Int, k.Stream(0, 1))
	x := k.Instr(vm.Load, k.Stream(0, 0), index)
	k.Instr(vm.AddTo, k.Stream(1, 0), index, k.Prim(prims.Mul, x, k.Load(0, 1)))
	return k.Kernel
}

// rosenbrock adds a term's value and both its partials.
func rosenbrock(form vm.Form) vm.Kernel {
	k := vmtest.NewKernel(form)
	x := k.Load(0, 1)
	a, b := k.Prim(prims.Sub, k.Load(0, 1), k.Prim(prims.Square, x)), k.Prim(prims.Sub, k.Const(1), x)
	k.Write(vm.AddTo, 1, 0, k.Prim(prims.Add, k.Prim(prims.Mul, k.Const(100), k.Prim(prims.Square, a)), k.Prim(prims.Square, b)))
	da := k.Prim(prims.Mul, k.Const(200), a)
	k.Write(vm.AddTo, 1, 1, k.Prim(prims.Mul, k.Const(-2), k.Prim(prims.Add, k.Prim(prims.Mul, da, x), b)))
	k.Write(vm.AddTo, 1, 1, da)
	return k.Kernel
}

// regression is logistic regression with the features unrolled.
func regression(features int, stride int32) vm.Kernel {
	k := vmtest.NewKernel(vm.Vector)
	z, xs := k.Const(0), make([]vm.Ref, features)
	for i := range xs {
		xs[i] = k.Load(0, stride)
		z = k.Prim(prims.Add, z, k.Prim(prims.Mul, xs[i], k.Load(0, 0)))
	}
	k.Write(vm.AddTo, 1, 0, k.Prim(prims.Softplus, z))
	p := k.Prim(prims.Sigmoid, z)
	for _, x := range xs {
		k.Write(vm.AddTo, 1, 0, k.Prim(prims.Mul, p, x))
	}
	return k.Kernel
}

func recurrence() vm.Kernel {
	k := vmtest.NewKernel(vm.Serial)
	shock := k.Prim(prims.Add, k.Load(0, 0), k.Prim(prims.Mul, k.Load(0, 0), k.Prim(prims.Square, k.Load(0, 1))))
	h := k.Prim(prims.Add, shock, k.Prim(prims.Mul, k.Const(0.8), k.Instr(vm.Carried, 0)))
	k.Write(vm.Store, 1, 1, h)
	k.Carries = []vm.Carry{{Init: k.Stream(0, 0), Next: h, Final: vm.None}}
	return k.Kernel
}

var benchmarks = []struct {
	name   string
	kernel vm.Kernel
}{
	{"axpy", axpy()},
	{"dot", dot()},
	{"exp", sumOf(prims.Exp)},
	{"log", sumOf(prims.Log)},
	{"tanh", sumOf(prims.Tanh)},
	{"sin", sumOf(prims.Sin)},
	{"softplus", sumOf(prims.Softplus)},
	{"erf", sumOf(prims.Erf)},
	{"exit", sumOf(prims.Asinh)},
	{"gather", gatherScatter()},
	{"rosenbrock", rosenbrock(vm.Vector)},
	{"regression", regression(50, 1)},
	{"strided", regression(50, 2)},
	{"recurrence", recurrence()},
}

const benchLanes = 1000

func benchRunner(backend vm.Backend) vm.Runner {
	ints := make([]int32, 2*benchLanes)
	for i := range ints {
		ints[i] = int32(i * 37 % 101)
	}
	runner := backend.NewRunner()
	runner.Bind(vm.Memory{Spaces: [][]float64{randomCells(3 * benchLanes), randomCells(3 * benchLanes)}, Ints: ints})
	return runner
}

// benchRows splits about benchLanes lanes into rows. Neighbouring streams are one cell apart.
func benchRows(k vm.Kernel, lanes int32) []int32 {
	var rows []int32
	for at := int32(0); at+lanes <= benchLanes; at += lanes {
		rows = append(rows, 0, lanes)
		for s := range k.Streams {
			rows = append(rows, at+int32(s))
		}
	}
	return append(rows, vm.End)
}

func BenchmarkRun(b *testing.B) {
	for _, c := range benchmarks {
		run := func(name string, lanes int32, backend func(*testing.B) vm.Backend) {
			b.Run(c.name+"/"+name, func(b *testing.B) {
				runner, rows := benchRunner(backend(b)), benchRows(c.kernel, lanes)
				for b.Loop() {
					runner.Run(rows)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchLanes), "ns/lane")
			})
		}
		for _, lanes := range []int32{benchLanes, 10} {
			run(fmt.Sprint("native/", lanes), lanes, func(b *testing.B) vm.Backend { return compile(b, c.kernel) })
		}
		run("interpreter", benchLanes, func(*testing.B) vm.Backend { return vm.NewInterpreter([]vm.Kernel{c.kernel}) })
	}
}

func BenchmarkOnce(b *testing.B) {
	k := rosenbrock(vm.Once)
	m := vm.Memory{Spaces: [][]float64{randomCells(2), make([]float64, 3)}}
	row := []int32{0, 1, 0, 1, 0, 1, 2, vm.End}
	b.Run("run", func(b *testing.B) {
		runner := bind(compile(b, k), m.Spaces...)
		for b.Loop() {
			runner.Run(row)
		}
	})
	b.Run("empty", func(b *testing.B) {
		runner := compile(b, k).NewRunner()
		for b.Loop() {
			runner.Run(row[len(row)-1:])
		}
	})
	b.Run("bind and run", func(b *testing.B) {
		runner := compile(b, k).NewRunner()
		for b.Loop() {
			runner.Bind(m)
			runner.Run(row)
		}
	})
	b.Run("1000 rows", func(b *testing.B) {
		runner, rows := benchRunner(compile(b, k)), benchRows(k, 1)
		for b.Loop() {
			runner.Run(rows)
		}
	})
}

func BenchmarkCompile(b *testing.B) {
	needMachineCode(b)
	straight := regression(1000, 0)
	straight.Form = vm.Once
	for _, c := range []struct {
		name   string
		kernel vm.Kernel
	}{{"dot", dot()}, {"exp", sumOf(prims.Exp)}, {"regression", regression(50, 1)}, {"once", straight}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				backend, err := jit.Compile([]vm.Kernel{c.kernel})
				require.NoError(b, err)
				require.NoError(b, backend.Close())
			}
		})
	}
}
