package ad

import (
	"runtime"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/wide"
)

// Jacobian resets the tape and records f at x. It stores the results in y, and
// ∂y[i]/∂x[j] in jac[i*len(x)+j].
//
// One sweep gives eight rows or eight columns, so the cost grows with the smaller of
// the two dimensions. That takes 64 more bytes for each node. If those would pass the
// limit of [WithMaxBytes], or f has operations on tensors, there is a sweep for each row.
func (t *Tape) Jacobian(jac, y []float64, f VectorFunc, x []float64) (err error) {
	const op = "Jacobian"
	if int64(len(jac)) != int64(len(y))*int64(len(x)) {
		return fault.New(op, ErrShape, "jac has length %d, want %d×%d", len(jac), len(y), len(x))
	}
	defer fault.Catch(&err)
	r := t.recorder()
	results := (&function{vector: f, outputs: len(y)}).record(r, op, x, nil)
	swept := r.sweepWide(op, jac, &results, len(x))
	for i := range y {
		out, row := results.element(op, i), jac[i*len(x):][:len(x)]
		// A wide sweep may overflow, or multiply a zero by an infinite partial, which must be left out.
		if !swept || !allFinite(row) {
			r.gradient(op, row, out)
		}
		y[i] = out.v
	}
	return nil
}

// minWideRows is the fewest rows for which a wide sweep beats one sweep for each.
const minWideRows = 3

// sweepWide stores in jac the derivatives of results by the first slots of the tape r, as
// [wide.List.Jacobian] does. It reports false if it cannot, or would be no quicker.
func (r *recorder) sweepWide(op string, jac []float64, results *Tensor, inputs int) bool {
	rows := results.Len()
	if rows < minWideRows || results.form != ranged || r.records.Len() > 0 {
		return false
	}
	_, spare, err := r.tape.PushValues(0, wide.Lanes*r.tape.Nodes())
	if err != nil {
		return false
	}
	var list wide.List
	list.Counts, list.Sources, list.Partials = r.tape.Arrays()
	list.Jacobian(jac, inputs, int(r.slot(op, results.v)), rows, r.tape.Values()[spare:])
	runtime.KeepAlive(r)
	return true
}

func allFinite(x []float64) bool {
	for _, v := range x {
		if v-v != 0 {
			return false
		}
	}
	return true
}
