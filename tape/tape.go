// Package tape stores a Wengert list as four flat arrays in an arena:
//
//	derivs   []float64  one adjoint per node
//	nparams  []uint32   the number of edges of each node
//	tapeidx  []uint32   each edge's source node
//	tapeval  []float64  each edge's partial derivative
//
// A node is named by its slot, its position in the first two arrays. Its edges
// follow those of the node before it. A fifth array holds the values of tensors.
//
// This package is a building block and exposes raw memory. Appends trust their
// callers, and slices are valid only until the tape next grows or is released,
// and only while the tape is reachable. Package ad makes no such demands.
package tape

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/ad/ad/arena"
)

// ErrFull reports that a tape would pass its size limit.
var ErrFull = errors.New("tape is full")

// What a node and an edge take in the four arrays.
const (
	nodeBytes = 8 + 4
	edgeBytes = 4 + 8
	roomBytes = nodeBytes + 2*edgeBytes // what HasRoom promises
)

// maxCount bounds nodes and edges: slots are uint32, and sizes must fit an int.
const maxCount = min(math.MaxUint32, math.MaxInt/nodeBytes-minCount)

// minCount entries fit one page.
const minCount = 4096 / nodeBytes

// A Tape is a list of nodes and their edges. The zero Tape is empty, and full
// until it is given a limit. A Tape must not be copied once it has grown.
type Tape struct {
	nodes, edges int
	// Below this many nodes, one with up to two edges fits without a check.
	roomUntil int

	nparams, tapeidx, tapeval unsafe.Pointer

	nodeMem, edgeMem columns
	valueMem         arena.Region
	values           int   // cells in use
	held             int64 // bytes that are elsewhere, but count
	pinned           bool
	maxBytes         int64
	peakBytes        int64
}

// SetMaxBytes sets the limit on [Tape.Bytes].
func (t *Tape) SetMaxBytes(n int64) {
	t.maxBytes = n
	t.measureRoom()
}

// Nodes returns the number of nodes.
func (t *Tape) Nodes() int { return t.nodes }

// Edges returns the number of edges.
func (t *Tape) Edges() int { return t.edges }

// Bytes returns the size of the nodes, edges and values in use, and of what is held.
func (t *Tape) Bytes() int64 {
	return int64(t.nodes)*nodeBytes + int64(t.edges)*edgeBytes + int64(t.values)*8 + t.held
}

// PeakBytes returns the most that Bytes has ever been.
func (t *Tape) PeakBytes() int64 { return max(t.peakBytes, t.Bytes()) }

// MappedBytes returns the size of the memory that the tape holds.
func (t *Tape) MappedBytes() int64 {
	return int64(t.nodeMem.region.Len()) + int64(t.edgeMem.region.Len()) + int64(t.valueMem.Len())
}

// HasRoom reports whether one node with up to two edges can be appended
// without a call to Reserve.
func (t *Tape) HasRoom() bool { return t.nodes < t.roomUntil }

// HasRoomFor is HasRoom for a node with any number of edges.
func (t *Tape) HasRoomFor(edges int) bool { return edges>>1 < t.roomUntil-t.nodes }

// Reserve makes room to append the given numbers of nodes and edges. On
// failure, which wraps [ErrFull] or [arena.ErrMap], the contents are unchanged.
func (t *Tape) Reserve(nodes, edges int) error {
	if nodes <= 1 && t.HasRoomFor(edges) {
		return nil
	}
	return t.grow(nodes, edges)
}

func (t *Tape) grow(nodes, edges int) error {
	if nodes > maxCount-t.nodes || edges > maxCount-t.edges {
		return fmt.Errorf("%w: it holds at most %d nodes and as many edges", ErrFull, int64(maxCount))
	}
	if err := t.afford(int64(nodes)*nodeBytes + int64(edges)*edgeBytes); err != nil {
		return err
	}
	most := int(min(t.maxBytes/nodeBytes, maxCount))
	defer t.locate()
	if err := t.nodeMem.grow(t.nodes, t.nodes+nodes, most); err != nil {
		return err
	}
	return t.edgeMem.grow(t.edges, t.edges+edges, most)
}

func (t *Tape) afford(bytes int64) error {
	if t.pinned {
		return ErrPinned
	}
	if need := t.Bytes() + bytes; need > t.maxBytes {
		return fmt.Errorf("%w: %d bytes are needed and the limit is %d", ErrFull, need, t.maxBytes)
	}
	return nil
}

// Hold counts memory that the caller keeps for the tape as part of [Tape.Bytes],
// until it is dropped or the tape is reset. The errors are those of Reserve.
func (t *Tape) Hold(bytes int64) error {
	// The room for nodes has been paid for, so giving some up is the quick way.
	if nodes := bytes/roomBytes + 1; nodes <= int64(t.roomUntil-t.nodes) {
		t.roomUntil -= int(nodes)
		t.held += bytes
		return nil
	}
	if err := t.afford(bytes); err != nil {
		return err
	}
	t.held += bytes
	t.measureRoom()
	return nil
}

// Drop undoes [Tape.Hold].
func (t *Tape) Drop(bytes int64) {
	t.peakBytes = t.PeakBytes()
	t.held = max(t.held-bytes, 0)
	t.measureRoom()
}

// MaxBytes returns the limit on [Tape.Bytes].
func (t *Tape) MaxBytes() int64 { return t.maxBytes }

// Reset empties the tape and keeps its memory.
func (t *Tape) Reset() {
	t.peakBytes = t.PeakBytes()
	t.nodes, t.edges, t.values, t.held = 0, 0, 0, 0
	t.measureRoom()
}

// Release empties the tape and gives its memory back. It may be used again.
func (t *Tape) Release() error {
	t.Reset()
	defer t.locate()
	return errors.Join(t.nodeMem.release(), t.edgeMem.release(), t.valueMem.Release())
}

func (t *Tape) measureRoom() {
	affordable := (t.maxBytes - t.Bytes()) / roomBytes
	mapped := min(t.nodeMem.size-t.nodes, (t.edgeMem.size-t.edges)/2)
	if t.roomUntil = t.nodes; !t.pinned {
		t.roomUntil += int(min(affordable, int64(mapped)))
	}
}

// columns is a []float64 followed by a []uint32 of the same size. Sharing a
// region halves the number of mappings, of which a process has few.
type columns struct {
	region arena.Region
	size   int
	floats []float64
	ints   []uint32
}

// grow makes room for need entries, but for no more than most, and keeps the
// first used.
func (c *columns) grow(used, need, most int) error {
	if need <= c.size {
		return nil
	}
	size := max(need, min(max(2*c.size, minCount), most))
	// Short of address space, settle for less than double.
	for {
		err := c.region.Grow(size * nodeBytes)
		if err == nil {
			break
		}
		if size == need {
			return err
		}
		size = need + (size-need)/2
	}
	words := arena.Slice[uint32](&c.region)
	c.floats = arena.Slice[float64](&c.region)[:size]
	c.ints = words[2*size:][:size]
	// In pieces, as a copy cannot be preempted; from the top, as they may overlap.
	for hi := used; hi > 0; hi -= chunkEdges {
		lo := max(hi-chunkEdges, 0)
		copy(c.ints[lo:hi], words[2*c.size+lo:])
	}
	c.size = size
	return nil
}

func (c *columns) release() error {
	c.size, c.floats, c.ints = 0, nil, nil
	return c.region.Release()
}
