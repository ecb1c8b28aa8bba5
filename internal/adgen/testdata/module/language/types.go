// Package language has Go as it is written. Every exported function of a
// []float64 is translated and checked. One whose name ends in Merged must have no guard.
package language

import (
	"maps"
	"math"
	"slices"

	"user/language/internal/secret"
	"user/language/shape"
)

var data = []float64{0.3, -1.1, 0.7, 2.4}

type vec struct{ X, Y float64 }

func (v vec) dot(w vec) float64 { return v.X*w.X + v.Y*w.Y }
func (v *vec) scale(s float64)  { v.X *= s; v.Y *= s }

type body struct {
	vec
	*inertia
	name string
	ids  []int
}

type inertia struct{ mass float64 }

func (i *inertia) double() { i.mass *= 2 }

func Structs(x []float64) float64 {
	a, fixed := vec{x[0], x[1]}, vec{Y: 2}
	b := a // a copy
	b.scale(x[2])
	fixed.scale(3)
	p := body{vec: b, inertia: &inertia{x[3]}, name: "p", ids: []int{1}}
	q := p // shares the inertia
	q.double()
	q.X++
	q.scale(0.5)
	return a.dot(b) + fixed.dot(fixed) + fixed.dot(a) + p.mass*p.X + q.dot(p.vec) + float64(len(p.name)+p.ids[0])
}

type (
	meters  float64
	seconds float64
	path    []meters
	matrix  [2][2]float64
	other   vec
)

const stride meters = 0.75

func (m meters) per(s seconds) float64 { return float64(m) / float64(s) }
func (m *meters) grow()                { *m += stride }

func (p path) total() (sum meters) {
	for _, m := range p {
		sum += m * stride
	}
	return sum
}

func NamedTypes(x []float64) float64 {
	d := meters(x[0])
	d.grow()
	p := path{d, 2, meters(x[1])}
	o := other(vec{x[2], 1})
	return p.total().per(seconds(3+x[2])) + stride.per(seconds(3+x[3])) + vec(o).dot(vec{1, 2})
}

func (m matrix) transposed() matrix {
	m[0][1], m[1][0] = m[1][0], m[0][1]
	return m
}

func Arrays(x []float64) float64 {
	m := matrix{{x[0], x[1]}, {1, x[2]}}
	t := m.transposed()
	row := &m[1]
	row[0] = x[3]
	sparse := [...]float64{3: x[0], 1: 2}
	sum := 0.0
	for i, v := range sparse { // over a copy
		sparse[3] = 100
		sum += float64(i) * v
	}
	view, whole := [2]float64(x[1:]), (*[4]float64)(x)
	whole[1] = 7
	return m[1][0]*t[0][1] + t[1][0] + sum + view[0]*x[1] + float64(len(t))
}

func zeros(n int) []float64 { return make([]float64, n) }

func Aliasing(x []float64) float64 {
	a := zeros(4)
	b := a[1:]
	a[2] = 5
	b[0] = x[0]
	p := &a[3]
	*p = x[1] * a[1]
	s := 1.5
	q := &s
	qq := &q
	**qq *= x[2]
	grid := make([][]float64, 2)
	for i := range grid {
		grid[i] = a[2*i:]
	}
	grid[1][0] += x[3]
	if p == &b[2] && q != p {
		s++
	}
	return a[1] + b[1]*b[2] + s**p + *new(x[0] * 2)
}

func SlicesOfData(x []float64) float64 {
	current := data // only read, so it can be copied
	for range 2 {
		next := make([]float64, len(current))
		for i, v := range current {
			next[i] = math.Sin(v + x[i])
		}
		current = next
	}
	own := slices.Clone(data)
	own[0] *= x[1]
	more := append([]float64(nil), data...)
	more = append(more, x[2], 4)
	more = append(more, x[:2]...)
	buffer := make([]float64, 6)
	copy(buffer, data)
	copy(buffer[3:], x)
	clear(buffer[5:])
	return total(current...) + total(own...) + total(more...)*total(buffer...) + total(1, x[0]) + total()
}

func total(values ...float64) (sum float64) {
	for i, v := range values {
		sum += v / float64(i+1)
	}
	return
}

func Maps(x []float64) float64 {
	m := map[string]float64{"a": x[0], "b": 2}
	m["c"] += x[1]
	m["a"]++
	delete(m, "b")
	v, ok := m["b"]
	if !ok {
		v = x[2]
	}
	table := map[int]float64{1: 0.5}
	w, _ := table[1]
	w *= x[3]
	points := map[int]*vec{0: {x[0], 1}, 1: {2, 3}}
	points[1].scale(x[1])
	for _, key := range slices.Sorted(maps.Keys(m)) {
		v = v*0.5 + m[key]
	}
	return v*w + points[0].dot(*points[1])
}

type node struct {
	value    float64
	children []*node
	next     *node
}

func (n *node) sum() float64 {
	if n == nil {
		return 0
	}
	s := n.value + 2*n.next.sum()
	for _, c := range n.children {
		s *= c.sum()
	}
	return s
}

func LinkedStructures(x []float64) float64 {
	var list *node
	for _, v := range x {
		list = &node{value: v, next: list}
	}
	return (&node{value: 1, children: []*node{list, {value: 3}}}).sum()
}

func LocalTypes(x []float64) float64 {
	type term struct {
		weight float64
		power  int
	}
	const (
		none = iota
		one
		two
	)
	terms := []term{{x[0], one}, {2, two}}
	fixed := []term{{3, none}}
	pair := struct{ a, b float64 }{x[1], 2}
	var u, v float64
	var w, z float64 = 1, x[2]
	u = pair.a * pair.b
	for _, t := range append(terms, fixed...) {
		u += t.weight * math.Pow(x[3], float64(t.power))
	}
	return u + v + w*z
}

type model struct {
	data    []float64
	weights []float64
	calls   int
}

func (m *model) predict() (y float64) {
	m.calls++
	for i, w := range m.weights {
		y += w * m.data[i]
	}
	return y
}

func DataBesideWeights(x []float64) float64 {
	m, fixed := model{data: data, weights: x}, model{data: data, weights: data}
	return m.predict()*fixed.predict() + float64(m.calls)
}

var (
	curve  = shape.NewCurve(0.4)
	kernel = shape.Gauss(2)
)

func OtherPackages(x []float64) float64 {
	root, err := shape.Root(x[2])
	if err != nil {
		root = float64(len(err.Error()))
	}
	return curve.At(x[0]) + curve.Level(x[0]) + shape.NewCurve(x[1]).At(0.3) + root + secret.Cube(x[3]) +
		kernel.Eval(x[0]) + shape.Gauss(3+x[1]).Eval(x[2])
}

func Equality(x []float64) float64 {
	a := matrix{{x[0], 1}, {2, 3}}
	if a == a.transposed() || (vec{x[1], 0}) != (vec{x[1], 0}) || x[2] == 5 {
		return 0
	}
	return x[0]
}
