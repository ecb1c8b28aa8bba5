package loop

import "slices"

// A View addresses a buffer by the indices of a grid: cell Offset + Σ index·stride.
type View struct {
	Buf     BufferID
	Offset  int
	Strides []int
}

// Grid returns the rows of a loop over every index below the extents, which
// must be positive, and the access for each view. The lanes may come in any order.
func Grid(extents []int, views ...View) (counts []int32, accesses []Access) {
	along, outer := chooseAxis(extents, views)
	return rowsAlong(along, outer, views)
}

// chooseAxis returns the axis that rows are best run along, and the others.
func chooseAxis(extents []int, views []View) (along axis, outer []axis) {
	axes := mergeAxes(extents, views)
	best := 0
	for i, a := range axes {
		if a.cost() <= axes[best].cost() {
			best = i
		}
	}
	along = axes[best]
	return along, slices.Delete(axes, best, best+1)
}

// An axis of a grid has a stride for each view.
type axis struct {
	extent  int
	strides []int
}

// mergeAxes drops axes of extent 1, and joins neighbours that every view walks
// as if they were one. It returns at least one axis.
func mergeAxes(extents []int, views []View) []axis {
	axes := []axis{{1, make([]int, len(views))}}
	for d, extent := range extents {
		if extent == 1 {
			continue
		}
		a, outer := axis{extent, make([]int, len(views))}, &axes[len(axes)-1]
		joins := true
		for v := range views {
			a.strides[v] = views[v].Strides[d]
			joins = joins && outer.strides[v] == extent*a.strides[v]
		}
		if joins || outer.extent == 1 {
			*outer = axis{outer.extent * extent, a.strides}
		} else {
			axes = append(axes, a)
		}
	}
	return axes
}

// cost estimates the cycles per lane if rows run along a.
func (a axis) cost() float64 {
	cost := RowCost(len(a.strides)) / float64(a.extent)
	for _, stride := range a.strides {
		cost += LaneCost(int32(stride))
	}
	return cost
}

func countRows(outer []axis) int {
	rows := 1
	for _, a := range outer {
		rows *= a.extent
	}
	return rows
}

func rowsAlong(along axis, outer []axis, views []View) (counts []int32, accesses []Access) {
	rows := countRows(outer)
	counts = slices.Repeat([]int32{int32(along.extent)}, rows)
	for v, view := range views {
		offsets := append(make([]int32, 0, rows), int32(view.Offset))
		for _, a := range slices.Backward(outer) {
			inner := offsets
			for i := 1; i < a.extent; i++ {
				for _, offset := range inner {
					offsets = append(offsets, offset+int32(i*a.strides[v]))
				}
			}
		}
		accesses = append(accesses, Access{view.Buf, Strided(counts, offsets, int32(along.strides[v]))})
	}
	return counts, accesses
}

// The cost model, in cycles for a loop and its adjoint together. Only the
// proportions matter.

// ListedCost is the cost per lane of an access whose cells are listed.
const ListedCost = 3

// RowCost returns the cost of starting and ending a row with so many accesses.
func RowCost(accesses int) float64 { return 24 + 5*float64(accesses) }

// LaneCost returns the cost per lane of a strided access.
func LaneCost(stride int32) float64 {
	switch stride {
	case 0:
		return 0.1
	case 1:
		return 0.4
	}
	return 2
}
