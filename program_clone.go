package ad

import (
	"fmt"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
)

// Clone returns a program that shares the code of p, whichever of them compiles
// it, and the counts in [Program.Stats]. It starts with the data that were set for
// p, and from then on [Program.SetData] concerns one of them alone. Each must be
// closed, in any order.
func (p *Program) Clone() (*Program, error) {
	const op = "Clone"
	if err := p.checkUsable(op); err != nil {
		return nil, err
	}
	compiled, err := p.compiled.Clone(op)
	if err != nil {
		return nil, err
	}
	return &Program{compiled}, nil
}

// SetData makes p see a copy of values in place of the numbers of d, which keeps
// those for all others. From then on [Data.Set] does not reach p. The function
// must read d on a path that has been compiled, or the error is [ErrUnread]. An
// error leaves the data as they were.
func (p *Program) SetData(d *Data, values []float64) error {
	const op = "SetData"
	v, err := d.version(op, values)
	return p.setVersion(op, v, err)
}

// SetIndices is [Program.SetData] for indices.
func (p *Program) SetIndices(ix *Indices, indices []int) error {
	const op = "SetIndices"
	v, err := ix.version(op, indices)
	return p.setVersion(op, v, err)
}

func (p *Program) setVersion(op string, v data.Version, invalid error) error {
	if err := p.checkUsable(op); err != nil {
		return err
	} else if invalid != nil {
		return invalid
	}
	return p.compiled.SetData(op, v)
}

// SetPointData is [Program.SetData] for [Program.Gradients] and the other calls of
// many points, which must then have len(values): point i sees a copy of values[i].
// With no values, the points share the data again. Calls of one point are not
// affected. Each choice of which data differ between points is compiled once.
func (p *Program) SetPointData(d *Data, values [][]float64) error {
	const op = "SetPointData"
	if err := p.checkUsable(op); err != nil {
		return err
	} else if d == nil {
		return errNil(op, "the Data")
	}
	h, n := &d.holder, d.holder.Cells()
	for i, numbers := range values {
		if !h.Fits(len(numbers)) {
			return checkFits(op, fmt.Sprintf("values[%d]", i), h, len(numbers))
		}
	}
	if limit := p.compiled.MaxBytes; int64(n)*int64(len(values)) > limit/8 {
		return fault.New(op, ErrTapeFull, "%d numbers for each of %d points pass the limit of %d bytes", n, len(values), limit)
	}
	all := make([]float64, n*len(values))
	for i, numbers := range values {
		data.Fill(h, all[i*n:], numbers)
	}
	return p.compiled.SetPointData(op, program.PointData{Holder: h, Points: len(values), Values: all})
}
