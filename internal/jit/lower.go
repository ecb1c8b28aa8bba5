package jit

import (
	"github.com/ad/ad/internal/jit/vmath"
	"github.com/ad/ad/internal/vm"
	"github.com/ad/ad/prims"
)

// A lowerer turns a kernel's instructions into nodes.
type lowerer struct {
	builder
	kernel  vm.Kernel // with the form in which it must run
	values  []value   // by instruction
	readers []int32   // by instruction
	hazards []hazard  // by instruction
	carried []value   // by carry
	writes  uint64    // how many so far
	args    [prims.MaxArity]value
}

func (l *lowerer) lower(k *vm.Kernel) {
	l.reset(len(k.Code) + 64)
	l.kernel, l.writes = *k, 0
	l.kernel.Form = k.Order()
	l.values = zeroed(l.values, len(k.Code))
	l.countReaders()
	l.findHazards()
	l.carried = l.carried[:0]
	for i := range k.Carries {
		l.carried = append(l.carried, l.add(node{kind: carried, level: recurrent, stream: int32(i)}))
	}
	for i := range k.Code {
		l.values[i] = l.instruction(vm.Ref(i))
	}
	l.advanceCarries()
}

func (l *lowerer) countReaders() {
	l.readers = zeroed(l.readers, len(l.kernel.Code))
	for i := range l.kernel.Code {
		for _, ref := range l.kernel.Code[i].Args {
			if ref != vm.None {
				l.readers[ref]++
			}
		}
	}
	for _, c := range l.kernel.Carries {
		l.readers[c.Next]++
	}
}

// advanceCarries first copies any carry that another receives, so that none is
// read after it has advanced.
func (l *lowerer) advanceCarries() {
	for _, c := range l.kernel.Carries {
		if v := l.values[c.Next]; l.nodes[v].kind == carried {
			l.values[c.Next] = l.Op(vmath.Or, v, v)
		}
	}
	for i, c := range l.kernel.Carries {
		l.add(node{kind: carry, level: recurrent, stream: int32(i), args: [maxArgs]value{l.values[c.Next]}})
	}
}

func (l *lowerer) instruction(ref vm.Ref) value {
	in := &l.kernel.Code[ref]
	switch in.Kind {
	case vm.Const:
		return l.number(in.Value)
	case vm.Prim:
		if in.Op == prims.Add || in.Op == prims.Sub {
			return l.sum(ref)
		}
		return l.primitive(in)
	case vm.Load:
		n := l.access(load, in)
		if n.level != uniform || l.kernel.Form == vm.Once {
			n.bits = l.writes
		}
		return l.intern(n)
	case vm.Int:
		return l.intern(l.access(integer, in))
	case vm.Position:
		return l.position(in.Stream)
	case vm.Carried:
		if l.kernel.Form == vm.Vector {
			next := l.values[l.kernel.Carries[in.Stream].Next]
			return l.intern(node{kind: previous, level: varying, stream: in.Stream, args: [maxArgs]value{next}})
		}
		return l.carried[in.Stream]
	}
	return l.write(in)
}

func (l *lowerer) primitive(in *vm.Instr) value {
	args := l.args[:in.Op.Arity()]
	for i := range args {
		args[i] = l.values[in.Args[i]]
	}
	if v, ok := vmath.Lower(&l.builder, in.Op, args...); ok {
		return v
	}
	return l.Patch(args[0], l.Bits(allSet), in.Op, args...)
}

// access returns a node for the cell or table entry that an instruction names.
func (l *lowerer) access(k kind, in *vm.Instr) node {
	n := node{kind: k, stream: in.Stream, table: vm.None}
	indexed := in.Args[0] != vm.None
	if l.kernel.Form != vm.Once && (indexed || l.kernel.Streams[in.Stream].Stride != 0) {
		n.level = varying
	}
	if indexed {
		if index := l.values[in.Args[0]]; l.nodes[index].kind == integer {
			n.table = l.nodes[index].stream
		} else {
			n.args[0] = index
		}
	}
	return n
}

// position is exact, since all its terms are small whole numbers.
func (l *lowerer) position(stream int32) value {
	offset := l.intern(node{kind: field, bits: uint64(offsetField(stream))})
	stride := l.kernel.Streams[stream].Stride
	if stride == 0 || l.kernel.Form == vm.Once {
		return offset
	}
	step := l.number(float64(stride))
	end := l.Op(vmath.MulAdd, l.intern(node{kind: field, bits: countField}), step, offset)
	return l.Op(vmath.NegMulAdd, l.intern(node{kind: left, level: varying}), step, end)
}

func (l *lowerer) write(in *vm.Instr) value {
	n := l.access(update, in)
	n.args[1] = l.values[in.Args[1]]
	switch {
	case in.Kind == vm.Store:
		n.kind = store
	case n.level == uniform && l.kernel.Form != vm.Once && (in.Kind != vm.AddTo || !l.kernel.Strict):
		n.kind = accumulate
	}
	switch in.Kind {
	case vm.MinTo:
		n.op = vmath.Smaller
	case vm.MaxTo:
		n.op = vmath.Larger
	case vm.AddTo:
		if n.kind == accumulate && l.accumulateSquares(in.Args[1], n) {
			return none
		}
		n.op, n.args[1], n.args[2] = l.addition(l.added(in.Args[1], &n))
	}
	if l.kernel.Form != vm.Once {
		n.level = varying
	}
	if n.kind != accumulate {
		l.writes++
	}
	return l.add(n)
}

// contiguous reports whether one instruction can always make an access for all
// the lanes that run together.
func (l *lowerer) contiguous(n *node) bool {
	return l.kernel.Form != vm.Vector || n.level == uniform || l.kernel.Streams[n.stream].Stride == 1
}
