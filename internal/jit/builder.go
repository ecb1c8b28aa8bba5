package jit

import (
	"math/bits"
	"slices"

	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/prims"
)

// A builder is the [vmath.Builder] that collects a kernel's nodes.
type builder struct {
	nodes []node
	index []value // a hash table of nodes, with linear probing
}

// reset empties the builder, and makes room for about size nodes.
func (b *builder) reset(size int) {
	b.nodes = append(slices.Grow(b.nodes[:0], size), node{})
	b.rehash(size)
}

// zeroed returns n zero elements, in the memory of s if they fit.
func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

func (b *builder) Bits(c uint64) value { return b.intern(node{kind: constant, bits: c}) }

func (b *builder) Op(op vmath.Op, args ...value) value {
	var a [3]value
	copy(a[:], args)
	x, y, z := a[0], a[1], a[2]
	if commutes(op) && b.precedes(y, x) {
		x, y = y, x
	}
	if v := b.simplify(op, x, y, z); v != none {
		return v
	}
	return b.intern(node{kind: arithmetic, op: op, args: [maxArgs]value{x, y, z}})
}

// precedes is the order of operands that commute. Constants come last.
func (b *builder) precedes(x, y value) bool {
	if b.isConstant(x) != b.isConstant(y) {
		return b.isConstant(y)
	}
	return x < y
}

func (b *builder) Shift(op vmath.Op, a value, n uint8) value {
	switch {
	case !b.isConstant(a):
		return b.intern(node{kind: shift, op: op, args: [maxArgs]value{a}, bits: uint64(n)})
	case op == vmath.ShiftLeft:
		return b.Bits(b.nodes[a].bits << n)
	}
	return b.Bits(b.nodes[a].bits >> n)
}

func (b *builder) Patch(fast, mask value, op prims.Op, args ...value) value {
	if b.is(mask, 0) {
		return fast
	}
	n := node{kind: patch, prim: op, args: [maxArgs]value{fast, mask}}
	copy(n.args[2:], args)
	return b.intern(n)
}

// intern returns the node equal to n, adding it if there is none.
func (b *builder) intern(n node) value {
	for _, a := range n.args {
		n.level = max(n.level, b.nodes[a].level)
	}
	if 2*len(b.nodes) > len(b.index) {
		b.rehash(2 * len(b.nodes))
	}
	entry := b.find(&n)
	if *entry == none {
		*entry = b.add(n)
	}
	return *entry
}

// add adds n even if it has an equal.
func (b *builder) add(n node) value {
	b.nodes = append(b.nodes, n)
	return value(len(b.nodes) - 1)
}

// find returns the entry of the index where n is or belongs.
func (b *builder) find(n *node) *value {
	const golden = 0x9E3779B97F4A7C15
	h := (n.bits ^ n.bits>>32) * golden
	h = (h ^ uint64(n.kind) ^ uint64(n.op)<<4 ^ uint64(n.prim)<<10 ^ uint64(n.stream)<<18) * golden
	h = (h ^ uint64(n.args[0]) ^ uint64(n.args[1])<<20 ^ uint64(n.args[2])<<40) * golden
	for i := h >> 32; ; i++ {
		entry := &b.index[i&uint64(len(b.index)-1)]
		if *entry == none || b.nodes[*entry] == *n {
			return entry
		}
	}
}

// rehash gives the index room for size nodes.
func (b *builder) rehash(size int) {
	b.index = zeroed(b.index, 2<<bits.Len(uint(size)))
	for v := 1; v < len(b.nodes); v++ {
		if n := &b.nodes[v]; !n.kind.hasEffect() {
			*b.find(n) = value(v)
		}
	}
}
