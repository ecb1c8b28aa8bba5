package jit

import (
	"math"

	"github.com/ad/ad/internal/jit/isa"
)

const (
	maxWidth = 8                    // lanes in the widest vector
	maxStep  = maxWidth * maxCopies // lanes that run together
	maxRegs  = 32                   // vector registers
)

// A frame is a runner's memory for everything but cells. These are the byte
// offsets of its fixed part. The jump table follows the spaces, and all else
// follows that as the kernels ask for it.
const (
	indicesAt = 0                      // a vector of computed indices, as int32s
	resumeAt  = indicesAt + 4*maxWidth // where to go on after an exit
	rowAt     = resumeAt + 8           // isa.Row while Go runs
	leftAt    = rowAt + 8              // isa.Left while Go runs
	tableAt   = leftAt + 8             // the address of the int32 table
	spacesAt  = tableAt + 8            // the address of each space
)

// The byte offsets in a row.
const countField = 4

func offsetField(stream int32) int32 { return 8 + 4*stream }

func slot(offset int32) isa.Mem { return isa.At(isa.Frame, offset) }

// A layout builds the image that every runner's frame starts from. Constants
// belong to all kernels. Slots belong to one, and the next uses them again.
type layout struct {
	image     []uint64
	spaces    int
	jumpsAt   int32 // the entry of kernel 0; that of vm.End comes just before
	constants map[splat]int32
	slots     [maxWidth + 1]struct{ all, free []int32 } // by lanes

	countingAt       int32 // see counting; 0 until it is needed
	exitAt, exitSize int32 // see exitArea
}

type splat struct {
	bits  uint64
	lanes int64
}

func newLayout(spaces, kernels int) layout {
	jumpsAt := spacesAt + 8*spaces + 8
	words := jumpsAt/8 + kernels
	return layout{
		image:     make([]uint64, words, words+256),
		spaces:    spaces,
		jumpsAt:   int32(jumpsAt),
		constants: make(map[splat]int32),
	}
}

// reserve appends so many words of zeros, aligned for any vector.
func (l *layout) reserve(words int) int32 {
	offset := l.extend(0, maxWidth)
	l.image = append(l.image, make([]uint64, max(words-maxWidth, 0))...)
	return offset
}

// counting returns where the numbers from n on are. They stop before maxStep.
func (l *layout) counting(n int) isa.Mem {
	if l.countingAt == 0 {
		l.countingAt = l.reserve(maxStep)
		for i := range maxStep {
			l.image[int(l.countingAt)/8+i] = math.Float64bits(float64(i))
		}
	}
	return slot(l.countingAt + int32(8*n))
}

// exitArea returns the offset of so many words that nothing but exits uses.
func (l *layout) exitArea(words int) int32 {
	if int32(words) > l.exitSize {
		l.exitAt, l.exitSize = l.reserve(words), int32(words)
	}
	return l.exitAt
}

// extend appends an aligned vector with the given bits in each lane.
func (l *layout) extend(bits uint64, lanes int) int32 {
	for len(l.image)&(lanes-1) != 0 {
		l.image = append(l.image, 0)
	}
	offset := int32(8 * len(l.image))
	for range lanes {
		l.image = append(l.image, bits)
	}
	return offset
}

func (l *layout) constant(bits uint64, lanes int) isa.Mem {
	key := splat{bits, int64(lanes)}
	offset, ok := l.constants[key]
	if !ok {
		offset = l.extend(bits, lanes)
		l.constants[key] = offset
	}
	return slot(offset)
}

// startKernel frees the slots that a kernel of the given width can ask for.
func (l *layout) startKernel(width int) {
	for _, lanes := range [...]int{1, width} {
		s := &l.slots[lanes]
		s.free = append(s.free[:0], s.all...)
	}
}

// take returns the offset of a free slot.
func (l *layout) take(lanes int) int32 {
	s := &l.slots[lanes]
	if last := len(s.free) - 1; last >= 0 {
		offset := s.free[last]
		s.free = s.free[:last]
		return offset
	}
	offset := l.extend(0, lanes)
	s.all = append(s.all, offset)
	return offset
}

func (l *layout) release(offset int32, lanes int) {
	l.slots[lanes].free = append(l.slots[lanes].free, offset)
}
