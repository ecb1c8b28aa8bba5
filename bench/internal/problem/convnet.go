package problem

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ad/ad"
)

const (
	imageSide = 18
	classes   = 10
)

// convnet is the cross-entropy of a classifier of grey images, as a function of
// its weights. Two layers, of 8 and 16 filters, feed a dense one.
type convnet struct {
	images  []float64
	label   []int
	tensors struct{ images, oneHot ad.Tensor }

	params        ad.Params
	first, second *convLayer
	dense, bias   ad.Param
	logits, slope [classes]float64 // scratch
}

func newConvnet(n int) Model {
	rng := newRand()
	m := &convnet{images: normals(rng, n*imageSide*imageSide, 0, 1), label: make([]int, n)}
	oneHot := make([]float64, n*classes)
	for i := range m.label {
		m.label[i] = rng.IntN(classes)
		oneHot[i*classes+m.label[i]] = 1
	}
	m.tensors.images = ad.ConstTensor(m.images, n, 1, imageSide, imageSide)
	m.tensors.oneHot = ad.ConstTensor(oneHot, n, classes)
	m.first = newConvLayer(&m.params, 8, 1, imageSide)
	m.second = newConvLayer(&m.params, 16, 8, m.first.pooled)
	m.dense, m.bias = m.params.Add("dense", len(m.second.out), classes), m.params.Add("bias", classes)
	return m
}

func (m *convnet) Start() []float64 { return normals(newRand(), m.params.Len(), 0, 0.1) }

// classify leaves the scores of image i in m.logits, and returns the image.
func (m *convnet) classify(x []float64, i int) []float64 {
	image := m.images[i*imageSide*imageSide:][:imageSide*imageSide]
	m.first.forward(x, image)
	m.second.forward(x, m.first.out)
	copy(m.logits[:], m.bias.Of(x))
	dense := m.dense.Of(x)
	for j, h := range m.second.out {
		for c, w := range dense[j*classes:][:classes] {
			m.logits[c] += h * w
		}
	}
	return image
}

func (m *convnet) Plain(x []float64) float64 {
	var sum float64
	for i, label := range m.label {
		m.classify(x, i)
		sum += logSumExp(m.logits[:]) - m.logits[label]
	}
	return sum
}

func (m *convnet) Hand(grad, x []float64) float64 {
	clear(grad)
	dense, dDense := m.dense.Of(x), m.dense.Of(grad)
	var sum float64
	for i, label := range m.label {
		image := m.classify(x, i)
		sum += softmax(m.slope[:], m.logits[:]) - m.logits[label]
		m.slope[label]--
		floats.Add(m.bias.Of(grad), m.slope[:])
		for j, h := range m.second.out {
			var dh float64
			for c, d := range m.slope {
				dh += d * dense[j*classes+c]
				dDense[j*classes+c] += d * h
			}
			m.second.dOut[j] = dh
		}
		m.second.reverse(grad, x, m.first.dOut, m.first.out)
		m.first.reverse(grad, x, nil, image)
	}
	return sum
}

func (m *convnet) Tensor(x ad.Tensor) ad.Tensor {
	n := len(m.label)
	h := m.second.apply(x, m.first.apply(x, m.tensors.images)).Reshape(n, len(m.second.out))
	logits := h.MatMul(m.dense.In(x)).Add(m.bias.In(x).BroadcastAlong(0, n))
	return logits.LogSoftmax(1).Mul(m.tensors.oneHot).Sum().Neg()
}

// A convLayer is a 3×3 convolution without padding, a 2×2 max-pool and a rectifier.
type convLayer struct {
	filters                ad.Param
	channels, side, pooled int // of the input, and the side of the output

	// Scratch for one image.
	plane     []float64 // one filter's response
	out, dOut []float64
	winner    []int // for each output, where in a channel its greatest window starts
}

func newConvLayer(params *ad.Params, filters, channels, side int) *convLayer {
	pooled := (side - 2) / 2
	n := filters * pooled * pooled
	return &convLayer{
		filters: params.Add("filters", filters, channels, 3, 3), channels: channels, side: side, pooled: pooled,
		plane: make([]float64, side*side), out: make([]float64, n), dOut: make([]float64, n), winner: make([]int, n),
	}
}

func (l *convLayer) apply(x, images ad.Tensor) ad.Tensor {
	return images.Conv2D(l.filters.In(x), 1, 0).MaxPool(2, 2).Max(ad.Const(0).Tensor())
}

func (l *convLayer) forward(x, in []float64) {
	filters, side := l.filters.Of(x), l.side
	for o := 0; o < len(l.out); {
		clear(l.plane)
		for c := range l.channels {
			correlate(l.plane, in[c*side*side:], (*[9]float64)(filters), side)
			filters = filters[9:]
		}
		for i := range l.pooled {
			for j := range l.pooled {
				corner := 2 * (i*side + j)
				best := corner
				for _, p := range [...]int{corner + 1, corner + side, corner + side + 1} {
					if l.plane[p] > l.plane[best] {
						best = p
					}
				}
				l.out[o], l.winner[o] = max(l.plane[best], 0), best
				o++
			}
		}
	}
}

// correlate adds the response of each window of a square image at its first cell in dst.
func correlate(dst, image []float64, w *[9]float64, side int) {
	for i := range side - 2 {
		row, a, b, c := dst[i*side:][:side], image[i*side:][:side], image[(i+1)*side:][:side], image[(i+2)*side:][:side]
		for j := 2; j < len(row); j++ {
			row[j-2] += (w[0]*a[j-2] + w[1]*a[j-1] + w[2]*a[j]) +
				(w[3]*b[j-2] + w[4]*b[j-1] + w[5]*b[j]) +
				(w[6]*c[j-2] + w[7]*c[j-1] + w[8]*c[j])
		}
	}
}

// reverse adds to grad, and stores the input's adjoint in dIn unless that is nil.
// It visits only the windows that won their pools.
func (l *convLayer) reverse(grad, x, dIn, in []float64) {
	filters, dFilters := l.filters.Of(x), l.filters.Of(grad)
	clear(dIn)
	for o, d := range l.dOut {
		if l.out[o] == 0 {
			continue
		}
		w := o / (l.pooled * l.pooled) * l.channels * 9
		for c := range l.channels {
			for i := range 3 {
				p := (c*l.side+i)*l.side + l.winner[o]
				addThree(dFilters[w:], d, in[p:])
				if dIn != nil {
					addThree(dIn[p:], d, filters[w:])
				}
				w += 3
			}
		}
	}
}

func addThree(dst []float64, c float64, src []float64) {
	_, _ = dst[2], src[2]
	dst[0] += c * src[0]
	dst[1] += c * src[1]
	dst[2] += c * src[2]
}
