// Package calc cannot be imported by the twin's package.
package calc

type Pair struct{ A, B float64 }

func (p Pair) Product() float64 { return p.A * p.B }

func Twice(x float64) float64 { return 2 * x }
