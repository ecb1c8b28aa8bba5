package replay

import (
	"slices"

	"github.com/ad/ad/internal/team"
	"github.com/ad/ad/internal/vm"
)

// A Runner runs a schedule for one goroutine at a time, without allocating.
type Runner struct {
	s      *Schedule
	spaces [][]float64
	own    worker

	// For the parts of a step.
	team    *team.Team
	helpers []*worker
	parts   []step
}

// A worker is what one goroutine needs to run steps.
type worker struct {
	runners       [2]vm.Runner
	bound         bool
	reads, writes [][]float64
}

// NewRunner returns a runner with no memory bound.
func (s *Schedule) NewRunner() *Runner { return &Runner{s: s, spaces: slices.Clone(s.spaces)} }

// Bind sets the workspace if space is 0, and else the external buffer of that
// number. Each must be bound before a run, at its full length.
func (r *Runner) Bind(space int, cells []float64) {
	r.spaces[space] = cells
	r.moved()
}

// Unbind lets go of the workspace and the external buffers.
func (r *Runner) Unbind() {
	copy(r.spaces, r.s.spaces)
	r.moved()
}

func (r *Runner) moved() {
	r.own.bound = false
	for _, w := range r.helpers {
		w.bound = false
	}
}

// Run runs the schedule.
func (r *Runner) Run() {
	for i := range r.s.steps {
		if step := &r.s.steps[i]; step.parts == nil {
			r.own.run(r, step)
		} else {
			r.runParts(step.parts)
		}
	}
}

func (r *Runner) runParts(parts []step) {
	if r.team == nil {
		r.team = team.New(func(member int) { r.helpers[member].run(r, &r.parts[member]) })
	}
	for len(r.helpers) < len(parts) {
		r.helpers = append(r.helpers, new(worker))
	}
	r.parts = parts
	r.team.Run(len(parts))
}

func (w *worker) run(r *Runner, step *step) {
	if step.call != nil {
		w.reads, w.writes = r.slices(w.reads, step.reads), r.slices(w.writes, step.writes)
		step.call.Run(w.reads, w.writes)
		return
	}
	if !w.bound {
		w.bind(r)
	}
	w.runners[step.interpreted].Run(step.rows)
}

func (w *worker) bind(r *Runner) {
	for i, b := range r.s.backends {
		if b == nil {
			continue
		} else if w.runners[i] == nil {
			w.runners[i] = b.NewRunner()
		}
		w.runners[i].Bind(vm.Memory{Spaces: r.spaces, Ints: r.s.ints})
	}
	w.bound = true
}

func (r *Runner) slices(list [][]float64, extents []extent) [][]float64 {
	list = list[:0]
	for _, e := range extents {
		list = append(list, r.spaces[e.space][e.offset:][:e.len])
	}
	return list
}
