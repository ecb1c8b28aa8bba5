//go:build cgo

package peers

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ad/ad/bench/peers/internal/openblas"
	"github.com/ad/ad/internal/kernel"
)

// A product multiplies an m×k matrix by a k×n one. Its layout has a letter for
// each: N if it is row-major, T if it is transposed.
type product struct {
	m, n, k int
	layout  string
}

func products() []product {
	var all []product
	for _, size := range [][3]int{
		{64, 64, 64}, {128, 128, 128}, {256, 256, 256}, {512, 512, 512},
		{8, 8, 8},
		{16, 784, 9}, {16, 9, 784}, {32, 1024, 27}, {32, 27, 1024}, // small convolutions
		{32, 128, 784}, {784, 128, 32}, {32, 10, 128}, // dense layers, 32 to a batch
	} {
		for _, layout := range []string{"NN", "NT", "TN", "TT"} {
			all = append(all, product{size[0], size[1], size[2], layout})
		}
	}
	return all
}

func (p product) String() string {
	return fmt.Sprintf("%dx%dx%d/%s", p.m, p.n, p.k, p.layout)
}

func (p product) operands() (a, b kernel.Matrix, c, scratch []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(rows, cols int, layout byte) kernel.Matrix {
		data := make([]float64, rows*cols)
		for i := range data {
			data[i] = rng.NormFloat64()
		}
		if layout == 'T' {
			return kernel.Matrix{Data: data, RowStride: 1, ColStride: rows}
		}
		return kernel.Matrix{Data: data, RowStride: cols, ColStride: 1}
	}
	return random(p.m, p.k, p.layout[0]), random(p.k, p.n, p.layout[1]), random(p.m, p.n, 'N').Data,
		make([]float64, kernel.Scratch(p.m, p.n, p.k))
}

func TestProductAgreesWithOpenBLAS(t *testing.T) {
	t.Log(openblas.Config())
	for _, p := range products() {
		if testing.Short() && p.m*p.n*p.k > 1<<20 {
			continue
		}
		t.Run(p.String(), func(t *testing.T) {
			a, b, got, scratch := p.operands()
			want := slices.Clone(got)
			for _, add := range []bool{true, false} {
				kernel.Product(got, a, b, p.m, p.n, p.k, add, scratch)
				openblas.Product(1, want, a, b, p.m, p.n, p.k, add)
				require.InDeltaSlice(t, want, got, 1e-14*float64(p.k), "add=%v", add)
			}
		})
	}
}

// BenchmarkProduct times the two libraries in alternate bursts, so that both
// meet the same noise, and reports medians. Above 100 %OpenBLAS, ad is faster.
func BenchmarkProduct(b *testing.B) {
	const burstFlops = 1 << 22
	for _, p := range products() {
		b.Run(p.String(), func(b *testing.B) {
			x, y, c, scratch := p.operands()
			flops := 2 * p.m * p.n * p.k
			times := max(1, burstFlops/flops)
			var ours, theirs, ratios []float64
			for b.Loop() {
				start := time.Now()
				for range times {
					kernel.Product(c, x, y, p.m, p.n, p.k, false, scratch)
				}
				middle := time.Now()
				openblas.Product(times, c, x, y, p.m, p.n, p.k, false)
				our, their := float64(middle.Sub(start)), float64(time.Since(middle))
				ours, theirs, ratios = append(ours, our), append(theirs, their), append(ratios, their/our)
			}
			b.ReportMetric(median(ours)/float64(times), "ns/op")
			b.ReportMetric(float64(times*flops)/median(ours), "GFLOPS")
			b.ReportMetric(float64(times*flops)/median(theirs), "OpenBLAS-GFLOPS")
			b.ReportMetric(100*median(ratios), "%OpenBLAS")
		})
	}
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return xs[len(xs)/2]
}
