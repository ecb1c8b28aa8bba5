package loop

import (
	"math"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/sparse"
	"github.com/ad/ad/prims"
)

// Blocks is a program that computes the entries of a sparse matrix themselves,
// with no seed.
type Blocks struct {
	*Program
	Entries BufferID
	From    []int32 // the cell of Entries that holds each entry of the pattern
}

// A Budget is what making and running [Blocks] may take.
type Budget struct {
	Cost  float64 // in the units of [Linear.Cost]
	Bytes int64
}

// Blocks returns the program for the entries of a pattern, which is that of the
// matrix of l, or if transposed is set, of its transpose. It returns nil if that
// would pass the budget, or if it cannot tell that l is linear.
//
// The program is l applied to all unit seeds at once, without the zeros. A cell
// that depends on three cells of the seed becomes three cells, one for each of
// those columns. The operations on each column are those of l, so zeros mask
// as they do in a product.
func (l Linear) Blocks(pattern *sparse.Pattern, transposed bool, budget Budget) *Blocks {
	x := newExpansion(l, budget)
	for _, s := range l.Stmts {
		if !x.statement(s) || !x.affords(0, 0) {
			return nil
		}
	}
	product := x.of(l.Product)
	zero, from := int32(product.Len()), make([]int32, 0, len(pattern.Index))
	for i := range int32(pattern.Rows()) {
		for _, j := range pattern.Row(int(i)) {
			cell, column := i, j
			if transposed {
				cell, column = j, i
			}
			slot, ok := product.Find(cell, column)
			if !ok {
				slot = zero
			}
			from = append(from, slot)
		}
	}
	for _, e := range x.expanded {
		if e != nil {
			x.p.Buffers[e.buf].Len = e.Len()
		}
	}
	x.p.Buffers[product.buf] = Buffer{Name: "entries", Role: Output, Len: int(zero) + 1}
	return &Blocks{x.p, product.buf, from}
}

// An expansion makes [Blocks].
type expansion struct {
	p         *Program
	seed      BufferID
	constants BufferID    // that have been put in the order of their lanes
	expanded  []*expanded // by buffer of the linear program
	writers   []int       // likewise
	// A buffer is active if a derivative flows to it from the seed. It varies if
	// it is active, or is written by a statement that touches one that varies.
	active, varies []bool
	nonzero        []bool // the statements so far may have put something but zeros in it

	known         *foresight
	budget, spent Budget
	grouper       grouper
	sets          [][]sparse.Set // scratch for a spread; all empty between statements
	bindings      []Binding      // and for an embedder; a buffer that does not vary is bound to itself
}

// An expanded buffer has a cell for each slot of a table, whose rows are the cells
// of the original.
type expanded struct {
	*sparse.Table
	buf BufferID
}

func newExpansion(l Linear, budget Budget) *expansion {
	n := len(l.Buffers)
	x := &expansion{
		p: l.emptied(), seed: l.Seed, expanded: make([]*expanded, n), active: make([]bool, n), varies: make([]bool, n),
		budget:  Budget{budget.Cost, min(budget.Bytes, math.MaxInt32)},
		grouper: grouper{masks: make([]maskID, l.Buffers[l.Seed].Len)}, sets: make([][]sparse.Set, n),
	}
	x.constants, x.writers = x.p.NewBuffer(Buffer{Role: Constant}), make([]int, n)
	countUses(l.Stmts, make([]int, n), x.writers)
	for _, b := range l.Buffers {
		x.nonzero = append(x.nonzero, b.Role != Temp || b.Fill != 0)
	}
	x.active[l.Seed] = true
	activate(l.Stmts, x.active)
	x.known = l.foresee(x.active, budget.Bytes)
	copy(x.varies, l.varying(map[BufferID]Binding{l.Seed: {Step: 1}}))
	x.p.Buffers[l.Seed].Role, x.p.Buffers[l.Product].Role = Temp, Temp
	for id := range BufferID(n) {
		x.bindings = append(x.bindings, Binding{Buf: id, spread: 1})
	}
	for j := range int32(l.Buffers[l.Seed].Len) {
		x.of(l.Seed).Add(j, j)
	}
	return x
}

func (x *expansion) of(buf BufferID) *expanded {
	if x.expanded[buf] == nil {
		x.expanded[buf] = &expanded{sparse.NewTable(x.p.Buffers[buf].Len), x.p.NewTemp(0)}
		x.spent.Bytes += touchBytes * int64(x.p.Buffers[buf].Len)
	}
	return x.expanded[buf]
}

// touchBytes is about what a cell that one lane reads or writes takes to expand.
const touchBytes = 16

// affords reports whether the budget allows for more.
func (x *expansion) affords(cost, bytes float64) bool {
	return x.spent.Cost+cost <= x.budget.Cost && float64(x.spent.Bytes)+bytes <= float64(x.budget.Bytes)
}

// emit appends a loop, unless it is nil, and counts it against the budget.
func (x *expansion) emit(l *Loop) {
	if l != nil {
		l = x.p.withConstantsPacked(l, x.constants)
		x.p.Append(l)
		x.spent.Cost += l.cost()
		x.spent.Bytes += fixedBytes(l) + tableBytes(l) + touchBytes*int64(l.Lanes()*len(l.Writes))
	}
}

// load returns the given slots of a buffer, one for each lane of a single row.
func (x *expansion) load(b *Builder, buf BufferID, slots []int32) graph.Ref {
	if buf == x.seed {
		return b.Const(1)
	}
	return b.Load(Access{x.of(buf).buf, Listed(b.l.Counts, slots)})
}

// statement expands s, and reports whether that is possible within the budget.
func (x *expansion) statement(s Stmt) bool {
	if !touches(s, x.varies) {
		x.noteZeros(s)
		// A loop of coefficients can fuse with those that use them if it has the same lanes.
		if l, ok := s.(*Loop); ok {
			if regrouped := x.p.byPeriods(l); regrouped != l {
				s = x.p.withConstantsPacked(regrouped, x.constants)
			}
		}
		x.p.Append(s)
		return true
	}
	if !x.isLinear(s) {
		return false
	}
	switch s := s.(type) {
	case *Loop:
		if x.p.copiesWhole(s) && s.Reads[0].Buf != x.seed && x.writers[s.Writes[0].Buf] == 1 {
			x.expanded[s.Writes[0].Buf] = x.of(s.Reads[0].Buf)
			return true
		}
		if s.Form != Serial && !some(Accesses(s), func(a Access) bool { return a.Dynamic && x.varies[a.Buf] }) {
			return x.loop(x.p.byPeriods(s))
		}
	case *Product:
		if int64(s.X.Dims[1])*int64(s.X.Dims[2])*int64(s.Y.Dims[2]) <= int64(x.p.For().MaxBlockProduct) {
			return x.affords(0, touchBytes*s.multiplyAdds()) && x.loop(s.asLoop(x.p))
		}
	}
	return x.batch(s)
}

// asLoop returns the product as a loop with a lane for each multiply-add.
func (s *Product) asLoop(p *Program) *Loop {
	x, y, z := s.X.at(s.Reads[0]), s.Y.at(s.Reads[1]), s.Result.at(s.Writes[0])
	counts, accesses := Grid([]int{x.Dims[0], x.Dims[1], x.Dims[2], y.Dims[2]},
		View{x.Buf, x.Offset, []int{x.Strides[0], x.Strides[1], x.Strides[2], 0}},
		View{y.Buf, y.Offset, []int{y.Strides[0], 0, y.Strides[1], y.Strides[2]}},
		View{z.Buf, z.Offset, []int{z.Strides[0], z.Strides[1], 0, z.Strides[2]}})
	b := p.NewBuilder(Vector, counts)
	op, left, right := prims.Mul, b.Load(accesses[0]), b.Load(accesses[1])
	switch {
	case x.Masks && y.Masks:
		op = prims.MulEitherZero
	case x.Masks:
		op = prims.MulZero
	case y.Masks:
		op, left, right = prims.MulZero, right, left
	}
	b.Write(accesses[2], AddTo, b.Do(op, left, right))
	return b.Finish()
}
