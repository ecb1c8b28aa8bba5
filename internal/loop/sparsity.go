package loop

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/sparse"
)

// entryBytes is about what an entry of a sparse matrix costs, with its scheme.
const entryBytes = 32

// MaxEntries returns how many entries a sparse matrix may have within a limit.
func MaxEntries(maxBytes int64) int { return int(min(maxBytes/entryBytes, math.MaxInt32/4)) }

// A Sparsity knows which cells of the seed each cell of a linear program depends on.
type Sparsity struct {
	spread
	l        Linear
	maxBytes int64
}

// Sparsity follows the seed through l, or returns nil if that would take more than
// maxBytes. A dynamic access counts as touching all its range, unless a [foresight]
// has its position, and a user's code as mixing all it reads.
func (l Linear) Sparsity(maxBytes int64) *Sparsity {
	s := &Sparsity{l: l, maxBytes: maxBytes, spread: spread{
		Sets: sparse.NewSets(l.Buffers[l.Seed].Len), buffers: l.Buffers,
		active: make([]bool, len(l.Buffers)), cells: make([][]sparse.Set, len(l.Buffers)), foldsTrails: true,
	}}
	s.active[l.Seed] = true
	activate(l.Stmts, s.active)
	s.known = l.foresee(s.active, maxBytes)
	for j := range s.of(l.Seed) {
		s.cells[l.Seed][j] = s.Only(j)
	}
	if !s.run(l.Stmts, min(maxBytes, math.MaxInt32)) {
		return nil
	}
	return s
}

// Pattern returns the entries of the matrix that any input could make nonzero, or
// nil if s is nil or they would pass its limit.
func (s *Sparsity) Pattern() *sparse.Pattern {
	if s == nil {
		return nil
	}
	return s.Sets.Pattern(s.of(s.l.Product), MaxEntries(s.maxBytes))
}

// A spread runs loops on sets in place of numbers: each cell holds the cells of
// the seed that it depends on.
type spread struct {
	*sparse.Sets
	buffers []Buffer
	active  []bool
	cells   [][]sparse.Set // by buffer
	known   *foresight     // nil if no position is
	// foldsTrails lets the first step in the trail of a long While stand for all of
	// them, which is enough for the pattern of the program's results.
	foldsTrails bool
}

// run runs statements, and reports whether the sets stayed within maxBytes.
func (s *spread) run(stmts []Stmt, maxBytes int64) bool {
	return every(stmts, func(stmt Stmt) bool {
		if !touches(stmt, s.active) {
			return true
		}
		switch stmt := stmt.(type) {
		case *Loop:
			return s.loop(stmt, maxBytes)
		case *Product:
			s.product(stmt)
			return s.Bytes() <= maxBytes
		case *Each:
			return s.run(slices.Collect(stmt.runs), maxBytes)
		case *Repeat:
			if stmt.Rewind == nil {
				return s.repeat(stmt, maxBytes)
			}
		}
		s.mix(stmt)
		return true
	})
}

func (s *spread) of(buf BufferID) []sparse.Set {
	if s.cells[buf] == nil {
		s.cells[buf] = make([]sparse.Set, s.buffers[buf].Len)
	}
	return s.cells[buf]
}

// anyOf returns the union over the range of a.
func (s *spread) anyOf(a Access) (set sparse.Set) {
	if s.active[a.Buf] {
		for _, cell := range s.of(a.Buf)[a.Lo:a.Hi] {
			set = s.Union(set, cell)
		}
	}
	return set
}

// addToAll adds a set to the range of a.
func (s *spread) addToAll(a Access, set sparse.Set) {
	for cell := a.Lo; cell < a.Hi; cell++ {
		s.add(a.Buf, cell, set)
	}
}

func (s *spread) add(buf BufferID, cell int32, set sparse.Set) {
	if set != 0 {
		cells := s.of(buf)
		cells[cell] = s.Union(cells[cell], set)
	}
}

// product makes each element of a result depend on a row and a column.
func (s *spread) product(p *Product) {
	x, y, result := p.X.at(p.Reads[0]), p.Y.at(p.Reads[1]).transposed(), p.Result.at(p.Writes[0])
	for item := range x.Dims[0] {
		rows, columns := s.rowsOf(x, item), s.rowsOf(y, item)
		for i, row := range rows {
			for j, column := range columns {
				s.add(result.Buf, result.cell(item, i, j), s.Union(row, column))
			}
		}
	}
}

// rowsOf returns the union over each row of one matrix of a batch.
func (s *spread) rowsOf(m Matrices, item int) []sparse.Set {
	rows := make([]sparse.Set, m.Dims[1])
	if s.active[m.Buf] {
		for i := range rows {
			for j := range m.Dims[2] {
				rows[i] = s.Union(rows[i], s.of(m.Buf)[m.cell(item, i, j)])
			}
		}
	}
	return rows
}

// mix makes all that a statement writes depend on all that it reads.
func (s *spread) mix(stmt Stmt) {
	var set sparse.Set
	for in := range Inputs(stmt) {
		set = s.Union(set, s.anyOf(in))
	}
	for out := range Outputs(stmt) {
		s.addToAll(out, set)
	}
}

// loop runs a loop, and reports whether the sets stayed within maxBytes.
func (s *spread) loop(l *Loop, maxBytes int64) bool {
	var active []graph.Ref
	for r, is := range l.activeBody(s.active) {
		if is {
			active = append(active, graph.Ref(r))
		}
	}
	var lane *foreseenLane
	if s.known != nil && looksUp([]Stmt{l}, s.active) {
		lane = s.known.lanes(l)
	}
	nodes, carried := make([]sparse.Set, len(l.Body)), make([]sparse.Set, len(l.Carries))
	// For the lanes whose positions are unknown: what each read may give, and what each write is given.
	gathered, scattered := make(map[int32]sparse.Set), make([]sparse.Set, len(l.Writes))
	var before int32
	for row, count := range l.Counts {
		for k, c := range l.Carries {
			if carried[k] = 0; s.active[c.Init.Buf] {
				carried[k] = s.of(c.Init.Buf)[c.Init.cell(row, int32(row), 0)]
			}
		}
		for i := range count {
			if lane != nil {
				lane.compute(row, before, i)
			}
			for _, r := range active {
				switch n := &l.Body[r]; n.Kind {
				case graph.Load:
					a := l.Reads[n.Index()]
					if cell, ok := lane.cell(a, n.Displacement(), row, before, i); ok {
						nodes[r] = s.of(a.Buf)[cell]
					} else if nodes[r], ok = gathered[n.Index()]; !ok {
						nodes[r] = s.anyOf(a)
						gathered[n.Index()] = nodes[r]
					}
				case graph.Carried:
					nodes[r] = carried[n.Index()]
				default:
					nodes[r] = s.operands(n, nodes)
				}
			}
			for k := range l.Writes {
				w := &l.Writes[k]
				if cell, ok := lane.cell(w.Access, w.At, row, before, i); w.differentiable() && ok {
					s.add(w.Buf, cell, nodes[w.Value])
				} else if w.differentiable() {
					scattered[k] = s.Union(scattered[k], nodes[w.Value])
				}
			}
			for k, c := range l.Carries {
				carried[k] = nodes[c.Next]
			}
			if s.Bytes() > maxBytes {
				return false
			}
		}
		for k, c := range l.Carries {
			if c.Final.Pattern != nil {
				s.add(c.Final.Buf, c.Final.cell(row, int32(row), 0), carried[k])
			}
		}
		before += count
	}
	for k, set := range scattered {
		if set != 0 {
			s.addToAll(l.Writes[k].Access, set)
		}
	}
	return true
}

func (s *spread) operands(n *graph.Node, nodes []sparse.Set) (set sparse.Set) {
	for i, a := range n.Operands() {
		if n.Differentiable(i) {
			set = s.Union(set, nodes[a])
		}
	}
	return set
}
