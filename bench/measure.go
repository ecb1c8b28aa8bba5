package bench

import (
	"fmt"
	"runtime"
	"time"
)

// measure times the evaluators at x and fills in their results. The engines
// take turns, round by round, so that a change in the machine's load falls on
// all of them and leaves their ratios alone.
func measure(results []Result, evaluators []evaluator, x []float64, c Config) error {
	grad := make([]float64, len(x))
	for round := range c.Rounds {
		for i, e := range evaluators {
			r := &results[i]
			var err error
			if round == 0 {
				r.Calls, err = calibrate(e, grad, x, c.Time/time.Duration(c.Rounds))
			}
			if err == nil {
				err = sample(r, e, grad, x)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", r.Engine, err)
			}
		}
	}
	return nil
}

// calibrate returns the number of calls that take about the given time.
func calibrate(e evaluator, grad, x []float64, target time.Duration) (int, error) {
	for calls := 1; ; calls *= 2 {
		elapsed, err := repeat(e, grad, x, calls)
		if err != nil {
			return 0, err
		}
		if elapsed > target/4 {
			return max(1, int(float64(calls)*float64(target)/float64(elapsed))), nil
		}
	}
}

// sample adds one round to r.
func sample(r *Result, e evaluator, grad, x []float64) error {
	// No engine pays for another's garbage, nor for refilling the caches after it.
	runtime.GC()
	if r.Calls > 1 {
		if _, err := e.call(grad, x); err != nil {
			return err
		}
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	elapsed, err := repeat(e, grad, x, r.Calls)
	runtime.ReadMemStats(&after)

	// The runtime's own allocations only add to the count, so the least is the truest.
	allocs := int64(after.Mallocs-before.Mallocs) / int64(r.Calls)
	if len(r.Samples) == 0 || allocs < r.Allocs {
		r.Allocs, r.AllocBytes = allocs, 0
		if allocs > 0 {
			r.AllocBytes = int64(after.TotalAlloc-before.TotalAlloc) / int64(r.Calls)
		}
	}
	// A coarse clock can read zero, which would make every ratio infinite.
	r.Samples = append(r.Samples, float64(max(elapsed, 1))/float64(r.Calls))
	return err
}

func repeat(e evaluator, grad, x []float64, calls int) (time.Duration, error) {
	start := time.Now()
	for range calls {
		if _, err := e.call(grad, x); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}
