package jit

import (
	"math"
	"runtime"
	"unsafe"

	"github.com/ad/ad/arena"
	"github.com/ad/ad/internal/vm"
)

// Invariant: every address in a frame points into memory that is reachable from
// the runner or from the rows being run. That memory has escaped to the heap or
// is mapped, so it does not move.

type backend struct {
	code   *arena.Code
	size   int
	image  []uint64
	spaces int
	endAt  int // the word of the frame where the jump table starts
	exits  []exit
}

func (b *backend) CodeBytes() int { return b.size }
func (b *backend) Close() error   { return b.code.Release() }

// NewRunner gives the frame cache lines of its own, so that no vector straddles
// two and runners on different cores share none.
func (b *backend) NewRunner() vm.Runner {
	const lineWords = 8
	words := make([]uint64, len(b.image)+2*lineWords)
	frame := words[-addressOf(words)/8%lineWords:][:len(b.image)]
	copy(frame, b.image)
	return &Runner{backend: b, frame: frame, header: (*[spacesAt / 8]uint64)(frame), bases: frame[spacesAt/8:][:b.spaces], entries: frame[b.endAt:]}
}

func addressOf[T any](s []T) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(s)))) }

// A Runner is the vm.Runner of machine code. Calling it directly saves an
// indirect call, which is much of the cost of a small schedule.
type Runner struct {
	*backend
	frame          []uint64
	header         *[spacesAt / 8]uint64 // the parts of the frame that Go uses
	bases, entries []uint64
	boundSpaces    [][]float64 // these keep the memory reachable
	boundInts      *int32
}

// Bind implements vm.Runner.
func (r *Runner) Bind(m vm.Memory) {
	r.header[tableAt/8] = addressOf(m.Ints)
	r.boundSpaces, r.boundInts = m.Spaces, unsafe.SliceData(m.Ints)
	r.Moved(0, len(m.Spaces))
}

// Moved implements vm.Runner.
func (r *Runner) Moved(first, end int) {
	spaces, bases := r.boundSpaces[:end], r.bases
	for i := first; i < len(spaces) && i < len(bases); i++ {
		bases[i] = addressOf(spaces[i])
	}
}

// Run implements vm.Runner.
func (r *Runner) Run(rows []int32) {
	if exit := enter(uintptr(r.entries[rows[0]-vm.End]), &r.header[0], &rows[0]); exit != finished {
		r.serve(exit)
	}
	runtime.KeepAlive(r)
	runtime.KeepAlive(unsafe.SliceData(rows))
}

// serve takes exits until the schedule ends. The stack check in enter is where
// the goroutine can be preempted.
func (r *Runner) serve(exit int) {
	start := r.code.Addr()
	for exit != finished {
		e := &r.exits[exit]
		r.patch(e)
		r.header[resumeAt/8] = uint64(start) + uint64(e.resume)
		exit = enter(start+uintptr(e.restore), &r.header[0], nil)
	}
}

// patch does what a patch node leaves to Go.
func (r *Runner) patch(e *exit) {
	mask, x, y, w := e.lanes, 2*e.lanes, 3*e.lanes, 4*e.lanes
	lanes := e.lanes
	if e.partial {
		lanes = int(r.header[leftAt/8])
	}
	for lane := range lanes {
		if cells := r.frame[e.exchange/8+lane:]; cells[mask] != 0 {
			cells[0] = math.Float64bits(e.prim.Eval(
				math.Float64frombits(cells[x]), math.Float64frombits(cells[y]), math.Float64frombits(cells[w])))
		}
	}
}
