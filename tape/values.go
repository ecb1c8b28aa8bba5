package tape

import (
	"errors"
	"math"

	"github.com/ad/ad/arena"
)

// ErrPinned reports an attempt to extend a tape that is pinned.
var ErrPinned = errors.New("tape is in the middle of an operation")

// Pin sets whether the tape is pinned. A pinned tape has no room, so its memory
// stays where it is unless it is released.
func (t *Tape) Pin(pinned bool) {
	t.pinned = pinned
	t.measureRoom()
}

// Pinned reports whether the tape is pinned.
func (t *Tape) Pinned() bool { return t.pinned }

// Skip appends n slots that have adjoints but are not nodes, and returns the
// first. It needs room as n nodes do. A sweep must not pass over them.
func (t *Tape) Skip(n int) int {
	t.nodes += n
	t.measureRoom()
	return t.nodes - n
}

// Values returns the array of values, including what is not in use.
func (t *Tape) Values() []float64 { return arena.Slice[float64](&t.valueMem) }

// Runs of values this long start on a cache line.
const alignedValues = 8

// PushValues takes n more values into use, with arbitrary contents, and returns
// where they start. Up to the next push, the given number of scratch values
// start at the second position returned. The errors are those of Reserve.
func (t *Tape) PushValues(n, scratch int) (first, spare int, err error) {
	align := func(i int64) int64 { return (i + alignedValues - 1) &^ (alignedValues - 1) }
	start := int64(t.values)
	if n >= alignedValues {
		start = align(start)
	}
	used := start + int64(n)
	end := used
	if scratch > 0 {
		end = align(used) + int64(scratch)
	}
	if err := t.afford(8 * (end - int64(t.values))); err != nil {
		return 0, 0, err
	}
	if need := int(min(8*end, math.MaxInt)); need > t.valueMem.Len() {
		double := int(min(2*int64(t.valueMem.Len()), t.maxBytes, math.MaxInt))
		if t.valueMem.Grow(max(need, double)) != nil {
			if err := t.valueMem.Grow(need); err != nil {
				return 0, 0, err
			}
		}
	}
	t.peakBytes = max(t.peakBytes, t.Bytes()+8*(end-int64(t.values)))
	t.values = int(used)
	t.measureRoom()
	return int(start), int(end) - scratch, nil
}
