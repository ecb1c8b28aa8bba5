package loop

import (
	"math"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/sparse"
)

// Cost estimates the cycles that each seed of a batch takes.
func (l Linear) Cost() float64 {
	varies, cycles := l.varying(l.stepped()), 0.0
	for _, s := range l.Stmts {
		if touches(s, varies) {
			cycles += cost(s)
		}
	}
	return cycles
}

// BlockCost is a low estimate of the cycles that [Linear.Blocks] would take: each
// statement once for each column that reaches it. It is infinite if s is nil.
func (s *Sparsity) BlockCost() (cycles float64) {
	if s == nil {
		return math.Inf(1)
	}
	for _, stmt := range s.l.Stmts {
		if touches(stmt, s.active) {
			cycles += cost(stmt) * s.width(stmt)
		}
		if s.Bytes() > min(s.maxBytes, math.MaxInt32) {
			return math.Inf(1)
		}
	}
	return cycles
}

// width returns about how many columns a statement works on, from a few of its cells.
func (s *Sparsity) width(stmt Stmt) float64 {
	const samples = 8
	if l := loopOf(stmt, Once); l != nil {
		return s.straightWidth(l, samples)
	} else if l := loopOf(stmt, Vector); l != nil {
		columns, cells := 0, 0
		for a := range Inputs(l) {
			for i := 0; s.active[a.Buf] && i < min(samples, l.Lanes()); i++ {
				columns, cells = columns+s.Len(s.of(a.Buf)[a.sample(l.Counts, i, samples)]), cells+1
			}
		}
		return float64(columns) / float64(max(cells, 1))
	}
	widest := 0
	for a := range Outputs(stmt) {
		for i := range int64(samples) {
			if a.Hi > a.Lo {
				widest = max(widest, s.Len(s.of(a.Buf)[int64(a.Lo)+int64(a.Hi-1-a.Lo)*i/(samples-1)]))
			}
		}
	}
	return float64(widest)
}

// straightWidth is width for straight-line code, which may hold a whole recurrence.
// It goes by a few of the nodes.
func (s *Sparsity) straightWidth(l *Loop, samples int) float64 {
	var active []sparse.Set
	nodes := make([]sparse.Set, len(l.Body))
	for r, is := range l.activeBody(s.active) {
		if n := &l.Body[r]; is && n.Kind == graph.Load {
			a := l.Reads[n.Index()]
			nodes[r] = s.of(a.Buf)[a.cell(0, 0, 0)]
		} else {
			nodes[r] = s.operands(n, nodes)
		}
		if nodes[r] != 0 {
			active = append(active, nodes[r])
		}
	}
	columns := 0
	for i := 0; i < samples && len(active) > 0; i++ {
		columns += s.Len(active[len(active)*(2*i+1)/(2*samples)])
	}
	return float64(columns) / float64(samples)
}

// sample returns cell i of n that are spread over the lanes.
func (p *Pattern) sample(counts []int32, i, n int) int32 {
	middle := func(length int) int { return int(int64(length) * int64(2*i+1) / int64(2*n)) }
	if p.Cells != nil {
		return p.Cells[middle(len(p.Cells))]
	}
	row := middle(len(counts))
	return p.cell(row, 0, int32(middle(int(counts[row]))))
}

// cost estimates the cycles that s takes. Only the proportions matter.
func cost(s Stmt) (cycles float64) {
	switch s := s.(type) {
	case *Loop:
		return s.cost()
	case *Product:
		return float64(s.X.Dims[0])*exitCost + s.multiplyAdds()*vectorShare
	case *Each:
		return float64(s.Runs) * cost(s.First)
	case *Repeat:
		for _, inner := range s.Body.Stmts {
			cycles += cost(inner)
		}
		return float64(s.Steps) * cycles
	}
	return exitCost + ListedCost*float64(countTouches(s))
}

const (
	exitCost    = 100  // of leaving machine code for Go
	vectorShare = 0.25 // of a cycle that an operation takes for each lane of a vector loop
)

func (l *Loop) cost() float64 {
	accesses, lane := len(l.Reads)+len(l.Writes), float64(l.work())/2
	if l.Form != Vector {
		return RowCost(0)*float64(len(l.Counts)) + (lane+float64(accesses))*float64(l.Lanes())
	}
	perRow := RowCost(accesses) + lane
	lane *= vectorShare
	for a := range Accesses(l) {
		if a.Cells != nil || a.Dynamic {
			lane += ListedCost
		} else {
			lane += LaneCost(a.Stride)
		}
	}
	return perRow*float64(len(l.Counts)) + lane*float64(l.Lanes())
}

func (s *Product) multiplyAdds() float64 {
	return float64(s.X.Dims[0]) * float64(s.X.Dims[1]) * float64(s.X.Dims[2]) * float64(s.Y.Dims[2])
}
