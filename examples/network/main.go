// Network trains a small classifier of points on three spiral arms. The loss is
// compiled once, and each step replaces its mini-batch through an ad.Data.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
)

const (
	inputs, hidden, classes = 2, 24, 3
	width                   = inputs + classes // of an example: a point, then its class as a 1 among zeros
	batchSize, steps        = 32, 1500
	rate, momentum          = 0.1, 0.9
)

// examples draws n examples.
func examples(random *rand.Rand, n int) []float64 {
	table := make([]float64, n*width)
	for i := range n {
		row, class, radius := table[i*width:], random.IntN(classes), 0.2+1.8*random.Float64()
		sin, cos := math.Sincos(2*math.Pi*float64(class)/classes + 2*radius + 0.2*random.NormFloat64())
		row[0], row[1], row[inputs+class] = radius*cos, radius*sin, 1
	}
	return table
}

type layer struct{ weights, bias ad.Param }

func newLayer(params *ad.Params, name string, in, out int) layer {
	return layer{params.Add(name+" weights", in, out), params.Add(name+" bias", out)}
}

func (l layer) apply(x, rows ad.Tensor) ad.Tensor {
	return rows.MatMul(l.weights.In(x)).Add(l.bias.In(x).BroadcastAlong(0, rows.Dim(0)))
}

type network struct {
	params        ad.Params
	first, second layer
}

func newNetwork() *network {
	n := new(network)
	n.first = newLayer(&n.params, "first", inputs, hidden)
	n.second = newLayer(&n.params, "second", hidden, classes)
	return n
}

// predict returns, for each example, the log probability that the network with
// the parameters x gives to its true class.
func (n *network) predict(x, table ad.Tensor) ad.Tensor {
	points, labels := table.Narrow(1, 0, inputs), table.Narrow(1, inputs, classes)
	return n.second.apply(x, n.first.apply(x, points).Tanh()).LogSoftmax(1).Mul(labels).Sum(1)
}

// train returns parameters found by stochastic gradient descent with momentum.
func (n *network) train(random *rand.Rand) ([]float64, error) {
	x := make([]float64, n.params.Len())
	for i := range x {
		x[i] = 0.5 * random.NormFloat64()
	}
	batch := ad.NewData(make([]float64, batchSize*width))
	loss, err := ad.CompileTensor(func(x ad.Tensor) ad.Tensor {
		return n.predict(x, batch.Tensor(x, batchSize, width)).Mean().Neg()
	}, x)
	if err != nil {
		return nil, err
	}
	defer loss.Close()

	grad, velocity := make([]float64, len(x)), make([]float64, len(x))
	for range steps {
		if err := batch.Set(examples(random, batchSize)); err != nil {
			return nil, err
		}
		if _, err := loss.Gradient(grad, x); err != nil {
			return nil, err
		}
		for i := range x {
			velocity[i] = momentum*velocity[i] - rate*grad[i]
			x[i] += velocity[i]
		}
	}
	return x, nil
}

// accuracy returns the share of new examples whose true class gets a probability
// of at least a half. Operations on constants need no tape.
func (n *network) accuracy(x []float64, random *rand.Rand) float64 {
	const count = 1000
	predicted := n.predict(ad.ConstTensor(x), ad.ConstTensor(examples(random, count), count, width))
	return predicted.Step(ad.Const(-math.Ln2).Tensor()).Mean().Scalar().Value()
}

func main() {
	n, random := newNetwork(), rand.New(rand.NewPCG(1, 2))
	x, err := n.train(random)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f%% of new points are classified correctly\n", 100*n.accuracy(x, random))
}
