//go:build !race

package adtest_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/cpu"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// inChildWithBackend reports whether the test is running in a process of its
// own. If not, it runs it in one, with the given value of AD_BACKEND.
func inChildWithBackend(t *testing.T, backend string) bool {
	const marker = "AD_TEST_CHILD"
	if os.Getenv(marker) != "" {
		return true
	}
	if testing.Short() {
		t.Skip("starts a process, which an emulator may not do")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1", "AD_BACKEND="+backend)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Logf("%s", out)
	return false
}

// countMappings returns how many lines of /proc/self/maps match a pattern.
func countMappings(t *testing.T, pattern string) int {
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	return len(regexp.MustCompile("(?m)"+pattern).FindAllIndex(maps, -1))
}

const generatedCode = `^\S+ ..x. \S+ \S+ 0 *$` // executable, and not a file or the kernel's

// useEverythingThatCompiles calls a program of tensors, constants, compound
// operations and a nest, on its traced path and off it. It leaves all alive.
func useEverythingThatCompiles(t *testing.T, opts ...Option) *Program {
	leaf, err := NewCompound("leaf", 2, 1, func(y, x []Var) { y[0] = x[0].Mul(x[1]).Exp() })
	require.NoError(t, err)
	exits, err := NewCompound("exits", 1, 1, func(y, x []Var) { y[0] = x[0].Asinh() })
	require.NoError(t, err)
	p, err := CompileTensor(func(x Tensor) Tensor {
		weights := TensorOf([]Var{Const(1), Const(2)}).Exp()
		y := TensorGrad(func(u Tensor) Tensor { return u.Mul(weights).Sin().Sum() }, x).Sum().Scalar()
		if v := x.Vars(nil); v[0].Value() > 1 {
			y = y.Add(leaf.Call(v[0], v[1])).Add(exits.Call(v[0]))
		}
		return y.Tensor()
	}, []float64{0.5, 1}, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	for _, x := range [][]float64{{0.5, 1}, {2, 1}, {2, 1}, {2, 1}, {3, 1}} {
		_, err = p.Gradient(make([]float64, 2), x)
		require.NoError(t, err)
		require.NoError(t, p.Hessian(make([]float64, 4), x))
	}
	require.Positive(t, p.Stats().Fallbacks)
	require.Positive(t, p.Stats().Recompilations)
	return p
}

func TestBackendInterpreterMakesNoPageExecutable(t *testing.T) {
	if !inChildWithBackend(t, "interpreter") {
		return
	}
	stats := useEverythingThatCompiles(t).Stats()
	assert.Equal(t, "interpreter", stats.Backend)
	assert.Contains(t, stats.Interpreted, "AD_BACKEND is interpreter")
	assert.Equal(t, "go", cpu.Path())
	_, err := arena.NewCode([]byte{0})
	require.ErrorIs(t, err, ErrMap)
	assert.Zero(t, countMappings(t, generatedCode))
}

func TestWithInterpreterMakesNoPageExecutable(t *testing.T) {
	if !inChildWithBackend(t, "") {
		return
	}
	stats := useEverythingThatCompiles(t, WithInterpreter(), WithCheck(1e-9)).Stats()
	assert.Equal(t, "interpreter", stats.Backend)
	assert.NotEmpty(t, stats.Interpreted)
	assert.Zero(t, countMappings(t, generatedCode))

	stats = useEverythingThatCompiles(t).Stats()
	assert.Equal(t, cpu.Active.String(), stats.Backend)
	assert.Equal(t, cpu.SIMD(), stats.Interpreted == "", stats.Interpreted)
	assert.Equal(t, cpu.SIMD(), countMappings(t, generatedCode) > 0)
}

func TestStatsSayThatExecutableMemoryIsDenied(t *testing.T) {
	if !cpu.SIMD() || !inChildWithBackend(t, "") {
		return
	}
	before, batched := useEverythingThatCompiles(t), useEverythingThatCompiles(t)
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Skip("cannot deny executable memory:", err)
	}
	stats := useEverythingThatCompiles(t).Stats()
	assert.Equal(t, "interpreter", stats.Backend)
	assert.Contains(t, stats.Interpreted, "permission denied")

	_, err := before.Value([]float64{3, 1}) // which is compiled on first use
	require.NoError(t, err)
	assert.Equal(t, cpu.Active.String(), before.Stats().Backend)
	assert.Contains(t, before.Stats().Interpreted, "permission denied")

	require.Empty(t, batched.Stats().Interpreted)
	require.NoError(t, batched.Gradients(make(floats, 2), make(floats, 4), floats{3, 1, 3, 1}))
	assert.Contains(t, batched.Stats().Interpreted, "permission denied")
}

func TestUnknownBackendIsAnError(t *testing.T) {
	if !inChildWithBackend(t, "avx3") {
		return
	}
	const want = `AD_BACKEND is "avx3"; want avx512, avx2, neon, interpreter`
	f, x := func(x []Var) Var { return x[0].Sin() }, []float64{1}
	_, err := Compile(f, x)
	require.ErrorContains(t, err, want)
	_, err = NewTestTape(t).Gradient(make([]float64, 1), f, x)
	require.ErrorContains(t, err, want)

	assert.Equal(t, 3.0, TensorOf([]Var{Const(1), Const(2)}).Sum().Scalar().Value())
	assert.Zero(t, countMappings(t, generatedCode))
}

func residentBytes(t *testing.T) int {
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	pages, err := strconv.Atoi(strings.Fields(string(statm))[1])
	require.NoError(t, err)
	return pages * os.Getpagesize()
}

func TestAHundredThousandLivePrograms(t *testing.T) {
	if !inChildWithBackend(t, "") {
		return
	}
	programs, grad := make([]*Program, 100_000), make([]float64, 2)
	check := func(i int, x float64) {
		_, err := programs[i].Gradient(grad, []float64{x, 3})
		if want := []float64{3 * x * float64(i), float64(i)}; err != nil || !slices.Equal(want, grad) {
			require.Fail(t, "wrong gradient", "program %d: %v, %v", i, grad, err)
		}
	}
	for i := range programs {
		p, err := Compile(func(x []Var) Var {
			if x[0].Less(Const(0)) {
				return x[0].Neg().Mul(x[1]).MulConst(float64(i))
			}
			return x[0].Mul(x[1]).MulConst(float64(i))
		}, []float64{1, 3})
		require.NoError(t, err)
		require.Equal(t, cpu.Active.String(), p.Stats().Backend)
		programs[i] = p
		if check(i, 1); i%10 == 0 {
			check(i, -1) // on a tape of the program's own
		}
	}
	each := residentBytes(t) / len(programs)
	t.Logf("%d resident bytes a program, %d mappings", each, countMappings(t, "$"))
	assert.Less(t, each, os.Getpagesize()+24<<10)

	for _, parity := range []int{0, 1} { // the first round leaves the most holes
		for i := parity; i < len(programs); i += 2 {
			check(i, 1)
			require.NoError(t, programs[i].Close())
		}
		assert.Less(t, countMappings(t, "$"), 2000)
	}
	assert.Zero(t, countMappings(t, generatedCode))
}
