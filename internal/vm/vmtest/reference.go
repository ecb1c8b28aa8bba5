package vmtest

import "github.com/ad/ad/internal/vm"

// reference runs a schedule as package vm describes it, lane by lane. It shares
// no code with any back end.
func reference(kernels []vm.Kernel, m vm.Memory, rows []int32) {
	for rows[0] != vm.End {
		r := row{Kernel: &kernels[rows[0]], Memory: m, offsets: rows[2:]}
		r.run(int(rows[1]))
		rows = rows[2+len(r.Streams):]
	}
}

type row struct {
	*vm.Kernel
	vm.Memory
	offsets []int32
}

func (r row) position(stream int32, lane int) int {
	return int(r.offsets[stream]) + lane*int(r.Streams[stream].Stride)
}

func (r row) cell(stream int32, lane int, index float64) *float64 {
	return &r.Spaces[r.Streams[stream].Space][r.position(stream, lane)+int(index)]
}

func (r row) run(count int) {
	values, carried := make([]float64, len(r.Code)), make([]float64, len(r.Carries))
	for i, c := range r.Carries {
		carried[i] = *r.cell(c.Init, 0, 0)
	}
	for lane := range count {
		if r.While && carried[0] == 0 {
			break
		}
		for i, in := range r.Code {
			var args [3]float64
			for j, ref := range in.Args {
				if ref != vm.None {
					args[j] = values[ref]
				}
			}
			values[i] = r.apply(in, lane, args, carried)
		}
		for i, c := range r.Carries {
			carried[i] = values[c.Next]
		}
	}
	for i, c := range r.Carries {
		if c.Final != vm.None {
			*r.cell(c.Final, 0, 0) = carried[i]
		}
	}
}

func (r row) apply(in vm.Instr, lane int, args [3]float64, carried []float64) float64 {
	switch in.Kind {
	case vm.Const:
		return in.Value
	case vm.Prim:
		return in.Op.Eval(args[0], args[1], args[2])
	case vm.Int:
		return float64(r.Ints[r.position(in.Stream, lane)])
	case vm.Position:
		return float64(r.position(in.Stream, lane))
	case vm.Carried:
		return carried[in.Stream]
	}
	cell, value := r.cell(in.Stream, lane, args[0]), args[1]
	switch {
	case in.Kind == vm.AddTo:
		*cell += value
	case in.Kind == vm.Store, in.Kind == vm.MinTo && value < *cell, in.Kind == vm.MaxTo && value > *cell:
		*cell = value
	}
	return *cell
}
