package language

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// weigh tells the elements of s apart.
func weigh(s []float64) (sum float64) {
	for i, v := range s {
		sum += math.Sin(v + float64(i))
	}
	return sum
}

func addTo(dst []float64, a float64, src []float64) {
	for i := range dst {
		dst[i] += a * src[i]
	}
}

func setAt(s []float64, i int, v float64) { s[i] = v }

func FillInLoopMerged(x []float64) float64 {
	out, sums := make([]float64, 12), make([]float64, 3)
	for i, v := range x {
		if v > 0 {
			for j := range 3 {
				out[3*i+j] = v * x[j]
			}
			continue
		}
		for j := len(sums) - 1; j >= 0; j-- {
			sums[j] += v * x[j]
		}
	}
	return weigh(out) * weigh(sums)
}

func FillByNamesMerged(x []float64) float64 {
	m := make([]float64, 16)
	for i, v := range x {
		if v < 0 {
			continue
		}
		part := m[4*i : 4*i+4]
		addTo(part, v, x)
		for j := range 2 {
			i, j := j, i
			k := 4*i + j
			if v > 1 {
				m[k] *= x[0]
			}
			m[k] += part[i]
		}
	}
	return weigh(m)
}

func FillRowsMerged(x []float64) float64 {
	rows := [][]float64{{1}, nil, {2, 3, 4}}
	points := make([]vec, 3)
	if x[0] > x[1] {
		for i := 0; i < len(rows); i++ {
			for j := range rows[i] {
				rows[i][j] *= x[j]
			}
		}
		for _, k := range []int{2, 0, 2} {
			points[k].X += x[k]
		}
	} else {
		for _, row := range rows {
			addTo(row, x[3], x)
		}
	}
	return weigh(rows[0]) + weigh(rows[2]) + points[0].X*points[2].X
}

func FillByCallMerged(x []float64) float64 {
	s, p := []float64{1, 2, 3, 4}, &vec{1, 2}
	var a [4]float64
	for i, v := range x {
		switch {
		case v > 1:
			floats.AddScaled(s, v, x)
		case v > 0:
			copy(s[1:3], x)
			setAt(s[i:i+1], 0, v)
		case v > -1:
			addTo(a[:], v, s)
			stretch(p, v)
		default:
			clear(s)
		}
	}
	if length := floats.Norm(s, 2); length > 3 {
		floats.Scale(3/length, s)
	}
	return weigh(s) + weigh(a[:]) + p.X*p.Y
}

func stretch(p *vec, by float64) { p.X *= by }

func FillAliasesMerged(x []float64) float64 {
	s := []float64{1, 2, 3, 4, 5}
	head, tail, middle := s[:3], s[2:], &s[2]
	if x[0] > 0 {
		addTo(tail, x[1], head)
		*middle *= x[2]
		for j := range head {
			head[j] += tail[j] * *middle
		}
	} else if s[2] > x[3]+3 {
		addTo(x, x[2], s)
	}
	return weigh(s) + weigh(x)
}

// Not every place that the headers of the loops lead to exists.
func FillSomeMerged(x []float64) float64 {
	s := make([]float64, 3)
	rows := []*[]float64{nil, &s}
	if x[0] > 0 {
		for j := range 6 {
			if j > 0 && j <= len(s) {
				s[j-1] = x[j]
			}
		}
	} else {
		for _, row := range rows {
			if row == nil {
				continue
			}
			for j := range *row {
				(*row)[j] = x[1] * x[j]
			}
		}
	}
	return weigh(s)
}

func overrun(s []float64, v float64) {
	s = s[:3]
	s[2] = v
}

func overrunByCall(s []float64, v float64) { addTo(s[:3], v, data) }

func whichSide(s []float64) int {
	if s[0] > 0 {
		return 1
	}
	return 0
}

// In each if, the places that are written cannot be listed beforehand, or not cheaply.
func FillsThatKeepGuards(x []float64) float64 {
	s := []float64{1, 2, 3, 4}
	short, k := s[:1], 0
	for range 1 {
		if x[0] > 0 { // guard
			overrun(short, x[1])
		}
		if x[1] > 0 { // guard
			overrunByCall(short, x[2])
		}
		if x[2] > 0 { // guard
			_ = append(short, x[3])
		}
		if x[3] > 0 { // guard
			for j := 0; j < 3; j++ {
				j++
				s[j] *= x[0]
			}
		}
		if x[0] > 1 { // guard
			for j := range math.MaxInt {
				if j == 2 {
					break
				}
				s[j] *= x[1]
			}
		}
		if x[1] > 1 { // guard
			t := s
			t = t[k+1:]
			t[1] += x[2]
		}
		if x[2] > 1 { // guard
			setAt(s, k, x[3])
		}
		if x[3] > -1 { // guard
			s[0] = -s[0]
			s[whichSide(s)+2] *= x[0]
		}
		if x[0] > -1 { // guard
			at := make([]int, 1)
			at[0] = 2
			s[at[0]] += x[1]
		}
		if x[1] > -1 { // guard
			rows := [][]float64{nil}
			rows[0] = s
			rows[0][1] *= x[2]
		}
		if x[2] > -1 { // guard
			s[func() int { at := 3; return at }()] += x[3]
		}
		k++
	}
	return weigh(s)
}

type row []float64

func (r row) scale(by float64) { scaleAll(r, by) }

func scaleAll[S ~[]E, E ~float64](s S, by E) {
	for i := range s {
		s[i] *= by
	}
}

func FillAnyElementsMerged(x []float64) float64 {
	r, points, waves := row{1, 2}, []vec{{1, 2}, {3, 4}}, make([]complex128, 2)
	var state struct{ r row }
	state.r = r
	sum := 0.0
	if x[0] > 0 {
		state.r.scale(x[1])
		sum += r[1]
		copy(points, []vec{{x[2], x[3]}})
	} else {
		for i, p := range points {
			waves[i] = complex(p.X*x[1], x[2])
			if x[i+1] > 0 {
				r.scale(x[3])
			}
		}
	}
	return sum + weigh(r) + points[0].dot(points[1]) + real(waves[0]*waves[1])
}

var scratch = make([]float64, 4)

// To be merged, the slices would have to be active, which neither can be.
func FillsDeclined(x []float64) float64 {
	outside, narrowed := scratch, []float64{1, 2}
	clear(outside)
	if x[0] > 0 {
		addTo(outside, 2, data)
	}
	if x[1] > 0 {
		scaleAll(narrowed, 3)
	}
	return x[2]*outside[1] + x[3]*float64(float32(narrowed[1]))
}
