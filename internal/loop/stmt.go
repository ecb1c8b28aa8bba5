package loop

import (
	"iter"

	"github.com/ad/ad/internal/graph"
)

// A Stmt is a statement: a [*Loop], a [*Parallel], or one that is [Opaque].
// A pass that does not know a kind of statement goes by its [Inputs] and
// [Outputs] alone, so a new kind may hold statements of its own.
type Stmt interface{ isStmt() }

func (*Loop) isStmt()     {}
func (*Parallel) isStmt() {}
func (*Spans) isStmt()    {}

// A Loop runs a body for each lane of each row.
type Loop struct {
	Form    Form
	Counts  []int32 // the lanes in each row, at least 1
	Body    []graph.Node
	Reads   []Access
	Writes  []Write
	Carries []Carry // each row has its own
	// If While is set, a row ends early, before a lane into which carry 0 would
	// bring 0. The cells that later lanes would store to then mean nothing. Only an
	// optimised program has such loops.
	While bool
}

// A Form says in what order the lanes of a loop may run.
type Form uint8

// The forms of loops.
const (
	Vector Form = iota // in any order, or together
	Serial             // one after another, so they may read what earlier ones wrote
	Once               // there is one lane: this is straight-line code
)

// A Write puts a value of the body in memory.
type Write struct {
	Access
	Mode  Mode
	Value graph.Ref
	At    graph.Ref // the displacement if the access is Dynamic, else None
}

// A Mode says what a write does to a cell. All but Store are updates.
type Mode uint8

// The modes of writes.
const (
	Store Mode = iota // cell = value
	AddTo             // cell += value
	MinTo             // if value < cell { cell = value }
	MaxTo             // if value > cell { cell = value }
)

// A Carry hands a value from each lane of a Serial loop to the next. Its
// accesses have one cell per row. Once optimised, a Vector loop may have one too,
// if the body computes Next before it takes what the carry brings.
type Carry struct {
	Init  Access
	Next  graph.Ref
	Final Access // stores the last Next, unless it is the zero Access
}

// A Parallel is lists of statements that may run at the same time, because none
// touches a cell that another writes. Only an optimised program has one.
type Parallel struct{ Parts [][]Stmt }

// every reports whether something holds for each statement of each part.
func (s *Parallel) every(is func(Stmt) bool) bool {
	return every(s.Parts, func(part []Stmt) bool { return every(part, is) })
}

// Lanes returns the number of lanes in all rows.
func (l *Loop) Lanes() int { return lanes(l.Counts) }

func lanes(counts []int32) int {
	n := 0
	for _, c := range counts {
		n += int(c)
	}
	return n
}

// work estimates the machine code of the body.
func (l *Loop) work() int {
	work := len(l.Body)
	for i := range l.Body {
		work += l.Body[i].Cost()
	}
	return work
}

// loopOf returns s if it is a loop of the given form, and else nil.
func loopOf(s Stmt, form Form) *Loop {
	if l, ok := s.(*Loop); ok && l.Form == form {
		return l
	}
	return nil
}

// Inputs yields the cells that s reads, carries included.
func Inputs(s Stmt) iter.Seq[Access] {
	return func(yield func(Access) bool) { inputs(s, yield) }
}

// Outputs yields the cells that s writes, carries included.
func Outputs(s Stmt) iter.Seq[Access] {
	return func(yield func(Access) bool) { outputs(s, yield) }
}

// Accesses yields the inputs of s and then its outputs.
func Accesses(s Stmt) iter.Seq[Access] {
	return func(yield func(Access) bool) { _ = inputs(s, yield) && outputs(s, yield) }
}

func inputs(s Stmt, yield func(Access) bool) bool {
	switch s := s.(type) {
	case *Loop:
		for _, a := range s.Reads {
			if a.Buf != NoBuffer && !yield(a) {
				return false
			}
		}
		return every(s.Carries, func(c Carry) bool { return yield(c.Init) })
	case *Parallel:
		return s.every(func(inner Stmt) bool { return inputs(inner, yield) })
	}
	return every(s.(Opaque).spans().Reads, yield)
}

func outputs(s Stmt, yield func(Access) bool) bool {
	switch s := s.(type) {
	case *Loop:
		for i := range s.Writes {
			if !yield(s.Writes[i].Access) {
				return false
			}
		}
		return every(s.Carries, func(c Carry) bool { return c.Final.Pattern == nil || yield(c.Final) })
	case *Parallel:
		return s.every(func(inner Stmt) bool { return outputs(inner, yield) })
	}
	return every(s.(Opaque).spans().Writes, yield)
}

func every[T any](list []T, is func(T) bool) bool {
	for _, v := range list {
		if !is(v) {
			return false
		}
	}
	return true
}

func some(accesses iter.Seq[Access], is func(Access) bool) bool {
	for a := range accesses {
		if is(a) {
			return true
		}
	}
	return false
}
