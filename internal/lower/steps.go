package lower

import (
	"maps"
	"slices"

	"github.com/ad/ad/internal/loop"
)

// block lowers a program whose own cells lie after start in the workspace. Once
// that is too large, it only goes on to find out how large.
func (w *lowerer) block(p *loop.Program, given map[loop.BufferID]Home, start int64) (b Block) {
	b.Homes, start = w.s.allocate(p, given, start)
	scratch := newScratch(p, start)
	w.cells = max(w.cells, scratch.end())
	for _, stmt := range p.Stmts {
		if w.cells <= w.limit || loop.Bodies(stmt) != nil {
			w.homes = b.Homes
			b.Steps = w.appendStep(b.Steps, stmt, scratch)
		}
	}
	return b
}

// region lowers the bodies of a repeat, after start in the workspace.
func (w *lowerer) region(r *loop.Repeat, start int64) *Region {
	start = (start + cacheLine - 1) / cacheLine * cacheLine
	region := &Region{FirstSpace: int32(len(w.s.Spaces)), Index: int32(start), Spare: int32(start + cacheLine)}
	start += cacheLine
	given := map[loop.BufferID]Home{r.Index: {0, region.Index}}
	for i, port := range r.Ports {
		cells := 0
		if port.Kind != loop.Count {
			cells = r.Body.Buffers[port.Buf].Len
		}
		given[port.Buf] = Home{Space: w.s.newSpace(nil, cells)}
		if port.Kind == loop.State && i < len(r.Reads) {
			start += int64(cells)
		} else if port.Kind == loop.Rewound {
			start += int64(cells) * int64(2+r.Rewind.Snapshots)
		}
	}
	if r.Rewind != nil {
		own := maps.Clone(given)
		maps.DeleteFunc(own, func(buf loop.BufferID, _ Home) bool {
			return buf == loop.NoBuffer || int(buf) >= len(r.Rewind.Step.Buffers) || r.Rewind.Step.Buffers[buf].Role != loop.Input
		})
		own[r.Rewind.Next] = Home{Space: w.s.newSpace(nil, r.Rewind.Step.Buffers[r.Rewind.Next].Len)}
		region.Rewind = w.block(r.Rewind.Step, own, start)
	}
	region.Body = w.block(r.Body, given, start)
	return region
}

func (w *lowerer) appendStep(steps []Step, stmt loop.Stmt, scratch scratch) []Step {
	switch stmt := stmt.(type) {
	case *loop.Loop:
		return w.appendRows(steps, stmt)
	case *loop.Parallel:
		parts := make(Parts, len(stmt.Parts))
		for k, part := range stmt.Parts {
			for _, s := range part {
				parts[k] = w.appendStep(parts[k], s, scratch.from(k))
			}
		}
		return append(steps, parts)
	}
	exit := &Exit{Stmt: stmt.(loop.Opaque)}
	for each, ok := exit.Stmt.(*loop.Each); ok; each, ok = exit.Stmt.(*loop.Each) {
		exit.Stmt, exit.Levels = each.First, slices.Insert(exit.Levels, 0, Level{each.Runs, each.Steps})
	}
	for a := range loop.Accesses(exit.Stmt) {
		h := w.homes[a.Buf]
		exit.Extents = append(exit.Extents, Extent{Home{h.Space, h.Offset + a.Lo}, a.Hi - a.Lo})
	}
	if cells := scratchCells(exit.Stmt); cells > 0 {
		exit.Extents = append(exit.Extents, Extent{Home{0, int32(scratch.start)}, int32(cells)})
	}
	if r, ok := exit.Stmt.(*loop.Repeat); ok {
		exit.Region = w.region(r, scratch.start)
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
