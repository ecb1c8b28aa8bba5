package vmathtest_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/prims"
)

// Go's constants are exact to far more than 53 bits, so they check the reference
// to a small fraction of an ulp.
func TestUlpsMeasuresFromTheTrueValue(t *testing.T) {
	for _, c := range []struct {
		op        prims.Op
		args      vmathtest.Args
		got, want float64
	}{
		{prims.Exp, vmathtest.Args{1}, 0x1.5bf0a8b145769p1, (math.E - 0x1.5bf0a8b145769p1) * 0x1p51},
		{prims.Log, vmathtest.Args{10}, 0x1.26bb1bbb55516p1, (math.Ln10 - 0x1.26bb1bbb55516p1) * 0x1p51},
		{prims.Atan, vmathtest.Args{1}, 0x1.921fb54442d1bp-1, (math.Pi/4 - 0x1.921fb54442d1bp-1) * 0x1p53},
		{prims.Pow, vmathtest.Args{2, 0.5}, 0x1.6a09e667f3bcdp0, (math.Sqrt2 - 0x1.6a09e667f3bcdp0) * 0x1p52},
		{prims.Sin, vmathtest.Args{math.Pi}, 0x1p-53, (math.Pi - 0x1.921fb54442d18p1 - 0x1p-53) * 0x1p105},
		{prims.Exp2, vmathtest.Args{-1072}, 0, 4},
	} {
		assert.InEpsilon(t, math.Abs(c.want), vmathtest.Ulps(c.op, c.args, c.got), 1e-9, "%s", c.op)
	}
}

func TestUlpsRejectsWrongAnswers(t *testing.T) {
	for _, c := range []struct {
		op   prims.Op
		args vmathtest.Args
		got  float64
	}{
		{prims.Add, vmathtest.Args{1, 2}, math.Nextafter(3, 4)},
		{prims.Sin, vmathtest.Args{math.Copysign(0, -1)}, 0},
		{prims.Exp, vmathtest.Args{1}, math.NaN()},
		{prims.Exp, vmathtest.Args{709.78}, math.Inf(1)},
		{prims.Exp, vmathtest.Args{711}, math.MaxFloat64},
		{prims.Exp, vmathtest.Args{math.Inf(-1)}, math.SmallestNonzeroFloat64},
		{prims.Log, vmathtest.Args{-1}, 0},
		{prims.Pow, vmathtest.Args{-2, -2001}, 0},
	} {
		assert.Greater(t, vmathtest.Ulps(c.op, c.args, c.got), float64(vmathtest.Tolerance), "%s%v", c.op, c.args)
	}
}
