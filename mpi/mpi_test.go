package mpi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// world is set in the processes that mpirun starts. In any other, a test starts those.
var world *World

func TestMain(m *testing.M) {
	if os.Getenv("OMPI_COMM_WORLD_SIZE") == "" {
		os.Exit(m.Run())
	}
	var err error
	if world, err = Init(); err == nil {
		code := m.Run()
		if err = world.Close(); err == nil {
			os.Exit(code)
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// mpirun runs this binary on this machine, over shared memory.
func mpirun(tb testing.TB, ranks int, args ...string) string {
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	flags := []string{"-n", fmt.Sprint(ranks), "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
		"--mca", "oob_tcp_if_include", "127.0.0.0/8"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--allow-run-as-root")
	}
	out, err := exec.CommandContext(ctx, "mpirun", append(append(flags, os.Args[0]), args...)...).CombinedOutput()
	require.NoError(tb, err, "%s", out)
	return string(out)
}

// onTwoRanks reports whether the test is one of two ranks. If not, it runs it so.
func onTwoRanks(t *testing.T) bool {
	if world == nil {
		assert.Contains(t, mpirun(t, 2, "-test.run=^"+t.Name()+"$"), "PASS")
	}
	return world != nil
}

// shard compiles every size-th row of a least-squares problem.
func shard(tb testing.TB, rows, rank, size int) *ad.Program {
	var times []float64
	for i := rank; i < rows; i += size {
		times = append(times, float64(i)/float64(rows))
	}
	t := ad.ConstTensor(times)
	p, err := ad.CompileTensor(func(x ad.Tensor) ad.Tensor {
		return t.Mul(x.Row(0)).Sin().Mul(x.Row(1)).Exp().Sub(t.Mul(x.Row(2)).Softplus()).Square().Sum()
	}, make([]float64, 3))
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, p.Close()) })
	return p
}

func TestTwoRanksEqualOne(t *testing.T) {
	if !onTwoRanks(t) {
		return
	}
	require.Equal(t, 2, world.Size())
	x, want, got := []float64{1, -2, 0.5}, make([]float64, 4), make([]float64, 4)
	var err error
	want[3], err = shard(t, 1001, 0, 1).Gradient(want[:3], x)
	require.NoError(t, err)
	got[3], err = world.Sum(shard(t, 1001, world.Rank(), 2).Gradient)(got[:3], x)
	require.NoError(t, err)
	assert.InEpsilonSlice(t, want, got, 1e-13)
}

func TestFailureOnOneRankIsFailureOnAll(t *testing.T) {
	if !onTwoRanks(t) {
		return
	}
	var fail func() error
	sum := world.Sum(func(grad, _ []float64) (float64, error) {
		clear(grad)
		if world.Rank() == 1 {
			return 1, fail()
		}
		return 1, nil
	})
	own, x := errors.New("no data"), make([]float64, 3)

	fail = func() error { return own }
	_, err := sum(x, x)
	assert.EqualError(t, err, "mpi: rank 1: no data")
	assert.Equal(t, world.Rank() == 1, errors.Is(err, own))
	fail = func() error { panic("own") }
	_, err = sum(x, x)
	assert.EqualError(t, err, "mpi: rank 1: panic: own")

	fail = func() error { return nil }
	_, err = sum(x[world.Rank():], x[world.Rank():])
	assert.ErrorIs(t, err, ad.ErrShape)
	_, err = sum(x[world.Rank():], x)
	assert.ErrorAs(t, err, new(*RankError))
	assert.EqualError(t, world.Agree([]error{own, nil}[world.Rank()]), "mpi: rank 0: no data")

	assert.NoError(t, world.Agree(nil))
	value, err := sum(x, x)
	require.NoError(t, err)
	assert.Equal(t, 2.0, value)
	_, err = Init()
	assert.Error(t, err)
}

// BenchmarkRanks times a gradient over 400,000 rows on one rank and on two, and
// the communication alone for some numbers of parameters.
func BenchmarkRanks(b *testing.B) {
	if world == nil {
		for _, ranks := range []int{1, 2} {
			b.Logf("%d ranks:\n%s", ranks, mpirun(b, ranks, "-test.run=^$", "-test.bench=Ranks", "-test.benchtime=1x"))
		}
		return
	}
	least := func(name string, calls, n int, local func(grad, x []float64) (float64, error)) {
		sum, x, grad, best := world.Sum(local), make([]float64, n), make([]float64, n), time.Duration(math.MaxInt64)
		for range 20 { // the same count on every rank, which b.Loop would not give
			start := time.Now()
			for range calls {
				_, err := sum(grad, x)
				require.NoError(b, err)
			}
			best = min(best, time.Since(start)/time.Duration(calls))
		}
		if world.Rank() == 0 {
			fmt.Printf("%s: %v; ", name, best)
		}
	}
	least("gradient", 10, 3, shard(b, 400_000, world.Rank(), world.Size()).Gradient)
	for _, n := range []int{10, 1000, 100_000} {
		least(fmt.Sprintf("%d parameters", n), 100, n, func(_, _ []float64) (float64, error) { return 0, nil })
	}
}
