package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench"
)

func TestRatios(t *testing.T) {
	result := func(size int, engine string, ns float64) bench.Result {
		return bench.Result{Problem: "p", Size: size, Engine: engine, Common: true, Samples: []float64{ns}}
	}
	results := []bench.Result{
		result(1, "plain", 10), result(1, "closure", 400), result(1, "tape", 20), result(1, "compiled", 5),
		result(2, "plain", 100), result(2, "closure", 4000), result(2, "tape", 800), result(2, "compiled", 900),
	}
	results[3].Compile, results[7].Compile = 100, 100
	rep := newReport(results)

	assert.Equal(t, ratios{ToPlain: 1}, rep.Results[0].ratios)
	assert.Equal(t, ratios{ToPlain: 8, OverClosure: 5}, rep.Results[6].ratios)
	assert.EqualValues(t, 7, rep.Results[3].BreakEven, "100 ns, repaid at 15 ns a call")
	assert.Zero(t, rep.Results[7].BreakEven, "slower than the tape")

	tape := rep.Geomean[2]
	assert.Equal(t, "tape", tape.Engine)
	assert.InDelta(t, 4, tape.ToPlain, 1e-12)
	assert.InDelta(t, 10, tape.OverClosure, 1e-12)

	var table strings.Builder
	require.NoError(t, writeTable(&table, rep))
	assert.Regexp(t, `p +1 +compiled +100 ns +7\n`, table.String())

	var summary strings.Builder
	require.NoError(t, writeSummary(&summary, rep))
	assert.Regexp(t, `p +scalars +2.12 +- +4.00\n`, summary.String())
}

func TestTensorEnginesHaveTheirOwnBaselinesAndMeans(t *testing.T) {
	result := func(problem, engine string, ns float64) bench.Result {
		return bench.Result{Problem: problem, Engine: engine, Common: problem == "basic", Samples: []float64{ns}}
	}
	results := []bench.Result{
		result("basic", "plain", 10), result("basic", "hand", 20), result("basic", "tape", 400),
		result("basic", "vector-closure", 80), result("basic", "tensor-tape", 30), result("basic", "tensor-compiled", 5),
		result("other", "plain", 10), result("other", "hand", 1000), result("other", "tensor-compiled", 1000),
	}
	results[5].Compile = 100
	rep := newReport(results)

	assert.Equal(t, ratios{ToPlain: 0.5, ToHand: 0.25, OverVector: 16}, rep.Results[5].ratios)
	assert.EqualValues(t, 4, rep.Results[5].BreakEven, "100 ns, repaid at 25 ns a call")
	require.Len(t, rep.Geomean, 6)
	for i, s := range rep.Geomean {
		assert.Equal(t, []string{"basic"}, s.Problems)
		assert.InDelta(t, rep.Results[i].ToPlain, s.ToPlain, 1e-12, s.Engine)
	}
}

func TestUnits(t *testing.T) {
	assert.Equal(t, "12.3 ns", formatTime(12.34))
	assert.Equal(t, "1.00 µs", formatTime(999.7))
	assert.Equal(t, "1500 s", formatTime(1.5e12))
	assert.Equal(t, "96 B", formatBytes(96))
	assert.Equal(t, "1.50 MiB", formatBytes(3<<19))
	assert.Equal(t, missing, formatBytes(0))
}
