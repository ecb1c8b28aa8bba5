package cholesky

import "slices"

// A Gram forms JᵀJ, in the layout of its factor, for matrices J of one pattern.
// One goroutine may use it at a time.
type Gram struct {
	*Analysis
	rowStart []int
	sorted   []int32 // the entries of each row of J, in the order of the factor's columns

	// For each row in turn, its pieces; and for each of those, where the entries
	// from its first to the end of the row are among the supernode's rows.
	pieces []piece
	places []int32

	row []float64
}

// A piece is the entries of a row of J whose columns are in one supernode.
type piece struct {
	offset, height int32 // of the supernode
	entries        int32
}

// NewGram analyses JᵀJ for a J with n columns, whose pattern is in compressed rows.
func NewGram(n int, rowStart, colIndex []int) (*Gram, error) {
	graph, err := gramGraph(n, rowStart, colIndex)
	if err != nil {
		return nil, err
	}
	a, err := Analyse(graph)
	if err != nil {
		return nil, err
	}
	g := &Gram{Analysis: a, rowStart: slices.Clone(rowStart), sorted: make([]int32, len(colIndex)), row: make([]float64, n)}
	column := func(entry int32) int32 { return a.column[colIndex[entry]] }
	for k := range g.sorted {
		g.sorted[k] = int32(k)
	}
	for i := range len(rowStart) - 1 {
		row := g.sorted[rowStart[i]:rowStart[i+1]]
		slices.SortFunc(row, func(a, b int32) int { return int(column(a) - column(b)) })
		for len(row) > 0 {
			s := &a.nodes[a.nodeOf[column(row[0])]]
			p := piece{offset: int32(s.offset), height: int32(len(s.rows))}
			for _, entry := range row {
				place := s.place(column(entry))
				if g.places = append(g.places, int32(place)); place < s.width {
					p.entries++
				}
			}
			g.pieces, row = append(g.pieces, p), row[p.entries:]
		}
		if len(g.places) > MaxCells {
			return nil, errTooLarge
		}
	}
	return g, nil
}

// A span is the entries from one up to another.
type span struct{ from, to int32 }

// gramGraph returns the pattern of JᵀJ.
func gramGraph(n int, rowStart, colIndex []int) (Graph, error) {
	counts := make([]int, n)
	for _, j := range colIndex {
		counts[j]++
	}
	rows, all := make([][]span, n), make([]span, len(colIndex)) // in which each column has an entry
	for j, count := range counts {
		rows[j], all = all[:0:count], all[count:]
	}
	for i := range len(rowStart) - 1 {
		row := colIndex[rowStart[i]:rowStart[i+1]]
		if len(row)*len(row)/2 > MaxCells {
			return nil, errTooLarge
		}
		for _, j := range row {
			rows[j] = append(rows[j], span{int32(rowStart[i]), int32(rowStart[i+1])})
		}
	}

	g := make(Graph, n)
	seen, total := newMarker(n), 0
	var list []int32
	for j := range g {
		list = list[:0]
		seen.clear()
		seen.add(int32(j))
		for _, row := range rows[j] {
			for _, k := range colIndex[row.from:row.to] {
				if seen.add(int32(k)) {
					list = append(list, int32(k))
				}
			}
		}
		if total += len(list); total/2 > MaxCells {
			return nil, errTooLarge
		}
		g[j] = slices.Clone(list)
	}
	return g, nil
}

// Form stores JᵀJ in cells, which are as many as a factor's, given the values of J.
func (g *Gram) Form(cells, values []float64) {
	clear(cells)
	pieces, places := g.pieces, g.places
	for i, end := range g.rowStart[1:] {
		row := g.row[:end-g.rowStart[i]]
		for k, entry := range g.sorted[g.rowStart[i]:end] {
			row[k] = values[entry]
		}
		for len(row) > 0 {
			p := pieces[0]
			p.add(cells, row, places[:len(row)])
			pieces, places, row = pieces[1:], places[len(row):], row[p.entries:]
		}
	}
}

// add adds the product of each entry of p with itself and the rest of the row.
func (p piece) add(cells, row []float64, places []int32) {
	for a, first := range row[:p.entries] {
		column := cells[p.offset+places[a]*p.height:]
		for b := a; b < len(row); b++ {
			column[places[b]] += first * row[b]
		}
	}
}
