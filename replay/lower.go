package replay

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
)

const (
	// Kernels past this many instructions in all are interpreted. Only a long
	// trace with no regularity has so many.
	maxNative = 1 << 20
	// Loops that differ only in their literals get this many kernels. The rest
	// share one that loads them.
	maxVariants = 4
)

// A lowerer turns loops into kernels and rows.
type lowerer struct {
	s        *Schedule
	kernels  [2][]vm.Kernel
	native   int
	known    map[string]kernelID
	variants map[string]int
	tables   map[*int32]int32 // where each list of cells is in s.ints
	literals []float64        // the last space

	// The loop in hand.
	l       *loop.Loop
	k       vm.Kernel
	sources []source
	refs    []vm.Ref
	lifted  bool
	key     []byte
	pending []int32 // writes, by the node that they wait for
}

type kernelID struct {
	interpreted int
	number      int32
}

// A source gives a stream its offset in each row: base plus either the
// pattern's offset or, for a list of cells, the number of lanes before the row.
type source struct {
	base    int32
	offsets []int32
	listed  bool
}

func (s *Schedule) lower(p *loop.Program) [2][]vm.Kernel {
	w := &lowerer{s: s, known: map[string]kernelID{}, variants: map[string]int{}, tables: map[*int32]int32{}}
	for _, l := range p.Loops {
		w.appendLoop(&s.steps, l)
	}
	s.closeRows(s.steps)
	s.spaces = append(s.spaces, w.literals)
	return w.kernels
}

func (w *lowerer) appendLoop(steps *[]step, l *loop.Loop) {
	switch {
	case l.Parts != nil:
		var together step
		for _, part := range l.Parts {
			var own []step
			w.appendLoop(&own, part)
			together.parts = append(together.parts, own...)
		}
		*steps = append(*steps, together)
	case l.Call != nil:
		w.s.stats.User = w.s.stats.User || l.Call.User
		*steps = append(*steps, step{call: l.Call, reads: w.s.extents(l.Inputs), writes: w.s.extents(l.Outputs)})
	default:
		w.appendRows(steps, l, w.kernel(l))
	}
}

func (s *Schedule) closeRows(steps []step) {
	for i := range steps {
		if s.closeRows(steps[i].parts); steps[i].rows != nil {
			steps[i].rows = append(steps[i].rows, vm.End)
			s.stats.DataBytes += 4 * int64(len(steps[i].rows))
		}
	}
}

func (s *Schedule) extents(accesses func(func(loop.Access) bool)) (list []extent) {
	for a := range accesses {
		h := s.homes[a.Buf]
		list = append(list, extent{home{h.space, h.offset + a.Lo}, a.Hi - a.Lo})
	}
	return list
}

func (w *lowerer) appendRows(steps *[]step, l *loop.Loop, id kernelID) {
	if n := len(*steps); n == 0 || (*steps)[n-1].rows == nil || (*steps)[n-1].interpreted != id.interpreted {
		*steps = append(*steps, step{interpreted: id.interpreted})
	}
	rows, lane := &(*steps)[len(*steps)-1].rows, int32(0)
	if need := len(l.Counts) * (2 + len(w.sources)); cap(*rows)-len(*rows) < need {
		*rows = slices.Grow(*rows, len(*rows)+need+1)
	}
	for r, count := range l.Counts {
		*rows = append(*rows, id.number, count)
		for _, src := range w.sources {
			offset := src.base
			if src.listed {
				offset += lane
			} else if src.offsets != nil {
				offset += src.offsets[r]
			}
			*rows = append(*rows, offset)
		}
		lane += count
	}
}

// kernel returns the kernel for a loop, and leaves its streams' sources in w.
func (w *lowerer) kernel(l *loop.Loop) kernelID {
	w.translate(l, false)
	structure := w.encode()
	id, ok := w.known[string(w.key)]
	if !ok {
		if w.variants[string(w.key[:structure])]++; w.variants[string(w.key[:structure])] > maxVariants {
			w.translate(l, true)
			w.encode()
			id, ok = w.known[string(w.key)]
		}
	}
	if !ok {
		if w.native += len(w.k.Code); w.native > maxNative {
			id.interpreted = 1
		}
		list := &w.kernels[id.interpreted]
		id.number = int32(len(*list))
		*list = append(*list, vm.Kernel{
			Form: l.Form, Streams: slices.Clone(w.k.Streams), Code: slices.Clone(w.k.Code), Carries: slices.Clone(w.k.Carries),
		})
		w.known[string(w.key)] = id
	}
	return id
}

// encode sets key to the kernel in hand, literals last, and returns where those start.
func (w *lowerer) encode() int {
	key := append(w.key[:0], byte(w.l.Form))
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
func (w *lowerer) translate(l *loop.Loop, lifted bool) {
	w.l, w.lifted, w.sources = l, lifted, w.sources[:0]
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
			w.access(write.Mode, write.Access, write.At, w.value(write.Value))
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
		if !w.lifted {
			return w.emit(vm.Instr{Kind: vm.Const, Args: noArgs, Value: n.Value()})
		}
		w.literals = append(w.literals, n.Value())
		stream := w.newStream(int32(len(w.s.spaces)), 0, source{base: int32(len(w.literals) - 1)})
		return w.emit(vm.Instr{Kind: vm.Load, Stream: stream, Args: noArgs})
	case graph.Carried:
		return w.emit(vm.Instr{Kind: vm.Carried, Stream: n.Index(), Args: noArgs})
	case graph.Load:
		return w.access(vm.Load, w.l.Reads[n.Index()], n.Displacement(), vm.None)
	}
	in := vm.Instr{Kind: vm.Prim, Op: n.Op, Args: noArgs}
	for i, a := range n.Operands() {
		in.Args[i] = w.value(a)
	}
	return w.emit(in)
}

// access emits a load or a write.
func (w *lowerer) access(kind vm.Kind, a loop.Access, displacement graph.Ref, value vm.Ref) vm.Ref {
	at := w.value(displacement)
	if a.Cells != nil {
		at = w.emit(vm.Instr{Kind: vm.Int, Stream: w.newStream(0, 1, source{base: w.table(a.Cells), listed: true}), Args: noArgs})
	}
	switch {
	case a.Buf != loop.NoBuffer:
		return w.emit(vm.Instr{Kind: kind, Stream: w.stream(a), Args: [3]vm.Ref{at, value, vm.None}})
	case a.Cells != nil:
		return at
	}
	return w.emit(vm.Instr{Kind: vm.Position, Stream: w.newStream(0, a.Stride, source{offsets: a.Offsets}), Args: noArgs})
}

func (w *lowerer) stream(a loop.Access) int32 {
	h := w.s.homes[a.Buf]
	return w.newStream(h.space, a.Stride, source{base: h.offset, offsets: a.Offsets})
}

func (w *lowerer) newStream(space, stride int32, src source) int32 {
	w.k.Streams, w.sources = append(w.k.Streams, vm.Stream{Space: space, Stride: stride}), append(w.sources, src)
	return int32(len(w.sources) - 1)
}

func (w *lowerer) table(cells []int32) int32 {
	at, ok := w.tables[&cells[0]]
	if !ok {
		at = int32(len(w.s.ints))
		w.tables[&cells[0]], w.s.ints = at, append(w.s.ints, cells...)
	}
	return at
}
