package program

import (
	"slices"

	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/revision"
)

// ownData is the data that a handle sees in place of the current. It is immutable.
type ownData struct {
	versions data.Seen
	points   []PointData
}

// PointData is a version of some data for each point of a batch.
type PointData struct {
	Holder *data.Holder
	Points int
	Values []float64 // the versions, one after another
}

// SetData makes h see a version, whatever becomes of its holder.
func (h *Handle) SetData(op string, v data.Version) error {
	return h.replace(op, v.Holder, func(own *ownData) { own.versions.Put(v) })
}

// SetPointData gives each point of a batch its own version. With no points, they share one again.
func (h *Handle) SetPointData(op string, d PointData) error {
	return h.replace(op, d.Holder, func(own *ownData) {
		own.points = slices.DeleteFunc(own.points, func(old PointData) bool { return old.Holder == d.Holder })
		if d.Points > 0 {
			own.points = append(own.points, d)
		}
	})
}

// replace gives h a changed copy of its data.
func (h *Handle) replace(op string, holder *data.Holder, change func(*ownData)) error {
	if err := h.enter(op); err != nil {
		return err
	}
	defer h.leave()
	if _, ok := h.read.Load(holder.ID); !ok {
		return fault.New(op, fault.ErrUnread, "the function does not read them on any path that has been compiled")
	}
	h.replacing.Lock()
	defer h.replacing.Unlock()
	old := h.own.Load()
	own := &ownData{points: slices.Clone(old.points)}
	own.versions.Add(old.versions.Versions()...)
	change(own)
	h.own.Store(own)
	revision.Advance()
	return nil
}

// A dataRead is a buffer of a variant that holds data.
type dataRead struct {
	holder *data.Holder
	buffer loop.BufferID
	space  int
}

// findReads lists the data that the trace of v has read, of those that it was given.
func (p *Program) findReads(v *variant) {
	for id, b := range v.primal.Buffers {
		if b.External > 0 {
			holder := v.origin.Data[b.External-1].Holder
			v.reads = append(v.reads, dataRead{holder, loop.BufferID(id), b.External})
			p.read.Store(holder.ID, nil)
		}
	}
}

// bindData gives a workspace the data for a request, and lists their versions in
// seen unless that is nil.
func (w *workspace) bindData(q *Request, seen *[]data.Version) {
	if seen != nil {
		*seen = nil
	}
	for _, read := range w.variant.reads {
		version := q.data.Peek(read.holder)
		w.runner.Bind(read.space, version.Values)
		if seen != nil {
			*seen = append(*seen, version)
		}
	}
}
