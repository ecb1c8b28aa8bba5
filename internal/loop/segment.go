package loop

import (
	"slices"

	"github.com/ad/ad/internal/vm"
)

// segment sorts the lanes of a loop by a gather, so that each run of lanes
// shares the cell and sums its adjoint in a register. It can do that where all
// else that differs between lanes is constant, and so can be sorted with them.
func (p *Program) segment() {
	for i, l := range p.Loops {
		if l.Call != nil || l.Form != vm.Vector || len(l.Counts) != 1 {
			continue
		}
		var key []int32
		sortable := true
		for _, a := range slices.Concat(l.Reads, slices.Collect(l.Outputs)) {
			if a.Cells != nil && key == nil {
				key = a.Cells
			}
			sortable = sortable && (a.Cells != nil || a.Uniform() || !a.Dynamic && a.Buf != NoBuffer && p.Buffers[a.Buf].Role == Constant)
		}
		if sortable && key != nil {
			p.Loops[i] = p.sorted(l, key)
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
	if (RowCost(len(l.Reads))+float64(l.size()))*float64(len(counts)) > ListedCost*float64(len(key)) {
		return l
	}

	move := func(a Access) Access {
		from, cells := a.laneCells(l.Counts), make([]int32, len(keys))
		for i, k := range keys {
			cells[i] = from[uint32(k)]
		}
		if offsets := sharedCells(cells, counts); offsets != nil {
			return Access{a.Buf, Strided(counts, offsets, 0)}
		} else if a.Buf == NoBuffer || p.Buffers[a.Buf].Role != Constant {
			return Access{a.Buf, Listed(cells)}
		}
		values := make([]float64, len(cells))
		for i, cell := range cells {
			values[i] = p.Buffers[a.Buf].Values[cell]
		}
		return Access{p.NewBuffer(Buffer{Role: Constant, Len: len(values), Values: values}), Packed(counts, 0)}
	}
	rows := &Loop{Form: l.Form, Counts: counts, Body: l.Body}
	for _, a := range l.Reads {
		rows.Reads = append(rows.Reads, move(a))
	}
	for _, w := range l.Writes {
		w.Access = move(w.Access)
		rows.Writes = append(rows.Writes, w)
	}
	return rows
}

// sharedCells returns the cell that all lanes of each row have, or nil if some differ.
func sharedCells(cells, counts []int32) (offsets []int32) {
	for _, n := range counts {
		if slices.Min(cells[:n]) != slices.Max(cells[:n]) {
			return nil
		}
		offsets, cells = append(offsets, cells[0]), cells[n:]
	}
	return offsets
}
