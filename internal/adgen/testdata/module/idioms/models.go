package idioms

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	m "math"
	"math/cmplx"
	"slices"
	"sort"
)

type Expr interface {
	Eval(env map[string]float64) float64
}
type Num float64
type Name string
type Bin struct {
	op   byte
	l, r Expr
}

func (n Num) Eval(map[string]float64) float64    { return float64(n) }
func (n Name) Eval(e map[string]float64) float64 { return e[string(n)] }
func (b *Bin) Eval(e map[string]float64) float64 {
	if b.op == '+' {
		return b.l.Eval(e) + b.r.Eval(e)
	}
	return b.l.Eval(e) * b.r.Eval(e)
}

var tree Expr = &Bin{'+', Name("a"), &Bin{'*', Num(2), Name("b")}}

func Tree(x []float64) float64 { return tree.Eval(map[string]float64{"a": x[0], "b": x[1]}) }
func Tree2(x []float64) float64 {
	return (&Bin{'*', Num(x[2]), Name("a")}).Eval(map[string]float64{"a": x[0]})
}

func Memo(x []float64) float64 {
	memo := map[[2]int]float64{}
	var f func(i, j int) float64
	f = func(i, j int) (r float64) {
		if v, ok := memo[[2]int{i, j}]; ok {
			return v
		}
		defer func() { memo[[2]int{i, j}] = r }()
		if i == 0 || j == 0 {
			return x[i+j]
		}
		return m.Min(f(i-1, j), f(i, j-1)) + x[i]*x[j]
	}
	return f(3, 3)
}

func List(x []float64) float64 {
	l := list.New()
	l.PushBack(x[0])
	l.PushFront(2.0)
	s := 1.0
	for e := l.Front(); e != nil; e = e.Next() {
		s *= e.Value.(float64)
	}
	return s
}

func Ctx(x []float64) float64 {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := 0.0
	for _, v := range x {
		select {
		case <-ctx.Done():
			return 0
		default:
		}
		s += v
	}
	return s
}

type dense struct {
	r, c int
	d    []float64
}

func newDense(r, c int) *dense           { return &dense{r, c, make([]float64, r*c)} }
func (a *dense) At(i, j int) float64     { return a.d[i*a.c+j] }
func (a *dense) Set(i, j int, v float64) { a.d[i*a.c+j] = v }
func (a *dense) Ref(i, j int) *float64   { return &a.d[i*a.c+j] }
func (a *dense) Row(i int) []float64     { return a.d[i*a.c : (i+1)*a.c] }
func (a *dense) Mul(b *dense) *dense {
	c := newDense(a.r, b.c)
	for i := range a.r {
		for j := range b.c {
			for k := range a.c {
				*c.Ref(i, j) += a.At(i, k) * b.At(k, j)
			}
		}
	}
	return c
}

var fixed = &dense{2, 2, data}

func MatrixProducts(x []float64) float64 {
	p := fixed
	a := &dense{2, 2, x}
	for range 2 {
		p = p.Mul(a).Mul(fixed)
	}
	q := fixed.Mul(fixed)
	q.Row(1)[0] = x[0]
	if x[1] > 0 {
		q.Set(0, 0, 1)
	}
	return p.At(0, 1) + q.At(1, 0)*q.At(0, 0)
}

func relu(v []float64) {
	for i := range v {
		if v[i] < 0 {
			v[i] = 0
		}
	}
}

func ReluMerged(x []float64) float64 { y := slices.Clone(x); relu(y); return y[0] + y[1]*y[2] + x[3] }

func wrap(a float64) float64 {
	for a > 1 {
		a -= 2
	}
	for a < -1 {
		a += 2
	}
	return a
}

func Wrap(x []float64) float64 { return wrap(3 * x[0]) }

func positive(v float64) bool { return v > 0 }
func sgn(v float64) int {
	if v < 0 {
		return -1
	}
	return 1
}

func SignMerged(x []float64) float64 { return float64(sgn(x[0])) * x[1] }
func b2f(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func IndicatorMerged(x []float64) float64 {
	s := 0.0
	for _, v := range x {
		s += b2f(positive(v)) * v
	}
	return s
}

func DeclMerged(x []float64) float64 {
	s := 0.0
	for _, v := range x {
		w := b2f(v > 0)
		neg := v < 0.5
		var t float64
		if neg {
			t = -v
		}
		s += w*v + t
	}
	return s
}

type acc struct {
	sum float64
	n   int
}

func (a *acc) add(v float64) {
	a.n++
	if v > 0 {
		a.sum += v
	} else {
		a.sum -= v / 2
	}
}

func AccMerged(x []float64) float64 {
	var a acc
	for _, v := range x {
		a.add(v)
	}
	return a.sum / float64(a.n)
}

func (a *acc) put(v float64) { a.sum += v }
func CallInSideMerged(x []float64) float64 {
	var a vec
	for _, v := range x {
		if v > 0 {
			a.Y += v * a.bump()
		}
	}
	return a.X + a.Y + x[0]
}

func NestedLoopContinueMerged(x []float64) float64 {
	e := 0.0
	for i := range x {
		for j := i + 1; j < len(x); j++ {
			r := m.Abs(x[i] - x[j])
			if r > 1.5 {
				continue
			}
			f := make([]float64, 2)
			for k := range f {
				f[k] = r * float64(k+1)
			}
			e += f[0] * f[1]
		}
	}
	return e
}

func ForcesMerged(x []float64) float64 {
	f := make([][3]float64, 4)
	for i := range x {
		for j := range i {
			if d := x[i] - x[j]; d*d < 2 {
				for k := range 3 {
					f[i][k] += d
					f[j][k] -= d
				}
			}
		}
	}
	return f[0][1] + 2*f[2][2] + x[0]
}

func ErrMerged(x []float64) float64 { v, _ := clip(x[0]); return v }
func clip(v float64) (float64, error) {
	if m.IsNaN(v) {
		return 0, errors.New("nan")
	}
	if v > 1 {
		return 1, nil
	}
	return v, nil
}

func LoopReturn(x []float64) float64 {
	s := 0.0
	for _, v := range x {
		if v < -1.5 {
			return m.Inf(1)
		}
		if v > 0 {
			s += v
		}
	}
	return s
}

func SwitchInitMerged(x []float64) float64 {
	switch a := m.Abs(x[0]); {
	case a < 0.5:
		return a * a
	case a < 1:
		a *= 2
		fallthrough
	case a > 1.8:
		return a
	}
	return x[1]
}

func ComplexMerged(x []float64) float64 {
	z := complex(x[0], x[1])
	type imp complex128
	w := imp(z) * 2
	if cmplx.Abs(z) > 1 {
		z = 1 / z
	}
	z++
	z /= 2
	return real(z*z) + imag(complex128(w)) + real(complex(0, 1)*z*complex(x[2], 0))
}

func Pull(x []float64) float64 {
	next, stop := iter.Pull(slices.Values([]float64{2}))
	defer stop()
	v, _ := next()
	return v * x[0]
}

func MapsPkg(x []float64) float64 {
	a := map[string]float64{"a": x[0]}
	b := map[string]float64{"b": 1}
	maps.Copy(a, b)
	vs := slices.Sorted(maps.Values(a))
	idx := []int{0, 1, 2, 3}
	sort.Slice(idx, func(i, j int) bool { return x[idx[i]] < x[idx[j]] })
	slices.SortStableFunc(idx, func(i, j int) int { return cmp.Or(cmp.Compare(x[j], x[i]), i-j) })
	return vs[1] + x[idx[0]] + cmp.Or(x[1], 1)
}

type opt[T any] struct {
	v  T
	ok bool
}

type ring[T any] interface {
	add(T) T
	mul(T) T
}

type re float64

func (a re) add(b re) re { return a + b }
func (a re) mul(b re) re { return a * b }

type du struct{ a, b float64 }

func (a du) add(b du) du         { return du{a.a + b.a, a.b + b.b} }
func (a du) mul(b du) du         { return du{a.a * b.a, a.a*b.b + a.b*b.a} }
func poly[T ring[T]](t T) opt[T] { return opt[T]{t.mul(t).add(t), true} }
func alloc[T any, P interface {
	*T
	put(float64)
}](v float64) T {
	var t T
	P(&t).put(v)
	return t
}
func lift2[T ~float64](f func(T) T) func(T) T {
	type box struct{ t T }
	return func(t T) T { return f(box{t}.t) }
}
func Rings(x []float64) float64 {
	return float64(poly(re(x[0])).v) + poly(du{x[1], 1}).v.b + poly(du{1, 1}).v.a + alloc[acc](x[2]).sum + lift2(m.Sin)(x[3])
}

type withBlank struct {
	_ struct{}
	A float64
	_ float64
	T map[string]int `json:"t"`
	E error
	S fmt.Stringer
}

func Blank(x []float64) float64 {
	w := withBlank{A: x[0]}
	if x[1] > 0 {
		w.A = 2
	}
	v := struct{ _, a float64 }{a: x[2]}
	if x[3] > 0 {
		v = struct{ _, a float64 }{1, 2}
	}
	return w.A + v.a
}

func Unused(x []float64) float64 {
	const k = 3
	var y float64
	z := x[0]
	if z > 0 {
		y = 2
		z = y
	}
	type T = float64
	var f, g func(T) T = nil, m.Exp
	if f == nil {
		f = g
	}
	return f(x[1])
}

func GotoOver(x []float64) float64 {
	s := x[0]
	bump := func() float64 { s++; return s }
	if s > 1 {
		goto end
	}
	s = s*2 + bump()
end:
	return s
}

func Variadic(x []float64) float64 {
	f := func(v ...float64) float64 {
		if v == nil {
			return 1
		}
		v[0] *= 2
		return v[0]
	}
	y := []float64{1}
	return f() + f(y...)*y[0] + f(x...)*x[0] + f(1, x[1])
}

func RangeFuncReturn(x []float64) (r float64) {
	for i, v := range slices.All(x) {
		defer func() { r += v }()
		if v > 1 {
			return v * float64(i)
		}
		if v < 0 {
			continue
		}
		r += v * v
	}
	return r
}

func RangeFuncMerged(x []float64) (r float64) {
	for v := range slices.Values(x) {
		if v < 0 {
			continue
		}
		r += v * v
	}
	return r + x[0]
}

func StructConv(x []float64) float64 {
	type a struct{ p, q float64 }
	type b struct{ p, q float64 }
	v := a{x[0], 1}
	w := (*b)(&v)
	w.q = x[1]
	type tagged struct {
		p float64
		q float64
	}
	u := tagged(v)
	u.p = 2
	return v.p*v.q + u.q
}

func Recover(x []float64) (r float64) {
	defer func() {
		if recover() != nil {
			r = x[1]
		}
	}()
	return risky(x[0])
}

func risky(v float64) float64 {
	if v < 0 {
		return data[len(data)+int(data[0])]
	}
	return v
}

func Recover2(x []float64) (r float64) {
	defer func() {
		if recover() != nil {
			r = x[1]
		}
	}()
	return risky2(x[0])
}

func risky2(v float64) float64 {
	if v > 1 {
		return 1
	}
	if v < 0 {
		panic("negative")
	}
	return v
}
