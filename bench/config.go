package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ad/ad/bench/internal/problem"
)

const maxRounds = 10_000

// A Config says what [Run] does.
type Config struct {
	Problems []string // empty means all that have one of the engines
	Engines  []string // empty means all; "plain" always runs, as the base of every ratio
	Sizes    []int    // every problem runs at each of these; empty means its default size

	// Each engine is timed on each problem for about Time, divided into Rounds
	// rounds (1 to 10,000) of at least one call each.
	Time   time.Duration
	Rounds int

	// Minimize limits the time of each L-BFGS run. Zero skips the runs.
	Minimize time.Duration

	// Progress, if not nil, is given a line of text before each stage of the work.
	Progress func(status string)
}

// Validate returns the error with which [Run] would refuse c, without running anything.
func (c Config) Validate() error {
	_, err := c.plan()
	return err
}

// plan resolves c to what will run.
func (c Config) plan() ([]workload, error) {
	switch {
	case c.Time <= 0:
		return nil, fmt.Errorf("time is %v; it must be positive", c.Time)
	case c.Rounds < 1 || c.Rounds > maxRounds:
		return nil, fmt.Errorf("rounds is %d; it must be from 1 to %d", c.Rounds, maxRounds)
	case c.Minimize < 0:
		return nil, fmt.Errorf("minimize is %v; it must not be negative", c.Minimize)
	}

	wanted := c.Engines
	if len(wanted) > 0 {
		wanted = append([]string{"plain"}, wanted...)
	}
	chosen, err := choose("engine", engines, func(e engine) string { return e.name }, wanted)
	if err != nil {
		return nil, err
	}
	specs, err := choose("problem", problem.All, func(s problem.Spec) string { return s.Name }, c.Problems)
	if err != nil {
		return nil, err
	}

	var workloads []workload
	for _, s := range specs {
		running := enginesFor(s, chosen)
		if len(running) == 1 && len(chosen) > 1 {
			if len(c.Problems) == 0 {
				continue
			}
			return nil, fmt.Errorf("%s has none of the chosen engines; choose from %s",
				s.Name, strings.Join(names(enginesFor(s, engines)), ", "))
		}
		sizes := slices.Compact(slices.Sorted(slices.Values(c.Sizes)))
		if len(sizes) == 0 {
			sizes = []int{s.DefaultSize}
		}
		for _, size := range sizes {
			if size < s.MinSize || size > s.MaxSize {
				return nil, fmt.Errorf("size %d is out of range: %s takes %d to %d %s",
					size, s.Name, s.MinSize, s.MaxSize, s.Unit)
			}
			workloads = append(workloads, workload{s, size, running})
		}
	}
	return workloads, nil
}

// choose returns the wanted items in the order of all, or all of them if none is named.
func choose[T any](kind string, all []T, name func(T) string, wanted []string) ([]T, error) {
	var known []string
	var chosen []T
	for _, item := range all {
		known = append(known, name(item))
		if len(wanted) == 0 || slices.Contains(wanted, name(item)) {
			chosen = append(chosen, item)
		}
	}
	for _, w := range wanted {
		if !slices.Contains(known, w) {
			return nil, fmt.Errorf("unknown %s %q; choose from %s", kind, w, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}
