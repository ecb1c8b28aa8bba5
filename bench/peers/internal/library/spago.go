package library

import (
	"github.com/nlpodyssey/spago/ag"
	"github.com/nlpodyssey/spago/mat"

	"github.com/ad/ad/bench/internal/problem"
)

// openSpago records a graph in every call, which is the only way that spago has.
func openSpago(name string, m problem.BasicModel) (Gradient, error) {
	parts, loss := partsOf(name, m), spagoLoss(name, m.Data())
	inputs := make([]mat.Tensor, len(parts))
	return func(grad, x []float64) (float64, error) {
		for i, p := range parts {
			inputs[i] = mat.NewDense[float64](mat.WithBacking(p.of(x)), mat.WithGrad(true))
		}
		y := loss(inputs)
		if err := ag.Backward(y); err != nil {
			return 0, err
		}
		clear(grad)
		for i, p := range parts {
			p.add(grad, inputs[i].Grad().Data().F64())
		}
		return y.Item().F64(), nil
	}, nil
}

func spagoVector(values []float64) mat.Tensor { return mat.NewDense[float64](mat.WithBacking(values)) }

func spagoLoss(name string, d problem.Data) func(x []mat.Tensor) mat.Tensor {
	one := mat.Scalar(1.0)
	squares := func(v mat.Tensor) mat.Tensor { return ag.Dot(v, v) }
	gather := func(v mat.Tensor) mat.Tensor { return ag.NewOperator(spagoGather{v, d.Group}).Run() }
	switch name {
	case "rosenbrock":
		hundred := mat.Scalar(100.0)
		return func(x []mat.Tensor) mat.Tensor {
			head, tail := x[0], x[1]
			a, b := ag.Sub(tail, ag.Prod(head, head)), ag.SubScalar(head, one)
			return ag.Add(ag.Prod(squares(a), hundred), squares(b))
		}
	case "logistic":
		design := mat.NewDense[float64](mat.WithShape(len(d.Y), len(d.Design)/len(d.Y)), mat.WithBacking(d.Design))
		y, linearFrom := spagoVector(d.Y), mat.Scalar(40.0)
		return func(x []mat.Tensor) mat.Tensor {
			z := ag.Mul(design, x[0])
			return ag.Sub(ag.ReduceSum(ag.SoftPlus(z, one, linearFrom)), ag.Dot(z, y))
		}
	case "hierarchical":
		y, half, minusTwo := spagoVector(d.Y), mat.Scalar(0.5), mat.Scalar(-2.0)
		level := func(residuals, logScale mat.Tensor) mat.Tensor {
			precision, n := ag.Exp(ag.Prod(logScale, minusTwo)), mat.Scalar(float64(residuals.Size()))
			return ag.Add(ag.Prod(ag.Prod(squares(residuals), precision), half), ag.Prod(logScale, n))
		}
		return func(x []mat.Tensor) mat.Tensor {
			mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3]
			return ag.Add(level(ag.SubScalar(theta, mu), logTau), level(ag.Sub(gather(theta), y), logSigma))
		}
	default:
		y, t := spagoVector(d.Y), spagoVector(d.T)
		return func(x []mat.Tensor) mat.Tensor {
			rate, amplitude := x[0], x[1]
			return squares(ag.Sub(ag.Prod(gather(amplitude), ag.Exp(ag.ProdScalar(t, ag.Neg(rate)))), y))
		}
	}
}

// spagoGather is an operator that spago lacks. It spares a product with a one-hot matrix.
type spagoGather struct {
	from    mat.Tensor
	indices []int
}

func (o spagoGather) Operands() []mat.Tensor { return []mat.Tensor{o.from} }

func (o spagoGather) Forward() (mat.Tensor, error) {
	from, out := o.from.Value().Data().F64(), make([]float64, len(o.indices))
	for i, j := range o.indices {
		out[i] = from[j]
	}
	return spagoVector(out), nil
}

func (o spagoGather) Backward(adjoint mat.Tensor) error {
	d, sums := adjoint.Data().F64(), make([]float64, o.from.Size())
	for i, j := range o.indices {
		sums[j] += d[i]
	}
	o.from.AccGrad(spagoVector(sums))
	return nil
}
