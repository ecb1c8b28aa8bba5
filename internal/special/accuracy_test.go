package special_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/prims"
)

// These tests go through the table of primitives, so they also cover the
// functions that it takes straight from package math.

var points = flag.Int("points", 3000, "random points for each primitive; raise it for a long sweep")

// tolerance returns the most ulps by which op may be off.
func tolerance(op prims.Op) float64 {
	switch op {
	case prims.Sin, prims.Cos, prims.Tan, prims.Pow, prims.Expm1:
		return vmathtest.Tolerance
	}
	return 8
}

func assertAccurate(t *testing.T, op prims.Op, operands []vmathtest.Args) {
	t.Helper()
	var worst float64
	var at vmathtest.Args
	for _, args := range operands {
		if ulps := vmathtest.Ulps(op, args, op.Eval(args[0], args[1], args[2])); ulps > worst {
			worst, at = ulps, args
		}
	}
	t.Logf("%s: %.3f ulp", op, worst)
	assert.LessOrEqual(t, worst, tolerance(op), "%s%v", op, at[:op.Arity()])
}

func TestAgainstReference(t *testing.T) {
	for _, op := range prims.All() {
		t.Run(op.String(), func(t *testing.T) { assertAccurate(t, op, vmathtest.Points(op, *points, 1)) })
	}
}

func TestHardPoints(t *testing.T) {
	angles := []vmathtest.Args{
		{-1833381025.316448},
		{6381956970095103 * 0x1p797}, // the float64 nearest to a multiple of π/2
		{0x1p40}, {math.Nextafter(0x1p40, math.Inf(1))},
	}
	for e := -30; e < 1024; e++ {
		angles = append(angles, vmathtest.Args{math.Ldexp(math.Pi/2, e)})
	}
	for _, op := range []prims.Op{prims.Sin, prims.Cos, prims.Tan} {
		assertAccurate(t, op, angles)
	}
	assertAccurate(t, prims.Expm1, []vmathtest.Args{{709.782712893384}, {709.7827128933841}})
	assertAccurate(t, prims.Pow, []vmathtest.Args{
		{1.0000000001212386, 5.698661229038411e12},
		{1 - 0x1p-53, 6e18}, {-1 - 0x1p-52, 1<<53 - 1},
		{math.Sqrt2, 2047.5}, {1.4142, 1074}, {1.4143, -1074}, {-1.5, 1075},
		{5e-324, 0.3}, {5e-324, -0.95}, {1e160, -2},
	})
}

// The file covers the primitives that vmathtest has no reference for.
func TestAgainstMpmath(t *testing.T) {
	ops := map[string]prims.Op{}
	for _, op := range prims.All() {
		ops[op.String()] = op
	}
	text, err := os.ReadFile("testdata/mpmath_values.txt")
	require.NoError(t, err)
	require.NotEmpty(t, text)
	for line := range strings.Lines(string(text)) {
		var name string
		var x, y, want float64
		_, err := fmt.Sscan(line, &name, &x, &y, &want)
		require.NoError(t, err)
		require.Contains(t, ops, name)
		op, size := ops[name], math.Abs(want)
		ulps := math.Abs(op.Eval(x, y, 0)-want) / (math.Nextafter(size, math.Inf(1)) - size)
		assert.LessOrEqual(t, ulps, tolerance(op), line)
	}
}
