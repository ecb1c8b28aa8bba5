package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ad/ad"
	"github.com/ad/ad/bench/internal/problem"
	"github.com/ad/ad/bench/internal/timing"
	"github.com/ad/ad/bench/peers/internal/library"
)

type team int

const (
	ours team = iota
	byHand
	theirs
)

// An entry is the cost of one way to a gradient.
type entry struct {
	name         string
	team         team
	microseconds float64
	allocs       int64
}

// A race is one problem. All races have the same entries, in the same order.
type race struct {
	problem string
	entries []entry
}

// speedup returns how many times faster entry i is than the fastest other library.
func (r race) speedup(i int) float64 {
	best := math.Inf(1)
	for _, e := range r.entries {
		if e.team == theirs {
			best = min(best, e.microseconds)
		}
	}
	return best / r.entries[i].microseconds
}

func measure(each time.Duration, rounds int) ([]race, error) {
	var races []race
	for _, spec := range problem.All {
		if spec.Forms != problem.Basic {
			continue
		}
		entries, err := measureProblem(spec, each, rounds)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec.Name, err)
		}
		races = append(races, race{spec.Name, entries})
	}
	return races, nil
}

func measureProblem(spec problem.Spec, each time.Duration, rounds int) ([]entry, error) {
	m := spec.New(spec.DefaultSize).(problem.BasicModel)
	scalars, err := ad.Compile(m.PlainAD, m.Start())
	if err != nil {
		return nil, err
	}
	defer scalars.Close()
	tensors, err := ad.CompileTensor(m.Tensor, m.Start())
	if err != nil {
		return nil, err
	}
	defer tensors.Close()
	tape, f := ad.NewTape(), m.Tensor
	defer tape.Close()

	var entries []entry
	var subjects []timing.Subject
	enter := func(name string, t team, call library.Gradient) {
		entries = append(entries, entry{name: name, team: t})
		subjects = append(subjects, timing.Subject{Name: name, Call: call})
	}
	enter("ad, compiled scalars", ours, scalars.Gradient)
	enter("ad, compiled tensors", ours, tensors.Gradient)
	enter("ad, eager tensors", ours, func(grad, x []float64) (float64, error) { return tape.TensorGradient(grad, f, x) })
	enter("hand-written Go", byHand, func(grad, x []float64) (float64, error) { return m.Hand(grad, x), nil })
	for _, l := range library.All {
		call, err := l.Open(spec.Name, m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.Name, err)
		}
		enter(l.Name, theirs, call)
	}

	for _, s := range subjects {
		if _, err := problem.Check(m, s.Call, false); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	if err := timing.Measure(subjects, m.Start(), each, rounds); err != nil {
		return nil, err
	}
	// The best round, not the median: on a busy machine, the libraries that hand
	// work between threads lose far more than the rest.
	for i, s := range subjects {
		entries[i].microseconds, entries[i].allocs = slices.Min(s.Samples)/1000, s.Allocs
	}
	return entries, nil
}
