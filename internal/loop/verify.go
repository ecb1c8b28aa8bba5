package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ad/ad/internal/graph"
)

// A Stage says which rules a program keeps about the order of reads and writes.
type Stage uint8

// The stages, in the order that a program passes through them.
const (
	// Pure is the invariant of the package: a cell is completely written before
	// it is read. One that is never written holds its buffer's Fill.
	Pure Stage = iota
	// Fused also lets a lane complete a sum, by reading a cell and storing to it.
	Fused
	// Divided also lets an update reach cells that are complete, and leave them
	// as they are: the sums of parts are combined over whole ranges.
	Divided
	// Initialised assumes nothing of memory, so a cell is stored to before it is
	// read or updated. The rows of a vector loop may read what earlier ones wrote.
	Initialised
	// Finished is Initialised for the bodies too, which until then are Pure.
	Finished
)

// Verify returns an error if p breaks a rule of the loop form. Generated code
// checks nothing, so such a program would give wrong numbers or spoil memory.
// A displacement is known only at run time, and is not checked.
func (p *Program) Verify(stage Stage) error {
	for id, b := range p.Buffers {
		if b.Role == Constant && len(b.Values) != b.Len {
			return fmt.Errorf("%s has %d cells and %d values", p.BufferName(BufferID(id)), b.Len, len(b.Values))
		}
	}
	for i, s := range p.Stmts {
		if err := p.verifyStmt(s, stage); err != nil {
			return fmt.Errorf("statement %d: %w", i, err)
		}
	}
	return p.verifyFlow(stage)
}

func (p *Program) verifyStmt(s Stmt, stage Stage) (err error) {
	switch s := s.(type) {
	case nil:
		return errors.New("it is nil")
	case *Loop:
		return p.verifyLoop(s, stage)
	case *Parallel:
		if stage == Pure {
			return errors.New("parts before fusion")
		}
		for _, inner := range slices.Concat(s.Parts...) {
			err = errors.Join(err, p.verifyStmt(inner, stage))
		}
		return err
	case *Each:
		if s.Runs < 2 || len(s.Steps) != len(s.all()) || !s.equal(&newEach(s.First, s.Runs, s.Steps).Spans) {
			return errors.New("its spans are not those of its runs")
		}
		err = p.verifyStmt(s.First, stage)
	case *Product:
		err = s.verify()
	case *Repeat:
		err = s.verify(stage)
	}
	for a := range Accesses(s) {
		if !a.Pattern.equal(Run(a.Lo, a.Hi-a.Lo)) {
			return fmt.Errorf("the span of %s is not a run", p.BufferName(a.Buf))
		}
		err = errors.Join(err, p.verifyBounds(a))
	}
	return errors.Join(err, p.verifyRoles(s))
}

func (s *Spans) equal(t *Spans) bool {
	return slices.EqualFunc(s.Reads, t.Reads, Access.equal) && slices.EqualFunc(s.Writes, t.Writes, Access.equal)
}

func (s *Product) verify() error {
	x, y, z := s.X.Dims, s.Y.Dims, s.Result.Dims
	switch {
	case y[0] != x[0] || y[1] != x[2] || z != [3]int{x[0], x[1], y[2]} || min(x[0], x[1], x[2], y[2]) < 1:
		return fmt.Errorf("a product of %v and %v is not %v", x, y, z)
	case s.Result.Strides[1] != z[2] || s.Result.Strides[2] != 1:
		return errors.New("the result of a product is not dense")
	case !s.equal(&NewProduct(s.Result.at(s.Writes[0]), s.X.at(s.Reads[0]), s.Y.at(s.Reads[1])).Spans):
		return errors.New("the spans of a product are not those of its matrices")
	}
	return nil
}

func (r *Repeat) verify(stage Stage) error {
	state, next := r.FindRead(State), r.FindWrite(State)
	switch {
	case r.Steps < 1 || len(r.Ports) != len(r.Reads)+len(r.Writes):
		return errors.New("a repeat has no steps, or not one port for each span")
	case (state < 0) != (next < 0) || state >= 0 && r.spanLen(r.Ports[state]) != r.spanLen(r.Ports[next]):
		return errors.New("a repeat does not write a state like the one that it reads")
	case r.Flags != nil && (state < 0 || int(r.Flags.Hi) > r.spanLen(r.Ports[state]) || r.Backward || r.FindWrite(Count) < 0):
		return errors.New("a repeat has flags, and lacks their cells or its count")
	case (r.Rewind != nil) != (r.FindRead(Rewound) >= 0):
		return errors.New("a repeat has just one of a rewind and its port")
	case r.Converged && (stage > Pure || !r.canConverge()):
		return errors.New("a converged repeat has outlasted differentiation, or is not one step from a state and shared ports")
	}
	isPort := make([]bool, len(r.Body.Buffers))
	for i, span := range r.all() {
		port, role := r.Ports[i], Input
		if port.Kind == Count {
			continue
		} else if port.Kind == Sum {
			role = Total
		} else if i >= len(r.Reads) {
			role = Output
		}
		if isPort[port.Buf] || r.Body.Buffers[port.Buf].Role != role || int(span.Hi-span.Lo) != r.spanLen(port) {
			return fmt.Errorf("port %d does not fit %s", i, r.Body.BufferName(port.Buf))
		}
		isPort[port.Buf] = true
	}
	unbound := func(a Access) bool {
		role := r.Body.Buffers[a.Buf].Role
		return a.Hi > a.Lo && role != Temp && role != Constant && !isPort[a.Buf] && a.Buf != r.Index
	}
	if slices.ContainsFunc(r.Body.Stmts, func(s Stmt) bool { return some(Accesses(s), unbound) }) {
		return errors.New("the body of a repeat uses an input or output that has no port")
	}
	if stage < Finished {
		stage = Pure
	}
	for _, body := range Bodies(r) {
		if err := body.Verify(stage); err != nil {
			return fmt.Errorf("in its body, %w", err)
		}
	}
	return nil
}

func (p *Program) verifyLoop(l *Loop, stage Stage) error {
	switch {
	case l == nil || len(l.Counts) == 0 || slices.Min(l.Counts) < 1:
		return errors.New("a loop or a row has no lanes")
	case l.Form == Once && l.Lanes() != 1:
		return errors.New("straight-line code has several lanes")
	case l.While && len(l.Carries) == 0:
		return errors.New("a loop has no carry to end by")
	case l.Form != Serial && (l.While || len(l.Carries) > 0 && (l.Form == Once || stage < Divided)):
		return errors.New("a loop that is not serial has a carry")
	}
	for r := range l.Body {
		if err := l.verifyNode(graph.Ref(r)); err != nil {
			return fmt.Errorf("v%d: %w", r, err)
		}
	}
	defined := func(r graph.Ref) bool { return r >= 0 && int(r) < len(l.Body) }
	var err error
	access := func(a Access, counts []int32) {
		if wrong := cmp.Or(a.verify(counts), p.verifyBounds(a)); wrong != nil && err == nil {
			err = fmt.Errorf("an access to %s: %w", p.BufferName(a.Buf), wrong)
		}
	}
	for _, a := range l.Reads {
		access(a, l.Counts)
	}
	for _, w := range l.Writes {
		if !defined(w.Value) || w.Dynamic != defined(w.At) || w.Buf == NoBuffer {
			return errors.New("a write lacks its value, displacement or buffer")
		}
		if p.Buffers[w.Buf].Role == Total && w.Mode != AddTo {
			return fmt.Errorf("%s is a total, and is not added to", p.BufferName(w.Buf))
		}
		access(w.Access, l.Counts)
	}
	for _, c := range l.Carries {
		if !defined(c.Next) || !c.Init.Uniform() || c.Final.Pattern != nil && !c.Final.Uniform() {
			return errors.New("a carry lacks its value, or has several cells in a row")
		}
		access(c.Init, ones(len(l.Counts)))
		if c.Final.Pattern != nil {
			access(c.Final, ones(len(l.Counts)))
		}
	}
	return cmp.Or(err, p.verifyRoles(l))
}

func (l *Loop) verifyNode(r graph.Ref) error {
	n := &l.Body[r]
	if slices.ContainsFunc(n.Operands(), func(a graph.Ref) bool { return a < 0 || a >= r }) {
		return errors.New("an operand is not defined before it")
	}
	var ok bool
	switch n.Kind {
	case graph.Const:
		ok = n.N == 0
	case graph.Prim:
		ok = int(n.N) == n.Op.Arity()
	case graph.Load:
		ok = n.Index() >= 0 && int(n.Index()) < len(l.Reads) && l.Reads[n.Index()].Dynamic == (n.N == 1)
	case graph.Carried:
		ok = n.Index() >= 0 && int(n.Index()) < len(l.Carries) && (l.Form == Serial || l.Carries[n.Index()].Next < r)
	}
	if !ok {
		return errors.New("its kind, operands and number do not go together")
	}
	return nil
}

// verify checks that p has the given rows, and is spelt as a constructor would spell it.
func (p *Pattern) verify(counts []int32) error {
	var want *Pattern
	switch {
	case p.Cells != nil && (p.Offsets != nil || len(p.Cells) != lanes(counts)), p.Cells == nil && len(p.Offsets) != len(counts):
		return fmt.Errorf("it has %d offsets and %d cells for %d lanes in %d rows", len(p.Offsets), len(p.Cells), lanes(counts), len(counts))
	case p.Dynamic:
		want = &Pattern{Offsets: p.Offsets, Dynamic: true, Lo: min(p.Lo, slices.Min(p.Offsets)), Hi: max(p.Hi, slices.Max(p.Offsets)+1)}
	case p.Cells != nil:
		want = Listed(counts, p.Cells)
	default:
		want = Strided(counts, p.Offsets, p.Stride)
	}
	if !p.equal(want) {
		return errors.New("its cells have another spelling or range")
	}
	if p.injective && !want.injective { // which may be only for want of looking
		cells := p.laneCells(counts)
		slices.Sort(cells)
		if p.Dynamic || len(slices.Compact(cells)) != lanes(counts) {
			return errors.New("it is marked injective, and lanes share a cell")
		}
	}
	return nil
}

func (p *Program) verifyBounds(a Access) error {
	if a.Buf != NoBuffer && (a.Lo < 0 || int(a.Hi) > p.Buffers[a.Buf].Len) {
		return fmt.Errorf("cells [%d, %d) are outside %s[%d]", a.Lo, a.Hi, p.BufferName(a.Buf), p.Buffers[a.Buf].Len)
	}
	return nil
}

func (p *Program) verifyRoles(s Stmt) error {
	for a := range Inputs(s) {
		if p.Buffers[a.Buf].Role == Total {
			return fmt.Errorf("%s is a total, and is read", p.BufferName(a.Buf))
		}
	}
	for a := range Outputs(s) {
		if role := p.Buffers[a.Buf].Role; role == Constant || role == Input {
			return fmt.Errorf("%s is given, and is written", p.BufferName(a.Buf))
		}
	}
	return nil
}
