// Package bench measures package ad against baselines on a set of
// problems: the plain float64 function, a gradient derived by hand, and tapes
// of closures. Command adbench is its front end.
//
// A way of evaluating a problem is called an engine. Every engine but "plain"
// computes the value and the whole gradient in each call. A problem is written
// as scalar loops, for "closure", "tape" and "compiled", or in tensors, for
// "tensor-tape" and "tensor-compiled". The four basic problems are written both
// ways, and for "vector-closure" too. Those that loop, branch or solve have no
// closure form, and are timed at the points that an optimiser visits. Problems and
// engines may be added, and the structs here may gain fields.
package bench

import (
	"errors"
	"fmt"

	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/bench/internal/timing"
)

// A Problem describes a benchmark problem and the sizes at which it can run.
type Problem struct {
	Name string
	Unit string // what the size counts, such as "rows"

	MinSize, DefaultSize, MaxSize int

	Engines []string // those that run on it
}

// Problems returns the problems that [Run] knows.
func Problems() []Problem {
	list := make([]Problem, len(problem.All))
	for i, s := range problem.All {
		list[i] = Problem{s.Name, s.Unit, s.MinSize, s.DefaultSize, s.MaxSize, names(enginesFor(s, engines))}
	}
	return list
}

// Engines returns the names of the engines that [Run] knows.
func Engines() []string { return names(engines) }

func names(engines []engine) []string {
	names := make([]string, len(engines))
	for i, e := range engines {
		names[i] = e.name
	}
	return names
}

// Run checks, times and minimises the problems that c selects. It returns one
// result for each problem, size and engine that runs on it, nested in that order.
// An engine that disagrees with the hand-written gradient is an error.
//
// Allocations are counted for the whole process, which should otherwise be idle.
func Run(c Config) ([]Result, error) {
	workloads, err := c.plan()
	if err != nil {
		return nil, err
	}
	var results []Result
	for i, w := range workloads {
		progress := func(activity string) {
			if c.Progress != nil {
				c.Progress(fmt.Sprintf("[%d/%d] %v: %s", i+1, len(workloads), w, activity))
			}
		}
		r, err := w.run(c, progress)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", w, err)
		}
		results = append(results, r...)
	}
	return results, nil
}

// A workload is one problem at one size.
type workload struct {
	problem.Spec
	size    int
	engines []engine
}

func (w workload) String() string { return fmt.Sprintf("%s, %d %s", w.Name, w.size, w.Unit) }

func (w workload) run(c Config, progress func(string)) (_ []Result, err error) {
	model, engines := w.New(w.size), w.engines
	x := model.Start()
	results := make([]Result, len(engines))
	evaluators := make([]evaluator, len(engines))
	subjects := make([]timing.Subject, len(engines))
	for i, e := range engines {
		progress("checking " + e.name)
		results[i] = Result{Problem: w.Name, Size: w.size, Inputs: len(x), Engine: e.name, Common: w.Forms.Has(e.peers)}
		if evaluators[i], err = e.open(model); err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
		defer func() { err = errors.Join(err, evaluators[i].close()) }()
		subjects[i] = timing.Subject{Name: e.name, Call: evaluators[i].call}
		if results[i].Disagreement, err = evaluators[i].check(model); err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
	}

	progress("timing")
	if w.Moves() {
		path := optimiserPath(model)
		for i := range subjects {
			subjects[i].Call = along(path, subjects[i].Call)
		}
	}
	if err := timing.Measure(subjects, x, c.Time, c.Rounds); err != nil {
		return nil, err
	}

	for i, e := range evaluators {
		r, s := &results[i], subjects[i]
		r.Calls, r.Samples, r.Allocs, r.AllocBytes = s.Calls, s.Samples, s.Allocs, s.AllocBytes
		if e.describe != nil {
			e.describe(r)
		}
		if e.problem.Func != nil && c.Minimize > 0 {
			progress("minimising with " + engines[i].name)
			if r.Minimum, err = minimize(e.call, x, c.Minimize); err == nil {
				r.GonumMinimum, err = minimizeWithGonum(e.problem, x, c.Minimize)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", engines[i].name, err)
			}
		}
	}
	return results, nil
}
