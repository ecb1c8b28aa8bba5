package loop

import (
	"fmt"
	"slices"
	"strings"
)

// maxVerifiedTouches bounds the time that following every cell may take. A
// larger program has only its statements checked, one by one.
const maxVerifiedTouches = 1 << 20

// A flow runs a program on the states of its cells in place of numbers.
//
// It goes in waves. A wave is lanes that may run in any order: all those of a
// vector loop, one of a serial loop, or an opaque statement. Its reads are noted
// before its writes.
type flow struct {
	p     *Program
	stage Stage
	cells [][]cellState // by buffer

	wave     int32 // from 1
	parallel int32 // the first wave of the Parallel in hand, or 0
	part     int32 // the first wave of its part in hand
	err      error
}

// A cellState holds the waves that have touched a cell, 0 for none.
type cellState struct {
	firstRead, lastRead, lastWrite int32
	reader                         int32 // the lane of lastRead, or severalLanes
	mode                           Mode  // of lastWrite
}

const severalLanes = -1

func (p *Program) verifyFlow(stage Stage) error {
	touches := 0
	for _, b := range p.Buffers {
		touches += b.Len
	}
	for _, s := range p.Stmts {
		touches += countTouches(s)
	}
	if touches > maxVerifiedTouches {
		return nil
	}
	f := flow{p: p, stage: stage, cells: make([][]cellState, len(p.Buffers))}
	for id, b := range p.Buffers {
		f.cells[id] = make([]cellState, b.Len)
	}
	for i, s := range p.Stmts {
		f.stmt(s)
		if f.err != nil {
			return fmt.Errorf("statement %d: %w\n%s", i, f.err, strings.Join(p.lines(s), "\n\t"))
		}
	}
	for id, b := range p.Buffers {
		unwritten := slices.IndexFunc(f.cells[id], func(c cellState) bool { return c.lastWrite == 0 })
		if stage >= Initialised && b.Role == Output && unwritten >= 0 {
			f.fail(BufferID(id), int32(unwritten), "is an output, and is never written")
		}
	}
	return f.err
}

func countTouches(s Stmt) (n int) {
	switch s := s.(type) {
	case *Loop:
		return s.Lanes() * (len(s.Reads) + len(s.Writes))
	case *Parallel:
		for _, inner := range slices.Concat(s.Parts...) {
			n += countTouches(inner)
		}
	case *Each:
		return int(s.Runs) * countTouches(s.First)
	default:
		for a := range Accesses(s) {
			n += int(a.Hi - a.Lo)
		}
	}
	return n
}

func (f *flow) stmt(s Stmt) {
	switch s := s.(type) {
	case *Loop:
		f.loop(s)
	case *Parallel:
		f.parallel = f.wave + 1
		for _, part := range s.Parts {
			f.part = f.wave + 1
			for _, inner := range part {
				f.stmt(inner)
			}
		}
		f.parallel = 0
	case *Each:
		for run := range s.runs {
			f.stmt(run)
		}
	case Opaque:
		f.opaque(s)
	}
}

func (f *flow) opaque(s Opaque) {
	f.wave++
	// A call may skip cells of its spans, and those may be written after it.
	_, skips := s.(*Call)
	for a := range Inputs(s) {
		for at := a.Lo; at < a.Hi; at++ {
			if !skips || f.cells[a.Buf][at].lastWrite != 0 || f.stage >= Initialised {
				f.read(a.Buf, at, severalLanes)
			}
		}
	}
	for a := range Outputs(s) {
		for at := a.Lo; at < a.Hi; at++ {
			f.write(a.Buf, at, 0, Store)
		}
	}
}

func (f *flow) loop(l *Loop) {
	var wave []piece
	before := 0
	for r, count := range l.Counts {
		row := piece{int32(r), 0, count, before}
		before += int(count)
		if l.Form == Serial || len(l.Carries) > 0 {
			f.serialRow(l, row)
			continue
		}
		wave = append(wave, row)
		if f.stage >= Initialised || r == len(l.Counts)-1 {
			f.lanes(l, wave)
			wave = wave[:0]
		}
	}
}

func (f *flow) serialRow(l *Loop, row piece) {
	f.wave++
	for _, c := range l.Carries {
		f.read(c.Init.Buf, c.Init.Offsets[row.row], severalLanes)
	}
	for i := range row.count {
		f.lanes(l, []piece{{row.row, i, 1, row.lane + int(i)}})
	}
	f.wave++
	for _, c := range l.Carries {
		if c.Final.Pattern != nil {
			f.write(c.Final.Buf, c.Final.Offsets[row.row], 0, Store)
		}
	}
}

// lanes runs some lanes of l as a wave. A dynamic access counts as one to the
// first cell of its array, which stands for them all.
func (f *flow) lanes(l *Loop, pieces []piece) {
	f.wave++
	each := func(a Access, visit func(at, lane int32)) {
		for _, piece := range pieces {
			before := int32(piece.lane) - piece.first
			for i := piece.first; i < piece.first+piece.count; i++ {
				visit(a.cell(int(piece.row), before, i), before+i)
			}
		}
	}
	for _, a := range l.Reads {
		if a.Buf != NoBuffer {
			each(a, func(at, lane int32) { f.read(a.Buf, at, lane) })
		}
	}
	for _, w := range l.Writes {
		each(w.Access, func(at, lane int32) { f.write(w.Buf, at, lane, w.Mode) })
	}
}

func (f *flow) read(buf BufferID, at, lane int32) {
	c := &f.cells[buf][at]
	switch {
	case f.undefined(buf, c):
		f.fail(buf, at, "is read before it has a value")
	case f.inOtherPart(c.lastWrite):
		f.fail(buf, at, "is read by one part and written by another")
	}
	if c.lastRead == f.wave && c.reader != lane {
		lane = severalLanes
	}
	if c.firstRead == 0 {
		c.firstRead = f.wave
	}
	c.lastRead, c.reader = f.wave, lane
}

func (f *flow) write(buf BufferID, at, lane int32, mode Mode) {
	c := &f.cells[buf][at]
	completes := f.stage != Pure && mode == Store && c.lastRead == f.wave && c.reader == lane
	clashes := c.lastWrite != 0 && (mode == Store || mode != c.mode)
	switch {
	case f.inOtherPart(c.lastWrite) || f.inOtherPart(c.lastRead):
		f.fail(buf, at, "is written by one part and touched by another")
	case c.lastRead == f.wave && !completes:
		f.fail(buf, at, "is read and written in no fixed order")
	case clashes && c.lastWrite == f.wave:
		f.fail(buf, at, "is written twice in no fixed order")
	case mode != Store && f.undefined(buf, c):
		f.fail(buf, at, "is updated before it has a value")
	case f.stage >= Divided:
	case c.firstRead != 0 && c.firstRead != f.wave:
		f.fail(buf, at, "is written after it is read")
	case clashes && !completes:
		f.fail(buf, at, "has a store and another write, or updates of two kinds")
	}
	c.lastWrite, c.mode = f.wave, mode
}

func (f *flow) undefined(buf BufferID, c *cellState) bool {
	role := f.p.Buffers[buf].Role
	return f.stage >= Initialised && c.lastWrite == 0 && (role == Temp || role == Output)
}

func (f *flow) inOtherPart(wave int32) bool {
	return f.parallel != 0 && f.parallel <= wave && wave < f.part
}

func (f *flow) fail(buf BufferID, at int32, what string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s[%d] %s", f.p.BufferName(buf), at, what)
	}
}
