package adtest

import (
	"fmt"
	"slices"

	"github.com/ad/ad"
)

// These are the ends of a stream.
var streamConstructs = []construct{
	{"Collect", 3, mayTensor, func(g *generator) value {
		s := g.stream(1 + g.intn(2))
		return s.end(g, s.shape[:1], "Collect()",
			func(_ *frame, column []tuple, _ int) []tuple { return column },
			func(_ *frame, s ad.Stream) ad.Tensor { return s.Collect() })
	}},
	{"Reduce", 4, mayTensor, (*generator).streamReduce},
	{"Scan", 3, mayTensor, (*generator).scan},
	{"Scatter", 5, mayTensor, (*generator).scatter},
	{"Histogram", 4, mayTensor, (*generator).histogram},
}

// A tuple is an element of a stream.
type tuple = []num

// An operator is associative. It may use the captured variable c. It has either
// each, for components apart, or whole.
type operator struct {
	name    string
	neutral []float64
	each    func(a, b, c num) num
	whole   func(a, b tuple) tuple
}

// The neutral element only has to be returned, so it is finite even for min and max.
var operators = []operator{
	{"plus", []float64{0}, func(a, b, _ num) num { return a.add(b) }, nil},
	{"two sums", []float64{0, 0}, func(a, b, _ num) num { return b.add(a) }, nil},
	{"times", []float64{1}, func(a, b, _ num) num { return a.mul(b) }, nil},
	{"min", []float64{9}, func(a, b, _ num) num { return a.min(b) }, nil},
	{"max", []float64{-9}, func(a, b, _ num) num { return a.max(b) }, nil},
	{"last max", []float64{-9}, func(a, b, _ num) num { return b.max(a) }, nil},
	{"first", []float64{0}, func(a, _, _ num) num { return a }, nil},
	{"last", []float64{0}, func(_, b, _ num) num { return b }, nil},
	{"capturing", []float64{0}, func(a, b, c num) num { return a.add(b).add(c.mul(a).mul(b)) }, nil},
	{"range", []float64{9, -9}, nil, func(a, b tuple) tuple { return tuple{a[0].min(b[0]), a[1].max(b[1])} }},
	{"mixed", []float64{0, -9, 1}, nil, func(a, b tuple) tuple { return tuple{a[0].add(b[0]), a[1].max(b[1]), a[2].mul(b[2])} }},
	{"linear", []float64{1, 0}, nil, func(a, b tuple) tuple { return tuple{a[0].mul(b[0]), a[1].mul(b[0]).add(b[1])} }},
	{"matrix", []float64{1, 0, 0, 1}, nil, func(a, b tuple) tuple {
		return tabulate(4, func(i int) num { return a[i&2].mul(b[i&1]).add(a[i|1].mul(b[i|2])) })
	}},
}

// A boundOperator is an operator and what it captures.
type boundOperator struct {
	operator
	captured value
}

func (g *generator) operator() boundOperator {
	op := boundOperator{pick(g, operators...), g.earlier()}
	g.used[op.name] = true
	return op
}

func (op boundOperator) String() string {
	return fmt.Sprintf("%s with c = %v[0]", op.name, op.captured)
}

func (op boundOperator) in(f *frame) func(a, b tuple) tuple {
	if op.whole != nil {
		return op.whole
	}
	c := f.at(op.captured)[0]
	return func(a, b tuple) tuple { return tabulate(len(a), func(k int) num { return op.each(a[k], b[k], c) }) }
}

func (op boundOperator) onVars(f *frame) func(a, b ad.Var) ad.Var {
	combine := op.in(f)
	return func(a, b ad.Var) ad.Var { return combine(tuple{ofVar(a)}, tuple{ofVar(b)})[0].variable }
}

func (op boundOperator) onTuples(f *frame) func(y, a, b []ad.Var) {
	combine := op.in(f)
	return func(y, a, b []ad.Var) { copy(y, vars(combine(ofVars(a), ofVars(b)))) }
}

// A stream is a source and some maps.
type stream struct {
	over  []value // none for Range
	shape []int
	maps  []streamMap
	width int
}

// A streamMap gives a component for each expression. Their variables are the
// components that it is given, a captured variable, and an element that it takes.
type streamMap struct {
	results         []expression
	captured, table value
	position        *expression // nil if it takes nothing
	branches        bool        // its first result passes through an if
}

func (g *generator) stream(width int) stream {
	s := stream{width: 1}
	if g.oneIn(8) {
		s.shape = []int{g.extent(0)}
	} else {
		s.over = []value{g.any(1, 2)}
		s.shape, s.width = s.over[0].shape, pick(g, width, width, width, 1+g.intn(3))
		for len(s.over) < s.width {
			s.over = append(s.over, g.operand(s.shape...))
		}
	}
	for left := pick(g, 0, 1, 0, 1, 0, 2, 0, g.extent(0)%10); left > 0 || s.width != width; left-- {
		m, variables := streamMap{captured: g.earlier(), table: g.earlier(), branches: g.can(mayCall) && g.oneIn(6)}, s.width+1
		if g.oneIn(4) {
			position := g.position(m.table)
			m.position, variables = &position, variables+1
		}
		if s.width = width; left > 1 {
			s.width = 1 + g.intn(2)
		}
		m.results = tabulate(s.width, func(int) expression { return g.expression(pick(g, 1, 0, 1, 2), variables, mayCompare) })
		s.maps = append(s.maps, m)
	}
	return s
}

func (m streamMap) String() string {
	text := fmt.Sprintf("Map(%v of the element, %v[0]", mapped(m.results, func(e expression) string { return e.text }), m.captured)
	if m.position != nil {
		text += fmt.Sprintf(", %v at the %s of a", m.table, m.position.text)
	}
	if m.branches {
		text += ", with an if"
	}
	return text + ")"
}

// in returns the map as a function, for the body of a stream if traced is set.
func (m streamMap) in(f *frame, traced bool) func(tuple) tuple {
	c := f.at(m.captured)[0]
	return func(e tuple) tuple {
		v := append(slices.Clone(e), c)
		if m.position != nil {
			v = append(v, f.take(m.table, m.position.eval(e, 0)))
		}
		out := mapped(m.results, func(r expression) num { return r.eval(v, 0) })
		if m.branches && traced {
			out[0] = branch(e[0], out[0], 0.8)
		} else if m.branches {
			out[0] = merged(e[0], out[0], 0.8)
		}
		return out
	}
}

func (s stream) columns() int { return product(s.shape[1:]) }

// shapeOf returns the shape of a result that has the given extent, or none, for its rows.
func (s stream) shapeOf(rows []int) []int {
	if s.width > 1 {
		return slices.Concat([]int{s.width}, rows, s.shape[1:])
	}
	return slices.Concat(rows, s.shape[1:])
}

func (s stream) elements(f *frame) []tuple {
	parts := mapped(s.over, f.at)
	if len(parts) == 0 {
		parts = [][]num{tabulate(s.shape[0], func(i int) num { return f.kind.like(float64(i)) })}
	}
	out := tabulate(product(s.shape), func(i int) tuple { return mapped(parts, func(x []num) num { return x[i] }) })
	for _, m := range s.maps {
		out = mapped(out, m.in(f, false))
	}
	return out
}

func (s stream) open(f *frame) ad.Stream {
	out := ad.Range(s.shape[0])
	if len(s.over) > 0 {
		out = ad.Over(mapped(s.over, f.tensor)...)
	}
	for _, m := range s.maps {
		if body := m.in(f, true); len(m.results) == 1 {
			out = out.Map(func(e []ad.Var) ad.Var { return body(ofVars(e))[0].variable })
		} else {
			out = out.MapTuple(len(m.results), vectorFunc(body))
		}
	}
	return out
}

// end adds the step that ends a stream. The function scalars does so for column j.
func (s stream) end(g *generator, rows []int, text string, scalars func(f *frame, column []tuple, j int) []tuple, tensor func(*frame, ad.Stream) ad.Tensor) value {
	source, columns := fmt.Sprint("Over", s.over), s.columns()
	if len(s.over) == 0 {
		source = fmt.Sprint("Range", s.shape)
	}
	return g.step(s.shapeOf(rows), fmt.Sprintf("%s.%v.%s", source, s.maps, text), func(f *frame) []num {
		elements, n := s.elements(f), product(rows)
		results := tabulate(columns, func(j int) []tuple {
			return scalars(f, tabulate(s.shape[0], func(i int) tuple { return elements[i*columns+j] }), j)
		})
		return tabulate(s.width*n*columns, func(i int) num { return results[i%columns][i/columns%n][i/columns/n] })
	}, func(f *frame) ad.Tensor { return tensor(f, s.open(f)) })
}

func scanned(column []tuple, combine func(a, b tuple) tuple) []tuple {
	for i := 1; i < len(column); i++ {
		column[i] = combine(column[i-1], column[i])
	}
	return column
}

func (g *generator) streamReduce() value {
	op := g.operator()
	return g.stream(len(op.neutral)).end(g, nil, fmt.Sprintf("Reduce(%v)", op), func(f *frame, column []tuple, _ int) []tuple {
		if len(column) == 0 {
			return []tuple{mapped(op.neutral, f.kind.like)}
		}
		return scanned(column, op.in(f))[len(column)-1:]
	}, func(f *frame, s ad.Stream) ad.Tensor {
		if op.each != nil {
			return s.Reduce(op.onVars(f), op.neutral[0])
		}
		return s.ReduceTuple(op.onTuples(f), op.neutral...)
	})
}

func (g *generator) scan() value {
	op := g.operator()
	s := g.stream(len(op.neutral))
	return s.end(g, s.shape[:1], fmt.Sprintf("Scan(%v)", op),
		func(f *frame, column []tuple, _ int) []tuple { return scanned(column, op.in(f)) },
		func(f *frame, s ad.Stream) ad.Tensor {
			if op.each != nil {
				return s.Scan(op.onVars(f))
			}
			return s.ScanTuple(op.onTuples(f))
		})
}

// binned ends a stream by combining its elements into the rows of a destination.
func (g *generator) binned(s stream, text string, combine func(*frame) func(a, b tuple) tuple, tensor func(f *frame, s ad.Stream, dest ad.Tensor, indices []int) ad.Tensor) value {
	bins, columns := pick(g, s.shape[0], min(g.extent(0), s.shape[0]+3)), s.columns()
	dest, indices := g.operand(s.shapeOf([]int{bins})...), g.indices(s.shape[0], max(bins, 1))
	if len(s.over) > 0 && slices.Equal(s.over[0].shape, dest.shape) && g.oneIn(3) {
		dest = s.over[0]
	}
	if g.oneIn(3) { // some out of range, at both ends
		indices = mapped(g.indices(s.shape[0], bins+2), func(k int) int { return k - 1 })
	}
	return s.end(g, []int{bins}, fmt.Sprintf("%s into %v at %v", text, dest, indices), func(f *frame, column []tuple, j int) []tuple {
		all, op := f.at(dest), combine(f)
		out := tabulate(bins, func(i int) tuple { return tabulate(s.width, func(k int) num { return all[(k*bins+i)*columns+j] }) })
		for i, k := range indices {
			if k >= 0 && k < bins {
				out[k] = op(out[k], column[i])
			}
		}
		return out
	}, func(f *frame, s ad.Stream) ad.Tensor { return tensor(f, s, f.tensor(dest), indices) })
}

func (g *generator) scatter() value {
	return g.binned(g.stream(pick(g, 1, 1, 2)), "Scatter",
		func(*frame) func(a, b tuple) tuple { return func(_, b tuple) tuple { return b } },
		func(_ *frame, s ad.Stream, dest ad.Tensor, indices []int) ad.Tensor { return s.Scatter(dest, indices) })
}

func (g *generator) histogram() value {
	op := g.operator()
	return g.binned(g.stream(len(op.neutral)), fmt.Sprintf("Histogram(%v)", op), op.in, func(f *frame, s ad.Stream, dest ad.Tensor, indices []int) ad.Tensor {
		if op.each != nil {
			return s.Histogram(op.onVars(f), dest, indices)
		}
		return s.HistogramTuple(op.onTuples(f), dest, indices)
	})
}
