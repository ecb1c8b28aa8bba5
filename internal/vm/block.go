package vm

import (
	"github.com/ad/ad/internal/special"
	"github.com/ad/ad/prims"
)

// blockLanes spreads the cost of decoding an instruction, yet keeps the values
// of a typical kernel in the first-level cache.
const blockLanes = 64

// A block holds one instruction's results for consecutive lanes.
type block [blockLanes]float64

// runBlock runs n lanes of a Vector row, one instruction at a time.
func (r *runner) runBlock(k *Kernel, offsets []int32, first, n int) {
	for i := range k.Code {
		in, z := &k.Code[i], r.blocks[1+i][:n]
		x, y := r.blocks[1+in.Args[0]][:n], r.blocks[1+in.Args[1]][:n]
		switch in.Kind {
		case Const:
			if first == 0 {
				for j := range z {
					z[j] = in.Value
				}
			}
			continue
		case Prim:
			evalBlock(in.Op, z, x, y, r.blocks[1+in.Args[2]][:n])
			continue
		}
		s := k.Streams[in.Stream]
		stride := int(s.Stride)
		at := int(offsets[in.Stream]) + first*stride
		switch indexed := in.Args[0] != None; {
		case in.Kind == Int:
			for j := range z {
				z[j] = float64(r.mem.Ints[at+j*stride])
			}
		case in.Kind == Position:
			for j := range z {
				z[j] = float64(at + j*stride)
			}
		case in.Kind == Load && indexed:
			space := r.mem.Spaces[s.Space]
			for j := range z {
				z[j] = space[at+int(x[j])]
			}
		case in.Kind == Load:
			loadBlock(z, r.mem.Spaces[s.Space], at, stride)
		case indexed:
			space := r.mem.Spaces[s.Space]
			for j, value := range y {
				write(in.Kind, &space[at+int(x[j])], value)
			}
		default:
			writeBlock(in.Kind, y, r.mem.Spaces[s.Space], at, stride)
		}
	}
}

func loadBlock(z, space []float64, at, stride int) {
	if stride == 1 {
		copy(z, space[at:])
		return
	}
	for j := range z {
		z[j] = space[at+j*stride]
	}
}

func writeBlock(kind Kind, values, space []float64, at, stride int) {
	switch {
	case kind == Store && stride == 1:
		copy(space[at:], values)
	case kind == AddTo && stride == 0:
		sum := space[at]
		for _, value := range values {
			sum += value
		}
		space[at] = sum
	case kind == AddTo:
		for j, value := range values {
			space[at+j*stride] += value
		}
	default:
		for j, value := range values {
			write(kind, &space[at+j*stride], value)
		}
	}
}

func evalBlock(op prims.Op, z, x, y, w []float64) {
	x, y, w = x[:len(z)], y[:len(z)], w[:len(z)]
	switch op {
	case prims.Add:
		for j := range z {
			z[j] = x[j] + y[j]
		}
	case prims.Sub:
		for j := range z {
			z[j] = x[j] - y[j]
		}
	case prims.Mul:
		for j := range z {
			z[j] = float64(x[j] * y[j])
		}
	case prims.Div:
		for j := range z {
			z[j] = x[j] / y[j]
		}
	case prims.Neg:
		for j := range z {
			z[j] = -x[j]
		}
	case prims.Square:
		for j := range z {
			z[j] = float64(x[j] * x[j])
		}
	case prims.MulZero:
		for j := range z {
			z[j] = special.MulZero(x[j], y[j])
		}
	case prims.Where:
		for j := range z {
			z[j] = special.Where(x[j], y[j], w[j])
		}
	default:
		for j := range z {
			z[j] = op.Eval(x[j], y[j], w[j])
		}
	}
}
