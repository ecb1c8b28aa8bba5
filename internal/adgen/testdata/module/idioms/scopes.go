package idioms

import (
	"errors"
	"fmt"
	. "math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"user/foreign"
)

type F func(float64) float64

func (f F) then(g F) F { return func(t float64) float64 { return g(f(t)) } }

func simpson(f F, a, b float64, n int) float64 {
	h := (b - a) / float64(n)
	s := f(a) + f(b)
	for i := 1; i < n; i++ {
		w := 2.0
		if i%2 == 1 {
			w = 4
		}
		s += w * f(a+float64(i)*h)
	}
	return s * h / 3
}

func Quadrature(x []float64) float64 {
	return simpson(F(Sin).then(Exp), 0, x[0], 4) + simpson(func(t float64) float64 { return t * x[1] }, 0, 1, 4) + simpson(Cos, 0, 1, 2)
}

type option func(*config)
type config struct{ tol, scale float64 }

func withScale(s float64) option { return func(c *config) { c.scale = s } }
func withTol(s float64) option   { return func(c *config) { c.tol = s } }

func run(t float64, opts ...option) float64 {
	c := config{tol: 1e-3, scale: 1}
	for _, o := range opts {
		o(&c)
	}
	return t*c.scale + c.tol
}

func Options(x []float64) float64 {
	return run(x[0], withScale(x[1]), withTol(0.5)) + run(2) + run(x[2])
}

func Shadow(x []float64) float64 {
	y := x[0]
	if y := y * 2; y > 0 {
		y := y * y
		x[1] = y
	} else if z := y + 1; z > 0 {
		x[1] = z
	}
	for y := 0.0; y < 1; y += 0.5 {
		x[2] += y
	}
	{
		len := x[3]
		y += len
	}
	return y + x[1] + x[2]
}

func LoopVarCapture(x []float64) float64 {
	var fs []func() float64
	for t := x[0]; len(fs) < 3; t *= 2 {
		fs = append(fs, func() float64 { t++; return t })
	}
	var ps []*float64
	for _, v := range data {
		v *= x[1]
		ps = append(ps, &v)
	}
	return fs[0]() + fs[1]() + fs[0]() + *ps[0] + *ps[1]
}

func NamedMerged(x []float64) (y float64) {
	y = x[1]
	if x[0] < 0 {
		y = -y
		return
	}
	y *= 2
	return y + 1
}

func AliasInBranchMerged(x []float64) float64 {
	a := x[0]
	p := &a
	if x[1] > 0 {
		*p += 1
		a *= 2
	}
	return a
}

func SumAndRead(x []float64) float64 {
	s := x[0]
	get := func() float64 { return s }
	if x[1] > 0 {
		s += get()
	}
	return s
}

func PointerSwap(x []float64) float64 {
	a, b := x[0], x[1]
	p := &a
	if x[2] > 0 {
		p = &b
		*p = 3
	}
	return a * b * *p
}

func IndexAlias(x []float64) float64 {
	s := [][]float64{{x[0]}, {x[1]}}
	idx := []int{0}
	if x[2] > 0 {
		s[idx[0]][0] = 4
	}
	w := []float64{0, 1}
	if x[3] > 0 {
		w[0] = 1
		s[int(w[0])][0] = 7
	}
	return s[0][0]*s[1][0] + x[0]
}

var errBad = errors.New("bad")

type badValue struct{ v float64 }

func (b badValue) Error() string { return fmt.Sprint("bad ", b.v) }

func checked(t float64) (r float64, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("checked: %w", err)
		}
	}()
	if t < 0 {
		return NaN(), errBad
	}
	if t > 1.5 {
		err = badValue{t}
		return
	}
	return Sqrt(t), nil
}

func must[T any](v T, err error) T {
	if err != nil {
		var zero T
		return zero
	}
	return v
}

func Errors(x []float64) float64 { return must(checked(x[0])) + x[1] }

type float interface{ ~float32 | ~float64 }
type V[T float] [2]T

func (v V[T]) Norm() T { return T(Sqrt(float64(v[0]*v[0] + v[1]*v[1]))) }

type alias = V[float64]
type Pair[T any] = struct{ A, B T }

func eps[T float]() T {
	var z T
	switch any(z).(type) {
	case float32:
		return 1e-3
	case float64:
		return 0.25
	}
	return 7
}
func kind[T float](v T) T {
	if _, ok := any(v).(float64); ok {
		return v * 2
	}
	return v
}

func Generic(x []float64) float64 {
	p := Pair[float64]{x[2], 1}
	return alias{x[0], x[1]}.Norm()*eps[float64]() + float64(V[float32]{1, 2}.Norm()) + p.A*p.B + kind(x[3])
}

func SlicesPkg(x []float64) float64 {
	y := slices.Concat(x, data)
	y = slices.DeleteFunc(y, func(v float64) bool { return v < -1 })
	z := slices.Repeat([]float64{x[0]}, 3)
	z = slices.Grow(z, 4)
	z = slices.Delete(z, 0, 1)
	s := slices.Min(y) + z[1] + float64(slices.Index(x, x[2]))
	for c := range slices.Chunk(x, 2) {
		s += c[0] * c[1]
	}
	for i, v := range slices.Backward(x) {
		s += float64(i) * v
	}
	w := slices.Sorted(slices.Values(x))
	u := slices.Collect(slices.Values(x))
	sort.Sort(sort.Reverse(sort.Float64Slice(u)))
	return s + w[1] + u[0] + slices.MaxFunc([]vec{{x[0], 1}, {x[1], 2}}, func(a, b vec) int {
		if a.X < b.X {
			return -1
		}
		return 1
	}).X
}

func Shifts(x []float64) float64 {
	n := 3
	const c = 1e400 / 1e399
	var i = 7 / 2
	return x[0]*float64(int(1)<<n) + c*x[1] + float64(i)*x[2] + 7/2*x[3] + x[0]/(1<<3) + Pow10(2)*x[1]
}

func BlankAssign(x []float64) float64 {
	_ = x[3]
	var _ = x[0]
	var _, b float64 = 1, x[1]
	_, c := x[0], x[2]
	for range x {
	}
	var arr [3]float64
	for i := range len(arr) {
		arr[i] = x[i]
	}
	const n = len(arr)
	var brr [n]float64
	brr = arr
	for i, v := range &brr {
		b += float64(i) * v
	}
	return b + c + brr[n-1]
}

func LabelledSwitch(x []float64) float64 {
	s := 0.0
loop:
	for _, v := range x {
	sw:
		switch {
		case v > 1:
			break loop
		case v > 0:
			if v > 0.5 {
				break sw
			}
			s += v
		case v > -1:
			if v > -0.5 {
				break
			}
			s -= v * v
		default:
			continue loop
		}
		s *= 1.5
	}
	if s > 0 {
		goto done
	}
	s = -s + x[0]
done:
	return s
}

type base struct{ k float64 }

func (b base) eval(t float64) float64 { return b.k * t }

type derived struct {
	base
	sync.Mutex
}

type evaler interface{ eval(float64) float64 }

func EmbeddedIface(x []float64) float64 {
	d := &derived{base: base{x[0]}}
	d.Lock()
	defer d.Unlock()
	var e evaler = d
	f := e.eval
	g := evaler.eval
	type local struct{ base }
	var e2 evaler = local{base{2}}
	var e3 evaler = struct{ base }{base{3}}
	return f(x[1]) + g(e, x[2]) + e2.eval(x[3]) + e3.eval(1)
}

func SelfAssign(x []float64) float64 {
	i := 0
	i, x[i] = 1, x[2]*2
	x[i], x[i+1] = x[i+1], x[i]*x[0]
	v := vec{x[0], x[1]}
	v = vec{v.Y, v.X}
	v.X, v = 3, vec{v.X * 2, v.Y}
	return v.X + x[1] - v.Y
}

func NaNCompareMerged(x []float64) float64 {
	y := Log(x[0])
	if !(y > -1) {
		y = x[1]
	}
	z := Sqrt(x[2])
	if z != z {
		z = 0
	}
	return y + z
}

func Parens(x []float64) float64 {
	p := &x[0]
	pp := &p
	(*p)++
	(x[1]) = -(*p) * -(**pp)
	f := (Sin)
	return (f)(x[1]) + (-x[2])*(2) + float64(-x[3]) + (1+2)*(x[0]) + float64(*p)*3 + Abs(+*p) + (Cos)(x[0])
}

func Multi(x []float64) float64 {
	return x[0]* // first
		x[1] + // second
		Hypot( // open
			x[2], // a
			x[3], // b
		) /* c */ - 1/
		(3+x[0])
}

func IfLiteral(x []float64) float64 {
	if (vec{x[0], 1}).X > 0 {
		return 1 + x[1]
	}
	for _, v := range []vec{{x[0], 1}} {
		if v.add(vec{1, 2}).X*([]float64{1, 2}[1]) > 0 {
			return v.X
		}
	}
	switch _ = (vec{x[2], 1}).add(vec{}).X; {
	case x[2] > 0:
		return x[2]
	}
	return x[3]
}

var model = foreign.New(2)

func OtherPackage(x []float64) float64 {
	m := foreign.New(1)
	m.Set(x[1])
	return model.At(x[0]) + m.At(x[2]) + foreign.Table(x[3]) + foreign.Activate(x[0])
}

type layer struct {
	weight     float64
	activation func(float64) float64
}

func (l *layer) set(weight float64) { l.weight = weight }

// These are no longer what their declarations say.
var byMethod, byAlias = []layer{{1, Sin}}, []layer{{1, Sin}}

func init() {
	foreign.Activation = Sin
	byMethod[0].set(7)
	alias := byAlias
	alias[0].weight = 9
}

func through(layers []layer, t float64) float64 {
	for _, l := range layers {
		t = l.activation(l.weight * t)
	}
	return t
}

func ChangedGlobals(x []float64) float64 { return through(byMethod, x[0]) + through(byAlias, x[1]) }

func SharedCapacity(x []float64) float64 {
	a := make([]float64, 1, 4)
	b, c := append(a, x[0]), append(a, x[1])
	return b[1] * c[1]
}

var drawn = []layer{{1 + rand.Float64(), Sin}}

func RandomGlobal(x []float64) float64 { return through(drawn, x[0]) }
