// Package idioms has awkward but ordinary Go. It is checked as package language is.
package idioms

import (
	"container/heap"
	"maps"
	. "math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

var data = []float64{0.3, -1.1, 0.7, 2.4}

type vec struct{ X, Y float64 }

func (v *vec) bump() float64 { v.X += 1; return v.X }
func (v vec) add(w vec) vec  { return vec{v.X + w.X, v.Y + w.Y} }

func OrderIf(x []float64) float64 {
	v := vec{x[0], x[1]}
	if v.X*2+v.bump() > 1 {
		return v.X
	}
	return v.Y
}

func OrderIf2(x []float64) float64 {
	v := &vec{x[0], x[1]}
	if y := v.X*2 + v.bump(); y > 0 {
		return y * y
	} else {
		return y
	}
}

func OrderDefer(x []float64) (r float64) {
	v := &vec{x[0], x[1]}
	defer func(a float64) { r += a }(v.X*2 + v.bump())
	return v.X
}

func OrderPlain(x []float64) float64 {
	v := &vec{x[0], x[1]}
	return v.X + v.bump() + v.X*v.bump()
}

func OrderMath(x []float64) float64 {
	v := &vec{x[0], x[1]}
	return Sin(v.X) + v.bump() + Atan2(v.X, v.bump()) + max(v.X, v.bump()-3) + Jn(2, v.X)
}

func OrderPassive(x []float64) float64 {
	v := &vec{1, 2}
	return v.X - x[0]*v.bump() + (v.X/(x[1]+9))*v.bump()
}

func OrderLiteral(x []float64) float64 {
	v := &vec{1, 2}
	w := []float64{v.X, v.bump(), x[0]}
	return w[0]*w[2] + w[1]
}

func OrderCompare(x []float64) float64 {
	v := &vec{x[0], x[1]}
	ok := v.X > 0 && v.X*3 < v.bump()
	if ok {
		return v.X
	}
	return v.Y
}

func OrderLoopCond(x []float64) float64 {
	v := &vec{x[0], x[1]}
	for v.X*2+v.bump() < 9 {
	}
	return v.X
}

func MapInBranch(x []float64) float64 {
	m := map[int]float64{1: 1, 2: 2, 3: 3, 4: 4, 5: 7, 6: 1, 7: 2, 8: 3, 9: 9}
	s := 0.0
	if x[0] > 0 {
		for k, v := range m {
			s += v * x[k%4]
		}
	}
	return s
}

func MapOfStructs(x []float64) float64 {
	m := map[string]vec{}
	m["a"] = vec{x[0], 1}
	n := maps.Clone(m)
	n["b"] = n["a"].add(n["zz"])
	lists := map[int][]float64{}
	lists[1] = append(lists[1], x[1])
	if x[2] > 0 {
		m["c"] = vec{x[2], 0}
	}
	return n["b"].X*lists[1][0] + m["c"].X
}

type pq []vec

func (p pq) Len() int           { return len(p) }
func (p pq) Less(i, j int) bool { return p[i].X < p[j].X }
func (p pq) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *pq) Push(v any)        { *p = append(*p, v.(vec)) }
func (p *pq) Pop() any          { o := *p; v := o[len(o)-1]; *p = o[:len(o)-1]; return v }

func Heap(x []float64) float64 {
	h := &pq{}
	for _, v := range x {
		heap.Push(h, vec{v, v * v})
	}
	heap.Pop(h)
	return heap.Pop(h).(vec).Y
}

func Seeded(x []float64) float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	s := 0.0
	for range 10 {
		s += Max(0, x[0]+x[1]*rng.NormFloat64())
		if s > 1 {
			s += rng.Float64()
		}
	}
	y := slices.Clone(x)
	rng.Shuffle(len(y), func(i, j int) { y[i], y[j] = y[j], y[i] })
	return s + y[0]
}

var mu sync.Mutex

func Locks(x []float64) float64 {
	mu.Lock()
	defer mu.Unlock()
	var o sync.Once
	y := 0.0
	o.Do(func() { y = x[0] * 2 })
	d := 1500 * time.Millisecond
	return y * d.Seconds()
}

func RawString(x []float64) float64 {
	s := strings.Repeat(`a, 
	b, 
//adgen:line x:1
$0 adFoo`, 2)
	t := func() string { return "//adgen:line y" }
	return x[0] * float64(len(s)+len(t()))
}

func Matrix(x []float64) float64 {
	n := 2
	backing := make([]float64, n*n)
	a := make([][]float64, n)
	for i := range a {
		a[i], backing = backing[:n:n], backing[n:]
		copy(a[i], x[i*n:])
	}
	b := []float64{1, 2}
	for k := 0; k < n; k++ {
		p := k
		for i := k + 1; i < n; i++ {
			if Abs(a[i][k]) > Abs(a[p][k]) {
				p = i
			}
		}
		a[k], a[p] = a[p], a[k]
		b[k], b[p] = b[p], b[k]
		for i := k + 1; i < n; i++ {
			f := a[i][k] / a[k][k]
			for j := k; j < n; j++ {
				a[i][j] -= f * a[k][j]
			}
			b[i] -= f * b[k]
		}
	}
	return Atan(b[1] / a[1][1])
}

func DoubleBuffer(x []float64) float64 {
	cur, next := make([]float64, 4), make([]float64, 4)
	copy(cur, data)
	for range 3 {
		for i := range cur {
			next[i] = cur[i] + x[i]*cur[(i+1)%4]
			if next[i] < 0 {
				next[i] = 0
			}
		}
		cur, next = next, cur
	}
	return cur[0] + cur[1] + cur[2] + x[0]
}

func Interp(x []float64) float64 {
	grid := []float64{-3, -1, 0, 1, 3}
	i := sort.SearchFloat64s(grid, x[0])
	j, _ := slices.BinarySearch(grid, x[1])
	k := sort.Search(len(grid), func(i int) bool { return grid[i] > x[2] })
	return (x[0]-grid[i-1])*data[i-1] + x[1]*grid[j] + x[2]*grid[k] + Floor(x[3])*x[3] + float64(int64(Round(x[3])))
}
