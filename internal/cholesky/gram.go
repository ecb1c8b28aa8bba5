package cholesky

import "slices"

// A Gram forms JᵀJ, in the layout of its factor, for matrices J of one pattern.
// One goroutine may use it at a time.
type Gram struct {
	*Analysis

	// The entries of J, with each row sorted by the factor's column.
	source  []int32 // where each is in the caller's values
	columns []int32
	values  []float64

	tails [][]span // for each column, the rest of each row from its entry there
	place []int32  // of each row in the current supernode
}

// A span is the entries from one up to another.
type span struct{ from, to int32 }

// NewGram analyses JᵀJ for a J with n columns, whose pattern is in compressed rows.
func NewGram(n int, rowStart, colIndex []int) (*Gram, error) {
	spans, graph, err := gramGraph(n, rowStart, colIndex)
	if err != nil {
		return nil, err
	}
	a, err := Analyse(graph)
	if err != nil {
		return nil, err
	}
	entries := len(colIndex)
	g := &Gram{
		Analysis: a, source: make([]int32, entries), columns: make([]int32, entries), values: make([]float64, entries),
		tails: make([][]span, n), place: make([]int32, n),
	}
	filled := make([]int32, entries) // for the row that starts at each entry
	for column, variable := range a.variable {
		g.tails[column] = spans[variable]
		for k, row := range spans[variable] {
			at := row.from + filled[row.from]
			filled[row.from]++
			position, _ := slices.BinarySearch(colIndex[row.from:row.to], int(variable))
			g.source[at], g.columns[at], spans[variable][k].from = row.from+int32(position), int32(column), at
		}
	}
	return g, nil
}

// gramGraph returns the rows in which each column of J has an entry, and the pattern of JᵀJ.
func gramGraph(n int, rowStart, colIndex []int) (rows [][]span, g Graph, err error) {
	counts := make([]int, n)
	for _, j := range colIndex {
		counts[j]++
	}
	rows, all := make([][]span, n), make([]span, len(colIndex))
	for j, count := range counts {
		rows[j], all = all[:0:count], all[count:]
	}
	for i := range len(rowStart) - 1 {
		row := colIndex[rowStart[i]:rowStart[i+1]]
		if len(row)*len(row)/2 > MaxCells {
			return nil, nil, errTooLarge
		}
		for _, j := range row {
			rows[j] = append(rows[j], span{int32(rowStart[i]), int32(rowStart[i+1])})
		}
	}

	g = make(Graph, n)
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
			return nil, nil, errTooLarge
		}
		g[j] = slices.Clone(list)
	}
	return rows, g, nil
}

// Form stores JᵀJ in cells, which are as many as a factor's, given the values of J.
func (g *Gram) Form(cells, values []float64) {
	for k, from := range g.source {
		g.values[k] = values[from]
	}
	for k := range g.nodes {
		s := &g.nodes[k]
		for i, row := range s.rows {
			g.place[row] = int32(i)
		}
		block := s.block(cells)
		clear(block)
		for j, tails := range g.tails[s.first:][:s.width] {
			addProducts(block[j*len(s.rows):], tails, g.place, g.columns, g.values)
		}
	}
}

// addProducts adds to a column of JᵀJ each tail of a row, times its first entry.
func addProducts(column []float64, tails []span, place, columns []int32, values []float64) {
	for _, t := range tails {
		tail := values[t.from:t.to]
		first := tail[0]
		for i, row := range columns[t.from:t.to][:len(tail)] {
			column[place[row]] += first * tail[i]
		}
	}
}
