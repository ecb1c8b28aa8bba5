package language

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"sort"
	"strconv"
)

func Loops(x []float64) float64 {
	sum := 0.0
outer:
	for i := 0; i < 4; i++ {
		for j := range 4 {
			switch {
			case j > i:
				continue outer
			case x[i]*x[j] > 3:
				break outer
			}
			sum += x[i] * x[j]
		}
	}
	for step := x[0]; step < 3; step += 0.7 {
		sum += step
	}
	for _, v := range data {
		v *= x[1]
		v := v + 1
		sum += v
	}
	var last float64
	for _, last = range data {
	}
	last *= x[2]
	for i, r := range "ab" {
		sum += float64(i+int(r)) * x[3]
	}
	n := 0
again:
	sum *= 0.9
	if n++; n < 3 {
		goto again
	}
	return sum + last
}

func Newton(x []float64) float64 {
	target := 3 + x[0]
	root := 1.0
	for math.Abs(root*root-target) > 1e-15*target {
		root = (root + target/root) / 2
	}
	return root
}

func Switches(x []float64) (y float64) {
	switch math.Floor(x[0]) {
	case -1, 0:
		y = x[1]
		fallthrough
	case 5:
		y *= x[2]
	default:
		y = x[3]
	}
	switch k := 2.0; math.Ceil(x[1]) * k {
	case 2:
		y += k
	}
	switch n := int(x[2] + 2); n {
	case 0, 1:
		y += data[n] * x[0]
	}
	return
}

func Constants(x []float64) float64 {
	const big = 1 << 62
	const half = 1 / 2.0
	y := x[0]*(1/2) + half*x[1] + x[2]/big*big + 'a' + 1e-3/(3+x[3]) - -x[0] + +x[1]
	y -= 2 - x[0]
	y /= 1 / (3 + x[1])
	y--
	return y + min(x[0], 1, x[1]) + max(0, x[2]) + max(1, 2) + math.Pi*math.Sqrt(2) - (1-data[0])*-(x[0]+1)
}

func apply(f func(float64) float64, x float64) float64 { return f(f(x)) }
func square(x float64) float64                         { return x * x }

func counter(step float64) func() float64 {
	total := 0.0
	return func() float64 {
		total += step
		return total
	}
}

var activations = map[string]func(float64) float64{"tanh": math.Tanh, "square": square}

func Closures(x []float64) float64 {
	next := counter(x[0])
	next()
	v := vec{x[1], 2}
	bound, unbound, scale := v.dot, vec.dot, v.scale
	scale(x[2]) // changes v, but not the receiver in bound
	var each []func() float64
	for i, c := range data {
		each = append(each, func() float64 { return c * x[i] })
	}
	var fib func(n int) float64
	fib = func(n int) float64 {
		if n < 2 {
			return x[n]
		}
		return fib(n-1) + fib(n-2)
	}
	return next() + bound(v) + unbound(v, vec{1, 1}) + apply(math.Sin, x[3]) + apply(square, x[0]) + apply(square, 1.1) +
		each[2]() + fib(5) + activations["tanh"](x[1]) + apply(func(t float64) float64 { return t * x[2] }, 2)
}

type layer struct {
	weight     float64
	activation func(float64) float64
}

var layers = []layer{{0.5, math.Atan}, {2, square}}

func FuncsFromOutside(x []float64) float64 {
	y := x[0]
	for i := range layers {
		l := &layers[i]
		y = l.activation(l.weight * y)
	}
	return apply(layers[0].activation, y)
}

func Order(x []float64) float64 {
	a := x[0]
	bump := func() float64 { a *= 3; x[1]++; return a }
	y := a*2 + x[1]*x[2] + bump()
	a += bump()
	i := 0
	next := func() int { i++; return i }
	x[next()] *= x[0]
	x[next()]++
	count := func() float64 { i++; return float64(i) }
	z := count()*counter(x[3])() + count()*(x[0]*count())
	x[0], x[1], i = x[1], x[0], 0
	return y + a*x[0] + x[1] + x[2] + z + float64(i)
}

func Deferred(x []float64) (y float64) {
	defer func(early float64) { y = y*early + x[0] }(x[1])
	x[1] = 9
	defer func() {
		if recover() != nil {
			y = x[2] * 2
		}
	}()
	if x[3] > 0 {
		panic(fmt.Sprint("too large: ", x[3]))
	}
	return x[3]
}

type rangeError struct{ value float64 }

func (e *rangeError) Error() string { return fmt.Sprintf("%.2f is out of range", e.value) }

var errZero = errors.New("zero")

func logOf(x float64) (_ float64, err error) {
	switch {
	case x < -1:
		return 0, &rangeError{x}
	case x <= 0:
		return 0, fmt.Errorf("log of %.1f: %w", x, errZero)
	}
	return math.Log(x), nil
}

func split(x float64) (lo, hi float64) { return x - 1, 2 }
func product(a, b float64) float64     { return a * b }

func Errors(x []float64) float64 {
	y, err := logOf(x[0])
	if errors.Is(err, errZero) {
		return x[1]
	} else if err != nil {
		return x[2] * float64(len(err.Error()))
	}
	parsed, _ := strconv.ParseFloat("1.5", 64)
	parsed *= x[1]
	lo, hi := split(3)
	lo *= x[3]
	return y + parsed + product(split(x[2])) + lo*hi + math.Hypot(split(x[3]))
}

func Printing(x []float64) float64 {
	fmt.Fprintln(io.Discard, x, vec{x[0], 1}, &vec{x[1], 2})
	text := fmt.Sprintf("%.1f %v %5.2f", x[0], meters(math.Round(x[1])), x[2:])
	return x[3] * float64(len(text))
}

type item struct {
	key float64
	id  int
}

type byKey []item

func (s byKey) Len() int           { return len(s) }
func (s byKey) Less(i, j int) bool { return s[i].key < s[j].key }
func (s byKey) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }

func Sorting(x []float64) float64 {
	a, b, c := slices.Clone(x), slices.Clone(x), slices.Clone(x)
	sort.Float64s(a)
	sort.Slice(b, func(i, j int) bool { return b[i] > b[j] })
	slices.Sort(c)
	slices.Reverse(c)
	c = slices.Insert(c, 1, 2.5, x[0])
	var items []item
	for i, v := range x {
		items = append(items, item{v * v, i})
	}
	sort.Sort(sort.Reverse(byKey(items)))
	first := items[0]
	slices.SortFunc(items, func(p, q item) int { return cmp.Compare(p.key, q.key) })
	return total(a...)*total(b...) + total(c...) + first.key*float64(items[0].id) + slices.Max(x) +
		x[0]*float64(sort.SearchFloat64s(a, 0.1))
}

func powers(x float64, n int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for i, p := 0, 1.0; i < n && yield(i, p); i++ {
			p *= x
		}
	}
}

func Iterators(x []float64) (sum float64) {
	for i, p := range powers(x[0], 9) {
		if i == 4 {
			break
		}
		sum += p * x[i]
	}
	for _, p := range powers(0.5, 3) {
		sum += p * x[1]
	}
	for v := range slices.Values(x) {
		sum *= math.Cos(v)
	}
	return sum
}

func power(x float64, n int) float64 {
	if n == 0 {
		return 1
	}
	return x * power(x, n-1)
}

func halve(x float64) float64 {
	if x < 0.3 {
		return x
	}
	return 1 + halve(x/2)
}

func Recursion(x []float64) float64 { return power(x[0], 5) + power(1.1, 3)*halve(x[1]) }

func Names(x []float64) float64 {
	ad, float64, any, adLiftVec := x[0], 2.0, x[1], vec{1, 2}
	math := struct{ Pi meters }{3}
	v := adLiftVec
	v.X = ad
	any = 1
	return ad*float64 + any + v.X + math.Pi.per(seconds(3+x[2]))
}

func MathFunctions(x []float64) float64 {
	s, c := math.Sincos(x[0])
	lg, _ := math.Lgamma(3 + x[1])
	other, sign := math.Lgamma(x[2])
	whole, fraction := math.Modf(x[3])
	mantissa, exponent := math.Frexp(x[0])
	y := s*c + lg + other*float64(sign) + whole*fraction + math.Ldexp(mantissa, exponent+1) + float64(math.Ilogb(x[1]))
	if math.IsNaN(x[0]) || math.IsInf(x[1], 0) || math.Signbit(x[2]) {
		y++
	}
	return y + math.Pow(2, x[0]) + math.Pow(3+x[0], x[1]) + math.Mod(x[0], 0.7) + math.Remainder(5, 3+x[1]) + math.Gamma(3+x[2]) +
		math.FMA(x[0], 2, x[1]) + math.Dim(x[2], x[3]) + math.Jn(2, x[0]) + math.Y1(3+x[1]) + math.Erfinv(x[2]/3) + math.Atan2(1, x[3])
}
