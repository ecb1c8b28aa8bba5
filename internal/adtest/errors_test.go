package adtest_test

import (
	"io"
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/ad/ad"
	. "github.com/ad/ad/internal/adtest"
)

func errorOf[T any](_ T, err error) error { return err }

func TestNilArgumentIsAnError(t *testing.T) {
	x, tp := []float64{1}, NewTestTape(t)
	for i, c := range []struct {
		err  error
		text string
	}{
		{errorOf(Compile(nil, x)), "Compile: missing argument: the function is nil"},
		{errorOf(CompileTensor(nil, x)), "the function is nil"},
		{errorOf(CompileVector(nil, 1, x)), "the function is nil"},
		{errorOf(Compile(Sum, x, WithInterpreter(), nil)), "option 2 of 2 is nil"},
		{errorOf(tp.Gradient(x, nil, x)), "the function is nil"},
		{errorOf(tp.TensorGradient(x, nil, x)), "the function is nil"},
		{tp.Jacobian(x, x, nil, x), "the function is nil"},
		{errorOf((*Tape)(nil).Gradient(x, Sum, x)), "the tape is nil"},
		{(*Tape)(nil).Close(), "the tape is nil"},
		{CheckGradient(nil, x, 1), "the function is nil"},
		{CheckFinite(nil, x), "the function is nil"},
		{CheckTensorFinite(nil, x), "the function is nil"},
		{errorOf(NewOp("f", 1, 1, nil)), "no function"},
		{errorOf(NewRuleOp("f", 1, 1, nil, nil)), "eval is nil"},
		{errorOf(NewCompound("f", 1, 1, nil)), "the body is nil"},
		{errorOf(NewShards(1, nil).Gradient(x, x)), "the function is nil"},
		{errorOf(NewShards(1, func(int, []Var) Var { return Var{} }, nil).Gradient(x, x)), "option 1 of 1"},
		{errorOf(new(Shards).Gradient(x, x)), "NewShards"},
		{(*Shards)(nil).Close(), "NewShards"},
		{(*Program)(nil).Close(), "Compile"},
		{(*Data)(nil).Set(x), "the Data is nil"},
		{(*Indices)(nil).Set(nil), "the Indices is nil"},
		{RequirePanicsWith(t, ErrNil, func() { NewTape(nil) }), "option 1 of 1"},
		{RequirePanicsWith(t, ErrNil, func() { (*Program)(nil).Stats() }), "Compile"},
	} {
		assert.ErrorIs(t, c.err, ErrNil, i)
		assert.ErrorContains(t, c.err, c.text, i)
	}
}

func TestProgramThatWasNeverCompiledIsAnError(t *testing.T) {
	for _, p := range []reflect.Value{reflect.ValueOf((*Program)(nil)), reflect.ValueOf(new(Program))} {
		for i := range p.NumMethod() {
			name, method := p.Type().Method(i).Name, p.Method(i)
			last := method.Type().NumOut() - 1
			if name == "Close" || method.Type().Out(last) != reflect.TypeFor[error]() {
				continue
			}
			var args []reflect.Value
			for k := range method.Type().NumIn() {
				args = append(args, reflect.Zero(method.Type().In(k)))
			}
			if method.Type().IsVariadic() {
				args = args[:len(args)-1]
			}
			err, _ := method.Call(args)[last].Interface().(error)
			assert.ErrorIs(t, err, ErrNil, name)
		}
	}
}

func TestNilInsideAFunctionIsAnError(t *testing.T) {
	shape := func([][]int) ([]int, error) { return nil, nil }
	for name, misuse := range map[string]func(x []Var, v Tensor){
		"zero Op":        func(x []Var, _ Tensor) { new(Op).Call(x...) },
		"zero Op, empty": func([]Var, Tensor) { new(Op).Apply(nil, nil) },
		"nil Op":         func(x []Var, _ Tensor) { (*Op)(nil).Call(x...) },
		"zero TensorOp":  func(_ []Var, v Tensor) { new(TensorOp).Apply(v) },
		"nil TensorOp":   func(_ []Var, v Tensor) { (*TensorOp)(nil).Apply(v) },
		"no Shape":       func(_ []Var, v Tensor) { NewTensorOp(TensorRule{}).Apply(v) },
		"no Eval":        func(_ []Var, v Tensor) { NewTensorOp(TensorRule{Shape: shape}).Apply(v) },
		"Data.Vars":      func(x []Var, _ Tensor) { (*Data)(nil).Vars(x) },
		"Data.Tensor":    func(_ []Var, v Tensor) { (*Data)(nil).Tensor(v) },
		"Gather":         func(x []Var, _ Tensor) { (*Indices)(nil).Gather(x, x, x) },
		"TensorGather":   func(_ []Var, v Tensor) { (*Indices)(nil).TensorGather(v, v) },
		"Grad":           func(x []Var, _ Tensor) { Grad(nil, x) },
		"Tangent":        func(x []Var, _ Tensor) { Tangent(nil, x, nil, x, x) },
		"TensorGrad":     func(_ []Var, v Tensor) { TensorGrad(nil, v) },
		"TensorTangent":  func(_ []Var, v Tensor) { TensorTangent(nil, v, v) },
		"Checkpoint":     func(x []Var, _ Tensor) { Checkpoint(x, nil, 1, nil, 1<<20) },
		"Map":            func(_ []Var, v Tensor) { Over(v).Map(nil) },
		"MapTuple":       func(_ []Var, v Tensor) { Over(v).MapTuple(1, nil) },
		"MapRows":        func(_ []Var, v Tensor) { MapRows(nil, v) },
		"Reduce":         func(_ []Var, v Tensor) { Over(v).Reduce(nil, 0) },
		"ReduceTuple":    func(_ []Var, v Tensor) { Over(v).ReduceTuple(nil, 0) },
		"Scan":           func(_ []Var, v Tensor) { Over(v).Scan(nil) },
		"Histogram":      func(_ []Var, v Tensor) { Over(v).Histogram(nil, v, []int{0, 1}) },
	} {
		x, f := []float64{1, 2}, func(x []Var) Var { misuse(x, TensorOf(x)); return x[0] }
		nested := func(x []Var) Var { return Grad(f, x)[0] }
		for _, f := range []Func{f, nested} {
			assert.ErrorIs(t, errorOf(NewTestTape(t).Gradient(x, f, x)), ErrNil, name)
			assert.ErrorIs(t, errorOf(Compile(f, x)), ErrNil, name)
		}
	}
	op, err := NewRuleOp("f", 1, 1, func(y, x []float64) { y[0] = x[0] }, nil)
	require.NoError(t, err)
	assert.ErrorIs(t, errorOf(Compile(func(x []Var) Var { return op.Call(x...) }, []float64{1})), ErrDerivative)
}

func TestValueBesideAnErrorIsNaN(t *testing.T) {
	check := func(value float64, err error) {
		t.Helper()
		assert.Error(t, err)
		assert.True(t, math.IsNaN(value), "%v beside %v", value, err)
	}
	f := func(x []Var) Var { return TensorOf(x).Take(x[0]) }
	good, bad, grad := []float64{0}, []float64{5}, []float64{7}
	shards := NewShards(1, func(_ int, x []Var) Var { return f(x) })
	tp := NewTape()
	gradients := map[io.Closer]func(grad, x []float64) (float64, error){
		shards: shards.Gradient,
		tp:     func(grad, x []float64) (float64, error) { return tp.Gradient(grad, f, x) },
	}
	check(tp.TensorGradient(grad, func(x Tensor) Tensor { return x.Row(3) }, good))
	for _, opts := range [][]Option{nil, {WithInterpreter()}, {WithCheck(1e-9)}} {
		p := NewTestProgram(t, f, good, opts...)
		check(p.Value(bad))
		check(p.Value(nil))
		gradients[p] = p.Gradient
	}
	for owner, gradient := range gradients {
		check(gradient(grad, bad))
		check(gradient(nil, good))
		require.NoError(t, owner.Close())
		check(gradient(grad, good))
	}
	check(new(Program).Value(good))
	require.Equal(t, []float64{7}, grad)
}
