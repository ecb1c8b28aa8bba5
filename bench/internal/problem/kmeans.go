package problem

import (
	"math"

	"github.com/ad/ad"
)

const clusters, coordinates = 16, 8

// kmeans is Σ minₖ ‖pᵢ − cₖ‖², as a function of the centres c.
type kmeans struct {
	points []float64 // row-major
	matrix ad.Tensor // the same
}

func newKMeans(n int) Model {
	rng := newRand()
	centres := normals(rng, clusters*coordinates, 0, 1)
	points := normals(rng, n*coordinates, 0, 0.5)
	for i := range n {
		for j, c := range centres[rng.IntN(clusters)*coordinates:][:coordinates] {
			points[i*coordinates+j] += c
		}
	}
	return &kmeans{points, ad.ConstTensor(points, n, coordinates)}
}

func (*kmeans) Start() []float64 { return normals(newRand(), clusters*coordinates, 0.1, 0.5) }

// nearest returns the offset of the centre nearest to p, and its squared distance.
func nearest(centres, p []float64) (offset int, least float64) {
	least = math.Inf(1)
	for k := 0; k < len(centres); k += coordinates {
		var distance float64
		for j, c := range centres[k:][:len(p)] {
			distance += (c - p[j]) * (c - p[j])
		}
		if distance < least {
			offset, least = k, distance
		}
	}
	return offset, least
}

func (m *kmeans) Plain(centres []float64) float64 {
	var sum float64
	for i := 0; i < len(m.points); i += coordinates {
		_, distance := nearest(centres, m.points[i:][:coordinates])
		sum += distance
	}
	return sum
}

func (m *kmeans) Hand(grad, centres []float64) float64 {
	clear(grad)
	var sum float64
	for i := 0; i < len(m.points); i += coordinates {
		p := m.points[i:][:coordinates]
		k, distance := nearest(centres, p)
		sum += distance
		for j, v := range p {
			grad[k+j] += 2 * (centres[k+j] - v)
		}
	}
	return sum
}

func (m *kmeans) Tensor(x ad.Tensor) ad.Tensor {
	centres := x.Reshape(clusters, coordinates)
	return ad.MapRows(func(p []ad.Tensor) ad.Tensor {
		return centres.Sub(p[0].BroadcastAlong(0, clusters)).Square().Sum(1).Least()
	}, m.matrix).Sum()
}
