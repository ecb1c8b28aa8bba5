package lower

import (
	"fmt"
	"strings"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
)

var (
	setNames    = [Sets]string{Main: "kernel", Overflow: "interpreted kernel"}
	formNames   = map[vm.Form]string{vm.Vector: "vector", vm.Serial: "serial", vm.Once: "once"}
	assignments = map[vm.Kind]string{vm.Store: "=", vm.AddTo: "+=", vm.MinTo: "min=", vm.MaxTo: "max="}
)

// kernelListing returns the kernels as text for people. In it, i is the lane, and
// o0, o1 and so on are the offsets that a row gives.
func (s *Schedule) kernelListing() string {
	var b strings.Builder
	for set, kernels := range s.Kernels {
		for number := range kernels {
			k := &kernels[number]
			fmt.Fprintf(&b, "%s %d: %s\n", setNames[set], number, formNames[k.Form])
			if k.While {
				b.WriteString("\twhile the first carry is not 0\n")
			}
			for r, in := range k.Code {
				if in.Kind.Writes() {
					fmt.Fprintf(&b, "\t%s %s v%d\n", cell(k, in.Stream, in.Args[0]), assignments[in.Kind], in.Args[1])
				} else {
					fmt.Fprintf(&b, "\tv%d = %s\n", r, expression(k, in))
				}
			}
			for _, c := range k.Carries {
				if c.Final != vm.None {
					fmt.Fprintf(&b, "\t%s = last v%d\n", cell(k, c.Final, vm.None), c.Next)
				}
			}
		}
	}
	return b.String()
}

func expression(k *vm.Kernel, in vm.Instr) string {
	switch in.Kind {
	case vm.Const:
		return fmt.Sprint(in.Value)
	case vm.Load:
		return cell(k, in.Stream, in.Args[0])
	case vm.Int:
		return "lists[" + position(k, in.Stream) + "]"
	case vm.Position:
		return position(k, in.Stream)
	case vm.Carried:
		c := k.Carries[in.Stream]
		return fmt.Sprintf("%s, then the previous v%d", cell(k, c.Init, vm.None), c.Next)
	}
	text := in.Op.String()
	for _, a := range in.Args[:in.Op.Arity()] {
		text += fmt.Sprint(" v", a)
	}
	return text
}

func position(k *vm.Kernel, stream int32) string {
	switch stride := k.Streams[stream].Stride; stride {
	case 0:
		return fmt.Sprint("o", stream)
	case 1:
		return fmt.Sprintf("o%d+i", stream)
	default:
		return fmt.Sprintf("o%d%+di", stream, stride)
	}
}

func cell(k *vm.Kernel, stream int32, at vm.Ref) string {
	index := position(k, stream)
	if at != vm.None {
		index += fmt.Sprint("+v", at)
	}
	return fmt.Sprintf("%s[%s]", spaceName(k.Streams[stream].Space), index)
}

func spaceName(space int32) string {
	if space == 0 {
		return "work"
	}
	return fmt.Sprint("space", space)
}

// listing returns where p's buffers are, and the steps, as text for people.
func (s *Schedule) listing(p *loop.Program) string {
	var b strings.Builder
	used := make([]bool, len(p.Buffers))
	for _, stmt := range p.Stmts {
		for a := range loop.Accesses(stmt) {
			used[a.Buf] = true
		}
	}
	for id, home := range s.Homes {
		if used[id] {
			fmt.Fprintf(&b, "%s is %v\n", p.BufferName(loop.BufferID(id)), Extent{home, int32(p.Buffers[id].Len)})
		}
	}
	for _, step := range s.Steps {
		s.printStep(&b, step, "")
	}
	return b.String()
}

func (e Extent) String() string {
	return fmt.Sprintf("%s[%d:%d]", spaceName(e.Space), e.Offset, e.Offset+e.Len)
}

func (s *Schedule) printStep(b *strings.Builder, step Step, indent string) {
	switch step := step.(type) {
	case Parts:
		for k, part := range step {
			fmt.Fprintf(b, "%spart %d of %d:\n", indent, k+1, len(step))
			for _, inner := range part {
				s.printStep(b, inner, indent+"\t")
			}
		}
	case *Exit:
		name := "matrix product"
		if call, ok := step.Stmt.(*loop.Call); ok {
			name = fmt.Sprintf("call %q", call.Func.Name())
		} else if step.Region != nil {
			name = fmt.Sprint("repeat, with its ports from space", step.Region.FirstSpace)
		}
		fmt.Fprintf(b, "%s%s: %v", indent, name, step.Extents)
		for _, r := range step.Levels {
			fmt.Fprintf(b, ", %d times with steps %v", r.Runs, r.Steps)
		}
		b.WriteByte('\n')
		if step.Region != nil {
			for _, inner := range step.Region.Rewind.Steps {
				s.printStep(b, inner, indent+"\trewind: ")
			}
			for _, inner := range step.Region.Body.Steps {
				s.printStep(b, inner, indent+"\t")
			}
		}
	case *Rows:
		for rows := step.Rows; rows[0] != vm.End; {
			end := 2 + len(s.Kernels[step.Set][rows[0]].Streams)
			fmt.Fprintf(b, "%s%s %d: lanes %d, offsets %v\n", indent, setNames[step.Set], rows[0], rows[1], rows[2:end])
			rows = rows[end:]
		}
	}
}
