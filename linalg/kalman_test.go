package linalg

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad"
)

// A kalman is a Kalman filter's negative log-likelihood, doubled and less a constant.
// Its inputs are the transition matrix, the observation matrix, and the logarithms
// of the variances of the two noises.
type kalman struct {
	states, outputs int
	observations    []floats
}

func newKalman(states, outputs, steps int) (k kalman, x floats) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(n int) (x floats) {
		for range n {
			x = append(x, 0.4*rng.NormFloat64())
		}
		return x
	}
	k = kalman{states: states, outputs: outputs}
	for range steps {
		k.observations = append(k.observations, random(outputs))
	}
	return k, random(states*(states+outputs) + 2)
}

func (k kalman) inTensors(x ad.Tensor) ad.Tensor {
	n, m := k.states, k.outputs
	f, h := x.Slice(0, n*n).Reshape(n, n), x.Slice(n*n, n*n+m*n).Reshape(m, n)
	q, r := Eye(n).Mul(x.Row(x.Len()-2).Exp()), Eye(m).Mul(x.Row(x.Len()-1).Exp())
	mean, p, sum := ad.ConstTensor(make(floats, n)), Eye(n), ad.Tensor{}
	for _, y := range k.observations {
		mean, p = f.MatVec(mean), f.MatMul(p).MatMul(transpose(f)).Add(q)
		e, hp := ad.ConstTensor(y).Sub(h.MatVec(mean)), h.MatMul(p)
		s := hp.MatMul(transpose(h)).Add(r)
		w := Solve(s, e)
		sum = sum.Add(LogDet(s)).Add(e.Dot(w))
		mean, p = mean.Add(transpose(hp).MatVec(w)), p.Sub(transpose(hp).MatMul(Solve(s, hp)))
	}
	return sum
}

// inScalars is inTensors for two outputs, with the inverse written out.
func (k kalman) inScalars(x []ad.Var) (sum ad.Var) {
	// product multiplies a, which has the given rows, by b or its transpose.
	product := func(a, b []ad.Var, rows int, transposed bool) []ad.Var {
		depth := len(a) / rows
		cols := len(b) / depth
		c := make([]ad.Var, rows*cols)
		for i := range c {
			for d := range depth {
				at := d*cols + i%cols
				if transposed {
					at = i%cols*depth + d
				}
				c[i] = c[i].Add(a[i/cols*depth+d].Mul(b[at]))
			}
		}
		return c
	}
	n := k.states
	f, h, q, r := x[:n*n], x[n*n:][:2*n], x[len(x)-2].Exp(), x[len(x)-1].Exp()
	mean, p := make([]ad.Var, n), Eye(n).Vars(nil)
	for _, y := range k.observations {
		mean, p = product(f, mean, n, false), product(product(f, p, n, false), f, n, true)
		for i := range n {
			p[i*n+i] = p[i*n+i].Add(q)
		}
		e, hp := product(h, mean, 2, false), product(h, p, 2, false)
		e[0], e[1] = e[0].Neg().AddConst(y[0]), e[1].Neg().AddConst(y[1])
		s := product(hp, h, 2, true)
		s[0], s[3] = s[0].Add(r), s[3].Add(r)
		det := s[0].Mul(s[3]).Sub(s[1].Mul(s[2]))
		inverse := []ad.Var{s[3].Div(det), s[1].Neg().Div(det), s[2].Neg().Div(det), s[0].Div(det)}
		w, gain := product(inverse, e, 2, false), product(inverse, hp, 2, false)
		sum = sum.Add(det.Log()).Add(e[0].Mul(w[0])).Add(e[1].Mul(w[1]))
		for i := range n {
			mean[i] = mean[i].Add(hp[i].Mul(w[0])).Add(hp[n+i].Mul(w[1]))
			for j := range n {
				p[i*n+j] = p[i*n+j].Sub(hp[i].Mul(gain[j])).Sub(hp[n+i].Mul(gain[n+j]))
			}
		}
	}
	return sum
}

func TestKalmanFilter(t *testing.T) {
	k, x := newKalman(4, 2, 6)
	tape := ad.NewTape()
	defer tape.Close()
	want := evaluate(t, func(grad, x floats) (float64, error) { return tape.Gradient(grad, k.inScalars, x) }, x)
	inEveryMode(t, func(t *testing.T, prepare mode) {
		requireClose(t, want, evaluate(t, prepare(k.inTensors, scaled(x, 0.5)), x), 1e-12)
	})
}

// BenchmarkKalman times the compiled gradient for 4 states.
func BenchmarkKalman(b *testing.B) {
	for _, steps := range []int{500, 2000} {
		k, x := newKalman(4, 2, steps)
		for name, f := range map[string]ad.Func{
			"scalars": k.inScalars,
			"tensors": func(x []ad.Var) ad.Var { return k.inTensors(ad.TensorOf(x)).Scalar() },
		} {
			b.Run(fmt.Sprintf("steps=%d/source=%s", steps, name), func(b *testing.B) {
				p, err := ad.Compile(f, x)
				require.NoError(b, err)
				defer p.Close()
				grad, least := make(floats, len(x)), time.Hour
				for b.Loop() {
					start := time.Now()
					_, err = p.Gradient(grad, x)
					least = min(least, time.Since(start))
				}
				require.NoError(b, err)
				b.ReportMetric(float64(least), "least-ns")
			})
		}
	}
}
