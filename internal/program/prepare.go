package program

import (
	"errors"
	"slices"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/plan"
)

func errNotPrepared(op string) error {
	return fault.New(op, fault.ErrNotPrepared, "the program has WithPreparedOnly, so call Prepare for this first")
}

// A Use is a kind of call, for one point or for many.
type Use struct {
	Op    string
	Kind  Kind
	Batch bool
}

// Prepare compiles the path at x for some uses, and sets aside their memory.
func (h *Handle) Prepare(op string, x []float64, uses []Use) (err error) {
	if err := h.enter(op); err != nil {
		return err
	}
	defer h.leave()
	own := h.own.Load()
	h.userCode.Run(func() { err = h.prepare(&Request{Op: op, X: x, data: &own.versions}, own.points, uses) })
	for _, use := range uses {
		h.furnish(use.Kind)
	}
	h.furnish(mainKind(h.Outputs))
	return err
}

func (p *Program) prepare(at *Request, points []PointData, uses []Use) error {
	f := &p.fallback
	f.mu.Lock()
	defer f.mu.Unlock()
	f.preparing = true
	defer func() { f.preparing = false }()
	v, err := p.variantAt(at)
	if err != nil {
		return err
	}
	for _, use := range append([]Use{{Op: at.Op, Kind: mainKind(p.Outputs)}}, uses...) {
		if err := p.prepareUse(v, use, points); err != nil {
			return err
		}
		if p.PreparedOnly && (len(v.guardSites) > 0 || p.Checked) {
			p.warmTape(at, use.Kind)
		}
	}
	return nil
}

// variantAt returns the variant for the path of a request, which it makes the
// likeliest. If there is none, it compiles one.
func (p *Program) variantAt(at *Request) (*variant, error) {
	q := *at
	q.Kind, q.Dst = mainKind(p.Outputs), make([]float64, p.Inputs)
	for _, v := range p.variants {
		if _, failed, err := v.executables[q.Kind].Load().run(&q, nil); err != nil {
			return nil, err
		} else if failed == noFailure {
			p.promote(v)
			p.credit.Store(maxCredit)
			return v, nil
		}
	}
	return p.recompile(at)
}

func (p *Program) prepareUse(v *variant, use Use, points []PointData) error {
	if !use.Batch {
		e, err := v.executable(use.Op, use.Kind, p.Config)
		if err != nil {
			return err
		}
		return e.reserve(use.Op, 1)
	}
	b, err := v.batchCode(use.Op, use.Kind, v.perPointReads(nil, points), p.Config)
	for t := 0; err == nil && t < len(b.tiles); t++ {
		err = b.tiles[t].reserve(use.Op, p.Workers)
	}
	return err
}

// reserve sees that e has so many idle workspaces.
func (e *executable) reserve(op string, n int) error {
	if n == 0 {
		return nil
	}
	w, err := e.acquire()
	if err != nil {
		return fault.Wrap(op, err)
	}
	return errors.Join(e.reserve(op, n-1), w.release())
}

// warmTape has the tape compile the tensor operations that it needs for a kind of
// call on the path of a request. If it fails, so will that call, and say why.
func (p *Program) warmTape(at *Request, kind Kind) {
	defer fault.Catch(new(error))
	ones := slices.Repeat([]float64{1}, max(p.Inputs, p.Outputs))
	point := Point{at.Op, at.X, at.data.Versions()}
	p.function.Record(point)
	switch {
	case kind == Values:
	case kinds[kind].secondOrder:
		p.function.RecordGradient(point, ones[:p.Outputs])
		p.function.Pull(at.Op, nil, ones[:p.Inputs])
	default:
		p.function.Pull(at.Op, nil, ones[:p.Outputs])
		if kind != Gradient && kind != TransposeVec {
			p.function.Push(point, ones[:p.Inputs])
		}
	}
}

// onTape calls f, which runs the function on the tape, and keeps that from
// compiling tensor operations if the program must not.
func (p *Program) onTape(f func()) {
	if p.PreparedOnly && !p.fallback.preparing {
		plan.WithoutCompiling(f)
	} else {
		f()
	}
}
