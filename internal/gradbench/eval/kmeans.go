package eval

import (
	"math"

	"github.com/ad/ad"
)

var kmeans = Eval{
	Name: "kmeans", Primal: "cost", Derivatives: []string{"dir"},
	prepare: prepareKMeans,
	workloads: func() (all []Workload) {
		for _, k := range []int{10, 100, 1000} {
			for _, n := range []int{1000, 10000} {
				for _, d := range []int{8, 16} {
					all = append(all, workload(k == 100 && n == 10000 && d == 8, func(g generator) fields {
						points := g.uniformMatrix(n, d)
						return fields{"points": points, "centroids": matrix{k, d, points.data[(n-k)*d:]}}
					}, "k=%d,n=%d,d=%d", k, n, d))
				}
			}
		}
		return all
	},
}

// A clustering holds the points of a kmeans input.
type clustering struct{ points matrix }

func prepareKMeans(t *Task, in *object) error {
	c := clustering{in.matrix("points", free, free)}
	centroids := in.matrix("centroids", free, c.points.cols)
	if in.err != nil {
		return in.err
	}
	err := t.reserve(4*floatBytes, c.points.rows, centroids.rows) // the distances in a trace
	if t.eager() {
		err = t.reserve(3*nestedBytes, len(c.points.data))
	}
	if err != nil {
		return err
	}
	x := centroids.data
	if t.primal {
		return t.objective(c.cost, c.costTensor, x)
	}

	step := make([]float64, len(x))
	if t.eager() {
		tape := t.newTape()
		t.run = func() error { return c.recordStep(tape, step, x) }
	} else {
		err = t.values(step, nil, c.stepTensor, x)
	}
	t.output = func() any { return matrix{centroids.rows, centroids.cols, step} }
	return err
}

// cost records only the least distance of each point, as the others have no derivative.
func (c clustering) cost(centroids []ad.Var) (sum ad.Var) {
	d, values := c.points.cols, make([]float64, len(centroids))
	storeValues(values, centroids)
	for i := range c.points.rows {
		point := c.points.row(i)
		for j, x := range centroids[nearest(point, values):][:d] {
			sum = sum.Add(x.AddConst(-point[j]).Square())
		}
	}
	return sum
}

// nearest returns where the centroid nearest to a point starts.
func nearest(point, centroids []float64) (best int) {
	least := math.Inf(1)
	for at := 0; at < len(centroids); at += len(point) {
		distance := 0.0
		for j, x := range centroids[at:][:len(point)] {
			distance += (x - point[j]) * (x - point[j])
		}
		if distance < least {
			best, least = at, distance
		}
	}
	return best
}

// recordStep is stepTensor on a tape: the gradient of the sum of the gradient is
// the Hessian times ones.
func (c clustering) recordStep(tape *ad.Tape, step, x []float64) error {
	curvature := make([]float64, len(x))
	_, err := tape.Gradient(curvature, func(x []ad.Var) ad.Var {
		grad := ad.Grad(c.cost, x)
		storeValues(step, grad)
		return ad.Sum(grad)
	}, x)
	for i := range step {
		step[i] /= curvature[i]
	}
	return err
}

func (c clustering) costTensor(x ad.Tensor) ad.Tensor {
	n, d := c.points.rows, c.points.cols
	k := x.Len() / d
	centroids := x.Reshape(k, d)
	return ad.MapRows(func(rows []ad.Tensor) ad.Tensor {
		return centroids.Sub(rows[0].BroadcastAlong(0, k)).Square().Sum(1).Least()
	}, ad.ConstTensor(c.points.data, n, d)).Sum()
}

// stepTensor returns the gradient over the product of the Hessian with ones.
func (c clustering) stepTensor(x ad.Tensor) ad.Tensor {
	grad, curvature := ad.TensorTangent(func(x ad.Tensor) ad.Tensor { return ad.TensorGrad(c.costTensor, x) }, x, x.OnesLike())
	return grad.Div(curvature)
}
