package loop

import (
	"math"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/prims"
)

// Straighten unrolls the small loops of a small program. What little regularity
// such code has, as in the kinematics of a robot arm, does not repay moving its
// values through memory.
func (p *Program) Straighten() {
	if len(p.Stmts) <= p.For().MaxSmallProgram {
		p.unroll()
		p.EndStep("straight", Pure)
	}
}

// unroll makes straight-line code of each run of small statements, if that is
// cheaper than starting their rows. Their temporaries then stay in registers.
func (p *Program) unroll() {
	readers, writers := make([]int, len(p.Buffers)), make([]int, len(p.Buffers))
	countUses(p.Stmts, readers, writers)
	for stmts := p.takeStmts(); len(stmts) > 0; {
		n, work := 0, 0
		for ; n < len(stmts); n++ {
			unrolled, rolled := p.costs(stmts[n])
			if 100*int64(unrolled) > int64(p.For().UnrollPercent)*int64(rolled) || work+unrolled > p.For().MaxUnrolledWork {
				break
			}
			work += unrolled
		}
		if u := p.newUnroller(stmts[:n], readers, writers); n > 0 && u != nil {
			p.Append(u.run(stmts[:n]))
		} else {
			n = max(n, 1)
			p.Stmts = append(p.Stmts, stmts[:n]...)
		}
		stmts = stmts[n:]
	}
}

// unrollWhole makes one piece of straight-line code of a body, if that is cheaper
// than its statements and a dispatch at each step. It reports whether it did.
func (p *Program) unrollWhole() bool {
	const dispatch = 100
	unrolled, rolled := int64(0), int64(dispatch)
	for _, s := range p.Stmts {
		u, r := p.costs(s)
		if loopOf(s, Once) != nil {
			r = u
		}
		unrolled, rolled = unrolled+int64(u), rolled+int64(r)
	}
	if to := p.For(); len(p.Stmts) < 2 || unrolled > int64(to.MaxUnrolledWork) || 100*unrolled > int64(to.UnrollPercent)*rolled {
		return false
	}
	readers, writers := make([]int, len(p.Buffers)), make([]int, len(p.Buffers))
	countUses(p.Stmts, readers, writers)
	u := p.newUnroller(p.Stmts, readers, writers)
	if u != nil {
		p.Append(u.run(p.takeStmts()))
	}
	return u != nil
}

func countUses(stmts []Stmt, readers, writers []int) {
	for _, s := range stmts {
		for a := range Inputs(s) {
			readers[a.Buf]++
		}
		for a := range Outputs(s) {
			writers[a.Buf]++
		}
	}
}

// costs estimates the work of s as straight-line code, and as it is.
func (p *Program) costs(s Stmt) (unrolled, rolled int) {
	const productStart = 400
	switch s := s.(type) {
	case *Loop:
		if s.While || s.Lanes() > p.For().MaxUnrolledLanes {
			break
		}
		unrolled = s.Lanes() * max(s.work()-len(s.Body), 1)
		rolled = len(s.Counts) * int(RowCost(len(s.Reads)+len(s.Writes))) / 2 // without its adjoint
		inMemory := 0                                                         // the accesses that would not come to be in registers
		for a := range Accesses(s) {
			if role := p.Buffers[a.Buf].Role; role != Temp && role != Constant && !a.Uniform() {
				inMemory += s.Lanes()
			}
			if a.Cells != nil {
				rolled += ListedCost * s.Lanes()
			} else if !a.Uniform() {
				rolled += int(LaneCost(a.Stride) * float64(s.Lanes()))
			}
		}
		if s.Form == Vector {
			return unrolled + inMemory, rolled + unrolled/p.For().Lanes
		}
		return unrolled, rolled + unrolled/2 // as a loop is kinder to the instruction cache
	case *Product:
		unrolled = int(min(2*s.multiplyAdds(), math.MaxInt32))
		return unrolled, productStart + unrolled/p.For().Lanes
	}
	return math.MaxInt32, 0
}

// An unroller runs statements on the nodes of one body in place of numbers.
type unroller struct {
	*Builder
	// By buffer, the value of each cell, if the statements do all the writing of it.
	cells  [][]graph.Ref
	stored []bool // by buffer: its cells must reach memory
}

// newUnroller returns nil if the statements read cells that they help to write
// in memory, which straight-line code cannot.
func (p *Program) newUnroller(stmts []Stmt, readers, writers []int) *unroller {
	if len(stmts) == 0 {
		return nil
	}
	reads, writes, dynamic := make([]int, len(readers)), make([]int, len(readers)), make([]bool, len(readers))
	countUses(stmts, reads, writes)
	for _, s := range stmts {
		for a := range Accesses(s) {
			dynamic[a.Buf] = dynamic[a.Buf] || a.Dynamic
		}
	}
	u := &unroller{cells: make([][]graph.Ref, len(readers)), stored: make([]bool, len(readers))}
	for id, n := range writes {
		b := &p.Buffers[id]
		switch {
		case n == 0 && (reads[id] == 0 || b.Role != Temp):
		case n == writers[id] && !dynamic[id] && b.Role != Total && b.Len <= p.For().MaxUnrolledWork:
			u.cells[id], u.stored[id] = graph.Absent(b.Len), b.Role != Temp || reads[id] < readers[id]
		case n > 0 && reads[id] > 0:
			return nil
		}
	}
	u.Builder = p.NewBuilder(Once, []int32{1})
	return u
}

func (u *unroller) run(stmts []Stmt) *Loop {
	for _, s := range stmts {
		if l, ok := s.(*Loop); ok {
			u.loop(l)
		} else {
			u.product(s.(*Product))
		}
	}
	for id, cells := range u.cells {
		for at, value := range cells {
			if u.stored[id] && value != graph.None {
				u.Write(Access{BufferID(id), Cell(int32(at))}, Store, value)
			}
		}
	}
	return u.Finish()
}

func (u *unroller) get(buf BufferID, at int32, finite bool) graph.Ref {
	switch {
	case buf == NoBuffer:
		return u.Const(float64(at))
	case u.p.Buffers[buf].Role == Constant:
		return u.Const(u.p.Buffers[buf].Values[at])
	case u.cells[buf] == nil:
		return u.load(Access{buf, Cell(at)}, graph.None, finite)
	case u.cells[buf][at] == graph.None:
		return u.Const(u.p.Buffers[buf].Fill)
	}
	return u.cells[buf][at]
}

func (u *unroller) put(buf BufferID, at int32, mode Mode, value graph.Ref) {
	if u.cells[buf] == nil {
		u.Write(Access{buf, Cell(at)}, mode, value)
		return
	}
	switch cell := &u.cells[buf][at]; {
	case mode == Store, mode == AddTo && *cell == graph.None:
		*cell = value
	case mode == AddTo:
		*cell = u.Do(prims.Add, *cell, value)
	default: // no derivative flows through MinTo or MaxTo
		old := u.get(buf, at, false)
		low, high := value, old
		if mode == MaxTo {
			low, high = old, value
		}
		*cell = u.Do(prims.StopGradient, u.Do(prims.Where, u.Do(prims.Less, low, high), value, old))
	}
}

func (u *unroller) loop(l *Loop) {
	refs, carried, before := make([]graph.Ref, len(l.Body)), make([]graph.Ref, len(l.Carries)), int32(0)
	for row, count := range l.Counts {
		for k, c := range l.Carries {
			carried[k] = u.get(c.Init.Buf, c.Init.Offsets[row], false)
		}
		for i := range count {
			u.lane(l, refs, carried, func(a Access) int32 { return a.cell(row, before, i) })
		}
		for k, c := range l.Carries {
			if c.Final.Pattern != nil {
				u.put(c.Final.Buf, c.Final.Offsets[row], Store, carried[k])
			}
		}
		before += count
	}
}

// lane adds one lane of l, whose cells cellOf gives, and advances the carries.
func (u *unroller) lane(l *Loop, refs, carried []graph.Ref, cellOf func(Access) int32) {
	dynamic := func(a Access) Access {
		return Access{a.Buf, &Pattern{Offsets: []int32{cellOf(a)}, Dynamic: true, Lo: a.Lo, Hi: a.Hi}}
	}
	for r := range l.Body {
		switch n := &l.Body[r]; {
		case n.Kind == graph.Carried:
			refs[r] = carried[n.Index()]
		case n.Kind != graph.Load:
			refs[r] = u.Copy(n, refs)
		case l.Reads[n.Index()].Dynamic:
			refs[r] = u.load(dynamic(l.Reads[n.Index()]), refs[n.Displacement()], n.Finite)
		default:
			refs[r] = u.get(l.Reads[n.Index()].Buf, cellOf(l.Reads[n.Index()]), n.Finite)
		}
	}
	for _, w := range l.Writes {
		if w.Dynamic {
			u.WriteAt(dynamic(w.Access), w.Mode, refs[w.Value], refs[w.At])
		} else {
			u.put(w.Buf, cellOf(w.Access), w.Mode, refs[w.Value])
		}
	}
	for k, c := range l.Carries {
		carried[k] = refs[c.Next]
	}
}

func (u *unroller) product(s *Product) {
	left, right, result := s.X.at(s.Reads[0]), s.Y.at(s.Reads[1]), s.Result.at(s.Writes[0])
	rows, depth, columns := s.X.Dims[1], s.X.Dims[2], s.Y.Dims[2]
	sums := graph.Absent(s.Writes[0].Hi - s.Writes[0].Lo)
	for n := range s.X.Dims[0] * rows * depth * columns {
		batch, i, j, k := n/(rows*columns*depth), n/(columns*depth)%rows, n/depth%columns, n%depth
		x := u.get(left.Buf, left.cell(batch, i, k), false)
		y := u.get(right.Buf, right.cell(batch, k, j), false)
		sum := &sums[result.cell(batch, i, j)-s.Writes[0].Lo]
		switch {
		case s.X.Masks && s.Y.Masks:
			u.Accumulate(sum, u.Do(prims.MulEitherZero, x, y))
		case s.X.Masks:
			u.Accumulate(sum, u.Do(prims.MulZero, x, y))
		case s.Y.Masks:
			u.Accumulate(sum, u.Do(prims.MulZero, y, x))
		default:
			u.Accumulate(sum, u.Do(prims.Mul, x, y))
		}
	}
	for at, sum := range sums {
		if sum == graph.None {
			sum = u.Const(0)
		}
		u.put(s.Writes[0].Buf, s.Writes[0].Lo+int32(at), Store, sum)
	}
}
