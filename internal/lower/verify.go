package lower

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/vm"
)

// Verify returns an error if a back end could not trust the schedule of p: if a
// kernel or a row is malformed, a cell lies outside its space, or buffers that
// are in use at the same time share cells. With [loop.Program.Verify], that
// shows that every cell is written before it is read.
func (s *Schedule) Verify(p *loop.Program) error {
	for _, kernels := range s.Kernels {
		for i := range kernels {
			if err := verifyKernel(&kernels[i]); err != nil {
				return fmt.Errorf("kernel %d: %w", i, err)
			}
		}
	}
	lens := spaceLens(s.Lens)
	for step := range s.Leaves {
		var err error
		switch step := step.(type) {
		case *Rows:
			err = s.verifyRows(step, lens)
		case *Exit:
			err = verifyExit(step, lens)
			if r, ok := step.Stmt.(*loop.Repeat); ok && err == nil {
				for i, body := range loop.Bodies(r) {
					err = cmp.Or(err, [...]Block{step.Region.Body, step.Region.Rewind}[i].verifyHomes(body, s.Lens[0]))
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return s.verifyHomes(p, s.Lens[0])
}

func verifyKernel(k *vm.Kernel) error {
	isValue := func(r vm.Ref, before int) bool { return r >= 0 && int(r) < before && !k.Code[r].Kind.Writes() }
	isStream := func(i int32) bool { return i >= 0 && int(i) < len(k.Streams) }
	for i, in := range k.Code {
		ok := !slices.ContainsFunc(in.Args[:], func(a vm.Ref) bool { return a != vm.None && !isValue(a, i) })
		switch in.Kind {
		case vm.Const:
		case vm.Prim:
			ok = ok && !slices.Contains(in.Args[:in.Op.Arity()], vm.None)
		case vm.Carried:
			ok = ok && in.Stream >= 0 && int(in.Stream) < len(k.Carries) && (k.Form == vm.Serial || isValue(k.Carries[in.Stream].Next, i))
		default:
			ok = ok && isStream(in.Stream) && (in.Args[0] == vm.None || k.Streams[in.Stream].Stride == 0) &&
				in.Kind.Writes() == (in.Args[1] != vm.None)
		}
		if !ok {
			return fmt.Errorf("instruction %d uses what is not defined before it", i)
		}
	}
	if k.While && len(k.Carries) == 0 {
		return errors.New("it has no carry to end by")
	}
	isCell := func(i int32) bool { return isStream(i) && k.Streams[i].Stride == 0 }
	for i, c := range k.Carries {
		if k.Form == vm.Once || !isValue(c.Next, len(k.Code)) || !isCell(c.Init) || c.Final != vm.None && !isCell(c.Final) {
			return fmt.Errorf("carry %d is malformed", i)
		}
	}
	return nil
}

// spaceLens holds the length of each space.
type spaceLens []int

// verify checks the cells from first to last, which may come in either order.
func (lens spaceLens) verify(space int32, first, last int) error {
	if space < 0 || int(space) >= len(lens) || min(first, last) < 0 || max(first, last) >= lens[space] {
		return fmt.Errorf("cells %d to %d are outside space %d", first, last, space)
	}
	return nil
}

func (s *Schedule) verifyRows(step *Rows, lens spaceLens) error {
	rows, kernels := step.Rows, s.Kernels[step.Set]
	for len(rows) > 1 {
		number, count := rows[0], rows[1]
		if number < 0 || int(number) >= len(kernels) || len(rows) < 3+len(kernels[number].Streams) {
			return fmt.Errorf("a row of kernel %d, which does not exist or has more streams", number)
		}
		k := &kernels[number]
		if count < 1 || k.Form == vm.Once && count != 1 {
			return fmt.Errorf("a row of kernel %d has %d lanes", number, count)
		}
		if err := s.verifyRow(k, int(count), rows[2:], lens); err != nil {
			return fmt.Errorf("a row of kernel %d: %w", number, err)
		}
		rows = rows[2+len(k.Streams):]
	}
	if len(rows) == 0 || rows[0] != vm.End {
		return errors.New("rows have no end")
	}
	return nil
}

func (s *Schedule) verifyRow(k *vm.Kernel, count int, offsets []int32, lens spaceLens) (err error) {
	ends := func(stream int32) (first, last int) {
		return int(offsets[stream]), int(offsets[stream]) + (count-1)*int(k.Streams[stream].Stride)
	}
	for _, in := range k.Code {
		if in.Kind != vm.Int && in.Kind != vm.Load && !in.Kind.Writes() {
			continue
		}
		first, last := ends(in.Stream)
		if in.Kind == vm.Int {
			if first < 0 || last < first || last >= len(s.Ints) {
				return fmt.Errorf("entries %d to %d are outside the lists of cells", first, last)
			}
			continue
		}
		if at := in.Args[0]; at != vm.None && k.Code[at].Kind == vm.Int {
			from, to := ends(k.Code[at].Stream)
			first, last = first+int(slices.Min(s.Ints[from:to+1])), first+int(slices.Max(s.Ints[from:to+1]))
		}
		err = cmp.Or(err, lens.verify(k.Streams[in.Stream].Space, first, last))
	}
	for _, c := range k.Carries {
		for _, stream := range [...]int32{c.Init, c.Final} {
			if stream != vm.None {
				err = cmp.Or(err, lens.verify(k.Streams[stream].Space, int(offsets[stream]), int(offsets[stream])))
			}
		}
	}
	return err
}

func verifyExit(exit *Exit, lens spaceLens) (err error) {
	for i, e := range exit.Extents {
		if last := exit.Extent(i, exit.Runs()-1); e.Len > 0 {
			err = cmp.Or(err, lens.verify(e.Space, int(e.Offset), int(last.Offset+last.Len-1)))
		}
	}
	return err
}

// verifyHomes checks that buffers in the workspace share cells only if the last
// use of one comes before the first of the other.
func (s Block) verifyHomes(p *loop.Program, workCells int) error {
	uses := tenancies(p)
	var all []int
	for id, b := range p.Buffers {
		if b.Role != loop.Temp {
			uses[id] = tenancy{first: 1, last: len(p.Stmts) + 1}
		}
		if uses[id].first > 0 && s.Homes[id].Space == 0 && b.Len > 0 {
			all = append(all, id)
		}
	}
	slices.SortFunc(all, func(a, b int) int {
		return cmp.Or(cmp.Compare(s.Homes[a].Offset, s.Homes[b].Offset), uses[a].first-uses[b].first, uses[a].from-uses[b].from)
	})
	end := 0 // of the buffers so far
	for i, id := range all {
		start := int(s.Homes[id].Offset)
		succeeds := i > 0 && s.Homes[all[i-1]] == s.Homes[id] && uses[all[i-1]].endsBefore(uses[id])
		if start < end && !succeeds {
			return fmt.Errorf("%s shares cells with a buffer that is in use", p.BufferName(loop.BufferID(id)))
		}
		end = max(end, start+p.Buffers[id].Len)
	}
	if end > workCells {
		return errors.New("a buffer is outside the workspace")
	}
	return nil
}
