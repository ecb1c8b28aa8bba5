package ad

import (
	"sort"

	"github.com/ad/ad/internal/paged"
	"github.com/ad/ad/prims"
)

// Abs, Hypot and Norm are roots: each is the root of a smooth sum of squares, and has
// a kink at 0. The square of a root is smooth again, but the chain rule cannot find its
// second derivative through the kink. So a trace or a nest notes its roots and their
// multiples. Where a root r is 0, the product of two multiples of it is taken from the
// sum of squares: (r/σ)² becomes Where(r, (r/σ)², Σx²/σ/σ). A tape has only first
// derivatives, which are right without this.
//
// A number is noted as a multiple of one root at most. The product of two roots k and r
// counts as a multiple of the left one, so r·k·r is smooth where r is 0, but k·r·r is not.

// A rootNote says how a root or a multiple of one was made. T is Var or Tensor.
type rootNote[T any] struct {
	id uint64 // of the variable, or of the tensor's array
	// Abs or Hypot of args; Sqrt for a root whose square, at 0, is args[0]; or Mul,
	// Div or Neg of args, the first of which has a note.
	op    prims.Op
	args  [2]T
	depth uint8 // how many operations away the root is
	size  int32 // of a tensor
}

// maxRootDepth bounds the work of one product.
const maxRootDepth = 4

// rootNotes holds the notes of a recorder, in order of id.
type rootNotes struct {
	scalars paged.List[rootNote[Var]]
	tensors paged.List[rootNote[Tensor]]
	// noted has a bit for each slot, set if that may be in scalars. Few are, and the
	// operands of every operation are looked up.
	noted []uint64
}

var scalarNoteBytes, tensorNoteBytes = sizeOf[rootNote[Var]](), sizeOf[rootNote[Tensor]]()

func (n *rootNotes) reset() {
	n.scalars.Reset()
	n.tensors.Reset()
	n.noted = n.noted[:0]
}

// roots returns the notes that r keeps on roots, or nil if it keeps none.
func (r *recorder) roots() *rootNotes {
	if r.isSymbolic() {
		return &r.notes
	}
	return nil
}

// isNoted reports whether a may have a note.
func (a Var) isNoted() bool {
	if a.r == nil {
		return false
	}
	slot, noted := a.id-a.r.base, a.r.notes.noted
	return slot/64 < uint64(len(noted)) && noted[slot/64]>>(slot%64)&1 != 0
}

// involvesRoot reports whether smoothed has anything to do for op of a and b.
func involvesRoot(op prims.Op, a, b Var) bool { return isRoot(op) || a.isNoted() || b.isNoted() }

func isRoot(op prims.Op) bool { return op == prims.Abs || op == prims.Hypot }

func findNote[T any](notes *paged.List[rootNote[T]], id uint64) *rootNote[T] {
	// The latest is the likeliest.
	if last := notes.Len() - 1; last < 0 || notes.At(last).id < id {
		return nil
	} else if n := notes.At(last); n.id == id {
		return n
	}
	if i := sort.Search(notes.Len(), func(i int) bool { return notes.At(i).id >= id }); i < notes.Len() && notes.At(i).id == id {
		return notes.At(i)
	}
	return nil
}

// addNote appends n, unless its subject is old: a trace gives a repeated operation its first node.
func addNote[T any](r *recorder, notes *paged.List[rootNote[T]], n rootNote[T], bytes int64) {
	if notes.Len() == 0 || notes.At(notes.Len()-1).id < n.id {
		r.hold(n.op.String(), bytes)
		notes.Append(n)
	}
}

// A noting builder also keeps notes on its numbers.
type noting[T any] interface {
	prims.Builder[T]
	noteOn(a T) (rootNote[T], bool)
	setNote(a T, n rootNote[T])
	same(a, b T) bool
	isTwo(a T) bool // it is the constant 2
}

// smoothed returns z, which is op of args, or what must replace it if it is the square of a root.
func smoothed[T any](b noting[T], op prims.Op, args [3]T, z T) T {
	x, y := args[0], args[1]
	switch {
	case isRoot(op):
		b.setNote(z, rootNote[T]{op: op, args: [2]T{x, y}})
	case op == prims.Square || op == prims.Pow && b.isTwo(y):
		if root, product, ok := productAtZero(b, x, x); ok {
			return unlessZero(b, root, z, product)
		}
	case op == prims.MulAdd:
		if root, product, ok := productAtZero(b, x, y); ok {
			return unlessZero(b, root, z, b.Apply(prims.Add, [3]T{product, args[2]}))
		}
	case op == prims.Mul:
		if root, product, ok := productAtZero(b, x, y); ok {
			return unlessZero(b, root, z, product)
		} else if !noteMultiple(b, z, op, x, y) {
			noteMultiple(b, z, op, y, x)
		}
	case op == prims.Div || op == prims.Neg:
		noteMultiple(b, z, op, x, y)
	}
	return z
}

// noteMultiple notes that z is op of x and y, and reports true, if x has a note.
func noteMultiple[T any](b noting[T], z T, op prims.Op, x, y T) bool {
	n, ok := b.noteOn(x)
	if ok && n.depth < maxRootDepth {
		b.setNote(z, rootNote[T]{op: op, args: [2]T{x, y}, depth: n.depth + 1})
	}
	return ok
}

// productAtZero reports whether x and y are multiples of one root. If so, it returns
// that, and a smooth form of x·y that holds where it is 0.
func productAtZero[T any](b noting[T], x, y T) (root, product T, ok bool) {
	root, n, ok := rootOf(b, x)
	if !ok {
		return root, product, false
	}
	if other, _, ok := rootOf(b, y); !ok || !b.same(root, other) {
		return root, product, false
	}
	square := n.args[0]
	if n.op != prims.Sqrt {
		square = b.Apply(prims.Square, [3]T{square})
	}
	if n.op == prims.Hypot {
		square = b.Apply(prims.Add, [3]T{square, b.Apply(prims.Square, [3]T{n.args[1]})})
	}
	return root, scaledLike(b, x, scaledLike(b, y, square)), true
}

// rootOf returns the root that a is a multiple of, and its note.
func rootOf[T any](b noting[T], a T) (root T, n rootNote[T], ok bool) {
	for n, ok = b.noteOn(a); ok && n.depth > 0; n, ok = b.noteOn(a) {
		a = n.args[0]
	}
	return a, n, ok
}

// scaledLike does to v what has been done to a root to make the multiple a.
func scaledLike[T any](b noting[T], a, v T) T {
	if n, _ := b.noteOn(a); n.depth > 0 {
		return b.Apply(n.op, [3]T{scaledLike(b, n.args[0], v), n.args[1]})
	}
	return v
}

// unlessZero returns z, or atZero where root is 0. StopGradient tells CheckSmooth that the two agree.
func unlessZero[T any](b noting[T], root, z, atZero T) T {
	return b.Apply(prims.Where, [3]T{b.Apply(prims.StopGradient, [3]T{root}), z, atZero})
}

func (variables) noteOn(a Var) (n rootNote[Var], ok bool) {
	if a.isNoted() {
		if n := findNote(&a.r.notes.scalars, a.id); n != nil {
			return *n, true
		}
	}
	return n, false
}

func (variables) setNote(a Var, n rootNote[Var]) {
	if notes := a.r.roots(); notes != nil {
		n.id = a.id
		retain(n.args[0])
		retain(n.args[1])
		addNote(a.r, &notes.scalars, n, scalarNoteBytes)
		slot := a.id - a.r.base
		for uint64(len(notes.noted)) <= slot/64 {
			notes.noted = append(notes.noted, 0)
		}
		notes.noted[slot/64] |= 1 << (slot % 64)
	}
}

func (variables) same(a, b Var) bool { return a.r == b.r && a.id == b.id }
func (variables) isTwo(a Var) bool   { return a.r == nil && a.v == 2 }

// noteOn returns the note on the array that t is part of, with the same parts of its operands.
func (tensors) noteOn(t Tensor) (n rootNote[Tensor], ok bool) {
	if t.form == single {
		s, ok := variables{}.noteOn(t.v)
		return rootNote[Tensor]{op: s.op, args: [2]Tensor{s.args[0].Tensor(), s.args[1].Tensor()}, depth: s.depth}, ok
	}
	notes := t.v.r.roots()
	if notes == nil {
		return n, false
	}
	whole := findNote(&notes.tensors, t.v.id)
	if whole == nil || t.at >= int(whole.size) { // the square that follows a norm is no root
		return n, false
	}
	n = *whole
	for k, operand := range n.args {
		if operand.Rank() > 0 {
			n.args[k] = operand.view(t.at, t.shape)
		}
	}
	return n, true
}

func (tensors) setNote(t Tensor, n rootNote[Tensor]) {
	if notes := t.v.r.roots(); notes != nil {
		n.id, n.size = t.v.id, int32(t.Len())
		retain(n.args[0].v)
		retain(n.args[1].v)
		addNote(t.v.r, &notes.tensors, n, tensorNoteBytes)
	}
}

func (tensors) same(t, u Tensor) bool {
	return variables{}.same(t.v, u.v) && t.at == u.at && t.Len() == u.Len()
}

func (tensors) isTwo(t Tensor) bool { return t.form == single && variables{}.isTwo(t.v) }

// noteForElement returns the note that element i of t inherits. Call it before
// making the element, to keep the notes in order.
func (t *Tensor) noteForElement(op string, i int) elementNote {
	checkLive(op, t.v)
	if n, noted := (tensors{}).noteOn(*t); noted {
		args := [2]Var{n.args[0].paired(op, i), n.args[1].paired(op, i)}
		return elementNote{rootNote[Var]{op: n.op, args: args, depth: n.depth}, true}
	}
	return elementNote{}
}

// An elementNote is a note, if present is set.
type elementNote struct {
	rootNote[Var]
	present bool
}

// inheritNote returns the element a, having given it its note.
func inheritNote(a Var, n elementNote) Var {
	if n.present {
		variables{}.setNote(a, n.rootNote)
	}
	return a
}
