package library

import (
	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	g "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"

	"github.com/ad/ad/bench/internal/problem"
)

// openGomlx compiles a graph for the pure-Go back end, and reuses its buffers.
func openGomlx(name string, m problem.BasicModel) (Gradient, error) {
	backend, err := simplego.New("ops_sequential")
	if err != nil {
		return nil, err
	}
	graph, parts := g.NewGraph(backend, name), partsOf(name, m)
	var inputs []*g.Node
	var arguments []any
	for i, p := range parts {
		shape := shapes.Make(dtypes.Float64)
		if p.len() > 1 {
			shape = shapes.Make(dtypes.Float64, p.len())
		}
		inputs = append(inputs, g.Parameter(graph, string(rune('a'+i)), shape))
		arguments = append(arguments, tensors.FromShape(shape))
	}
	loss := gomlxLoss(name, m.Data(), inputs)
	graph.Compile(append(g.Gradient(loss, inputs...), loss)...)

	return func(grad, x []float64) (float64, error) {
		for i, p := range parts {
			if err := tensors.AssignFlatData(arguments[i].(*tensors.Tensor), p.of(x)); err != nil {
				return 0, err
			}
		}
		results := graph.Run(arguments...)
		clear(grad)
		for i, p := range parts {
			tensors.MustConstFlatData(results[i], func(d []float64) { p.add(grad, d) })
		}
		value := tensors.ToScalar[float64](results[len(parts)])
		for _, r := range results {
			r.MustFinalizeAll()
		}
		return value, nil
	}, nil
}

func gomlxLoss(name string, d problem.Data, x []*g.Node) *g.Node {
	constant := func(values []float64) *g.Node { return g.Const(x[0].Graph(), values) }
	squares := func(v *g.Node) *g.Node { return g.ReduceAllSum(g.Square(v)) }
	gather := func(v *g.Node) *g.Node {
		return g.Gather(v, g.Reshape(g.Const(v.Graph(), d.Group), len(d.Group), 1))
	}
	switch name {
	case "rosenbrock":
		head, tail := x[0], x[1]
		return g.Add(g.MulScalar(squares(g.Sub(tail, g.Square(head))), 100), squares(g.AddScalar(head, -1)))
	case "logistic":
		design := g.Const(x[0].Graph(), tensors.FromFlatDataAndDimensions(d.Design, len(d.Y), x[0].Shape().Size()))
		z := g.MatMul(design, x[0])
		return g.ReduceAllSum(g.Sub(g.Softplus(z), g.Mul(z, constant(d.Y))))
	case "hierarchical":
		mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3]
		level := func(residuals, logScale *g.Node) *g.Node {
			precision := g.Exp(g.MulScalar(logScale, -2))
			return g.Add(g.MulScalar(g.Mul(squares(residuals), precision), 0.5), g.MulScalar(logScale, residuals.Shape().Size()))
		}
		return g.Add(level(g.Sub(theta, mu), logTau), level(g.Sub(gather(theta), constant(d.Y)), logSigma))
	default:
		rate, amplitude := x[0], x[1]
		return squares(g.Sub(g.Mul(gather(amplitude), g.Exp(g.Mul(constant(d.T), g.Neg(rate)))), constant(d.Y)))
	}
}
