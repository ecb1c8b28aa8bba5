package loop

import (
	"cmp"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// A Binding says where a buffer of an embedded program lies: for run i, from
// Offset + i·Step. The runs share a buffer with no step, which they may read or
// update. NoBuffer gives run i the number Offset + i·Step.
type Binding struct {
	Buf          BufferID
	Offset, Step int32

	spread int32 // the distance between its cells, if more than 1
}

// An embedder copies a program into another, to be run a number of times.
type embedder struct {
	p        *Program
	runs     int32
	bindings []Binding // by buffer of the source
	across   bool      // lanes go across the runs, not along the source's rows
	// inOrder makes a row of each lane of any loop, in order. The loops have no
	// carries, and the program must not be optimised again.
	inOrder bool
}

// Embed appends the loops of src, made to perform the given number of
// independent runs. Buffers that are not bound are copied, once for each run if
// they differ between runs. This is how a body becomes a map.
func (p *Program) Embed(src *Program, runs int, bound map[BufferID]Binding) {
	p.embed(src, runs, bound, func(varies []bool) bool { return src.embedsAcross(runs, varies) })
}

// embed is Embed, with the choice of whether lanes go across the runs left to a
// function of the buffers that differ between them.
func (p *Program) embed(src *Program, runs int, bound map[BufferID]Binding, across func(varies []bool) bool) {
	if runs > 0 {
		embedder{p: p, runs: int32(runs)}.program(src, bound, across)
	}
}

func (e embedder) program(src *Program, bound map[BufferID]Binding, across func(varies []bool) bool) {
	p, runs := e.p, int(e.runs)
	e.bindings = make([]Binding, len(src.Buffers))
	varies := src.varying(bound)
	e.across = across(varies)

	for id, b := range src.Buffers {
		binding, ok := bound[BufferID(id)]
		if !ok {
			if varies[id] && e.across {
				binding.Step, binding.spread = 1, e.runs
			} else if varies[id] {
				binding.Step = int32(b.Len)
			}
			if varies[id] {
				b.Len *= runs
			}
			binding.Buf = p.NewBuffer(b)
		}
		binding.spread = max(binding.spread, 1)
		e.bindings[id] = binding
	}
	for _, s := range src.Stmts {
		one := e
		if !touches(s, varies) {
			one.runs = 1
		}
		one.statement(s)
	}
}

// statement appends all the runs of s.
func (e *embedder) statement(s Stmt) {
	if l, ok := s.(*Loop); ok {
		e.p.Append(e.loop(l))
	} else if r, ok := s.(*Repeat); ok && e.runs > 1 && e.across {
		e.repeat(r)
	} else {
		e.p.Append(e.opaque(s.(Opaque)))
	}
}

// embedsAcross reports whether the vector loops of p have fewer rows if their
// lanes go across the runs.
func (p *Program) embedsAcross(runs int, varies []bool) bool {
	rows, lanes := 0, 0
	var fits func(s Stmt) bool
	fits = func(s Stmt) bool {
		switch s := s.(type) {
		case *Loop:
			if s.Form == Vector {
				rows, lanes = rows+len(s.Counts), lanes+s.Lanes()
			}
			return true
		case *Repeat:
			return s.Rewind == nil && every(s.Body.Stmts, fits)
		}
		return false // Go code needs the cells of a run together
	}
	return every(p.Stmts, func(s Stmt) bool { return !touches(s, varies) || fits(s) }) && lanes <= rows*runs
}

// goesAcross reports whether the lanes of l go across the runs, given whether
// those of vector loops do.
func (l *Loop) goesAcross(runs int, vectors bool) bool {
	return runs > 1 && (l.Form == Once || l.Form == Vector && vectors)
}

// EmbeddedCells returns the length of the longest buffer that Embed would add.
func (p *Program) EmbeddedCells(runs int, bound map[BufferID]Binding) (most int64) {
	for id, varies := range p.varying(bound) {
		if _, ok := bound[BufferID(id)]; !ok && varies {
			most = max(most, int64(p.Buffers[id].Len)*int64(runs))
		}
	}
	return most
}

// varying returns the buffers that differ between runs.
func (p *Program) varying(bound map[BufferID]Binding) []bool {
	varies := make([]bool, len(p.Buffers))
	for id, b := range bound {
		varies[id] = b.Step != 0
	}
	for again := true; again; {
		again = false
		for _, s := range p.Stmts {
			perRun := touches(s, varies)
			for out := range Outputs(s) {
				if _, ok := bound[out.Buf]; perRun && !ok && !varies[out.Buf] {
					varies[out.Buf], again = true, true
				}
			}
		}
	}
	return varies
}

// touches reports whether s reads or writes one of the buffers.
func touches(s Stmt, buffers []bool) bool {
	return some(Accesses(s), func(a Access) bool { return buffers[a.Buf] })
}

func (e *embedder) binding(buf BufferID) Binding {
	if buf == NoBuffer {
		return Binding{Buf: NoBuffer, spread: 1}
	}
	return e.bindings[buf]
}

// A reshaping gives the rows of an embedded loop.
type reshaping struct {
	runs     int32
	from, to []int32
	across   bool
	lanes    []int32 // if across, the lane of the source that each row is
}

// laneOrder sorts the lanes of a vector loop by their cells in an array that has
// one for each. Loops that hand such an array on then have the same rows, and fuse.
func (e *embedder) laneOrder(l *Loop) []int32 {
	order := make([]int32, l.Lanes())
	for i := range order {
		order[i] = int32(i)
	}
	var by *Pattern
	for a := range Accesses(l) {
		if a.injective {
			by = a.Pattern
		}
	}
	if by != nil && !e.inOrder {
		cells := by.laneCells(l.Counts)
		slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(cells[a], cells[b]) })
	}
	return order
}

func (e *embedder) loop(l *Loop) *Loop {
	s, form := reshaping{runs: e.runs, from: l.Counts}, l.Form
	s.across = l.goesAcross(int(e.runs), e.across) || e.inOrder && e.runs > 1
	if s.across {
		s.lanes, s.to, form = e.laneOrder(l), slices.Repeat([]int32{e.runs}, l.Lanes()), Vector
	} else {
		s.to = slices.Repeat(l.Counts, int(e.runs))
	}
	access := func(a Access) Access {
		if a.Pattern == nil {
			return a
		}
		b := e.binding(a.Buf)
		return Access{b.Buf, s.pattern(a.Pattern, b)}
	}
	b := e.p.NewBuilder(form, s.to)
	displace := func(a Access, at graph.Ref) graph.Ref {
		bind := e.binding(a.Buf)
		if at == graph.None {
			return at
		}
		at = b.Do(prims.Mul, at, b.Const(float64(bind.spread)))
		if s.across && bind.Step != 0 {
			at = b.Do(prims.Add, at, b.Load(Access{NoBuffer, Strided(s.to, make([]int32, len(s.to)), bind.Step)}))
		}
		return at
	}
	refs := b.copyBody(l, access, func(a Access, at graph.Ref, finite bool) graph.Ref {
		return b.load(access(a), displace(a, at), finite)
	})
	for _, w := range l.Writes {
		b.WriteAt(access(w.Access), w.Mode, refs[w.Value], displace(w.Access, moved(refs, w.At)))
	}
	return b.Finish()
}

func (s *reshaping) pattern(p *Pattern, b Binding) *Pattern {
	if s.runs == 1 && b.Offset == 0 && b.spread == 1 {
		return p
	}
	place := func(cell, run int32) int32 { return b.Offset + cell*b.spread + run*b.Step }
	var cells []int32
	stride := p.Stride * b.spread
	if s.across {
		stride = b.Step
		own := p.laneCells(s.from)
		for _, lane := range s.lanes {
			cells = append(cells, place(own[lane], 0))
		}
	} else {
		for run := range s.runs {
			for _, cell := range slices.Concat(p.Cells, p.Offsets) {
				cells = append(cells, place(cell, run))
			}
		}
	}
	switch {
	case p.Dynamic:
		return &Pattern{Offsets: cells, Dynamic: true, Lo: place(p.Lo, 0), Hi: place(p.Hi-1, s.runs-1) + 1}
	case p.Cells != nil && !s.across:
		return Listed(s.to, cells)
	}
	return Strided(s.to, cells, stride)
}

// opaque returns the statement that makes every run of s.
func (e *embedder) opaque(s Opaque) Stmt {
	var steps []int32
	first := s.on(s.spans().mapped(func(_ int, a Access) Access {
		b := e.binding(a.Buf)
		steps = append(steps, b.Step)
		return Access{b.Buf, Run(b.Offset+a.Lo, a.Hi-a.Lo)}
	}))
	if e.runs == 1 {
		return first
	}
	return newEach(first, e.runs, steps)
}
