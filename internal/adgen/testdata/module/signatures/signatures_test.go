package signatures

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

var (
	_ func(*Model, []ad.Var) ad.Var                  = (*Model).LossAD
	_ func(PointAD) ad.Var                           = PointAD.NormAD
	_ func([]ad.Var, []float64, float64, int) ad.Var = FitAD
	_ func(*PointAD, ad.Var, bool) (PointAD, error)  = ShiftAD
	_ ad.VectorFunc                                  = ResidualsAD
	_ func(func(ad.Var) ad.Var, ad.Var) ad.Var       = IntegrateAD
	_ func(...ad.Var) ad.Var                         = MeanAD
)

func TestValues(t *testing.T) {
	m := &Model{Rate: 0.5, Initial: []float64{1, 2}}
	f := func(x []ad.Var) ad.Var {
		p := PointAD{X: x[0], Y: ad.Const(4)}
		other, _ := ShiftAD(&p, x[1], true)
		return ad.Sum([]ad.Var{m.LossAD(x), p.NormAD(), other.Y, FitAD(x, []float64{1, 2}, 3, 1), IntegrateAD(ad.Var.Square, x[1]), MeanAD(x...)})
	}
	tape := ad.NewTape()
	defer tape.Close()
	grad := make([]float64, 2)
	value, err := tape.Gradient(grad, f, []float64{1, 2})
	require.NoError(t, err)
	assert.InDelta(t, 8+5+1+6+2+1.5, value, 1e-14)
	assert.InDeltaSlice(t, []float64{4 + 0.6 + 6 + 0.5, 2 + 0.6 + 3 + 0.5}, grad, 1e-14)
	assert.Equal(t, 1, m.Steps)
}

// at returns the place of the line of signatures.go that ends in a comment.
func at(t *testing.T, comment string) string {
	source, err := os.ReadFile("signatures.go")
	require.NoError(t, err)
	i := slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.HasSuffix(line, "// "+comment) })
	return "signatures.go:" + strconv.Itoa(i+1)
}

func TestLines(t *testing.T) {
	f := func(x []ad.Var) ad.Var { return LinesAD(slices.Clone(x), 0) }
	program, err := ad.Compile(f, []float64{1, 2, 3})
	require.NoError(t, err)
	defer program.Close()
	for _, x := range [][]float64{{-1, 2, 3}, {1, 3, 2}} {
		_, err = program.Value(x)
		require.NoError(t, err)
	}
	var guards []string
	for _, g := range program.Stats().Guards {
		guards = append(guards, filepath.Base(g.File)+":"+strconv.Itoa(g.Line))
	}
	assert.ElementsMatch(t, []string{at(t, "guard"), at(t, "sorts")}, guards)

	assert.ErrorContains(t, ad.CheckFinite(f, []float64{1, -3, -2}), at(t, "logarithm"))

	defer func() {
		require.NotNil(t, recover())
		assert.Contains(t, string(debug.Stack()), at(t, "index"))
	}()
	LinesAD(make([]ad.Var, 3), 7)
}
