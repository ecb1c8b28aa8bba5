package ad

import (
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/sparse"
)

// An eager answers a program's requests on a tape.
type eager struct {
	tape           *Tape
	pins           []pin     // the data that the answer is for
	values, result []float64 // the answer

	dense           [2]*sparse.Batches // of the Jacobian and the Hessian
	seeds, products []float64          // scratch
	ys              []Var
}

// deliver hands the answer over, and returns the first value if there is one.
func (e *eager) deliver(q *request, dst []float64) float64 {
	copy(q.y, e.values)
	copy(dst, e.result)
	if len(e.values) == 0 {
		return 0
	}
	return e.values[0]
}

func (p *Program) slowTape() *recorder {
	if p.slow.tape == nil {
		p.slow.tape = NewTape(WithMaxBytes(p.config.maxBytes))
		p.slow.tape.r.comparable = true
		p.slow.tape.r.plans.Interpret = p.config.interpret
	}
	return p.slow.tape.r
}

// A forward pass runs the function again in a nest, and costs about so many sweeps.
const forwardCost = 32

// evaluate answers a request with the given versions of data, and the current
// ones of the others. A sparse request needs the matrix of the path that it takes.
func (p *Program) evaluate(q *request, pins []pin, matrix *sparse.Batches) (err error) {
	defer fault.Catch(&err)
	e, r := &p.slow.eager, p.slowTape()
	e.pins, e.result = versions(e.pins[:0], pins), resize(e.result, len(q.dst))
	switch q.kind {
	case valuePlan:
		p.record(q)
	case gradientPlan:
		y := p.record(q)
		r.gradient(q.op, e.result, y.scalar(q.op))
	case jacobianVecPlan:
		p.push(q, e.result, q.seed)
	case transposeVecPlan, hessianVecPlan:
		e.ys = p.record(q).Vars(e.ys[:0])
		e.pull(q.op, e.result, q.seed)
	case jacobianPlan, hessianPlan:
		p.evaluateMatrix(q, p.denseMatrix(q.kind))
	default:
		p.evaluateMatrix(q, matrix)
	}
	return nil
}

func (p *Program) denseMatrix(kind planKind) *sparse.Batches {
	m := &p.slow.dense[kind-jacobianPlan]
	if *m == nil {
		s := denseScheme(kind, p.outputs, p.inputs)
		*m = sparse.Dense(s.Rows, s.Cols, s.Rows/forwardCost <= s.Cols).InBatches(1)
	}
	return *m
}

func (p *Program) evaluateMatrix(q *request, m *sparse.Batches) {
	e := &p.slow.eager
	e.ys, e.result = p.record(q).Vars(e.ys[:0]), resize(e.result, m.Len())
	e.seeds, e.products = resize(e.seeds, m.Width*m.SeedLen), resize(e.products, m.Width*m.ProductLen)
	clear(e.seeds)
	for batch := range m.Count {
		m.Mark(e.seeds, batch, 1)
		for k := range m.Size(batch) {
			seed, product := e.seeds[k*m.SeedLen:][:m.SeedLen], e.products[k*m.ProductLen:][:m.ProductLen]
			if m.ByRows || q.kind.isSecondOrder() {
				e.pull(q.op, product, seed)
			} else {
				p.push(q, product, seed)
			}
		}
		m.Mark(e.seeds, batch, 0)
		m.Recover(e.result, batch, e.products)
	}
}

// record records the function and returns its results, or for a request of the
// second order, its gradient.
func (p *Program) record(q *request) Tensor {
	e, op := &p.slow.eager, q.op
	if q.kind.isSecondOrder() {
		e.values = e.values[:0]
		return p.recordAs(q, &function{tensor: func(x Tensor) Tensor { return TensorGrad(p.ofTensor(op), x) }})
	}
	y := p.recordAs(q, &p.f)
	must(p.checkOutputs(op, y.Len()))
	e.values = unobserved(e.values[:0], op, y)
	return y
}

// recordAs records f, which sees the same data as earlier passes for the request.
func (p *Program) recordAs(q *request, f *function) Tensor {
	e := &p.slow.eager
	y := f.record(e.tape.r, q.op, q.x, e.pins)
	e.pins = versions(e.pins[:0], e.tape.r.pins)
	return y
}

// pull stores in dst the derivative of the product of seed and e.ys.
func (e *eager) pull(op string, dst, seed []float64) {
	e.tape.r.backward(op, e.ys, seed)
	copy(dst, e.tape.r.tape.Adjoints())
	runtime.KeepAlive(e.tape)
}

// push stores in dst the derivative of the results along seed.
func (p *Program) push(q *request, dst, seed []float64) {
	e, op := &p.slow.eager, q.op
	dy := p.recordAs(q, &function{tensor: func(x Tensor) Tensor {
		v, cells := e.tape.r.newInert(op, len(seed))
		copy(cells, seed)
		_, dy := TensorTangent(p.ofTensor(op), x, v)
		return dy
	}})
	unobserved(dst[:0], op, dy)
}

// ofTensor returns the function as one of a tensor in a nest.
func (p *Program) ofTensor(op string) TensorFunc {
	return func(x Tensor) (y Tensor) {
		if r := x.v.r; p.f.tensor != nil {
			y = p.f.tensor(x)
		} else {
			r.inputs = x.Vars(r.inputs[:0])
			y = p.f.callOnInputs(r)
		}
		must(p.checkOutputs(op, y.Len()))
		return y
	}
}

func (p *Program) checkOutputs(op string, n int) error {
	if n != p.outputs {
		return fault.New(op, ErrShape, "the function has %d results here, and had %d where it was compiled", n, p.outputs)
	}
	return nil
}
