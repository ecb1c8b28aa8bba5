package jit

import (
	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/prims"
)

// A value is the position of a node.
type value = vmath.Value

// none is the absent operand. No real node has its position.
const none value = 0

// A node is one machine operation, or a few that go together. Equal nodes have
// equal values, so a node is its own key for merging.
type node struct {
	kind   kind
	op     vmath.Op
	prim   prims.Op
	level  level
	stream int32
	table  int32 // the stream whose table entries index an access, or vm.None
	args   [maxArgs]value
	bits   uint64
}

const maxArgs = 2 + prims.MaxArity

type kind uint8

// An access is indexed by its table if it has one, else by args[0] if it has that.
const (
	constant   kind = iota // bits
	arithmetic             // op applied to args
	shift                  // args[0] shifted by bits
	patch                  // args[0], but prim applied to args[2:] where the mask args[1] is set
	load                   // the stream's cell, after as many writes as bits says
	integer                // the stream's table entry
	field                  // the row's int32 at the byte offset in bits
	left                   // the number of lanes from this one to the row's end
	carried                // what the carry numbered by stream brings
	previous               // the same in a vector: args[0] moved up a lane, with the last of the step before
	store                  // cell = args[1]
	update                 // op takes args[1:] into the cell; see combine
	accumulate             // as update, for a uniform cell, by way of an accumulator
	carry                  // hands args[0] to the next lane
)

// hasEffect reports whether nodes of this kind are kept though nothing uses them.
func (k kind) hasEffect() bool { return k >= store }

// guarded reports whether a node has a guard; see guard.go.
func (n *node) guarded() bool { return n.kind != patch && n.args[firstCompared] != none }

// scale returns the bits of the constant by which an accumulator is multiplied
// before it is added to its cell, or 0 if there is none.
func (n *node) scale() uint64 {
	if n.guarded() {
		return 0
	}
	return n.bits
}

// A level says how late a value becomes known.
type level uint8

const (
	uniform   level = iota // once for a row; every node of a Once kernel
	varying                // once for a lane
	recurrent              // only after the previous lane
)
