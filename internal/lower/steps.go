package lower

import (
	"slices"

	"github.com/ad/ad/internal/loop"
)

func (w *lowerer) appendStep(steps []Step, stmt loop.Stmt, scratch scratch) []Step {
	switch stmt := stmt.(type) {
	case *loop.Loop:
		return w.appendRows(steps, stmt)
	case *loop.Parallel:
		var parts Parts
		for k, part := range stmt.Parts {
			parts = append(parts, w.appendStep(nil, part, scratch.from(k))...)
		}
		return append(steps, parts)
	}
	exit := &Exit{Stmt: stmt.(loop.Opaque)}
	for each, ok := exit.Stmt.(*loop.Each); ok; each, ok = exit.Stmt.(*loop.Each) {
		exit.Stmt, exit.Repeats = each.First, slices.Insert(exit.Repeats, 0, Repeat{each.Runs, each.Steps})
	}
	for a := range loop.Accesses(exit.Stmt) {
		h := w.s.Homes[a.Buf]
		exit.Extents = append(exit.Extents, Extent{Home{h.Space, h.Offset + a.Lo}, a.Hi - a.Lo})
	}
	if cells := scratchCells(exit.Stmt); cells > 0 {
		exit.Extents = append(exit.Extents, Extent{Home{0, int32(scratch.start)}, int32(cells)})
	}
	return append(steps, exit)
}

// appendRows adds the rows of a loop, to the last step if that is of the same set.
func (w *lowerer) appendRows(steps []Step, l *loop.Loop) []Step {
	id := w.kernel(l)
	var step *Rows
	if len(steps) > 0 {
		step, _ = steps[len(steps)-1].(*Rows)
	}
	if step == nil || step.Set != id.set {
		step = &Rows{Set: id.set}
		steps = append(steps, step)
	}
	rows, lane := step.Rows, int32(0)
	if need := len(l.Counts) * (2 + len(w.origins)); cap(rows)-len(rows) < need {
		rows = slices.Grow(rows, len(rows)+need+1)
	}
	for r, count := range l.Counts {
		rows = append(rows, id.number, count)
		for _, from := range w.origins {
			offset := from.base
			if from.listed {
				offset += lane
			} else if from.offsets != nil {
				offset += from.offsets[r]
			}
			rows = append(rows, offset)
		}
		lane += count
	}
	step.Rows = rows
	return steps
}
