// Package timing times several ways of computing one gradient against each other.
package timing

import (
	"fmt"
	"runtime"
	"time"
)

// A Subject is a function to time, and the figures that [Measure] finds for it.
type Subject struct {
	Name string
	Call func(grad, x []float64) (float64, error)

	Calls              int       // in each round
	Samples            []float64 // nanoseconds a call, for each round
	Allocs, AllocBytes int64     // of a warm call
}

// Measure times each subject at x for about the given time. They take turns,
// round by round, so that a change in the machine's load falls on all of them
// and leaves their ratios alone.
func Measure(subjects []Subject, x []float64, each time.Duration, rounds int) error {
	grad := make([]float64, len(x))
	for round := range rounds {
		for i := range subjects {
			s := &subjects[i]
			var err error
			if round == 0 {
				s.Calls, err = s.calibrate(grad, x, each/time.Duration(rounds))
			}
			if err == nil {
				err = s.sample(grad, x)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		}
	}
	return nil
}

// calibrate returns the number of calls that take about the given time.
func (s *Subject) calibrate(grad, x []float64, target time.Duration) (int, error) {
	for calls := 1; ; calls *= 2 {
		elapsed, err := s.repeat(grad, x, calls)
		if err != nil {
			return 0, err
		}
		if elapsed > target/4 {
			return max(1, int(float64(calls)*float64(target)/float64(elapsed))), nil
		}
	}
}

// sample adds one round.
func (s *Subject) sample(grad, x []float64) error {
	// No subject pays for another's garbage, nor for refilling the caches after it.
	runtime.GC()
	if s.Calls > 1 {
		if _, err := s.Call(grad, x); err != nil {
			return err
		}
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	elapsed, err := s.repeat(grad, x, s.Calls)
	runtime.ReadMemStats(&after)

	// The runtime's own allocations only add to the count, so the least is the truest.
	allocs := int64(after.Mallocs-before.Mallocs) / int64(s.Calls)
	if len(s.Samples) == 0 || allocs < s.Allocs {
		s.Allocs, s.AllocBytes = allocs, 0
		if allocs > 0 {
			s.AllocBytes = int64(after.TotalAlloc-before.TotalAlloc) / int64(s.Calls)
		}
	}
	// A coarse clock can read zero, which would make every ratio infinite.
	s.Samples = append(s.Samples, float64(max(elapsed, 1))/float64(s.Calls))
	return err
}

func (s *Subject) repeat(grad, x []float64, calls int) (time.Duration, error) {
	start := time.Now()
	for range calls {
		if _, err := s.Call(grad, x); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}
