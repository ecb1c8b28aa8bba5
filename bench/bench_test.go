package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench"
)

func TestRun(t *testing.T) {
	var statuses []string
	results, err := bench.Run(bench.Config{
		Problems: []string{"rosenbrock"},
		Engines:  []string{"tape", "closure", "tape"},
		Sizes:    []int{8, 3, 8},
		Time:     time.Millisecond,
		Rounds:   3,
		Minimize: time.Hour,
		Progress: func(s string) { statuses = append(statuses, s) },
	})
	require.NoError(t, err)

	var ran []string
	for _, r := range results {
		ran = append(ran, fmt.Sprint(r.Engine, r.Size))
		assert.Equal(t, r.Size, r.Inputs)
		assert.Len(t, r.Samples, 3)
		assert.Positive(t, r.Nanoseconds())
		assert.Equal(t, r.Engine == "tape", r.Bytes > 0)
		assert.Equal(t, r.Engine == "tape", r.Minimum != nil)
		if r.Engine == "closure" {
			assert.Greater(t, r.Allocs, int64(r.Size))
		}
	}
	assert.Equal(t, []string{"plain3", "closure3", "tape3", "plain8", "closure8", "tape8"}, ran)
	assert.Contains(t, statuses, "[2/2] rosenbrock, 8 inputs: timing")
}

func TestRunSkipsProblemsWithoutTheEngine(t *testing.T) {
	results, err := bench.Run(bench.Config{Engines: []string{"tensor-tape"}, Sizes: []int{2}, Time: time.Microsecond, Rounds: 1})
	require.NoError(t, err)
	common := map[string]bool{}
	for _, r := range results {
		common[r.Problem] = r.Common
	}
	assert.Equal(t, map[string]bool{
		"rosenbrock": true, "logistic": true, "hierarchical": true, "decay": true,
		"convnet": false, "kmeans": false, "recurrence": false, "segments": false,
	}, common)
}

// A command line that names sizes but no problems must keep working as problems are added.
func TestEveryProblemTakesTheCommonSizes(t *testing.T) {
	assert.NoError(t, bench.Config{Sizes: []int{2, 3000}, Time: 1, Rounds: 1}.Validate())

	// Only here do the engines take different steps, whose errors add up.
	_, err := bench.Run(bench.Config{Problems: []string{"predator"}, Sizes: []int{1000}, Time: 1, Rounds: 1})
	assert.NoError(t, err)
}

func TestRunRefusesBadConfig(t *testing.T) {
	for want, c := range map[string]bench.Config{
		"time is 0s":           {Rounds: 1},
		"rounds is 0":          {Time: 1},
		"minimize is -1ns":     {Time: 1, Rounds: 1, Minimize: -1},
		`unknown engine "x"`:   {Time: 1, Rounds: 1, Engines: []string{"x"}},
		`unknown problem "x"`:  {Time: 1, Rounds: 1, Problems: []string{"x"}},
		"rosenbrock takes 2 ":  {Time: 1, Rounds: 1, Sizes: []int{1}},
		"ode has none of the":  {Time: 1, Rounds: 1, Problems: []string{"ode"}, Engines: []string{"tensor-tape"}},
		"ode takes 1 to 3000 ": {Time: 1, Rounds: 1, Sizes: []int{3001}},
	} {
		assert.ErrorContains(t, c.Validate(), want)
		_, err := bench.Run(c)
		assert.ErrorContains(t, err, want)
	}
}

func TestNanosecondsIsTheMedian(t *testing.T) {
	assert.Equal(t, 2.0, bench.Result{Samples: []float64{900, 1, 2}}.Nanoseconds())
	assert.Equal(t, 2.5, bench.Result{Samples: []float64{900, 3, 1, 2}}.Nanoseconds())
	assert.Zero(t, bench.Result{}.Nanoseconds())
}
