package problem

import (
	"math"

	"github.com/ad/ad/bench/internal/closure"
)

const (
	components = 5
	dims       = 10
	triangle   = dims * (dims + 1) / 2
)

// gmm is the negative log-posterior, up to a constant, of a Gaussian mixture
// with full covariances:
//
//	n·lse(α) − Σᵢ lseₖ(αₖ + log det Lₖ − ½‖Lₖ(pᵢ − μₖ)‖²) + ½ Σₖ ‖Lₖ‖²
//
// Lₖ is a lower-triangular factor of the precision matrix. The last term, a
// Wishart prior, keeps a component from collapsing on to one point.
type gmm struct{ points [][dims]float64 }

// component returns component k's share of the inputs: its mean, and its factor
// row by row with the logarithm in place of each diagonal element. The
// log-weights α come before all of these.
func component[T any](x []T, k int) (mean *[dims]T, factor *[triangle]T) {
	x = x[components+k*(dims+triangle):]
	return (*[dims]T)(x), (*[triangle]T)(x[dims:])
}

// factorRow returns row r of a packed factor. It ends with the diagonal element.
func factorRow[T any](factor *[triangle]T, r int) []T { return factor[r*(r+1)/2:][:r+1] }

func newGMM(n int) Model {
	rng := newRand()
	centres := normals(rng, components*dims, 0, 1.5)
	m := &gmm{make([][dims]float64, n)}
	for i := range m.points {
		for j, c := range centres[rng.IntN(components)*dims:][:dims] {
			m.points[i][j] = c + rng.NormFloat64()
		}
	}
	return m
}

func (m *gmm) Start() []float64 {
	x := normals(newRand(), components*(1+dims+triangle), 0, 0.05)
	for k := range components {
		mean, _ := component(x, k)
		for j, p := range &m.points[k%len(m.points)] {
			mean[j] += p / 2
		}
	}
	return x
}

// prepare unpacks the factors and stores αₖ + log det Lₖ in offset. It returns the prior's term.
func (*gmm) prepare(factors *[components][triangle]float64, offset *[components]float64, x []float64) float64 {
	var sum float64
	for k := range components {
		_, packed := component(x, k)
		factors[k], offset[k] = *packed, x[k]
		for r := range dims {
			row := factorRow(&factors[k], r)
			offset[k] += row[r]
			row[r] = math.Exp(row[r])
		}
		for _, l := range &factors[k] {
			sum += l * l
		}
	}
	return 0.5 * sum
}

func (m *gmm) Plain(x []float64) float64 {
	var factors [components][triangle]float64
	var offset, score [components]float64
	var d [dims]float64
	sum := m.prepare(&factors, &offset, x)
	for i := range m.points {
		for k := range components {
			mean, _ := component(x, k)
			var norm float64
			for r, p := range &m.points[i] {
				d[r] = mean[r] - p
				var z float64
				for j, l := range factorRow(&factors[k], r) {
					z += l * d[j]
				}
				norm += z * z
			}
			score[k] = offset[k] - 0.5*norm
		}
		sum -= logSumExp(score[:])
	}
	return sum + float64(len(m.points))*logSumExp(x[:components])
}

func (m *gmm) Hand(grad, x []float64) float64 {
	var factors [components][triangle]float64
	var offset, score, weight, dOffset [components]float64
	var d, z [components][dims]float64
	sum := m.prepare(&factors, &offset, x)
	clear(grad)
	for i := range m.points {
		for k := range components {
			mean, _ := component(x, k)
			d := &d[k]
			var norm float64
			for r, p := range &m.points[i] {
				d[r] = mean[r] - p
				var zr float64
				for j, l := range factorRow(&factors[k], r) {
					zr += l * d[j]
				}
				z[k][r] = zr
				norm += zr * zr
			}
			score[k] = offset[k] - 0.5*norm
		}
		sum -= softmax(weight[:], score[:])
		for k, w := range &weight {
			dOffset[k] -= w
			dMean, dFactor := component(grad, k)
			d := &d[k]
			for r, zr := range &z[k] {
				dz := w * zr
				dMean[r] += dz // the product with Lᵀ waits until the sum is complete
				row := factorRow(dFactor, r)
				for j := range row {
					row[j] += dz * d[j]
				}
			}
		}
	}
	n := float64(len(m.points))
	sum += n * softmax(weight[:], x[:components])
	for k := range components {
		grad[k] = dOffset[k] + n*weight[k]
		dMean, dFactor := component(grad, k)
		dz := *dMean
		clear(dMean[:])
		for r := range dims {
			row, dRow := factorRow(&factors[k], r), factorRow(dFactor, r)
			for j, l := range row {
				dMean[j] += l * dz[r]
				dRow[j] += l
			}
			dRow[r] = dRow[r]*row[r] + dOffset[k]
		}
	}
	return sum
}

func (m *gmm) Closure(x []closure.Var) closure.Var {
	var factors [components][triangle]closure.Var
	var offset, score [components]closure.Var
	var d [dims]closure.Var
	sum := x[0].Const(0)
	for k := range components {
		_, packed := component(x, k)
		factors[k], offset[k] = *packed, x[k]
		for r := range dims {
			row := factorRow(&factors[k], r)
			offset[k] = offset[k].Add(row[r])
			row[r] = row[r].Exp()
		}
		for _, l := range &factors[k] {
			sum = sum.Add(l.Square())
		}
	}
	sum = sum.MulConst(0.5)
	for i := range m.points {
		for k := range components {
			mean, _ := component(x, k)
			norm := x[0].Const(0)
			for r, p := range &m.points[i] {
				d[r] = mean[r].AddConst(-p)
				z := x[0].Const(0)
				for j, l := range factorRow(&factors[k], r) {
					z = z.Add(l.Mul(d[j]))
				}
				norm = norm.Add(z.Square())
			}
			score[k] = offset[k].Sub(norm.MulConst(0.5))
		}
		sum = sum.Sub(logSumExpClosure(score[:]))
	}
	return sum.Add(logSumExpClosure(x[:components]).MulConst(float64(len(m.points))))
}
