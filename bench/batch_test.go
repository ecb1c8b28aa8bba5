package bench_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// garchStep takes the variance and the loss of a GARCH(1, 1) model past one return.
func garchStep(x []ad.Var, variance, loss, r ad.Var) (ad.Var, ad.Var) {
	return x[0].Add(x[1].Mul(r.Square())).Add(x[2].Mul(variance)), loss.Add(variance.Log()).Add(r.Square().Div(variance))
}

// pendulumStep is one of semi-implicit Euler, with a cubic for the sine.
func pendulumStep(x []ad.Var, angle, speed ad.Var) (ad.Var, ad.Var) {
	const dt = 0.02
	pull := angle.Sub(angle.Square().Mul(angle).MulConst(1.0 / 6))
	speed = speed.Sub(pull.Add(x[2].Mul(speed)).MulConst(dt))
	return angle.Add(speed.MulConst(dt)), speed
}

// BenchmarkBatch times a batch of 1000 points, and reports how many times as fast it is as its points one by one.
func BenchmarkBatch(b *testing.B) {
	const points, inputs, steps = 1000, 3, 50
	series := ad.NewData(wavy(steps))
	for _, model := range []struct {
		name string
		f    ad.Func
	}{
		{"pendulum", func(x []ad.Var) ad.Var {
			angle, speed := x[0], x[1]
			for range steps {
				angle, speed = pendulumStep(x, angle, speed)
			}
			return angle.Square().Add(speed.Square())
		}},
		{"pendulum-by-Loop", func(x []ad.Var) ad.Var {
			state := []ad.Var{x[0], x[1]}
			ad.Loop(state, steps, func(next, s []ad.Var, _ ad.Var) { next[0], next[1] = pendulumStep(x, s[0], s[1]) })
			return state[0].Square().Add(state[1].Square())
		}},
		{"garch", func(x []ad.Var) (loss ad.Var) {
			variance := x[0]
			for _, r := range series.Vars(x) {
				variance, loss = garchStep(x, variance, loss, r)
			}
			return loss
		}},
		{"kepler-by-While", func(x []ad.Var) ad.Var {
			residual := func(e ad.Var) ad.Var { return e.Sub(x[1].Mul(e.Sin())).Sub(x[0]) }
			state := []ad.Var{x[2]}
			ad.While(state, 100, func(s []ad.Var) bool { return residual(s[0]).Abs().Greater(ad.Const(1e-12)) },
				func(next, s []ad.Var) { next[0] = s[0].Sub(residual(s[0]).Div(ad.Const(1).Sub(x[1].Mul(s[0].Cos())))) })
			return state[0]
		}},
		{"decay", func(x []ad.Var) (loss ad.Var) {
			for i, y := range series.Vars(x) {
				loss = loss.Add(x[0].Mul(x[1].MulConst(-0.1 * float64(i)).Exp()).Add(x[2]).Sub(y).Square())
			}
			return loss
		}},
	} {
		b.Run(model.name, func(b *testing.B) {
			xs, values, grads := make([]float64, points*inputs), make([]float64, points), make([]float64, points*inputs)
			for i := range xs {
				xs[i] = 0.4 + 0.3*math.Sin(float64(i))
			}
			p, err := ad.Compile(model.f, xs[:inputs])
			require.NoError(b, err)
			b.Cleanup(func() { require.NoError(b, p.Close()) })
			oneByOne := func() (err error) {
				for i := 0; i < points && err == nil; i++ {
					values[i], err = p.Gradient(grads[i*inputs:][:inputs], xs[i*inputs:][:inputs])
				}
				return err
			}
			b.ReportMetric(1/inUnitsOf(b, "one-by-one", oneByOne, func() error { return p.Gradients(values, grads, xs) }), "speed-up")
		})
	}
}
