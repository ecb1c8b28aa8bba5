package compound

import "github.com/ad/ad/replay"

// A Runner runs any kernels for one goroutine, and once warm does not allocate.
// The zero Runner is ready for use.
type Runner struct {
	// Cells is the array that kernels work on.
	Cells []float64

	// For kernels that need a schedule. Each is bound to Cells.
	last      *scheduled
	schedules map[*Kernel]*scheduled
}

const maxSchedules = 256

type scheduled struct {
	*replay.Runner
	kernel *Kernel
}

// Fits reports whether Cells is long enough for k.
func (r *Runner) Fits(k *Kernel) bool { return len(r.Cells) >= k.Cells }

// Fit makes Cells long enough for k.
func (r *Runner) Fit(k *Kernel) {
	if !r.Fits(k) {
		*r = Runner{Cells: make([]float64, k.Cells)}
	}
}

// Run runs k on Cells, which fits it and holds its inputs. The choice of the
// interpreter must be the same in every call.
func (r *Runner) Run(k *Kernel, interpret bool) {
	schedule := k.interpreted
	if !interpret {
		k.generation.Do(k.generate)
		if leaf := k.Leaf(); leaf != nil {
			leaf.Run(r.Cells)
			return
		}
		schedule = k.native
	}
	if r.last == nil || r.last.kernel != k {
		r.last = r.find(k, schedule)
	}
	r.last.Run()
}

func (r *Runner) find(k *Kernel, schedule *replay.Schedule) *scheduled {
	s := r.schedules[k]
	if s == nil {
		if r.schedules == nil || len(r.schedules) == maxSchedules {
			r.schedules = make(map[*Kernel]*scheduled)
		}
		s = &scheduled{schedule.NewRunner(), k}
		s.Bind(0, r.Cells)
		r.schedules[k] = s
	}
	return s
}
