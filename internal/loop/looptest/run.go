package looptest

import (
	"math"
	"slices"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

// Memory holds the cells of each buffer.
type Memory [][]float64

// Numbers returns n different numbers between 0.5 and 1.5, which depend on the seed.
func Numbers(n, seed int) []float64 {
	numbers := make([]float64, n)
	for i := range numbers {
		numbers[i] = 0.5 + math.Mod(float64(1+i+7*seed)*math.Phi, 1)
	}
	return numbers
}

// NewMemory returns what a program may assume at a stage. Its inputs are
// [Numbers], except that one called k, for use as an index, is zeros.
func NewMemory(p *loop.Program, stage loop.Stage) Memory {
	m := make(Memory, len(p.Buffers))
	for id, b := range p.Buffers {
		switch {
		case b.Role == loop.Constant:
			m[id] = b.Values
		case b.Name == "k":
			m[id] = make([]float64, b.Len)
		case b.Role == loop.Input || b.Role == loop.Total:
			m[id] = Numbers(b.Len, id)
		case stage >= loop.Initialised:
			m[id] = slices.Repeat([]float64{math.NaN()}, b.Len)
		default:
			m[id] = slices.Repeat([]float64{b.Fill}, b.Len)
		}
	}
	return m
}

// Outputs returns the cells of p's outputs and totals, one after another.
func (m Memory) Outputs(p *loop.Program) (cells []float64) {
	for id, b := range p.Buffers {
		if b.Role == loop.Output || b.Role == loop.Total {
			cells = append(cells, m[id]...)
		}
	}
	return cells
}

// Run runs a program in the plainest way, a lane at a time, and returns m.
// It shares no code with the back ends.
func (m Memory) Run(p *loop.Program) Memory {
	for _, s := range p.Stmts {
		m.run(s, nil)
	}
	return m
}

// run runs a statement. An opaque one has its spans moved by shifts, unless that is nil.
func (m Memory) run(s loop.Stmt, shifts []int32) {
	switch s := s.(type) {
	case *loop.Loop:
		m.loop(s)
	case *loop.Parallel:
		for _, part := range slices.Backward(s.Parts) {
			for _, inner := range part {
				m.run(inner, nil)
			}
		}
	case *loop.Each:
		at := append(slices.Clone(shifts), make([]int32, len(s.Steps)-len(shifts))...)
		for range s.Runs {
			m.run(s.First, at)
			for i, step := range s.Steps {
				at[i] += step
			}
		}
	case *loop.Call:
		cells := m.spans(s, shifts)
		s.Func.Run(cells[:len(s.Reads)], cells[len(s.Reads):])
	case *loop.Repeat:
		repeat(s, m.spans(s, shifts))
	case *loop.Product:
		cells := m.spans(s, shifts)
		product(s, cells[2], cells[0], cells[1])
	}
}

func (m Memory) spans(s loop.Stmt, shifts []int32) (cells [][]float64) {
	for a := range loop.Accesses(s) {
		var shift int32
		if shifts != nil {
			shift = shifts[len(cells)]
		}
		cells = append(cells, m[a.Buf][a.Lo+shift:a.Hi+shift])
	}
	return cells
}

func product(s *loop.Product, result, x, y []float64) {
	at := func(l loop.Layout, b, i, j int) int { return b*l.Strides[0] + i*l.Strides[1] + j*l.Strides[2] }
	clear(result)
	for b := range s.X.Dims[0] {
		for i := range s.X.Dims[1] {
			for k := range s.X.Dims[2] {
				for j := range s.Y.Dims[2] {
					result[at(s.Result, b, i, j)] += x[at(s.X, b, i, k)] * y[at(s.Y, b, k, j)]
				}
			}
		}
	}
}

// A lane is the state of a loop in one of its lanes.
type lane struct {
	row, i, number  int
	values, carried []float64
}

func (at *lane) cell(a loop.Access, displacement graph.Ref) int {
	switch {
	case a.Cells != nil:
		return int(a.Cells[at.number])
	case a.Dynamic:
		return int(a.Offsets[at.row]) + int(at.values[displacement])
	}
	return int(a.Offsets[at.row]) + at.i*int(a.Stride)
}

func (m Memory) loop(l *loop.Loop) {
	at := &lane{values: make([]float64, len(l.Body)), carried: make([]float64, len(l.Carries))}
	for row, count := range l.Counts {
		for k, c := range l.Carries {
			at.carried[k] = m[c.Init.Buf][c.Init.Offsets[row]]
		}
		for at.row, at.i = row, 0; at.i < int(count) && (!l.While || at.carried[0] != 0); at.i, at.number = at.i+1, at.number+1 {
			for r := range l.Body {
				at.values[r] = m.value(l, &l.Body[r], at)
			}
			for _, w := range l.Writes {
				write(&m[w.Buf][at.cell(w.Access, w.At)], w.Mode, at.values[w.Value])
			}
			for k, c := range l.Carries {
				at.carried[k] = at.values[c.Next]
			}
		}
		for k, c := range l.Carries {
			if c.Final.Pattern != nil {
				m[c.Final.Buf][c.Final.Offsets[row]] = at.carried[k]
			}
		}
	}
}

func (m Memory) value(l *loop.Loop, n *graph.Node, at *lane) float64 {
	switch n.Kind {
	case graph.Const:
		return n.Value()
	case graph.Carried:
		return at.carried[n.Index()]
	case graph.Load:
		a := l.Reads[n.Index()]
		if a.Buf == loop.NoBuffer {
			return float64(at.cell(a, graph.None))
		}
		return m[a.Buf][at.cell(a, n.Displacement())]
	}
	var args [prims.MaxArity]float64
	for i, a := range n.Operands() {
		args[i] = at.values[a]
	}
	return n.Op.Eval(args[0], args[1], args[2])
}

func write(cell *float64, mode loop.Mode, value float64) {
	switch {
	case mode == loop.AddTo:
		*cell += value
	case mode == loop.Store, mode == loop.MinTo && value < *cell, mode == loop.MaxTo && value > *cell:
		*cell = value
	}
}
