package adtest_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// compiledBothWays runs a test on a program in machine code, and on an interpreted one.
func compiledBothWays(t *testing.T, compile func(...ad.Option) (*ad.Program, error), test func(*ad.Program)) {
	for _, opts := range [][]ad.Option{nil, {ad.WithInterpreter()}} {
		p, err := compile(opts...)
		require.NoError(t, err)
		test(p)
		require.NoError(t, p.Close())
	}
}

func TestACellThatIsUsedInTwoWays(t *testing.T) {
	for _, c := range []struct {
		f       ad.TensorFunc
		x, want []float64
	}{
		{func(x ad.Tensor) ad.Tensor { return x.Gather([]int{1}).Mul(x.Slice(1, 2)).Sum() }, []float64{1, 2, 3}, []float64{0, 4, 0}},
		{func(x ad.Tensor) ad.Tensor { return x.Gather([]int{1, 2}).Mul(x.Slice(1, 3)).Sum() }, []float64{1, 2, 3}, []float64{0, 4, 6}},
		{func(x ad.Tensor) ad.Tensor {
			squares := x.Square()
			return ad.Over(squares).Scatter(squares, []int{0}).Sum()
		}, []float64{3}, []float64{6}},
	} {
		grad, tape := make([]float64, len(c.x)), ad.NewTape()
		_, err := tape.TensorGradient(grad, c.f, c.x)
		require.NoError(t, err)
		assert.Equal(t, c.want, grad)
		require.NoError(t, tape.Close())

		compiledBothWays(t, func(opts ...ad.Option) (*ad.Program, error) { return ad.CompileTensor(c.f, c.x, opts...) }, func(p *ad.Program) {
			clear(grad)
			_, err := p.Gradient(grad, c.x)
			require.NoError(t, err)
			assert.Equal(t, c.want, grad)
		})
	}
}

func TestStrictOrderGivesTheBitsOfTheTape(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	times := make([]float64, 2000) // the starts and ends of intervals, in nanoseconds
	for i := range times {
		times[i] = 1.7e18 + 1024*float64(i+random.IntN(2))
	}
	for name, f := range map[string]ad.Func{
		"durations": func(x []ad.Var) (s ad.Var) {
			for pair := range slices.Chunk(x, 2) {
				s = s.Add(pair[1]).Sub(pair[0])
			}
			return s
		},
		"compensated": func(x []ad.Var) ad.Var {
			var sum, lost ad.Var
			for _, xi := range x {
				term := xi.Sqrt().Div(x[0]).Sub(lost)
				next := sum.Add(term)
				sum, lost = next, next.Sub(sum).Sub(term)
			}
			return lost
		},
		"products": func(x []ad.Var) ad.Var { return ad.Dot(x[:1000], x[1000:]).Sub(ad.Sum(x).Mul(x[0]).MulConst(0.5)) },
	} {
		constants := make([]ad.Var, len(times))
		for i, v := range times {
			constants[i] = ad.Const(v)
		}
		grad, tape := make([]float64, len(times)), ad.NewTape()
		want, err := tape.Gradient(grad, f, times)
		require.NoError(t, err)
		require.NoError(t, tape.Close())
		require.Equal(t, f(constants).Value(), want)

		compiledBothWays(t, func(opts ...ad.Option) (*ad.Program, error) {
			return ad.Compile(f, times, append(opts, ad.WithStrictOrder())...)
		}, func(p *ad.Program) {
			got, err := p.Gradient(grad, times)
			require.NoError(t, err)
			assert.Equal(t, math.Float64bits(want), math.Float64bits(got), name)
		})
	}
}

// example is the function that docs/architecture.md follows.
func example(x []ad.Var) (sum ad.Var) {
	for _, xi := range x {
		sum = sum.Add(xi.Sin().Mul(xi))
	}
	return sum
}

// The page quotes a file of the dump by its name, and then its lines, with … for any that it leaves out.
func TestTheWorkedExampleIsWhatTheCompilerDumps(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("AD_DUMP", folder)
	p, err := ad.Compile(example, make([]float64, 32))
	require.NoError(t, err)
	require.NoError(t, p.Close())

	page, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	source, err := os.ReadFile("compiler_test.go")
	require.NoError(t, err)
	assert.Contains(t, string(page), regexp.MustCompile(`(?s)func example.*?\n}\n`).FindString(string(source)))

	quotes := regexp.MustCompile("(?s)`([-\\w/]+\\.txt)`:\n\n```\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.GreaterOrEqual(t, len(quotes), 6)
	for _, quote := range quotes {
		paths, err := filepath.Glob(filepath.Join(folder, "*-program", "*-"+strings.ReplaceAll(quote[1], "/", "/*-")))
		require.NoError(t, err)
		require.Len(t, paths, 1, quote[1])
		dumped, err := os.ReadFile(paths[0])
		require.NoError(t, err)
		assert.Regexp(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(quote[2]), "…\n", "(.*\n)*")+"$", string(dumped))
	}
}
