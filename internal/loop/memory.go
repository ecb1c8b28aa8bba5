package loop

import "github.com/ad/ad/internal/graph"

// What the parts of a program cost in resident bytes, at the peak of optimising,
// lowering and encoding it. The tests of memory in internal/adtest hold these to what is measured.
const (
	loopBytes   = 400
	nodeBytes   = 100
	inlineBytes = 1000 // more for an elementary function, whose code is inline
	accessBytes = 200
	rowBytes    = 40 // for a row's count, and for its offset in each access
	cellBytes   = 16 // for a cell that is listed
)

// CompileBytes estimates the most memory that compiling p takes at once, apart
// from its constants and workspace.
func (p *Program) CompileBytes() (bytes int64) {
	for _, s := range p.Stmts {
		bytes += fixedBytes(s) + tableBytes(s)
	}
	return bytes
}

// fixedBytes is the part of CompileBytes that does not depend on the lanes.
func fixedBytes(s Stmt) int64 {
	l, ok := s.(*Loop)
	if !ok {
		bytes := int64(loopBytes)
		for _, body := range Bodies(s) {
			bytes += body.CompileBytes()
		}
		return bytes
	}
	bytes := loopBytes + nodeBytes*int64(len(l.Body)) + accessBytes*int64(len(l.Reads)+len(l.Writes))
	for i := range l.Body {
		if l.Body[i].Cost() >= graph.ElementaryCost {
			bytes += inlineBytes
		}
	}
	return bytes
}

func tableBytes(s Stmt) (bytes int64) {
	if l, ok := s.(*Loop); ok {
		bytes = rowBytes * int64(len(l.Counts))
	}
	for a := range Accesses(s) {
		bytes += rowBytes*int64(len(a.Offsets)) + cellBytes*int64(len(a.Cells))
	}
	return bytes
}

// TableBytes returns what the rows of a loop with so many accesses add to CompileBytes.
func TableBytes(rows int64, accesses int) int64 { return rowBytes * rows * int64(1+accesses) }

// GridBytes returns the TableBytes of what [Grid] would return, without making that.
func GridBytes(extents []int, views ...View) int64 {
	_, outer := chooseAxis(extents, views)
	return TableBytes(int64(countRows(outer)), len(views))
}

// EmbeddedBytes returns what [Program.Embed] would add to CompileBytes, without doing it.
func (p *Program) EmbeddedBytes(runs int, bound map[BufferID]Binding) (bytes int64) {
	varies := p.varying(bound)
	across := p.embedsAcross(runs, varies)
	for _, s := range p.Stmts {
		bytes += fixedBytes(s)
		switch l, isLoop := s.(*Loop); {
		case !isLoop || !touches(l, varies):
			bytes += tableBytes(s)
		case l.goesAcross(runs, across):
			bytes += TableBytes(int64(l.Lanes()), len(l.Reads)+len(l.Writes))
		default:
			bytes += tableBytes(l) * int64(runs)
		}
	}
	return bytes
}
