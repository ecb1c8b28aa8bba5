package adtest_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

// A testOperator is an associative operator on tuples. It may capture c.
type testOperator struct {
	name    string
	neutral []float64
	combine func(y, a, b []Var, c Var)
}

func eachComponent(op func(a, b Var) Var) func(y, a, b []Var, _ Var) {
	return func(y, a, b []Var, _ Var) {
		for k := range y {
			y[k] = op(a[k], b[k])
		}
	}
}

var testOperators = []testOperator{
	{"add", []float64{0}, eachComponent(Var.Add)},
	{"two sums", []float64{0, 0}, eachComponent(func(a, b Var) Var { return b.Add(a) })},
	{"mul", []float64{1}, eachComponent(Var.Mul)},
	{"min", []float64{inf}, eachComponent(Var.Min)},
	{"max", []float64{-inf}, eachComponent(Var.Max)},
	{"last max", []float64{-inf}, eachComponent(func(a, b Var) Var { return b.Max(a) })},
	{"first", []float64{0}, eachComponent(func(a, _ Var) Var { return a })},
	{"last", []float64{0}, eachComponent(func(_, b Var) Var { return b })},
	{"capturing", []float64{0}, func(y, a, b []Var, c Var) { y[0] = a[0].Add(b[0]).Add(c.Mul(a[0]).Mul(b[0])) }},
	{"range", []float64{inf, -inf}, func(y, a, b []Var, _ Var) { y[0], y[1] = a[0].Min(b[0]), a[1].Max(b[1]) }},
	{"mixed", []float64{0, -inf, 1}, func(y, a, b []Var, _ Var) {
		y[0], y[1], y[2] = a[0].Add(b[0]), a[1].Max(b[1]), a[2].Mul(b[2])
	}},
	{"linear", []float64{1, 0}, func(y, a, b []Var, _ Var) { LinearOperator(y, a, b) }},
	{"affine", []float64{0, 0}, func(y, a, b []Var, _ Var) { y[0], y[1] = a[0].Add(b[0]), a[1].Add(a[0].Exp().Mul(b[1])) }},
	{"matrix", []float64{1, 0, 0, 1}, func(y, a, b []Var, _ Var) {
		for i := range y {
			y[i] = a[i&2].Mul(b[i&1]).Add(a[i|1].Mul(b[i|2]))
		}
	}},
}

// A testMap maps an element x of the input all, whose last element is captured.
type testMap struct {
	name string
	f    func(y, x []Var, all Tensor)
}

var testMaps = []testMap{
	{"none", nil},
	{"captures", func(y, x []Var, all Tensor) {
		for k := range y {
			y[k] = x[k].Mul(all.At(all.Len() - 1)).AddConst(0.5)
		}
	}},
	{"takes", func(y, x []Var, all Tensor) {
		for k := range y {
			y[k] = x[k].Mul(all.Take(x[0].Step(Var{}).MulConst(float64(all.Len() - 1))))
		}
	}},
	{"uniform", func(y, _ []Var, all Tensor) {
		for k := range y {
			y[k] = []Var{all.At(0), Const(2)}[k%2]
		}
	}},
	{"tensors", func(y, x []Var, _ Tensor) { TensorOf(x).Square().Vars(y[:0]) }},
}

// A foldCase is a combinator over [rows columns] elements. Its input is the
// components of the elements, those of the bins, and one more.
type foldCase struct {
	combinator          string
	operator            testOperator
	mapper              testMap
	rows, columns, bins int
	indices             []int
}

func (c *foldCase) inputs() int { return len(c.operator.neutral)*(c.rows+c.bins)*c.columns + 1 }

func (c *foldCase) stream(x Tensor) Tensor {
	width, size := len(c.operator.neutral), c.rows*c.columns
	var parts []Tensor
	for k := range width {
		parts = append(parts, x.Slice(k*size, (k+1)*size).Reshape(c.rows, c.columns))
	}
	s := Over(parts...)
	if c.mapper.f != nil {
		s = s.MapTuple(width, func(y, e []Var) { c.mapper.f(y, e, x) })
	}
	dest := x.Slice(width*size, x.Len()-1).Reshape([]int{width, c.bins, c.columns}[max(2-width, 0):]...)
	op := func(y, a, b []Var) { c.operator.combine(y, a, b, x.At(x.Len()-1)) }
	switch c.combinator {
	case "Collect":
		return s.Collect()
	case "Reduce":
		return s.ReduceTuple(op, c.operator.neutral...)
	case "Scan":
		return s.ScanTuple(op)
	case "Scatter":
		return s.Scatter(dest, c.indices)
	}
	return s.HistogramTuple(op, dest, c.indices)
}

// loop is stream on scalars.
func (c *foldCase) loop(x Tensor) Tensor {
	width, all := len(c.operator.neutral), x.Vars(nil)
	tuple := func(from []Var, rows, i, j int) (e []Var) {
		for k := range width {
			e = append(e, from[(k*rows+i)*c.columns+j])
		}
		return e
	}
	resultRows := map[string]int{"Collect": c.rows, "Reduce": 1, "Scan": c.rows, "Scatter": c.bins, "Histogram": c.bins}[c.combinator]
	out := make([]Var, width*resultRows*c.columns)
	for j := range c.columns {
		var elements, bins [][]Var
		for i := range c.rows {
			if elements = append(elements, tuple(all, c.rows, i, j)); c.mapper.f != nil {
				c.mapper.f(elements[i], slices.Clone(elements[i]), x)
			}
		}
		for i := range c.bins {
			bins = append(bins, tuple(all[width*c.rows*c.columns:], c.bins, i, j))
		}
		for i, e := range c.column(elements, bins, all[len(all)-1]) {
			for k := range e {
				out[(k*resultRows+i)*c.columns+j] = e[k]
			}
		}
	}
	return TensorOf(out)
}

func (c *foldCase) column(elements, bins [][]Var, captured Var) [][]Var {
	combine := func(a, b []Var) []Var {
		y := make([]Var, len(a))
		c.operator.combine(y, a, b, captured)
		return y
	}
	switch c.combinator {
	case "Collect":
		return elements
	case "Scatter", "Histogram":
		for i, k := range c.indices {
			if k >= 0 && k < len(bins) && c.combinator == "Scatter" {
				bins[k] = elements[i]
			} else if k >= 0 && k < len(bins) {
				bins[k] = combine(bins[k], elements[i])
			}
		}
		return bins
	}
	for i := 1; i < len(elements); i++ {
		elements[i] = combine(elements[i-1], elements[i])
	}
	if c.combinator == "Scan" {
		return elements
	} else if len(elements) == 0 {
		return [][]Var{ConstTensor(c.operator.neutral).Vars(nil)}
	}
	return elements[len(elements)-1:]
}

// weighed returns a sum of the results of f in which some have no weight.
func weighed(f TensorFunc) TensorFunc {
	return func(x Tensor) Tensor {
		y, sum := f(x), x.At(0).MulConst(0.25)
		for i, v := range y.Vars(nil) {
			if i%5 != 3 {
				sum = sum.Add(v.MulConst(float64(1 + i%3)))
			}
		}
		return sum.Tensor()
	}
}

func drawFoldCase(t *rapid.T, specials ...float64) (*foldCase, []float64) {
	c := &foldCase{
		combinator: rapid.SampledFrom([]string{"Reduce", "Histogram", "Scan", "Scatter", "Collect"}).Draw(t, "combinator"),
		operator:   rapid.SampledFrom(testOperators).Draw(t, "operator"),
		mapper:     rapid.SampledFrom(testMaps).Draw(t, "map"),
		rows:       rapid.SampledFrom([]int{5, 9, 2, 1, 0}).Draw(t, "rows"),
		columns:    rapid.SampledFrom([]int{1, 17, 3, 0}).Draw(t, "columns"),
		bins:       rapid.SampledFrom([]int{3, 1, 6, 0}).Draw(t, "bins"),
	}
	c.indices = rapid.SliceOfN(rapid.IntRange(-1, c.bins), c.rows, c.rows).Draw(t, "indices")
	// Few values, all exact in binary, make ties that no rounding can break.
	values := append([]float64{0.5, -1, 0, 1, -0.25, 1.5}, specials...)
	return c, rapid.SliceOfN(rapid.SampledFrom(values), c.inputs(), c.inputs()).Draw(t, "x")
}

func TestStreamsAgreeWithScalarLoops(t *testing.T) {
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		CheckProperty(t, func(t *rapid.T) {
			c, x := drawFoldCase(t)
			RequireClose(t, EagerTensorGradient(t, weighed(c.loop), x), gradient(t, weighed(c.stream), x), 1e-10)
		})
	})
}

func TestStreamsAgreeWithScalarLoopsOnNaN(t *testing.T) {
	InEveryTensorMode(t, func(t *testing.T, gradient TensorMode) {
		CheckProperty(t, func(t *rapid.T) {
			c, x := drawFoldCase(t, nan, inf, -inf)
			RequireClose(t, c.loop(ConstTensor(x)).Values(nil), c.stream(ConstTensor(x)).Values(nil), 1e-10)
			// Whether infinite terms meet as Inf or as NaN depends on how they are grouped.
			if slices.ContainsFunc(x, func(v float64) bool { return math.IsInf(v, 0) }) && c.mapper.f != nil {
				return
			}
			RequireClose(t, EagerTensorGradient(t, weighed(c.loop), x), gradient(t, weighed(c.stream), x), 1e-10)
		})
	})
}

func TestStreamsHaveSecondDerivatives(t *testing.T) {
	CheckProperty(t, func(t *rapid.T) {
		c, x := drawFoldCase(t)
		v := ConstTensor(Ramp(len(x), 1, -0.125))
		along := func(f TensorFunc) TensorFunc {
			return func(x Tensor) Tensor { return TensorGrad(weighed(f), x).Dot(v) }
		}
		want := EagerTensorGradient(t, along(c.loop), x)
		RequireClose(t, want, EagerTensorGradient(t, along(c.stream), x), 1e-10)
		_, tangent := TensorTangent(weighed(c.stream), ConstTensor(x), v)
		RequireClose(t, want[:1], tangent.Values(nil), 1e-10)
	})
}

// A combinator in the body of MapRows is embedded once for each row.
func TestStreamsInsideMapRows(t *testing.T) {
	CheckProperty(t, func(t *rapid.T) {
		c, x := drawFoldCase(t)
		rows := rapid.SampledFrom([]int{2, 24, 1}).Draw(t, "outer rows")
		if c.columns > 3 {
			rows = min(rows, 2)
		}
		scales := Ramp(rows, 1, -0.125)
		mapped := func(x Tensor) Tensor {
			return MapRows(func(r []Tensor) Tensor { return c.stream(x.Mul(r[0])) }, ConstTensor(scales))
		}
		looped := func(x Tensor) Tensor {
			var all []Var
			for _, scale := range scales {
				all = c.loop(x.MulConst(scale)).Vars(all)
			}
			return TensorOf(all)
		}
		RequireClose(t, EagerTensorGradient(t, weighed(looped), x), EagerTensorGradient(t, weighed(mapped), x), 1e-10)
	})
}

// The reverse of a scan must not work in the adjoint of its result.
func TestScanLeavesItsSeed(t *testing.T) {
	for _, columns := range []int{1, 32} {
		tp := NewTestTape(t)
		y := Over(tp.Tensor(Ramp(3*columns, 1, 1), 3, columns)).Scan(Var.Mul)
		tp.Backward(y.Sum().Scalar())
		require.Equal(t, Ramp(3*columns, 1, 0), y.Adjoints(nil))
	}
}

func TestCompiledStreamsHaveHessians(t *testing.T) {
	CheckProperty(t, func(t *rapid.T) {
		c, x := drawFoldCase(t)
		v, got := Ramp(len(x), 1, -0.125), make([]float64, len(x))
		want := EagerTensorGradient(t, func(x Tensor) Tensor { return TensorGrad(weighed(c.loop), x).Dot(ConstTensor(v)) }, x)
		p, err := CompileTensor(weighed(c.stream), Ramp(len(x), 0.4, 0.01))
		require.NoError(t, err)
		defer func() { require.NoError(t, p.Close()) }()
		require.NoError(t, p.HessianVec(got, x, v))
		RequireClose(t, want[1:], got, 1e-10)
	})
}

// Loops this long are shared among workers, whose updates meet in the bins.
func TestStreamsWithWorkers(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs long loops")
	}
	const n, bins = 1 << 20, 64
	rng := rand.New(rand.NewPCG(5, 6))
	x, indices := randomFloats(rng, n, -1, 1), randomIndices(rng, n, bins+1)
	f := func(x Tensor) Tensor {
		s, dest := Over(x).Map(func(e []Var) Var { return e[0].Tanh() }), x.Slice(0, bins)
		return AddAll(s.Histogram(Var.Add, dest, indices), s.Histogram(Var.Max, dest, indices), s.Scatter(dest, indices),
			Over(x.Reshape(n/bins, bins)).Scan(Var.Add).Mean(0)).Norm()
	}
	p, err := CompileTensor(f, x, WithWorkers(3))
	require.NoError(t, err)
	defer func() { require.NoError(t, p.Close()) }()
	RequireClose(t, EagerTensorGradient(t, f, x), ProgramGradient(t, p, x), 1e-10)
}
