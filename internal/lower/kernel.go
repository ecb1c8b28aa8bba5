package lower

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/internal/vm"
)

// A lowerer turns loops into kernels and rows.
type lowerer struct {
	s  *Schedule
	to *target.Target

	native       int                 // instructions so far
	known        map[string]kernelID // by key
	specialised  map[string]int      // by key without literals, how many kernels have it
	tables       map[tableID]int32   // where each list of cells is in s.Ints
	literals     []float64
	literalSpace int32
	cells, limit int64  // of the workspace so far, and the most that it may have
	homes        []Home // of the block in hand

	// The loop in hand.
	l       *loop.Loop
	k       vm.Kernel
	origins []origin // by stream
	refs    []vm.Ref
	generic bool // its literals are loaded, so that other loops can share the kernel
	key     []byte
	pending []int32 // writes, by the node that they wait for
}

type kernelID struct {
	set    Set
	number int32
}

// A tableID tells lists of cells apart without reading them.
type tableID struct {
	first *int32
	len   int
}

// An origin gives a stream its offset in each row: base plus either the
// pattern's offset or, for a list of cells, the number of lanes before the row.
type origin struct {
	base    int32
	offsets []int32
	listed  bool
}

var (
	forms = [...]vm.Form{loop.Vector: vm.Vector, loop.Serial: vm.Serial, loop.Once: vm.Once}
	modes = [...]vm.Kind{loop.Store: vm.Store, loop.AddTo: vm.AddTo, loop.MinTo: vm.MinTo, loop.MaxTo: vm.MaxTo}
)

// kernel returns the kernel for a loop, and leaves its streams' origins in w.
func (w *lowerer) kernel(l *loop.Loop) kernelID {
	w.translate(l, false)
	structure := w.encode()
	id, ok := w.known[string(w.key)]
	if !ok {
		w.specialised[string(w.key[:structure])]++
		if w.specialised[string(w.key[:structure])] > w.to.MaxSpecialised {
			w.translate(l, true)
			w.encode()
			id, ok = w.known[string(w.key)]
		}
	}
	if !ok {
		w.native += len(w.k.Code)
		if w.native > w.to.MaxNative {
			id.set = Overflow
		}
		list := &w.s.Kernels[id.set]
		id.number = int32(len(*list))
		*list = append(*list, vm.Kernel{
			Form: forms[l.Form], Strict: w.to.Strict, While: l.While,
			Streams: slices.Clone(w.k.Streams), Code: slices.Clone(w.k.Code), Carries: slices.Clone(w.k.Carries),
		})
		w.known[string(w.key)] = id
	}
	return id
}

// encode sets key to the kernel in hand, literals last, and returns where those start.
func (w *lowerer) encode() int {
	key := append(w.key[:0], byte(w.l.Form))
	if w.l.While {
		key[0] = math.MaxUint8
	}
	put := func(numbers ...int32) {
		for _, n := range numbers {
			key = binary.AppendUvarint(key, uint64(uint32(n+1)))
		}
	}
	put(int32(len(w.k.Streams)), int32(len(w.k.Carries)), int32(len(w.k.Code)))
	for _, s := range w.k.Streams {
		put(s.Space, s.Stride)
	}
	for _, c := range w.k.Carries {
		put(c.Init, c.Next, c.Final)
	}
	for _, in := range w.k.Code {
		put(int32(in.Kind), int32(in.Op), in.Stream, in.Args[0], in.Args[1], in.Args[2])
		if in.InChain {
			put(math.MaxInt8) // which is no kind
		}
	}
	structure := len(key)
	for _, in := range w.k.Code {
		if in.Kind == vm.Const {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(in.Value))
		}
	}
	w.key = key
	return structure
}

// translate makes l the kernel in hand. To spare registers, it loads each cell
// just before it is first used, and writes each value as soon as it is known.
func (w *lowerer) translate(l *loop.Loop, generic bool) {
	w.l, w.generic, w.origins = l, generic, w.origins[:0]
	w.k = vm.Kernel{Streams: w.k.Streams[:0], Code: w.k.Code[:0], Carries: w.k.Carries[:0]}
	w.refs, w.pending = w.refs[:0], w.pending[:0]
	for range l.Body {
		w.refs = append(w.refs, vm.None)
	}
	for i := range l.Writes {
		w.pending = append(w.pending, int32(i))
	}
	due := func(i int32) graph.Ref { return max(l.Writes[i].Value, l.Writes[i].At) }
	slices.SortStableFunc(w.pending, func(a, b int32) int { return int(due(a) - due(b)) })

	pending := w.pending
	for r := range graph.Ref(len(l.Body)) {
		if l.Body[r].Kind == graph.Prim {
			w.value(r)
		}
		for ; len(pending) > 0 && due(pending[0]) == r; pending = pending[1:] {
			write := l.Writes[pending[0]]
			w.access(modes[write.Mode], write.Access, write.At, w.value(write.Value))
		}
	}
	for _, c := range l.Carries {
		carry := vm.Carry{Init: w.stream(c.Init), Next: w.value(c.Next), Final: vm.None}
		if c.Final.Pattern != nil {
			carry.Final = w.stream(c.Final)
		}
		w.k.Carries = append(w.k.Carries, carry)
	}
}

var noArgs = [3]vm.Ref{vm.None, vm.None, vm.None}

func (w *lowerer) emit(in vm.Instr) vm.Ref {
	w.k.Code = append(w.k.Code, in)
	return vm.Ref(len(w.k.Code) - 1)
}

func (w *lowerer) value(r graph.Ref) vm.Ref {
	if r == graph.None {
		return vm.None
	}
	if w.refs[r] == vm.None {
		w.refs[r] = w.node(&w.l.Body[r])
	}
	return w.refs[r]
}

func (w *lowerer) node(n *graph.Node) vm.Ref {
	switch n.Kind {
	case graph.Const:
		if !w.generic {
			return w.emit(vm.Instr{Kind: vm.Const, Args: noArgs, Value: n.Value()})
		}
		w.literals = append(w.literals, n.Value())
		stream := w.newStream(w.literalSpace, 0, origin{base: int32(len(w.literals) - 1)})
		return w.emit(vm.Instr{Kind: vm.Load, Stream: stream, Args: noArgs})
	case graph.Carried:
		if w.l.Form == loop.Vector {
			w.value(w.l.Carries[n.Index()].Next)
		}
		return w.emit(vm.Instr{Kind: vm.Carried, Stream: n.Index(), Args: noArgs})
	case graph.Load:
		return w.access(vm.Load, w.l.Reads[n.Index()], n.Displacement(), vm.None)
	}
	in := vm.Instr{Kind: vm.Prim, Op: n.Op, InChain: n.InChain(), Args: noArgs}
	for i, a := range n.Operands() {
		in.Args[i] = w.value(a)
	}
	return w.emit(in)
}

// access emits a load or a write.
func (w *lowerer) access(kind vm.Kind, a loop.Access, displacement graph.Ref, value vm.Ref) vm.Ref {
	at := w.value(displacement)
	if a.Cells != nil {
		at = w.emit(vm.Instr{Kind: vm.Int, Stream: w.newStream(0, 1, origin{base: w.table(a.Cells), listed: true}), Args: noArgs})
	}
	switch {
	case a.Buf != loop.NoBuffer:
		return w.emit(vm.Instr{Kind: kind, Stream: w.stream(a), Args: [3]vm.Ref{at, value, vm.None}})
	case a.Cells != nil:
		return at
	}
	return w.emit(vm.Instr{Kind: vm.Position, Stream: w.newStream(0, a.Stride, origin{offsets: a.Offsets}), Args: noArgs})
}

func (w *lowerer) stream(a loop.Access) int32 {
	h := w.homes[a.Buf]
	return w.newStream(h.Space, a.Stride, origin{base: h.Offset, offsets: a.Offsets})
}

func (w *lowerer) newStream(space, stride int32, from origin) int32 {
	w.k.Streams, w.origins = append(w.k.Streams, vm.Stream{Space: space, Stride: stride}), append(w.origins, from)
	return int32(len(w.origins) - 1)
}

// table returns where a list of cells is in Ints, and adds it if it is not there yet.
func (w *lowerer) table(cells []int32) int32 {
	id := tableID{&cells[0], len(cells)}
	at, ok := w.tables[id]
	if !ok {
		at = int32(len(w.s.Ints))
		w.tables[id], w.s.Ints = at, append(w.s.Ints, cells...)
	}
	return at
}

// Straight returns the kernel of a program that is one piece of straight-line
// code on the cells of one buffer. Stream i of the kernel is cell i.
func Straight(p *loop.Program) vm.Kernel {
	w, l := &lowerer{homes: make([]Home, 1)}, p.Stmts[0].(*loop.Loop)
	w.translate(l, false)
	for i := range w.k.Code {
		if in := &w.k.Code[i]; in.Kind == vm.Load || in.Kind.Writes() {
			in.Stream = w.origins[in.Stream].offsets[0]
		}
	}
	return vm.Kernel{Form: vm.Once, Streams: make([]vm.Stream, p.Buffers[0].Len), Code: w.k.Code}
}
