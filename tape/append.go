package tape

import "unsafe"

// Invariant: the three pointers of a Tape address the first entries of its
// columns, and every append follows a HasRoom or Reserve that covers it. The
// stores below are therefore in bounds without a check of their own.

// locate refreshes what depends on where the columns are.
func (t *Tape) locate() {
	t.nparams = unsafe.Pointer(unsafe.SliceData(t.nodeMem.ints))
	t.tapeidx = unsafe.Pointer(unsafe.SliceData(t.edgeMem.ints))
	t.tapeval = unsafe.Pointer(unsafe.SliceData(t.edgeMem.floats))
	t.measureRoom()
}

// Append0 appends a node with no edge and returns its slot. Like the other
// appends, it needs room, and edges must lead to earlier slots.
func (t *Tape) Append0() int {
	n := t.nodes
	*(*uint32)(unsafe.Add(t.nparams, 4*n)) = 0
	t.nodes = n + 1
	return n
}

// Append1 appends a node whose partial by slot i is p, and returns its slot.
func (t *Tape) Append1(i uint32, p float64) int {
	n, e := t.nodes, t.edges
	*(*uint32)(unsafe.Add(t.nparams, 4*n)) = 1
	*(*uint32)(unsafe.Add(t.tapeidx, 4*e)) = i
	*(*float64)(unsafe.Add(t.tapeval, 8*e)) = p
	t.nodes, t.edges = n+1, e+1
	return n
}

// Append2 appends a node whose partials by slots i and j are p and q, and
// returns its slot.
func (t *Tape) Append2(i uint32, p float64, j uint32, q float64) int {
	n, e := t.nodes, t.edges
	*(*uint32)(unsafe.Add(t.nparams, 4*n)) = 2
	idx, val := (*[2]uint32)(unsafe.Add(t.tapeidx, 4*e)), (*[2]float64)(unsafe.Add(t.tapeval, 8*e))
	idx[0], idx[1], val[0], val[1] = i, j, p, q
	t.nodes, t.edges = n+1, e+2
	return n
}

// Spare returns the storage of the next n edges, to be filled before AppendN.
func (t *Tape) Spare(n int) (slots []uint32, partials []float64) {
	return t.edgeMem.ints[t.edges:][:n], t.edgeMem.floats[t.edges:][:n]
}

// AppendN appends a node that has the first n spare edges, and returns its slot.
func (t *Tape) AppendN(n int) int {
	slot := t.nodes
	t.nodeMem.ints[slot] = uint32(n)
	t.nodes++
	t.edges += n
	if n > 2 {
		t.roomUntil -= (n - 1) / 2 // it has used the edges set aside for so many nodes
	}
	return slot
}
