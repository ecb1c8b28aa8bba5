package replay

import (
	"slices"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/lower"
	"github.com/ad/ad/internal/team"
	"github.com/ad/ad/internal/vm"
)

// A Runner runs a schedule for one goroutine at a time, without allocating.
type Runner struct {
	s       *Schedule
	spaces  [][]float64
	own     worker
	repeats []*repeater // by the first space of the region

	// For the parts of a step.
	team    *team.Team
	helpers []*worker
	parts   lower.Parts
}

// A worker is what one goroutine needs to run steps.
type worker struct {
	runners [lower.Sets]vm.Runner
	bound   bool
	cells   [][]float64 // of the exit in hand
}

// NewRunner returns a runner with no memory bound.
func (s *Schedule) NewRunner() *Runner { return &Runner{s: s, spaces: slices.Clone(s.lowered.Spaces)} }

// Bind sets the workspace if space is 0, and else the external buffer of that
// number. Each must be bound before a run, at its full length.
func (r *Runner) Bind(space int, cells []float64) {
	r.spaces[space] = cells
	r.moved()
}

// Unbind lets go of the workspace and the external buffers.
func (r *Runner) Unbind() {
	copy(r.spaces, r.s.lowered.Spaces)
	r.moved()
}

func (r *Runner) moved() {
	r.own.bound = false
	for _, w := range r.helpers {
		w.bound = false
	}
}

// movedSome is moved for the spaces from first up to end alone.
func (r *Runner) movedSome(first, end int) {
	for _, runner := range &r.own.runners {
		if runner != nil && r.own.bound {
			runner.Moved(first, end)
		}
	}
	for _, w := range r.helpers {
		w.bound = false
	}
}

// Run runs the schedule.
func (r *Runner) Run() { r.run(r.s.lowered.Steps) }

func (r *Runner) run(steps []lower.Step) {
	for _, step := range steps {
		if rows, ok := step.(*lower.Rows); ok && r.own.bound {
			r.own.runners[rows.Set].Run(rows.Rows)
		} else if parts, ok := step.(lower.Parts); ok {
			r.runParts(parts)
		} else {
			r.own.run(r, step)
		}
	}
}

func (r *Runner) runParts(parts lower.Parts) {
	if r.team == nil {
		r.team = team.New(func(member int) {
			for _, step := range r.parts[member] {
				r.helpers[member].run(r, step)
			}
		})
	}
	for len(r.helpers) < len(parts) {
		r.helpers = append(r.helpers, new(worker))
	}
	r.parts = parts
	r.team.Run(len(parts))
}

func (w *worker) run(r *Runner, step lower.Step) {
	switch step := step.(type) {
	case *lower.Rows:
		if !w.bound {
			w.bind(r)
		}
		w.runners[step.Set].Run(step.Rows)
	case *lower.Exit:
		for run := range step.Runs() {
			if step.Region != nil {
				r.repeat(step, run)
			} else {
				w.exit(r, step, run)
			}
		}
	}
}

// exit makes one run of a step that Go code performs.
func (w *worker) exit(r *Runner, step *lower.Exit, run int32) {
	w.cells = w.cells[:0]
	for i := range step.Extents {
		w.cells = append(w.cells, r.cells(step.Extent(i, run)))
	}
	switch stmt := step.Stmt.(type) {
	case *loop.Product:
		multiply(stmt, w.cells[2], w.cells[0], w.cells[1], w.cells[3])
	case *loop.Call:
		n := len(stmt.Reads)
		stmt.Func.Run(w.cells[:n:n], w.cells[n:])
	}
}

func (r *Runner) cells(e lower.Extent) []float64 {
	return r.spaces[e.Space][e.Offset : e.Offset+e.Len : e.Offset+e.Len]
}

func (w *worker) bind(r *Runner) {
	for i, b := range r.s.backends {
		if b == nil {
			continue
		} else if w.runners[i] == nil {
			w.runners[i] = b.NewRunner()
		}
		w.runners[i].Bind(vm.Memory{Spaces: r.spaces, Ints: r.s.lowered.Ints})
	}
	w.bound = true
}
