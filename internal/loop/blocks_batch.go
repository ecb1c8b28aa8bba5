package loop

import (
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/sparse"
)

// A batchExpansion expands a statement that cannot be taken lane by lane, such as
// a recurrence or a user's code. It colours the columns that reach the statement,
// by what that alone writes, and runs it once for each colour.
type batchExpansion struct {
	*expansion
	buffers       []BufferID // that the statement touches, and that vary
	read, written map[BufferID][]int32

	columns []int32         // that reach it
	numbers map[int32]int32 // the position of each in columns
	colours []int32         // by that position
	results *sparse.Pattern // the positions that reach each cell written, buffer after buffer
}

// batch expands s, and reports whether the budget allowed that.
func (x *expansion) batch(s Stmt) bool {
	e := &batchExpansion{expansion: x, read: map[BufferID][]int32{}, written: map[BufferID][]int32{}, numbers: map[int32]int32{}}
	if !x.affords(cost(s), 0) {
		return false
	}
	e.noteCells(s)
	cells := 0.0
	for _, buf := range e.buffers {
		cells += float64(x.p.Buffers[buf].Len)
		e.read[buf], e.written[buf] = distinct(e.read[buf]), distinct(e.written[buf])
	}
	if e.results = e.follow(s); e.results == nil {
		return false
	}
	var runs int
	if e.colours, runs = sparse.Colours(e.results); len(e.results.Index) == 0 {
		return true
	}
	cycles := float64(runs) * (cost(s) + cells*LaneCost(1))
	bytes := float64(fixedBytes(s)) + float64(runs)*(float64(tableBytes(s))+8*cells)
	if !x.affords(cycles, bytes) {
		return false
	}
	x.spent.Cost, x.spent.Bytes = x.spent.Cost+cycles, x.spent.Bytes+int64(bytes)

	across := runs > 1 && (&Program{Stmts: []Stmt{s}}).embedsAcross(runs, x.varies)
	for _, buf := range e.buffers {
		n := x.p.Buffers[buf].Len
		x.bindings[buf] = Binding{Buf: x.p.NewTemp(runs * n), Step: int32(n), spread: 1}
		if across {
			x.bindings[buf].Step, x.bindings[buf].spread = 1, int32(runs)
		}
		e.pack(buf)
	}
	(&embedder{p: x.p, runs: int32(runs), bindings: x.bindings, across: across}).statement(s)
	first := 0
	for _, buf := range e.buffers {
		e.unpack(buf, first)
		first += len(e.written[buf])
	}
	return true
}

func distinct(cells []int32) []int32 {
	slices.Sort(cells)
	return slices.Compact(cells)
}

// noteCells lists the cells that s reads and writes in buffers that vary.
func (e *batchExpansion) noteCells(s Stmt) {
	if each, ok := s.(*Each); ok {
		for run := range each.runs {
			e.noteCells(run)
		}
		return
	}
	note := func(cells map[BufferID][]int32, a Access, counts []int32) {
		if a.Pattern == nil || a.Buf == NoBuffer || !e.varies[a.Buf] {
			return
		}
		if !slices.Contains(e.buffers, a.Buf) {
			e.buffers = append(e.buffers, a.Buf)
		}
		list := cells[a.Buf]
		a.runs(counts, func(lo, hi int32) bool {
			for ; lo < hi; lo++ {
				list = append(list, lo)
			}
			return true
		})
		cells[a.Buf] = list
	}
	l, ok := s.(*Loop)
	if !ok {
		for a := range Inputs(s) {
			note(e.read, a, []int32{a.Hi - a.Lo})
		}
		for a := range Outputs(s) {
			note(e.written, a, []int32{a.Hi - a.Lo})
		}
		return
	}
	for _, a := range l.Reads {
		note(e.read, a, l.Counts)
	}
	for _, w := range l.Writes {
		note(e.written, w.Access, l.Counts)
	}
	for _, c := range l.Carries {
		note(e.read, c.Init, ones(len(l.Counts)))
		note(e.written, c.Final, ones(len(l.Counts)))
	}
}

// follow numbers the columns that reach s, and returns which of them reach each
// cell that it writes, or nil if the budget does not allow for so many.
func (e *batchExpansion) follow(s Stmt) *sparse.Pattern {
	for _, buf := range e.buffers {
		for _, cell := range e.read[buf] {
			for column := range e.of(buf).Row(cell) {
				if _, ok := e.numbers[column]; !ok {
					e.numbers[column], e.columns = int32(len(e.columns)), append(e.columns, column)
				}
			}
		}
	}
	flow := spread{Sets: sparse.NewSets(len(e.columns)), buffers: e.p.Buffers, active: e.active, cells: e.sets, known: e.known}
	for _, buf := range e.buffers {
		for _, cell := range e.read[buf] {
			for column := range e.of(buf).Row(cell) {
				flow.add(buf, cell, flow.Only(int(e.numbers[column])))
			}
		}
	}
	room := e.budget.Bytes - e.spent.Bytes
	if !flow.run([]Stmt{s}, room) {
		return nil
	}
	var rows []sparse.Set
	for _, buf := range e.buffers {
		for _, cell := range e.written[buf] {
			rows = append(rows, flow.of(buf)[cell])
		}
		e.sets[buf] = nil
	}
	return flow.Pattern(rows, int(min(e.budget.Cost-e.spent.Cost, float64(room/entryBytes))))
}

// place returns where the batch has a cell of a buffer, for the column with a number.
func (e *batchExpansion) place(buf BufferID, cell, number int32) int32 {
	return cell*e.bindings[buf].spread + e.colours[number]*e.bindings[buf].Step
}

// pack gives the batch what the statement reads of a buffer.
func (e *batchExpansion) pack(buf BufferID) {
	var slots, places []int32
	for _, cell := range e.read[buf] {
		for column, slot := range e.of(buf).Row(cell) {
			slots, places = append(slots, slot), append(places, e.place(buf, cell, e.numbers[column]))
		}
	}
	e.scatter(e.bindings[buf].Buf, places, func(b *Builder) graph.Ref { return e.load(b, buf, slots) })
}

// unpack takes from the batch what the statement has written to a buffer, whose
// cells start at the given row of the results.
func (e *batchExpansion) unpack(buf BufferID, first int) {
	var slots, places []int32
	to := e.of(buf)
	for i, cell := range e.written[buf] {
		// A serial loop may complete a cell and then read it. The batch has all of that.
		if _, whole := slices.BinarySearch(e.read[buf], cell); whole {
			to.Forget(cell)
		}
		for _, number := range e.results.Row(first + i) {
			slots, places = append(slots, to.Add(cell, e.columns[number])), append(places, e.place(buf, cell, number))
		}
	}
	e.scatter(to.buf, slots, func(b *Builder) graph.Ref { return b.Load(Access{e.bindings[buf].Buf, Listed(b.l.Counts, places)}) })
}

// scatter appends a loop that adds a value to each of some cells.
func (e *batchExpansion) scatter(buf BufferID, cells []int32, value func(*Builder) graph.Ref) {
	if len(cells) > 0 {
		b := e.p.NewBuilder(Vector, []int32{int32(len(cells))})
		b.Write(Access{buf, Listed(b.l.Counts, cells)}, AddTo, value(b))
		e.emit(b.Finish())
	}
}
