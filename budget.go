package ad

import (
	"reflect"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/plan"
)

// A budget counts what a recorder holds on the Go heap against the limit of
// [WithMaxBytes]. A nest has no limit of its own: it passes its count on to the
// recorder that it runs in.
type budget struct {
	payer *recorder // of a nest, once it has met a variable from outside
	held  int64     // of a trace or nest; a tape keeps its own count

	// Constants, data and plans are shared, and are numbered by array.NewID. Those
	// from before the recording are the user's. The later ones may be alive only
	// because the recording points to them, so they are counted, once each.
	since     uint64
	kept      map[uint64]struct{}
	keptBytes int64
}

// The sizes of what is counted.
var (
	varBytes     = sizeOf[Var]()
	tensorBytes  = sizeOf[Tensor]()
	recordBytes  = sizeOf[record]()
	operandBytes = sizeOf[operand]()
)

func sizeOf[T any]() int64 { return int64(reflect.TypeFor[T]().Size()) }

const (
	// A slice that is appended to holds several times its length at the peak.
	appendFactor = 3
	// keptEntryBytes is for an entry of budget.kept, and the header of what it names.
	keptEntryBytes = 96
)

// restart begins the count of a new recording.
func (b *budget) restart() {
	clear(b.kept)
	*b = budget{since: array.LastID(), kept: b.kept}
}

// outermost returns the recorder whose limit holds for r.
func (r *recorder) outermost() *recorder {
	for r.budget.payer != nil {
		r = r.budget.payer
	}
	return r
}

// maxCells returns the most elements that an array may have.
func (r *recorder) maxCells() int64 { return r.maxBytes() / 8 }

// chargeTo makes outer, unless it is nil, pay for a nest that has no payer yet.
func (r *recorder) chargeTo(op string, outer *recorder) {
	if r.budget.payer == nil && outer != nil {
		outer.hold(op, r.budget.held)
		r.budget.payer = outer
	}
}

// keep counts the shared thing with the given number, which r will point to.
// The first few bytes are free, so that a recording has the same size whether or
// not it is the one that compiles its plans.
func (r *recorder) keep(op string, id uint64, bytes int64) {
	r = r.outermost()
	b := &r.budget
	if id <= b.since {
		return
	}
	if _, ok := b.kept[id]; ok {
		return
	}
	bytes += keptEntryBytes
	if b.keptBytes+bytes > array.Allowance {
		r.hold(op, bytes)
	}
	if b.kept == nil {
		b.kept = make(map[uint64]struct{})
	}
	b.kept[id], b.keptBytes = struct{}{}, b.keptBytes+bytes
}

// keepConstant is keep for a tensor, which need not be a constant.
func (r *recorder) keepConstant(op string, t *Tensor) {
	if t.v.r == nil && t.form == inert {
		r.keep(op, t.v.id, 8*int64(len(t.values)))
	}
}

// keepOperation is keep for a plan and the constants among its operands.
func (r *recorder) keepOperation(p *plan.Plan, operands []Tensor) {
	r.keep(p.Name, p.ID, p.HeldBytes())
	for i := range operands {
		r.keepConstant(p.Name, &operands[i])
	}
}
