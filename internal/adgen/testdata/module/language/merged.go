package language

import "math"

func huber(r, delta float64) float64 {
	a := math.Abs(r)
	if a <= delta {
		return r * r / 2 // the quadratic part
	}
	// The linear part.
	a -= delta / 2
	return delta * a
}

func EarlyReturnMerged(x []float64) (sum float64) {
	for i, d := range data {
		sum += huber(x[i]-d, 1)
	}
	return sum
}

func sign(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	default:
		return 0
	}
}

func ConstantsMerged(x []float64) float64 {
	weight := 1.0
	if x[0] > 0 && x[1] > 0 || x[2] < -1 {
		weight = 3
	}
	return weight * sign(x[3]) * x[0]
}

func ContinueMerged(x []float64) float64 {
	sum, count := 0.0, 0.0
	for _, v := range x {
		if v < 0 {
			continue
		}
		root := math.Sqrt(v)
		sum += root
		count++
	}
	for _, v := range x {
		if v > 1 {
			sum += v
			continue
		}
		sum -= v * v
	}
	return sum / (1 + count)
}

func ElementsMerged(x []float64) float64 {
	h := make([]float64, 4)
	var out *vec
	for i, v := range x {
		h[i] = v
		if v < 0 {
			h[i] = 0.1 * v
		} else if v > 1 {
			h[i] = 1
		}
		if v > 0 && out != nil {
			out.X = v
		}
	}
	if h[0] > h[1] {
		h[0], h[1] = h[1], h[0]
	}
	return total(h...)
}

func clamp(v *float64, limit float64) {
	if *v <= limit {
		return
	}
	*v = limit
}

func unit(v vec) (vec, float64, error) {
	length := math.Hypot(v.X, v.Y)
	if length < 1 {
		return v, 1, nil
	}
	v.X /= length
	v.Y /= length
	return v, length, nil
}

func inside(v vec) bool { return v.dot(v) < 2 }

func StructsMerged(x []float64) float64 {
	v, length, _ := unit(vec{x[0], x[1]})
	clamp(&v.X, 0.2)
	if inside(vec{x[2], x[3]}) {
		v = vec{v.Y, x[2]}
	}
	var a [3]float64
	if x[3] > 0 {
		for i := range a {
			a[i] = x[i]
		}
	}
	return v.X*length + v.Y + a[2]
}

func BoolsMerged(x []float64) float64 {
	negative := x[0] < 0
	below := func(limit float64) bool { return x[1] < limit }
	y := x[2]
	if negative != below(0.5) {
		y = math.Exp(y)
	}
	return y
}

func DomainMerged(x []float64) float64 {
	if x[0] <= -1 {
		return math.Inf(1)
	}
	terms := make([]float64, len(data))
	for i, d := range data {
		terms[i] = huber(d-x[1], 1) + math.Log(1+x[0])
	}
	return total(terms...)
}

func GreatestMerged(x []float64) float64 {
	best, second := math.Inf(-1), math.Inf(-1)
	for _, v := range x {
		switch {
		case v > best:
			best, second = v, best
		case v > second:
			second = v
		}
	}
	return best * second
}

// The weight would have to be active to be merged, but it goes where only a float64 can.
func MergeDeclined(x []float64) float64 {
	weight := 1.0
	if x[0] > 0 {
		weight = 2
	}
	return x[1] * float64(float32(weight))
}

func SideEffectsKeepGuards(x []float64) float64 {
	n, kept := 0, []float64{1}
	for _, v := range x {
		if v > 0 {
			n++
			kept = append(kept, v)
		}
	}
	if x[0] > 5 {
		return data[n+100]
	}
	return total(kept...) * float64(n)
}

func axis(t float64) ([]int, float64) {
	if t > 0 {
		return []int{0, 1}, t
	}
	return []int{2, 3}, -t
}

func LiteralsThatDiffer(x []float64) float64 {
	at, length := axis(x[0])
	return length * x[at[1]]
}

type tagged struct {
	tag  string
	mass float64
}

func capped(p *tagged) tagged {
	if p.mass > 0 {
		p.mass *= 2
		return *p
	}
	return *p
}

func ResultThatASideChanges(x []float64) float64 { return capped(&tagged{"a", x[0]}).mass * x[1] }

func squares(s []float64) []float64 { return []float64{s[0] * s[0], s[1] * s[1]} }

func squaresAndSign(s []float64) ([]float64, float64) {
	if s[0] > 0 {
		return squares(s), 1
	}
	return squares(s), -1
}

func ResultThatASideComputes(x []float64) float64 {
	s, sign := squaresAndSign(x)
	return sign * total(s...)
}

func WriteInTypeSwitch(x []float64) float64 {
	var boxed any = x
	y := x[1]
	if x[0] > 0 {
		y *= 2
		switch s := boxed.(type) {
		case []float64:
			s[2] = 1
		}
	}
	return y * x[2]
}
