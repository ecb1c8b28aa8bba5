package loop

import (
	"slices"

	"github.com/ad/ad/internal/sparse"
)

// A group is lanes of a loop, each with a column, that can run the same code:
// the same reads hold their column.
type group struct {
	reads          []int32
	lanes, columns []int32
	// A wide group has all such columns of its lanes. Any other has one of each:
	// the first, say, or the second.
	wide bool
}

// A source is a read of cells that have been expanded.
type source struct {
	read  int32
	table *sparse.Table
	cells []int32 // by lane
}

// A grouper sorts the columns of each lane of a loop into groups.
type grouper struct {
	masks   []maskID // by column, the reads that hold it in the lane in hand; 0 between lanes
	columns []int32  // those that have any

	nodes    []mask
	children map[[2]int32]maskID // by mask and read
	groups   []*group
}

// A maskID is a position in grouper.nodes. The mask 0 is empty.
type maskID int32

// A mask is a set of reads: those of its parent, and a later one.
type mask struct {
	parent maskID
	read   int32
	child  maskID // the one last asked for

	columns, taken int // that have it in the lane in hand, and of those, how many are in groups
	narrow         []*group
	wide           *group
}

// sort returns the groups of a loop, and false if they would have more than most
// members. A lane's columns are wide if more than maxNarrow have the same reads.
func (g *grouper) sort(lanes int, sources []source, maxNarrow int, most float64) ([]*group, bool) {
	g.nodes, g.children, g.groups = append(g.nodes[:0], mask{read: -1}), make(map[[2]int32]maskID), nil
	for lane := range int32(lanes) {
		g.columns = g.columns[:0]
		for _, s := range sources {
			for column := range s.table.Row(s.cells[lane]) {
				if g.masks[column] == 0 {
					g.columns = append(g.columns, column)
				}
				g.masks[column] = g.with(g.masks[column], s.read)
			}
		}
		for _, column := range g.columns {
			g.nodes[g.masks[column]].columns++
		}
		for _, column := range g.columns {
			to := g.next(g.masks[column], maxNarrow)
			to.lanes, to.columns, g.masks[column] = append(to.lanes, lane), append(to.columns, column), 0
		}
		if most -= float64(len(g.columns)); most < 0 {
			return nil, false
		}
	}
	return g.groups, true
}

// with returns a mask with one more read.
func (g *grouper) with(id maskID, read int32) maskID {
	if child := g.nodes[id].child; g.nodes[child].read == read {
		return child
	}
	key := [2]int32{int32(id), read}
	child, ok := g.children[key]
	if !ok {
		child = maskID(len(g.nodes))
		g.children[key], g.nodes = child, append(g.nodes, mask{parent: id, read: read})
	}
	g.nodes[id].child = child
	return child
}

// next returns the group for the next column of the lane in hand that has a mask.
func (g *grouper) next(id maskID, maxNarrow int) (to *group) {
	m := &g.nodes[id]
	if m.columns > maxNarrow {
		if m.wide == nil {
			m.wide = g.newGroup(id, true)
		}
		to = m.wide
	} else {
		if m.taken == len(m.narrow) {
			m.narrow = append(m.narrow, g.newGroup(id, false))
		}
		to = m.narrow[m.taken]
	}
	if m.taken++; m.taken == m.columns {
		m.taken, m.columns = 0, 0
	}
	return to
}

func (g *grouper) newGroup(id maskID, wide bool) *group {
	created := &group{wide: wide}
	for ; id != 0; id = g.nodes[id].parent {
		created.reads = append(created.reads, g.nodes[id].read)
	}
	g.groups = append(g.groups, created)
	return created
}

// byLanes returns the groups in families, whose members have the same lanes.
func byLanes(groups []*group) (families [][]*group) {
	latest := make(map[uint64]int)
	for _, g := range groups {
		var hash uint64
		for _, lane := range g.lanes {
			hash = (hash ^ hash>>29 + uint64(lane) + 1) * 0x9e3779b97f4a7c15
		}
		if i, ok := latest[hash]; ok && slices.Equal(families[i][0].lanes, g.lanes) {
			families[i] = append(families[i], g)
		} else {
			latest[hash], families = len(families), append(families, []*group{g})
		}
	}
	return families
}

// rows returns the runs of g's members that are evenly spaced in a row of the
// loop, given the row of each lane.
func (g *group) rows(rowOf []int32) (counts []int32) {
	step := int32(1)
	if g.wide {
		step = 0
	}
	for i, lane := range g.lanes {
		if i == 0 || lane != g.lanes[i-1]+step || rowOf[lane] != rowOf[g.lanes[i-1]] {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return counts
}
