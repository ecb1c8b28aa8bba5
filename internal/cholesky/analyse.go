package cholesky

import "slices"

// maxWidth is the most columns in a supernode. Work inside one is slower than
// the products between them.
const maxWidth = 48

// An Analysis is the layout of the factor of a pattern. Rows and columns of the
// factor are numbered in the order of elimination. Goroutines may share it.
type Analysis struct {
	variable []int32 // of each column
	column   []int32 // of each variable
	nodes    []supernode
	nodeOf   []int32 // for each column

	cells   int
	tallest int // the most rows in a supernode
}

// A supernode is a run of columns, stored one after another, each with a cell for
// every one of rows. The cells above the diagonal are unused.
type supernode struct {
	first, width int
	rows         []int32 // ascending, and so starting with its own columns
	offset       int     // of its first cell
}

// block returns the cells of s.
func (s *supernode) block(cells []float64) []float64 { return cells[s.offset:][:s.width*len(s.rows)] }

// place returns the position of a row among those of s.
func (s *supernode) place(row int32) int {
	k := int(row) - s.first
	if k >= s.width {
		k, _ = slices.BinarySearch(s.rows, row)
	}
	return k
}

// Analyse lays out the factor of the matrices with the pattern g and any diagonal.
// It fails if that would pass [MaxCells].
func Analyse(g Graph) (*Analysis, error) {
	a := &Analysis{column: make([]int32, len(g)), nodeOf: make([]int32, len(g))}
	a.setOrder(order(g))
	// A postorder has the same fill, and makes the columns of a supernode adjacent.
	sequence := postorder(a.tree(g))
	for k, column := range sequence {
		sequence[k] = a.variable[column]
	}
	a.setOrder(sequence)

	parent := a.tree(g)
	counts, ok := a.countEntries(g, parent)
	if !ok {
		return nil, errTooLarge
	}
	a.partition(parent, counts)
	a.findRows(g)
	if a.cells > MaxCells {
		return nil, errTooLarge
	}
	return a, nil
}

// Cells returns how many numbers a factor holds.
func (a *Analysis) Cells() int { return a.cells }

// Cell returns where in [Factor.Cells] the entry (i, j), or equally (j, i), belongs.
// It must be on the diagonal or in the pattern.
func (a *Analysis) Cell(i, j int) int {
	row, column := max(a.column[i], a.column[j]), min(a.column[i], a.column[j])
	s := &a.nodes[a.nodeOf[column]]
	return s.offset + (int(column)-s.first)*len(s.rows) + s.place(row)
}

func (a *Analysis) setOrder(variables []int32) {
	a.variable = variables
	for k, i := range variables {
		a.column[i] = int32(k)
	}
}

// tree returns the elimination tree: for each column of the factor, the row of
// its first entry below the diagonal, or none.
func (a *Analysis) tree(g Graph) (parent []int32) {
	parent = slices.Repeat([]int32{none}, len(g))
	ancestor := slices.Clone(parent) // a shortcut towards the root so far
	for row, i := range a.variable {
		for _, j := range g[i] {
			for k := a.column[j]; k != none && k < int32(row); {
				next := ancestor[k]
				ancestor[k] = int32(row)
				if next == none {
					parent[k] = int32(row)
				}
				k = next
			}
		}
	}
	return parent
}

// postorder lists a forest's nodes with every subtree in one run that ends at its
// root. Each parent must be greater than its children.
func postorder(parent []int32) []int32 {
	size := make([]int32, len(parent))
	for k, p := range parent {
		size[k]++
		if p != none {
			size[p] += size[k]
		}
	}
	// Runs are handed out from the end of the parent's, or of the whole list.
	list, end, rootsEnd := make([]int32, len(parent)), make([]int32, len(parent)), int32(len(parent))
	for k, p := range slices.Backward(parent) {
		free := &rootsEnd
		if p != none {
			free = &end[p]
		}
		end[k] = *free - 1
		list[end[k]] = int32(k)
		*free -= size[k]
	}
	return list
}

// countEntries returns the number of entries in each column of the factor, unless
// there are too many. A row has an entry on each path up the tree from one of the matrix's.
func (a *Analysis) countEntries(g Graph, parent []int32) (counts []int32, ok bool) {
	counts = slices.Repeat([]int32{1}, len(g))
	visited, total := newMarker(len(g)), len(g)
	for row, i := range a.variable {
		visited.clear()
		for _, j := range g[i] {
			for k := a.column[j]; k < int32(row) && visited.add(k); k = parent[k] {
				counts[k]++
				total++
			}
		}
		if total > MaxCells {
			return nil, false
		}
	}
	return counts, true
}

// partition cuts the columns into supernodes. A column joins that of its child,
// if that stores few zeros: a wide block is faster than several narrow ones.
func (a *Analysis) partition(parent, counts []int32) {
	zeros := 0 // in the latest supernode
	for k := range parent {
		if k > 0 && int(parent[k-1]) == k {
			s := &a.nodes[len(a.nodes)-1]
			added := s.width * int(counts[k]+1-counts[k-1])
			cells := (s.width + 1) * (s.width/2 + int(counts[k]))
			if s.width < maxWidth && (added == 0 || zeros+added <= 16+cells/5) {
				s.width, zeros, a.nodeOf[k] = s.width+1, zeros+added, a.nodeOf[k-1]
				continue
			}
		}
		zeros, a.nodeOf[k] = 0, int32(len(a.nodes))
		a.nodes = append(a.nodes, supernode{first: k, width: 1})
	}
}

// findRows gives each supernode its rows, which are those of the matrix and of
// its children, and its place.
func (a *Analysis) findRows(g Graph) {
	children, seen := make([][]*supernode, len(a.nodes)), newMarker(len(g))
	var rows []int32
	for k := range a.nodes {
		s := &a.nodes[k]
		rows = rows[:0]
		seen.clear()
		add := func(row int32) {
			if int(row) >= s.first && seen.add(row) {
				rows = append(rows, row)
			}
		}
		for _, i := range a.variable[s.first:][:s.width] {
			add(a.column[i])
			for _, j := range g[i] {
				add(a.column[j])
			}
		}
		for _, child := range children[k] {
			for _, row := range child.rows[child.width:] {
				add(row)
			}
		}
		slices.Sort(rows)
		s.rows, s.offset = slices.Clone(rows), a.cells
		a.cells, a.tallest = a.cells+s.width*len(rows), max(a.tallest, len(rows))
		if len(rows) > s.width {
			parent := a.nodeOf[rows[s.width]]
			children[parent] = append(children[parent], s)
		}
	}
}
