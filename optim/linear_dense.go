package optim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/cholesky"
	"github.com/ad/ad/internal/kernel"
)

// A denseModel solves by QR, as forming JᵀJ would lose half the digits.
//
// Its matrices are transposed, so that each column of J is contiguous and the QR
// factorisation is LAPACK's LQ.
type denseModel struct {
	program *ad.Program
	jac     []float64 // J, by rows
	norms   []float64

	// model is [J r], reduced to the triangle [R Qᵀr] and padded with zeros if J is
	// wide. damped is that with a row for each damping, reduced in turn.
	model, damped blas64.General

	// work is too short for Gelqf to take its blocked path, which in gonum 0.18
	// gives wrong factors for some rows that end in zeros.
	tau, work, scratch []float64
}

func newDenseModel(p *ad.Program) (linearModel, error) {
	m, n := p.Dims()
	if float64(max(m, 2*n))*float64(n) > cholesky.MaxCells {
		return nil, fmt.Errorf("%w: a dense %d×%d Jacobian needs more than %d numbers", ad.ErrTapeFull, m, n, cholesky.MaxCells)
	}
	matrix := func(cols int) blas64.General {
		return blas64.General{Rows: n + 1, Cols: cols, Stride: cols, Data: make([]float64, (n+1)*cols)}
	}
	return &denseModel{
		program: p, jac: make([]float64, m*n), norms: make([]float64, n), model: matrix(max(m, n+1)), damped: matrix(2*n + 1),
		tau: make([]float64, n+1), work: make([]float64, n+1), scratch: make([]float64, n),
	}, nil
}

// column returns column j of the matrix whose transpose is a.
func column(a blas64.General, j int) []float64 { return a.Data[j*a.Stride:][:a.Cols] }

func (d *denseModel) evaluate(half, norms, x []float64, f *misfit, omit func(int, float64) bool) error {
	if err := d.program.Jacobian(d.jac, nil, x); err != nil {
		return err
	}
	m, n := len(f.residuals), len(x)
	for i, w := range f.weights {
		floats.Scale(w, d.jac[i*n:][:n])
	}
	for j := range n {
		c := column(d.model, j)
		clear(c[m:])
		c = c[:m]
		for i := range c {
			c[i] = d.jac[i*n+j]
		}
		half[j], norms[j] = kernel.Dot(c, f.residuals), math.Sqrt(kernel.Dot(c, c))
		if notFinite(norms[j]) && omit(j, half[j]) {
			half[j], norms[j] = 0, 0
			for i := range c {
				c[i], d.jac[i*n+j] = 0, 0
			}
		}
	}
	copy(d.norms, norms)
	last := column(d.model, n)
	clear(last[copy(last, f.residuals):])
	lapack64.Gelqf(d.model, d.tau, d.work, len(d.work))
	return nil
}

func (d *denseModel) gradient(dst, v []float64) {
	jac := blas64.General{Rows: len(v), Cols: len(dst), Stride: len(dst), Data: d.jac}
	blas64.Gemv(blas.Trans, 1, jac, vectorOf(v), 0, vectorOf(dst))
}

func vectorOf(v []float64) blas64.Vector { return blas64.Vector{N: len(v), Inc: 1, Data: v} }

func (d *denseModel) solve(s, damping []float64) bool {
	n := len(s)
	clear(d.damped.Data)
	rhs := column(d.damped, n)[:n]
	copy(rhs, column(d.model, n))
	for j := range n {
		c, r := column(d.damped, j), column(d.model, j)[:j+1]
		if math.IsInf(damping[j], 1) {
			floats.AddScaled(rhs[:j+1], s[j], r)
			c[n+j] = 1
		} else {
			copy(c, r)
			c[n+j] = math.Sqrt(damping[j])
		}
	}
	lapack64.Gelqf(d.damped, d.tau, d.work, len(d.work))
	for j := range n {
		if math.IsInf(damping[j], 1) {
			column(d.damped, j)[j] = math.Inf(1) // so that divide gives 0
		} else if !(math.Abs(column(d.damped, j)[j]) > d.resolution()*d.norms[j]) {
			return false
		}
	}
	d.substitute(blas.Trans, rhs)
	for j := range n {
		if !math.IsInf(damping[j], 1) {
			s[j] = -rhs[j]
		}
	}
	return true
}

func (d *denseModel) divide(v []float64) {
	d.substitute(blas.NoTrans, v)
	d.substitute(blas.Trans, v)
}

// substitute divides v by the transpose of the damped triangle, or with
// blas.Trans by the triangle itself.
func (d *denseModel) substitute(trans blas.Transpose, v []float64) {
	l := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: len(v), Stride: d.damped.Stride, Data: d.damped.Data}
	blas64.Trsv(trans, l, vectorOf(v))
}

func (d *denseModel) effect(s []float64) float64 {
	clear(d.scratch)
	for j := range s {
		kernel.AddScaled(d.scratch[:j+1], d.scratch, s[j], column(d.model, j))
	}
	return kernel.Dot(d.scratch, d.scratch)
}

func (d *denseModel) resolution() float64 { return 1e-13 }
