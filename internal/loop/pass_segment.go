package loop

import (
	"slices"
)

// segment sorts the lanes of a loop by a gather, so that each run of lanes
// shares the cell and sums its adjoint in a register. It can do that where all
// else that differs between lanes is constant, and so can be sorted with them.
func (p *Program) segment() {
	for i, s := range p.Stmts {
		l := loopOf(s, Vector)
		if l == nil || len(l.Counts) != 1 {
			continue
		}
		var key []int32
		sortable := true
		for _, a := range slices.Concat(l.Reads, slices.Collect(Outputs(l))) {
			if a.Cells != nil && key == nil {
				key = a.Cells
			}
			sortable = sortable && (a.Cells != nil || a.Uniform() || !a.Dynamic && a.Buf != NoBuffer && p.Buffers[a.Buf].Role == Constant)
		}
		if sortable && key != nil {
			p.Stmts[i] = p.sorted(l, key)
		}
	}
}

// sorted returns l with a row for each value of key, or l if that is no faster.
func (p *Program) sorted(l *Loop, key []int32) *Loop {
	keys := make([]uint64, len(key))
	for lane, cell := range key {
		keys[lane] = uint64(cell)<<32 | uint64(lane)
	}
	slices.Sort(keys)
	var counts []int32
	for i, k := range keys {
		if i == 0 || k>>32 != keys[i-1]>>32 {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	rowsCost := (RowCost(len(l.Reads)) + float64(l.work())) * float64(len(counts))
	if rowsCost*float64(p.For().SegmentPercent)/100 > ListedCost*float64(len(key)) {
		return l
	}

	return l.reshaped(counts, func(a Access) Access {
		from, cells := a.laneCells(l.Counts), make([]int32, len(keys))
		for i, k := range keys {
			cells[i] = from[uint32(k)]
		}
		moved := Access{a.Buf, Listed(counts, cells)}
		if moved.Uniform() || a.Buf == NoBuffer || p.Buffers[a.Buf].Role != Constant {
			return moved
		}
		values := make([]float64, len(cells))
		for i, cell := range cells {
			values[i] = p.Buffers[a.Buf].Values[cell]
		}
		return Access{p.NewBuffer(Buffer{Role: Constant, Len: len(values), Values: values}), Packed(counts, 0)}
	})
}
