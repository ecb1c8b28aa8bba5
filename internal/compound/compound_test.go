package compound

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// kernelOf compiles a function of two inputs that has a result for each primitive.
func kernelOf(t *testing.T, ops ...prims.Op) *Kernel {
	var tr trace.Trace
	x := tr.Array(tr.Program.NewBuffer(loop.Buffer{Role: loop.Input, Len: 2}))
	var results []graph.Ref
	for _, op := range ops {
		var args [prims.MaxArity]graph.Ref
		for i := range op.Arity() {
			args[i] = tr.Elem(x, i)
		}
		results = append(results, tr.Record(op, args[0], args[1], args[2]))
	}
	k, err := Compile(&tr.Graph, 2, results)
	require.NoError(t, err)
	return k
}

// run returns each output of k, followed by its partials; NaN stands for no edge.
func run(r *Runner, k *Kernel, interpret bool, x ...float64) (rows [][3]float64) {
	r.Fit(k)
	copy(r.Cells, x)
	r.Run(k, interpret)
	for i, edges := range k.Edges {
		row := [3]float64{r.Cells[2+i], math.NaN(), math.NaN()}
		for _, e := range edges {
			if e.Exists(r.Cells) {
				row[1+e.Input] = r.Cells[e.Partial]
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func TestKernelGivesValuesAndEdges(t *testing.T) {
	none := math.NaN()
	product, several := kernelOf(t, prims.Mul), kernelOf(t, prims.Max, prims.Square, prims.Sub)
	require.True(t, product.Dense)
	require.False(t, several.Dense)
	for _, interpret := range []bool{true, false} {
		var r Runner
		for range 2 { // the cells move when the larger kernel comes
			require.Equal(t, [][3]float64{{6, 3, 2}}, run(&r, product, interpret, 2, 3))
			got := run(&r, several, interpret, 2, 3)
			for i, want := range [][3]float64{{3, none, 1}, {4, 4, none}, {-1, 1, -1}} {
				require.InDeltaSlice(t, want[:], got[i][:], 0)
			}
		}
		require.Zero(t, testing.AllocsPerRun(3, func() { r.Run(product, interpret); r.Run(several, interpret) }))
		if interpret {
			require.Nil(t, product.Leaf(), "the interpreter makes no machine code")
		}
	}
}
