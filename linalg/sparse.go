package linalg

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ad/ad"
	"github.com/ad/ad/internal/cholesky"
	"github.com/ad/ad/internal/fault"
)

// A SparseSystem solves linear systems whose matrices are positive definite and
// have one sparse pattern. Make it once, outside the function that uses it.
// Goroutines may share it.
type SparseSystem struct {
	n          int
	rows, cols []int

	analysis *cholesky.Analysis
	cells    []int     // where each entry goes in the factor
	scratch  sync.Pool // of *sparseScratch

	// factorising has the operands values and b, and keeps the factor as its state.
	// factorised has that as a third.
	factorising, factorised *ad.TensorOp
}

type sparseScratch struct {
	factor *cholesky.Factor
	column []float64
}

// NewSparseSystem analyses the pattern of an [n n] matrix whose entry k is in row
// rows[k] and column cols[k]. Entries in one place add up, as in the assembly of
// finite elements. The pattern must have both triangles and the whole diagonal.
func NewSparseSystem(n int, rows, cols []int) (*SparseSystem, error) {
	graph, err := symmetricPattern(n, rows, cols)
	if err != nil {
		return nil, fault.Wrap("NewSparseSystem", err)
	}
	s := &SparseSystem{n: n, rows: slices.Clone(rows), cols: slices.Clone(cols), cells: make([]int, len(rows))}
	if s.analysis, err = cholesky.Analyse(graph); err != nil {
		return nil, fault.Wrap("NewSparseSystem", err)
	}
	for k := range rows {
		s.cells[k] = s.analysis.Cell(rows[k], cols[k])
	}
	s.scratch.New = func() any { return &sparseScratch{s.analysis.NewFactor(nil), make([]float64, n)} }
	rule := ad.TensorRule{Name: "SparseSystem.Solve", Shape: s.shape, Eval: s.substitute, Reverse: s.reverse}
	s.factorised = ad.NewTensorOp(rule)
	rule.Eval, rule.State = s.factorise, func([][]int) int { return s.analysis.Cells() }
	s.factorising = ad.NewTensorOp(rule)
	return s, nil
}

func symmetricPattern(n int, rows, cols []int) (cholesky.Graph, error) {
	if n < 0 || len(rows) != len(cols) || len(rows) < n {
		return nil, fmt.Errorf("%w: %d rows and %d columns of entries, for order %d", ad.ErrShape, len(rows), len(cols), n)
	}
	graph := make(cholesky.Graph, n)
	for k, i := range rows {
		if j := cols[k]; min(i, j) < 0 || max(i, j) >= n {
			return nil, fmt.Errorf("%w: entry %d, at (%d, %d), is not in a matrix of order %d", ad.ErrIndex, k, i, j, n)
		}
		graph[i] = append(graph[i], int32(cols[k]))
	}
	for i, row := range graph {
		slices.Sort(row)
		row = slices.Compact(row)
		diagonal, ok := slices.BinarySearch(row, int32(i))
		if !ok {
			return nil, fmt.Errorf("%w: the pattern lacks (%d, %d)", ad.ErrShape, i, i)
		}
		graph[i] = slices.Delete(row, diagonal, diagonal+1)
	}
	for i, row := range graph {
		for _, j := range row {
			if _, ok := slices.BinarySearch(graph[j], int32(i)); !ok {
				return nil, fmt.Errorf("%w: the pattern has (%d, %d) but not (%d, %d)", ad.ErrShape, i, j, j, i)
			}
		}
	}
	return graph, nil
}

// Solve returns ((a + aᵀ)/2)⁻¹·b, where values is the vector of the entries of a,
// and b has the shape [n] or [n k]. Derivatives of every order reuse its factor.
func (s *SparseSystem) Solve(values, b ad.Tensor) ad.Tensor {
	if s == nil || s.factorising == nil {
		panic(fault.New("SparseSystem.Solve", ad.ErrNil, "the system was not made by NewSparseSystem"))
	}
	return s.factorising.Apply(values, b)
}

func (s *SparseSystem) shape(in [][]int) ([]int, error) {
	values, b := in[0], in[1]
	if len(values) != 1 || values[0] != len(s.rows) || len(b) < 1 || len(b) > 2 || b[0] != s.n {
		return nil, fmt.Errorf("%w: it needs shapes [%d], and [%d] or [%d k]", ad.ErrShape, len(s.rows), s.n, s.n)
	}
	return b, nil
}

func (s *SparseSystem) factorise(out []float64, in [][]float64, _ [][]int) error {
	values, b := in[0], in[1]
	if !allFinite(values) {
		fill(out, math.NaN())
		return nil
	}
	w := s.scratch.Get().(*sparseScratch)
	defer s.scratch.Put(w)
	w.factor.Cells = out[len(b):]
	for k, v := range values {
		if s.rows[k] != s.cols[k] {
			v /= 2
		}
		w.factor.Cells[s.cells[k]] += v
	}
	if !w.factor.Factorise() {
		return errIndefinite
	}
	w.solve(out[:len(b)], b)
	return nil
}

func (s *SparseSystem) substitute(out []float64, in [][]float64, _ [][]int) error {
	w := s.scratch.Get().(*sparseScratch)
	defer s.scratch.Put(w)
	w.factor.Cells = in[2]
	w.solve(out, in[1])
	return nil
}

// solve stores in x the solution for each column of b, and lets go of the factor.
func (w *sparseScratch) solve(x, b []float64) {
	columns := len(b) / max(len(w.column), 1)
	for j := range columns {
		for i := range w.column {
			w.column[i] = b[i*columns+j]
		}
		w.factor.Solve(w.column)
		for i, v := range w.column {
			x[i*columns+j] = v
		}
	}
	w.factor.Cells = nil
}

// reverse differentiates a·x = b implicitly, for both operations.
func (s *SparseSystem) reverse(adjoints []ad.Tensor, adjoint, x ad.Tensor, operands []ad.Tensor) {
	values, factor := operands[0], operands[2].StopGradient()
	adjoints[1] = s.factorised.Apply(values, adjoint, factor)
	columns := x.Len() / max(s.n, 1)
	weights, x := adjoints[1].MulConst(-0.5).Reshape(s.n, columns), x.Reshape(s.n, columns)
	// As a gradient, this passes over an unused column of x that is not finite.
	adjoints[0] = ad.TensorGrad(func(values ad.Tensor) ad.Tensor {
		a := values.BroadcastAlong(1, columns)
		return a.Mul(x.Gather(s.cols)).Mul(weights.Gather(s.rows)).Add(a.Mul(x.Gather(s.rows)).Mul(weights.Gather(s.cols))).Sum()
	}, values)
}
