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

	seed, product []float64 // scratch
	ys            []Var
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
	}
	return p.slow.tape.r
}

// A forward pass runs the function again in a nest, and costs about so many sweeps.
const forwardCost = 32

// evaluate answers a request with the given versions of data, and the current
// ones of the others. A sparse request needs a scheme for the path that it takes.
func (p *Program) evaluate(q *request, pins []pin, scheme *sparse.Scheme) (err error) {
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
		e.seed = append(e.seed[:0], q.seed...)
		p.push(q, e.result)
	case transposeVecPlan, hessianVecPlan:
		e.ys = p.record(q).Vars(e.ys[:0])
		e.pull(q.op, e.result, q.seed)
	case jacobianPlan, hessianPlan:
		dense := denseScheme(q.kind, p.outputs, p.inputs)
		if dense.Rows <= forwardCost*dense.Cols {
			dense = sparse.Dense(dense.Rows, dense.Cols, true)
		}
		p.evaluateMatrix(q, &dense)
	default:
		p.evaluateMatrix(q, scheme)
	}
	return nil
}

func (p *Program) evaluateMatrix(q *request, s *sparse.Scheme) {
	e := &p.slow.eager
	e.ys, e.result = p.record(q).Vars(e.ys[:0]), resize(e.result, s.Len())
	reverse := s.ByRows || q.kind.isSecondOrder()
	if e.seed, e.product = resize(e.seed, s.Cols), resize(e.product, s.Rows); reverse {
		e.seed, e.product = resize(e.seed, s.Rows), resize(e.product, s.Cols)
	}
	clear(e.seed)
	for d := range s.Directions {
		if s.Mark(e.seed, d, 1); reverse {
			e.pull(q.op, e.product, e.seed)
		} else {
			p.push(q, e.product)
		}
		s.Mark(e.seed, d, 0)
		s.Recover(e.result, d, e.product)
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

// push stores in dst the derivative of the results along the seed.
func (p *Program) push(q *request, dst []float64) {
	e, op := &p.slow.eager, q.op
	dy := p.recordAs(q, &function{tensor: func(x Tensor) Tensor {
		v, cells := e.tape.r.newInert(op, len(e.seed))
		copy(cells, e.seed)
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
