package vm

import "github.com/ad/ad/prims"

// NewInterpreter returns a back end that runs on every platform. It keeps the
// kernels' slices, which must not change afterwards. It never fuses a product
// with a sum.
func NewInterpreter(kernels []Kernel) Backend {
	own := make(interpreter, len(kernels))
	for i, k := range kernels {
		if k.Form = k.Order(); len(k.Carries) > 0 {
			k.Form = Serial
		}
		own[i] = k
	}
	return own
}

type interpreter []Kernel

func (interpreter) CodeBytes() int { return 0 }
func (interpreter) Close() error   { return nil }

func (kernels interpreter) NewRunner() Runner {
	var values, blocks, carries int
	for _, k := range kernels {
		values = max(values, len(k.Code))
		carries = max(carries, len(k.Carries))
		if k.Form == Vector {
			blocks = max(blocks, len(k.Code))
		}
	}
	return &runner{
		kernels: kernels,
		values:  make([]float64, 1+values),
		carried: make([]float64, carries),
		blocks:  make([]block, 1+blocks),
	}
}

// A runner keeps the result of instruction i at position i+1, so that an
// operand that is None can be read like any other.
type runner struct {
	kernels []Kernel
	mem     Memory
	values  []float64
	carried []float64
	blocks  []block
}

func (r *runner) Bind(m Memory) { r.mem = m }

func (r *runner) Moved(_, _ int) {}

func (r *runner) Run(rows []int32) {
	for rows[0] != End {
		k, count := &r.kernels[rows[0]], int(rows[1])
		offsets := rows[2 : 2+len(k.Streams)]
		if k.Form == Vector && count > 1 {
			for first := 0; first < count; first += blockLanes {
				r.runBlock(k, offsets, first, min(blockLanes, count-first))
			}
		} else {
			r.runInOrder(k, offsets, count)
		}
		rows = rows[2+len(offsets):]
	}
}

// runInOrder runs a row one lane at a time.
func (r *runner) runInOrder(k *Kernel, offsets []int32, count int) {
	for i, c := range k.Carries {
		r.carried[i] = r.mem.Spaces[k.Streams[c.Init].Space][offsets[c.Init]]
	}
	for lane := 0; lane < count && (!k.While || r.carried[0] != 0); lane++ {
		r.runLane(k, offsets, lane)
		for i, c := range k.Carries {
			r.carried[i] = r.values[1+c.Next]
		}
	}
	for i, c := range k.Carries {
		if c.Final != None {
			r.mem.Spaces[k.Streams[c.Final].Space][offsets[c.Final]] = r.carried[i]
		}
	}
}

func (r *runner) runLane(k *Kernel, offsets []int32, lane int) {
	v := r.values
	for i := range k.Code {
		in, result := &k.Code[i], &v[1+i]
		switch in.Kind {
		case Const:
			*result = in.Value
			continue
		case Prim:
			*result = eval(in.Op, v[1+in.Args[0]], v[1+in.Args[1]], v[1+in.Args[2]])
			continue
		case Carried:
			*result = r.carried[in.Stream]
			continue
		}
		s := k.Streams[in.Stream]
		at := int(offsets[in.Stream]) + lane*int(s.Stride)
		if in.Args[0] != None {
			at += int(v[1+in.Args[0]])
		}
		switch in.Kind {
		case Int:
			*result = float64(r.mem.Ints[at])
		case Position:
			*result = float64(at)
		case Load:
			*result = r.mem.Spaces[s.Space][at]
		default:
			write(in.Kind, &r.mem.Spaces[s.Space][at], v[1+in.Args[1]])
		}
	}
}

// eval is op.Eval without the indirect call for the commonest primitives.
func eval(op prims.Op, x, y, w float64) float64 {
	switch op {
	case prims.Add:
		return x + y
	case prims.Sub:
		return x - y
	case prims.Mul:
		return float64(x * y)
	case prims.Div:
		return x / y
	case prims.Neg:
		return -x
	case prims.Square:
		return float64(x * x)
	}
	return op.Eval(x, y, w)
}

func write(kind Kind, cell *float64, value float64) {
	switch {
	case kind == AddTo:
		*cell += value
	case kind == Store, kind == MinTo && value < *cell, kind == MaxTo && value > *cell:
		*cell = value
	}
}
