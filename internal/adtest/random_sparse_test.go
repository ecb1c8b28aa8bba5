package adtest

import (
	"slices"

	"github.com/ad/ad"
)

// checkSparseOnTape checks the sparse calls where the tape must answer them, and that
// the Jacobian's pattern has all that it has in a build which has just been checked.
func (c *checker) checkSparseOnTape(b *build) {
	defer b.setting.setThresholds()()
	c.mode = "falling back from being " + b.setting.String()
	path, calls := ad.NewData([]float64{0}), 0.0
	p, err := ad.CompileTensor(func(x ad.Tensor) ad.Tensor {
		path.Tensor(x).At(0).Value() // so that no path recurs
		return c.tensorFunc(x)
	}, c.x, b.setting.options()...)
	c.succeeds("Compile", err)
	defer p.Close()
	check := func(name string, want []bounded, call func(*ad.Sparse) (bool, error)) (s ad.Sparse) {
		calls++
		c.succeeds("Data.Set", path.Set([]float64{calls}))
		c.expect(name, want, nil, func(got, _ []float64) error { return densely(got, &s, call) })
		return s
	}
	check("SparseWeightedHessian", c.weighted, func(s *ad.Sparse) (bool, error) { return p.SparseWeightedHessian(s, c.x, c.w) })
	jac := check("SparseJacobian", c.jacobian, func(s *ad.Sparse) (bool, error) { return p.SparseJacobian(s, nil, c.x) })
	for i := range jac.Rows {
		row := func(s *ad.Sparse) []int { return s.ColIndex[s.RowStart[i]:s.RowStart[i+1]] }
		if slices.ContainsFunc(row(&b.jacobian), func(j int) bool { return !slices.Contains(row(&jac), j) }) {
			c.fail("SparseJacobian", "row %d has the columns %v, and when compiled %v", i, row(&jac), row(&b.jacobian))
		}
	}
}
