package replay

import (
	"slices"

	"github.com/ad/ad/internal/jit"
	"github.com/ad/ad/internal/vm"
)

// A Runner runs a schedule for one goroutine at a time, without allocating.
type Runner struct {
	s             *Schedule
	runners       [2]vm.Runner
	spaces        [][]float64
	rebind        bool
	reads, writes [][]float64

	// Set while the memory is bound, if the schedule is all machine code.
	direct *jit.Runner
	rows   []int32
}

// NewRunner returns a runner with no memory bound.
func (s *Schedule) NewRunner() *Runner {
	r := &Runner{s: s, spaces: slices.Clone(s.spaces), rebind: true}
	for i, b := range s.backends {
		if b != nil {
			r.runners[i] = b.NewRunner()
		}
	}
	return r
}

// Bind sets the workspace if space is 0, and else the external buffer of that
// number. Each must be bound before a run, at its full length.
func (r *Runner) Bind(space int, cells []float64) {
	r.spaces[space], r.rebind, r.direct = cells, true, nil
}

// Unbind lets go of the workspace and the external buffers.
func (r *Runner) Unbind() {
	copy(r.spaces, r.s.spaces)
	r.rebind, r.direct = true, nil
}

// Run runs the schedule.
func (r *Runner) Run() {
	if r.direct != nil {
		r.direct.Run(r.rows)
	} else {
		r.runSteps()
	}
}

func (r *Runner) runSteps() {
	if r.rebind {
		r.bind()
	}
	for i := range r.s.steps {
		if step := &r.s.steps[i]; step.call == nil {
			r.runners[step.interpreted].Run(step.rows)
		} else {
			r.reads, r.writes = r.slices(r.reads, step.reads), r.slices(r.writes, step.writes)
			step.call.Run(r.reads, r.writes)
		}
	}
}

func (r *Runner) bind() {
	for _, runner := range r.runners {
		if runner != nil {
			runner.Bind(vm.Memory{Spaces: r.spaces, Ints: r.s.ints})
		}
	}
	r.rebind = false
	if steps := r.s.steps; len(steps) == 1 && steps[0].call == nil {
		r.direct, _ = r.runners[steps[0].interpreted].(*jit.Runner)
		r.rows = steps[0].rows
	}
}

func (r *Runner) slices(list [][]float64, extents []extent) [][]float64 {
	list = list[:0]
	for _, e := range extents {
		list = append(list, r.spaces[e.space][e.offset:][:e.len])
	}
	return list
}
