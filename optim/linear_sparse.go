package optim

import (
	"math"
	"slices"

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

func (m *sparseModel) evaluate(half, norms, x []float64, f *misfit) error {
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
	clear(half)
	clear(norms)
	for i, r := range f.residuals {
		columns, values := m.row(i)
		if f.weights != nil {
			for k := range values {
				values[k] *= f.weights[i]
			}
		}
		for k, j := range columns {
			half[j] += values[k] * r
			norms[j] += values[k] * values[k]
		}
	}
	for j, square := range norms {
		norms[j] = math.Sqrt(square)
	}
	m.half = append(m.half[:0], half...)
	return nil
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
