package vmath_test

import (
	"flag"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/jit/vmath/vmathtest"
	"github.com/ad/ad/prims"
)

var rounds = flag.Int("rounds", 1, "batches of random points for each primitive; raise it for a long sweep")

// inGo lists the primitives that have no vector form.
var inGo = append(strings.Fields(`cbrt asin acos asinh acosh atanh polygamma polygamma_gap
	log1m_exp erfcx erfcx_derivative erfinv erfcinv normal_log_cdf normal_hazard normal_excess gamma lbeta j0 j1 jn y0 y1 yn`),
	namesLike(`_inc_|_density`)...)

func namesLike(pattern string) (names []string) {
	for _, op := range prims.All() {
		if regexp.MustCompile(pattern).MatchString(op.String()) {
			names = append(names, op.String())
		}
	}
	return names
}

func TestAccuracy(t *testing.T) {
	batch := pick(testing.Short(), 1000, 20000)
	for _, op := range prims.All() {
		if slices.Contains(inGo, op.String()) {
			continue
		}
		t.Run(op.String(), func(t *testing.T) {
			m := newMachine()
			result := m.lower(t, op.String(), operands...)
			var worst float64
			var at vmathtest.Args
			for seed := range uint64(*rounds) {
				for _, args := range vmathtest.Points(op, batch, seed) {
					if ulps := vmathtest.Ulps(op, args, m.run(result, args)); ulps > worst {
						worst, at = ulps, args
					}
				}
			}
			t.Logf("%s: %d operations, %.3f ulp at %v", op, m.cost(result), worst, at[:op.Arity()])
			assert.LessOrEqual(t, worst, float64(vmathtest.Tolerance), "got %v", m.run(result, at))
		})
	}
}

func TestDecliningBuildsNothing(t *testing.T) {
	for _, name := range inGo {
		m, op := newMachine(), named(t, name)
		_, ok := vmath.Lower(m, op, operands[:op.Arity()]...)
		assert.False(t, ok, name)
		assert.Empty(t, m.known, name)
	}
}

func TestOrdinaryOperandsStayInline(t *testing.T) {
	for _, op := range prims.All() {
		m := newMachine()
		result, ok := vmath.Lower(m, op, operands[:op.Arity()]...)
		if !ok {
			continue
		}
		for _, x := range []float64{0, 1e-300, 0.5, 3, 1000, 1e12, math.NaN()} {
			positiveOnly := op == prims.Lgamma || op == prims.Digamma
			if !positiveOnly || x != 0 {
				m.run(result, vmathtest.Args{x, x, x})
				m.run(result, vmathtest.Args{pick(positiveOnly, x, -x), x, x})
			}
		}
		assert.Zero(t, m.exits, "%s", op)
	}
}

func TestRelatedFunctionsShareWork(t *testing.T) {
	// The most that any of these may add to the cost of its companion.
	const extra = 9
	for _, c := range []struct {
		first, second string
		doubled       bool // second is applied to x + x
	}{
		{first: "softplus", second: "sigmoid"},
		{first: "sigmoid", second: "sigmoid_derivative"},
		{first: "tanh", second: "sigmoid_derivative", doubled: true},
		{first: "sin", second: "cos"},
		{first: "cos", second: "sin"},
		{first: "sinh", second: "cosh"},
		{first: "erf", second: "erf_derivative"},
	} {
		m, x := newMachine(), operands[0]
		first := m.lower(t, c.first, x)
		second := m.lower(t, c.second, pick(c.doubled, m.lower(t, "add", x, x), x))
		assert.LessOrEqual(t, m.cost(first, second), m.cost(first)+extra, "%s after %s", c.second, c.first)
	}
}

// An error of one ulp past the bound would be a NaN in log(1 − y) or atanh(y).
func TestBoundedFunctionsSaturate(t *testing.T) {
	for _, name := range []string{"sigmoid", "tanh", "erf", "sin", "cos"} {
		m := newMachine()
		result := m.lower(t, name, operands...)
		var largest float64
		for x := 0.0; x < 800; x += pick(x < 40, 1.0/1024, 1) {
			largest = max(largest, math.Abs(m.run(result, vmathtest.Args{x})))
		}
		require.LessOrEqual(t, largest, 1.0, name)
		if name != "sin" && name != "cos" {
			assert.Equal(t, 1.0, m.run(result, vmathtest.Args{100}), name)
		}
	}
}
