package loop

import (
	"slices"

	"github.com/ad/ad/prims"
)

// repeat appends r for all runs at once, with its body's lanes across them.
// Every cell of a port that differs between runs becomes one for each, side by side.
func (e *embedder) repeat(r *Repeat) {
	all := &Repeat{Body: &Program{Target: e.p.Target}, Steps: r.Steps, Backward: r.Backward, Converged: r.Converged, Index: NoBuffer}
	bound := make(map[BufferID]Binding)
	inside := func(buf BufferID, varies bool) BufferID {
		if buf == NoBuffer {
			return NoBuffer
		}
		b, binding := r.Body.Buffers[buf], Binding{}
		if varies {
			b.Len, binding = b.Len*int(e.runs), Binding{Step: 1, spread: e.runs}
		}
		binding.Buf = all.Body.NewBuffer(b)
		bound[buf] = binding
		return binding.Buf
	}
	all.Index = inside(r.Index, false)
	if r.Flags != nil {
		all.Flags = Run(r.Flags.Lo*e.runs, (r.Flags.Hi-r.Flags.Lo)*e.runs)
	}

	var after []Stmt
	for i, a := range r.all() {
		port, b, n, isRead := r.Ports[i], e.binding(a.Buf), a.Hi-a.Lo, i < len(r.Reads)
		varies := !isRead || b.Step != 0 || port.Kind == State
		span := Access{b.Buf, Run(b.Offset+a.Lo, n)}
		switch {
		case varies && b.Step == 1 && b.spread == e.runs:
			span.Pattern = Run(b.Offset+a.Lo*e.runs, n*e.runs)
		case varies:
			span = Access{e.p.NewTemp(int(n * e.runs)), Run(0, n*e.runs)}
			own := Access{BufferID(len(e.bindings)), Run(0, n)}
			e.bindings = append(e.bindings, Binding{Buf: span.Buf, Step: 1, spread: e.runs})
			if isRead {
				e.p.Append(e.loop(e.p.move(own, Store, a)))
			} else {
				after = append(after, e.loop(e.p.move(a, Store, own)))
			}
		}
		if port.Buf = inside(port.Buf, varies); isRead {
			all.Read(port.Kind, port.Buf, span)
		} else {
			all.write(port, span)
		}
	}
	embedder{p: all.Body, runs: e.runs, inOrder: e.inOrder}.program(r.Body, bound, func([]bool) bool { return true })
	e.p.Stmts = append(append(e.p.Stmts, all), after...)
}

// EmbedInTiles is Embed for a program that has a Repeat, and so may need much
// memory for each run. It makes the runs a few at a time, in a Repeat without a
// state, whose reverse then needs memory for only those.
//
// Each bound buffer is an input or an output, and has a step of 0 or its length.
func (p *Program) EmbedInTiles(src *Program, runs int, bound map[BufferID]Binding) {
	width := p.For().TileRuns
	if runs < 2*width || !src.HasRepeat() {
		p.Embed(src, runs, bound)
		return
	}
	tiles := &Repeat{Body: &Program{Target: p.Target}, Steps: int32(runs / width), Index: NoBuffer}
	inside, rest := make(map[BufferID]Binding), make(map[BufferID]Binding)
	var after []Stmt
	for id, buffer := range src.Buffers {
		b, ok := bound[BufferID(id)]
		if !ok {
			continue
		}
		kind, cells := Shared, int32(buffer.Len)
		if b.Step != 0 {
			kind, cells, buffer.Len = Row, b.Step*int32(width)*tiles.Steps, buffer.Len*width
		}
		buffer.Role = Input
		if src.writes(BufferID(id)) {
			buffer.Role = Output
		}
		buf, span := tiles.Body.NewBuffer(buffer), Access{b.Buf, Run(b.Offset, cells)}
		switch {
		case b.Buf == NoBuffer:
			tiles.numberRuns(buf, b)
		case buffer.Role == Input:
			tiles.Read(kind, buf, span)
		case cells > 0:
			after = append(after, p.move(span, Store, tiles.Write(p, Row, buf)))
		}
		inside[BufferID(id)] = Binding{Buf: buf, Step: b.Step}
		b.Offset += b.Step * int32(width) * tiles.Steps
		rest[BufferID(id)] = b
	}
	tiles.Body.Embed(src, width, inside)
	p.Stmts = append(append(p.Stmts, tiles), after...)
	p.Embed(src, runs%width, rest)
}

// numberRuns has each step compute, in a buffer, the numbers that a binding of
// NoBuffer gives the runs of its tile.
func (r *Repeat) numberRuns(buf BufferID, numbers Binding) {
	body, width := r.Body, int32(r.Body.Buffers[buf].Len)
	body.Buffers[buf].Role = Temp
	if r.Index == NoBuffer {
		r.Index = body.NewBuffer(Buffer{Name: "tile", Role: Input, Len: 1})
	}
	counts := []int32{width}
	b := body.NewBuilder(Vector, counts)
	tile := b.Load(Access{r.Index, Strided(counts, []int32{0}, 0)})
	within := b.Load(Access{NoBuffer, Strided(counts, []int32{numbers.Offset}, numbers.Step)})
	b.Write(Access{buf, Run(0, width)}, Store, b.Do(prims.MulAdd, tile, b.Const(float64(width*numbers.Step)), within))
	body.Append(b.Finish())
}

func (p *Program) writes(buf BufferID) bool {
	return slices.ContainsFunc(p.Stmts, func(s Stmt) bool {
		return some(Outputs(s), func(a Access) bool { return a.Buf == buf })
	})
}
