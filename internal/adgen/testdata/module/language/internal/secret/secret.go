// Package secret can be imported by the twin's package.
package secret

const Scale = 1.25

func Cube(x float64) float64 { return Scale * x * x * x }
