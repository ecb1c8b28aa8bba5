package eval

import (
	"cmp"
	"math"
	"slices"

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

// A clustering is a kmeans input. Only the least distance of a point has a
// derivative, so both engines first search for it, and differentiate that alone.
type clustering struct{ points, centroids matrix }

func prepareKMeans(t *Task, in *object) error {
	c := clustering{points: in.matrix("points", free, free)}
	c.centroids = in.matrix("centroids", free, c.points.cols)
	if in.err != nil {
		return in.err
	}
	derive := c.compile
	if t.eager() {
		derive = c.record
	}
	x := c.centroids.data
	cost, step, curvature := new(0.0), make([]float64, len(x)), make([]float64, len(x))
	run, err := derive(t, cost, step, curvature)
	if t.primal {
		t.run, t.output = run, func() any { return *cost }
		return err
	}
	t.run = func() error {
		err := run()
		for i := range step {
			step[i] /= curvature[i]
		}
		return err
	}
	t.output = func() any { return matrix{c.centroids.rows, c.centroids.cols, step} }
	return err
}

// record returns a function that stores either the cost, or its gradient and the
// product of its Hessian with ones. That is the gradient of the gradient's sum.
func (c clustering) record(t *Task, cost *float64, grad, curvature []float64) (func() error, error) {
	if t.primal {
		x := constants(c.centroids.data)
		return func() error { *cost = c.cost(x).Value(); return nil }, nil
	}
	err := t.reserve(3*nestedBytes, len(c.points.data))
	tape := t.newTape()
	return func() error {
		_, err := tape.Gradient(curvature, func(x []ad.Var) ad.Var {
			g := ad.Grad(c.cost, x)
			storeValues(grad, g)
			return ad.Sum(g)
		}, c.centroids.data)
		return err
	}, err
}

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

// compile is record for the compiled engine.
func (c clustering) compile(t *Task, cost *float64, grad, curvature []float64) (func() error, error) {
	n, k, d, x := c.points.rows, c.centroids.rows, c.points.cols, c.centroids.data
	labels := make([]int, n)
	search, err := c.compileSearch(t, labels)
	if err != nil {
		return nil, err
	}
	owners, err := ad.NewIndices(labels, k)
	if err != nil {
		return nil, err
	}
	p, err := t.own(ad.CompileTensor(func(x ad.Tensor) ad.Tensor {
		return owners.TensorGather(x.Reshape(k, d), x).Sub(ad.ConstTensor(c.points.data, n, d)).Square().Sum()
	}, x, t.limit()))
	ones := slices.Repeat([]float64{1}, len(x))
	return func() (err error) {
		if err := cmp.Or(search(), owners.Set(labels)); err != nil {
			return err
		}
		if t.primal {
			*cost, err = p.Value(x)
			return err
		}
		_, err = p.Gradient(grad, x)
		return cmp.Or(err, p.HessianVec(curvature, x, ones))
	}, err
}

// compileSearch returns a function that stores the centroid nearest to each
// point. One program serves every batch of points, and its memory stays in the cache.
func (c clustering) compileSearch(t *Task, labels []int) (func() error, error) {
	const batch = 96
	k, d := c.centroids.rows, c.centroids.cols
	if err := t.reserve(8*floatBytes, k+d, batch); err != nil {
		return nil, err
	}
	var params ad.Params
	centroids, points := params.Add("centroids", k, d), params.Add("points", batch, d)
	x, found := make([]float64, params.Len()), make([]float64, batch)
	p, err := t.own(ad.CompileTensor(func(x ad.Tensor) ad.Tensor { return nearestTensor(points.In(x), centroids.In(x)) }, x, t.limit()))
	return func() error {
		copy(centroids.Of(x), c.centroids.data)
		for from := 0; from < len(labels); from += batch {
			count := copy(points.Of(x), c.points.data[from*d:]) / d
			if err := p.Values(found, x); err != nil {
				return err
			}
			for i, label := range found[:count] {
				labels[from+i] = int(label)
			}
		}
		return nil
	}, err
}

// nearestTensor returns for each point p the first centroid c with the least
// |c|²/2 − c·p. It measures from a centroid, so that little cancels.
func nearestTensor(points, centroids ad.Tensor) ad.Tensor {
	n, k, origin := points.Dim(0), centroids.Dim(0), centroids.Row(0)
	points, centroids = points.Sub(origin.BroadcastAlong(0, n)), centroids.Sub(origin.BroadcastAlong(0, k))
	halves := centroids.Square().Sum(1).MulConst(0.5)
	scores := halves.BroadcastAlong(1, n).Sub(centroids.MatMul(points.Permute(1, 0)))
	labels := ad.Range(k).Collect().BroadcastAlong(1, n)
	return ad.Over(scores, labels).ReduceTuple(lesser, math.Inf(1), 0).Row(1)
}

// lesser chooses the pair with the smaller first component, or on a tie the first pair.
func lesser(y, a, b []ad.Var) {
	keep := b[0].Step(a[0])
	y[0], y[1] = ad.Where(keep, a[0], b[0]), ad.Where(keep, a[1], b[1])
}
