package optim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/cholesky"
)

// A sparseModel solves the normal equations by a sparse Cholesky factorisation.
type sparseModel struct {
	program *ad.Program
	jac     ad.Sparse
	half    []float64 // Jᵀr

	gram   *cholesky.Gram // nil until the pattern is analysed
	factor *cholesky.Factor
	rhs    []float64
}

func (m *sparseModel) evaluate(half, norms, x []float64, f *misfit, omit func(int, float64) bool) error {
	changed, err := m.program.SparseJacobian(&m.jac, nil, x)
	if changed {
		m.gram = nil
	}
	if err != nil {
		return err
	}
	if m.gram == nil {
		if m.gram, err = cholesky.NewGram(len(x), m.jac.RowStart, m.jac.ColIndex); err != nil {
			return err
		}
		m.factor, m.rhs = m.gram.NewFactor(make([]float64, m.gram.Cells())), make([]float64, len(x))
	}
	for i, w := range f.weights {
		_, values := m.row(i)
		floats.Scale(w, values)
	}
	m.gradient(half, f.residuals)
	clear(norms)
	for k, j := range m.jac.ColIndex {
		norms[j] += m.jac.Values[k] * m.jac.Values[k]
	}
	for j, square := range norms {
		if norms[j] = math.Sqrt(square); notFinite(square) && omit(j, half[j]) {
			half[j], norms[j] = 0, 0
		}
	}
	for k, j := range m.jac.ColIndex {
		if norms[j] == 0 { // as for a column that is omitted
			m.jac.Values[k] = 0
		}
	}
	m.half = append(m.half[:0], half...)
	return nil
}

func (m *sparseModel) gradient(dst, v []float64) {
	clear(dst)
	for i, factor := range v {
		columns, values := m.row(i)
		for k, j := range columns {
			dst[j] += values[k] * factor
		}
	}
}

func (m *sparseModel) row(i int) (columns []int, values []float64) {
	from, to := m.jac.RowStart[i], m.jac.RowStart[i+1]
	return m.jac.ColIndex[from:to], m.jac.Values[from:to]
}

// product returns element i of Js.
func (m *sparseModel) product(i int, s []float64) (sum float64) {
	columns, values := m.row(i)
	for k, j := range columns {
		sum += values[k] * s[j]
	}
	return sum
}

func (m *sparseModel) solve(s, damping []float64) bool {
	m.gram.Form(m.factor.Cells, m.jac.Values)
	for j, d := range damping {
		m.factor.Cells[m.gram.Cell(j, j)] += d
		if !math.IsInf(d, 1) {
			s[j] = 0
		}
	}
	if !m.factor.Factorise() {
		return false
	}
	copy(m.rhs, m.half)
	if slices.ContainsFunc(s, isNonzero) {
		for i := range m.jac.Rows {
			columns, values := m.row(i)
			given := m.product(i, s)
			for k, j := range columns {
				m.rhs[j] += values[k] * given
			}
		}
	}
	m.factor.Solve(m.rhs)
	for j, v := range m.rhs {
		s[j] -= v
	}
	return true
}

func (m *sparseModel) divide(v []float64) { m.factor.Solve(v) }

func (m *sparseModel) effect(s []float64) (sum float64) {
	for i := range m.jac.Rows {
		v := m.product(i, s)
		sum += v * v
	}
	return sum
}

func (m *sparseModel) resolution() float64 { return 1e-7 }
