// Package posegraph gives tests and benchmarks two public pose graphs, as
// problems of least squares in the chordal cost.
//
// The data are not part of this module. They are read from intel.g2o.gz and
// parking-garage.g2o.gz, as distributed with SE-Sync, in $AD_REFERENCE_DATA/posegraph.
package posegraph

import (
	"bufio"
	"compress/gzip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

// A Graph is a guess at some poses, and measurements of one from another. A pose
// in the plane is x, y and an angle. One in space is x, y, z and a quaternion with
// its real part last.
type Graph struct {
	Poses [][]float64
	Edges []Edge
}

// An Edge costs Kappa·‖Rⱼ − RᵢR̃‖² + Tau·‖tⱼ − tᵢ − Rᵢt̃‖², where i is From, j is
// To, and the measured pose is (t̃, R̃).
type Edge struct {
	From, To   int
	Measured   []float64
	Tau, Kappa float64
}

// Load reads the named graph. It skips the test if AD_REFERENCE_DATA is unset.
func Load(tb testing.TB, name string) *Graph {
	tb.Helper()
	root := os.Getenv("AD_REFERENCE_DATA")
	if root == "" {
		tb.Skipf("set AD_REFERENCE_DATA to a folder that has posegraph/%s.g2o.gz", name)
	}
	file, err := os.Open(filepath.Join(root, "posegraph", name+".g2o.gz"))
	require.NoError(tb, err)
	defer func() { require.NoError(tb, file.Close()) }()
	text, err := gzip.NewReader(file)
	require.NoError(tb, err)

	g, lines := new(Graph), bufio.NewScanner(text)
	for lines.Scan() {
		kind, rest, _ := strings.Cut(lines.Text(), " ")
		var numbers []float64
		for field := range strings.FieldsSeq(rest) {
			v, err := strconv.ParseFloat(field, 64)
			require.NoError(tb, err)
			numbers = append(numbers, v)
		}
		if strings.HasPrefix(kind, "VERTEX") {
			require.EqualValues(tb, len(g.Poses), numbers[0], "the vertices must be in order")
			g.Poses = append(g.Poses, numbers[1:])
		} else if strings.HasPrefix(kind, "EDGE") {
			g.Edges = append(g.Edges, g.edge(tb, numbers))
		}
	}
	require.NoError(tb, lines.Err())
	return g
}

// freedoms returns the dimension of space, and the number of variables in a pose.
func (g *Graph) freedoms() (space, pose int) {
	if len(g.Poses[0]) == 3 {
		return 2, 3
	}
	return 3, 6
}

// edge reads two vertices, a pose, and the upper triangle of its information matrix.
func (g *Graph) edge(tb testing.TB, numbers []float64) Edge {
	space, n := g.freedoms()
	e := Edge{From: int(numbers[0]), To: int(numbers[1]), Measured: numbers[2:][:len(g.Poses[0])]}
	information, upper := mat.NewSymDense(n, nil), numbers[2+len(e.Measured):]
	for i := range n {
		for j := i; j < n; j++ {
			information.SetSym(i, j, upper[0])
			upper = upper[1:]
		}
	}
	variance := func(from, to int) float64 {
		var covariance mat.Dense
		require.NoError(tb, covariance.Inverse(information.SliceSym(from, to)))
		return covariance.Trace()
	}
	e.Tau, e.Kappa = float64(space)/variance(0, space), 1/variance(space, n)
	if space == 3 {
		e.Kappa *= 1.5
	}
	return e
}
