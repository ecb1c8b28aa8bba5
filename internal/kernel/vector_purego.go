//go:build !(amd64 || arm64) || purego

package kernel

func dotSIMD(a, b []float64) float64 { return dotGo(a, b) }

func addScaledSIMD(dst, a []float64, scale float64, b []float64) { addScaledGo(dst, a, scale, b) }

func mulSIMD(dst []float64, scale float64, a, b []float64) { mulGo(dst, scale, a, b) }
