package program

import (
	"slices"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/sparse"
)

// An evaluation is the tape's answer to a request. It is kept apart from the
// caller's slices, which an error must leave as they were.
type evaluation struct {
	values, derivatives []float64
	pattern             *sparse.Pattern // of the derivatives, if they are sparse
	data                []data.Version  // that the answer is for
	path                uint64
	merged              bool // in any run so far

	dense           [kindCount]*sparse.Batches // how the tape makes up a Jacobian and a Hessian
	seeds, products []float64                  // scratch
	sweeper         sparse.Sweeper
	memos           [kindCount]sparseMemo
}

// deliver hands the answer over, and returns the first value if there is one.
func (e *evaluation) deliver(y, dst []float64) float64 {
	copy(y, e.values)
	copy(dst, e.derivatives)
	if len(e.values) == 0 {
		return 0
	}
	return e.values[0]
}

// unitSeed makes a pull give the gradient.
var unitSeed = []float64{1}

// evaluate answers a request on the tape, with the given versions of data, or if
// nil with those of the request. A sparse request may be given its pattern.
func (p *Program) evaluate(q *Request, seen []data.Version, pattern *sparse.Pattern) (err error) {
	defer fault.Catch(&err)
	e := &p.fallback.evaluation
	if seen == nil {
		seen = q.data.Versions()
	}
	e.data, e.derivatives = append(e.data[:0], seen...), resize(e.derivatives, len(q.Dst))
	p.onTape(func() { p.evaluateKind(q, pattern) })
	for _, v := range e.data {
		if q.pinsUpTo > 0 && v.Holder.ID <= q.pinsUpTo {
			q.data.Put(v)
		}
	}
	return nil
}

func (p *Program) evaluateKind(q *Request, pattern *sparse.Pattern) {
	e := &p.fallback.evaluation
	switch q.Kind {
	case Values:
		p.record(q)
	case Gradient:
		p.record(q)
		p.function.Pull(q.Op, e.derivatives, unitSeed)
	case JacobianVec:
		p.push(q, e.derivatives, q.Seed)
	case TransposeVec, HessianVec:
		p.record(q)
		p.function.Pull(q.Op, e.derivatives, q.Seed)
	case Jacobian, Hessian, WeightedHessian:
		p.evaluateMatrix(q, p.denseMatrix(q.Kind))
	default:
		p.evaluateSparse(q, pattern)
	}
}

// forwardCost is about how many pulls a push costs, as it runs the function again.
const forwardCost = 32

func (p *Program) denseMatrix(kind Kind) *sparse.Batches {
	m := &p.fallback.dense[kind]
	if *m == nil {
		s := denseScheme(kind, p.Outputs, p.Inputs)
		*m = sparse.Dense(s.Rows, s.Cols, s.Rows/forwardCost <= s.Cols).InBatches(1)
	}
	return *m
}

func (p *Program) evaluateMatrix(q *Request, m *sparse.Batches) {
	e := &p.fallback.evaluation
	p.record(q)
	e.derivatives = resize(e.derivatives, m.Len())
	e.seeds, e.products = resize(e.seeds, m.Width*m.SeedLen), resize(e.products, m.Width*m.ProductLen)
	clear(e.seeds)
	for batch := range m.Count {
		m.Mark(e.seeds, batch, 1)
		for k := range m.Size(batch) {
			seed, product := e.seeds[k*m.SeedLen:][:m.SeedLen], e.products[k*m.ProductLen:][:m.ProductLen]
			switch {
			case m.ByRows || kinds[q.Kind].secondOrder:
				p.function.Pull(q.Op, product, seed)
			case m.Bordered:
				p.function.Pull(q.Op, product[m.Rows:], seed[m.Cols:])
				p.push(q, product[:m.Rows], seed[:m.Cols])
				p.record(q) // for the next pull
			default:
				p.push(q, product, seed)
			}
		}
		m.Mark(e.seeds, batch, 0)
		m.Recover(e.derivatives, batch, e.products)
	}
}

// record puts the function on the tape, or for a request of the second order,
// its gradient.
func (p *Program) record(q *Request) {
	e := &p.fallback.evaluation
	if e.values = e.values[:0]; kinds[q.Kind].secondOrder {
		e.note(p.function.RecordGradient(e.point(q), q.weights()))
	} else {
		e.values = append(e.values, e.note(p.function.Record(e.point(q)))...)
	}
}

// push stores in dst the derivative of the results along seed.
func (p *Program) push(q *Request, dst, seed []float64) {
	e := &p.fallback.evaluation
	copy(dst, e.note(p.function.Push(e.point(q), seed)))
}

// point returns the point of a request, with the data that its earlier runs saw.
func (e *evaluation) point(q *Request) Point { return Point{q.Op, q.X, e.data} }

// note keeps the data and the path of a run, and returns its values.
func (e *evaluation) note(o Outcome) []float64 {
	e.data, e.path, e.merged = append(e.data[:0], o.Data...), o.Path, e.merged || o.Merged
	return o.Values
}

// resize returns a slice of length n, reusing s if it can. The contents are arbitrary.
func resize(s []float64, n int) []float64 { return slices.Grow(s[:0], n)[:n] }
