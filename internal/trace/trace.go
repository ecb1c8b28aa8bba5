// Package trace records a run of a function as a graph: of scalars, and of the
// arrays that they come from and go to. Package reroll turns that into loops.
package trace

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// A Trace is the record of one run.
type Trace struct {
	graph.Graph
	// Program holds the buffers, and once they are recovered, the loops.
	Program loop.Program

	blocks    []Block
	refs      []graph.Ref // holds the operands of blocks
	offsets   []int32     // and their offsets
	jacobians int64       // the cells that calls need
	guards    int
	guard     graph.Ref // the number of the first guard to fail so far, if guards > 0
	sharing   sharing
}

// A Block is an array in a trace. It is given by the caller, packed from
// scalars, or computed by a Call or a Routine.
type Block struct {
	Buf      loop.BufferID // NoBuffer leaves the place to recovery
	Operands []graph.Ref   // its elements, or else the blocks that it is computed from
	Call     *Function
	Routine  *array.Routine
	Offsets  []int32 // where the routine's inputs start in their blocks
}

// Size returns the number of nodes, and of cells that blocks have for them.
func (t *Trace) Size() int64 {
	return int64(t.Len()) + int64(len(t.refs)+len(t.offsets)) + t.jacobians/16
}

// Reset empties the trace and keeps its memory.
func (t *Trace) Reset() {
	t.Graph.Reset()
	t.Share(false)
	t.Program.Stmts, t.jacobians, t.offsets = nil, 0, t.offsets[:0]
	clear(t.blocks)
	clear(t.Program.Buffers)
	t.Program.Buffers, t.blocks, t.refs, t.guards = t.Program.Buffers[:0], t.blocks[:0], t.refs[:0], 0
}

// keep returns a copy of refs and more.
func (t *Trace) keep(refs []graph.Ref, more ...graph.Ref) []graph.Ref {
	first := len(t.refs)
	t.refs = append(append(t.refs, refs...), more...)
	return t.refs[first:]
}

func (t *Trace) newBlock(b Block) graph.Ref {
	t.blocks = append(t.blocks, b)
	return t.Append(graph.IndexNode(graph.Block, graph.None, int32(len(t.blocks)-1)))
}

// Block returns the array of a node of that kind.
func (t *Trace) Block(r graph.Ref) *Block { return &t.blocks[t.At(r).Index()] }

// Array returns the block for a buffer that the caller fills.
func (t *Trace) Array(buf loop.BufferID) graph.Ref { return t.newBlock(Block{Buf: buf}) }

// Pack returns a block with the given elements, in a buffer of their length.
func (t *Trace) Pack(buf loop.BufferID, elements []graph.Ref) graph.Ref {
	return t.newBlock(Block{Buf: buf, Operands: t.keep(elements)})
}

// PackTemp is Pack into a new temporary.
func (t *Trace) PackTemp(elements []graph.Ref) graph.Ref {
	same := func(b *Block) bool { return b.Routine == nil && b.Call == nil && slices.Equal(b.Operands, elements) }
	return t.sharedBlock(0, elements, nil, same, func() graph.Ref { return t.Pack(t.Program.NewTemp(len(elements)), elements) })
}

// Apply returns the block of a routine's results. Input i starts at offsets[i] in blocks[i].
func (t *Trace) Apply(r *array.Routine, blocks []graph.Ref, offsets []int32) graph.Ref {
	same := func(b *Block) bool { return b.Routine == r && slices.Equal(b.Operands, blocks) }
	return t.sharedBlock(r.ID, blocks, offsets, same, func() graph.Ref {
		t.offsets = append(t.offsets, offsets...)
		kept := t.offsets[len(t.offsets)-len(offsets):]
		return t.newBlock(Block{Buf: t.Program.NewTemp(r.Len()), Operands: t.keep(blocks), Routine: r, Offsets: kept})
	})
}

// IsGiven reports whether a node of the kind Block is one that Array has made.
func (t *Trace) IsGiven(n *graph.Node) bool {
	buf := t.blocks[n.Index()].Buf
	return buf != loop.NoBuffer && (t.Program.Buffers[buf].Role == loop.Input || t.Program.Buffers[buf].Role == loop.Constant)
}

// Buffer returns the buffer of a block that is not a call.
func (t *Trace) Buffer(block graph.Ref) loop.BufferID { return t.Block(block).Buf }

// AppendKey appends bytes that only a trace of the same computation has, if
// neither has a constant buffer.
func (t *Trace) AppendKey(key []byte) []byte {
	put := func(numbers ...int32) {
		for _, n := range numbers {
			key = binary.LittleEndian.AppendUint32(key, uint32(n))
		}
	}
	put(int32(t.Len()), int32(len(t.Program.Buffers)))
	for r := range t.Len() {
		n := t.At(r)
		put(int32(n.Kind)<<8|int32(n.Op), int32(n.Args[0]), int32(n.Args[1]), int32(n.Args[2]))
	}
	for _, b := range t.Program.Buffers {
		put(int32(b.Role), int32(b.Len))
	}
	for _, b := range t.blocks {
		var id uint64
		if b.Call != nil {
			id = b.Call.ID
		} else if b.Routine != nil {
			id = b.Routine.ID
		}
		put(int32(b.Buf), int32(id), int32(id>>32), int32(len(b.Operands)))
		for _, a := range b.Operands {
			put(int32(a))
		}
		put(b.Offsets...)
	}
	return key
}

// Elem returns element i of a block.
func (t *Trace) Elem(block graph.Ref, i int) graph.Ref {
	return t.Intern(graph.IndexNode(graph.Elem, block, int32(i)))
}

// Take returns the element of a block that is not a call, at a position that is computed.
// That must always be a whole number within range.
func (t *Trace) Take(block, at graph.Ref) graph.Ref {
	return t.Intern(graph.Node{Kind: graph.Take, N: 2, Args: [3]graph.Ref{block, at}})
}

// Record returns op of its operands, which must not all be constants. Those past its arity must be 0.
func (t *Trace) Record(op prims.Op, a, b, c graph.Ref) graph.Ref {
	if (op == prims.Add || op == prims.Sub) && t.scaled(b) && (IsSum(t.At(a)) || t.scaled(a) || t.At(a).Kind == graph.Const) {
		// Rows of a design matrix often start alike. Merging the prefixes of
		// their dot products would turn a matrix into a tree.
		return shared(t, t.sharing.sums, sumKey{op, a, b}, func() graph.Ref { return t.AppendPrim(op, a, b, 0) })
	}
	return t.Prim(op, a, b, c)
}

// IsSum reports whether n adds or subtracts.
func IsSum(n *graph.Node) bool { return n.Is(prims.Add) || n.Is(prims.Sub) }

// scaled reports whether r is a product with a constant.
func (t *Trace) scaled(r graph.Ref) bool {
	n := t.At(r)
	return n.Is(prims.Mul) && (t.At(n.Args[0]).Kind == graph.Const || t.At(n.Args[1]).Kind == graph.Const)
}

// Guard requires cond to be nonzero, or zero, as it was when traced. It returns the
// number of the guard, counting from 0.
func (t *Trace) Guard(cond graph.Ref, outcome bool) int {
	return shared(t, t.sharing.guards, guardKey{cond, outcome}, func() int {
		// The outcome is data, so that it does not split a loop.
		args := [3]graph.Ref{cond, t.Const(math.Inf(1)), t.Const(float64(t.guards))}
		if !outcome {
			args[1], args[2] = args[2], args[1]
		}
		return t.addGuards(t.Append(graph.PrimNode(prims.Where, args)), 1)
	})
}

// Inherit adds the n guards of a routine, whose status is the first of those to
// fail or +Inf. It returns the number that the first has here.
func (t *Trace) Inherit(status graph.Ref, n int) int {
	return shared(t, t.sharing.guards, guardKey{status, true}, func() int {
		return t.addGuards(t.Append(graph.PrimNode(prims.Add, [3]graph.Ref{status, t.Const(float64(t.guards))})), n)
	})
}

func (t *Trace) addGuards(failure graph.Ref, n int) (first int) {
	t.guard = t.Append(graph.Node{Kind: graph.Guard, N: 2, Args: [3]graph.Ref{t.Failure(), failure}})
	t.guards += n
	return t.guards - n
}

// Guarded reports whether the trace has a guard.
func (t *Trace) Guarded() bool { return t.guards > 0 }

// Failure returns the number of the first guard so far that fails, or +Inf.
func (t *Trace) Failure() graph.Ref {
	if t.guards == 0 {
		return t.Const(math.Inf(1))
	}
	return t.guard
}
