package library

import (
	"slices"

	g "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/ad/ad/bench/internal/problem"
)

// openGorgonia differentiates a graph symbolically, and runs it on a tape machine.
func openGorgonia(name string, m problem.BasicModel) (Gradient, error) {
	graph, parts := g.NewGraph(), partsOf(name, m)
	var inputs []*g.Node
	for i, p := range parts {
		named := g.WithName(string(rune('a' + i)))
		if p.len() > 1 {
			inputs = append(inputs, g.NewVector(graph, g.Float64, named, g.WithShape(p.len()), g.WithInit(g.Zeroes())))
		} else {
			inputs = append(inputs, g.NewScalar(graph, g.Float64, named, g.WithValue(0.0)))
		}
	}
	loss := gorgoniaLoss(name, m.Data(), inputs)
	gradients, err := g.Grad(loss, inputs...)
	if err != nil {
		return nil, err
	}
	results := make([]g.Value, len(parts)+1)
	var reads []*g.Node
	for i, n := range append(gradients, loss) {
		reads = append(reads, g.Read(n, &results[i]))
	}
	// The whole graph has derivatives by the data as well.
	machine := g.NewTapeMachine(graph.SubgraphRoots(reads...))

	return func(grad, x []float64) (float64, error) {
		for i, p := range parts {
			copy(gorgoniaCells(inputs[i].Value()), p.of(x))
			if p.len() == 1 {
				if err := g.Let(inputs[i], x[p.from]); err != nil {
					return 0, err
				}
			}
		}
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			return 0, err
		}
		clear(grad)
		for i, p := range parts {
			p.add(grad, gorgoniaCells(results[i]))
		}
		return gorgoniaCells(results[len(parts)])[0], nil
	}, nil
}

// gorgoniaCells returns the memory of a vector, or a copy of a scalar.
func gorgoniaCells(v g.Value) []float64 {
	if cells, ok := v.Data().([]float64); ok {
		return cells
	}
	return []float64{v.Data().(float64)}
}

func gorgoniaLoss(name string, d problem.Data, x []*g.Node) *g.Node {
	must := g.Must
	constant := func(name string, values []float64, shape ...int) *g.Node {
		t := tensor.New(tensor.WithShape(shape...), tensor.WithBacking(slices.Clone(values)))
		return g.NodeFromAny(x[0].Graph(), t, g.WithName(name))
	}
	scale := func(v *g.Node, c float64) *g.Node { return must(g.Mul(v, g.NewConstant(c))) }
	squares := func(v *g.Node) *g.Node { return must(g.Sum(must(g.Square(v)))) }
	rows := len(d.Y)
	// ByIndices gives a wrong gradient here, so groups are picked by a one-hot matrix.
	gather := func(v *g.Node) *g.Node {
		n := v.Shape()[0]
		oneHot := make([]float64, rows*n)
		for i, group := range d.Group {
			oneHot[i*n+group] = 1
		}
		return must(g.Mul(constant("groups", oneHot, rows, n), v))
	}
	switch name {
	case "rosenbrock":
		head, tail := x[0], x[1]
		a, b := must(g.Sub(tail, must(g.Square(head)))), must(g.Sub(head, g.NewConstant(1.0)))
		return must(g.Add(scale(squares(a), 100), squares(b)))
	case "logistic":
		z := must(g.Mul(constant("design", d.Design, rows, x[0].Shape()[0]), x[0]))
		return must(g.Sub(must(g.Sum(must(g.Softplus(z)))), must(g.Mul(z, constant("y", d.Y, rows)))))
	case "hierarchical":
		mu, logTau, logSigma, theta := x[0], x[1], x[2], x[3]
		level := func(residuals, logScale *g.Node) *g.Node {
			precision := must(g.Exp(scale(logScale, -2)))
			return must(g.Add(scale(must(g.Mul(squares(residuals), precision)), 0.5), scale(logScale, float64(residuals.Shape()[0]))))
		}
		between, within := must(g.Sub(theta, mu)), must(g.Sub(gather(theta), constant("y", d.Y, rows)))
		return must(g.Add(level(between, logTau), level(within, logSigma)))
	default:
		rate, amplitude := x[0], x[1]
		kept := must(g.Exp(must(g.Mul(constant("t", d.T, rows), must(g.Neg(rate))))))
		return squares(must(g.Sub(must(g.HadamardProd(gather(amplitude), kept)), constant("y", d.Y, rows))))
	}
}
