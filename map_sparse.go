package ad

import (
	"math"

	"github.com/ad/ad/internal/plan"
)

// The reverse of a map with at least minSparseRows rows goes row by row if at most
// one in sparseShare has an adjoint.
const (
	sparseShare   = 128
	minSparseRows = 256
)

// reverseRows is reverse for a map, with a run for each row whose adjoint is not zero.
func (r *recorder) reverseRows(rec *record, seeds []float64) {
	p, rows := rec.plan.Row, rec.plan.Rows
	run, n := r.reverseRun(p, rec.active), p.Len()
	_, spare := r.pushValues(p.Name, 0, 2*n+1+run.WorkCells)
	scratch, results := r.tape.Values()[spare:], r.tape.Values()[rec.result.at:]
	out, seed, index := scratch[:n], scratch[n:2*n], scratch[2*n:]
	run.Bind(0, scratch[2*n+1:])
	run.Bind(plan.OutSpace, out)
	run.Bind(plan.SeedSpace, seed)
	run.Bind(p.InputSpace(len(p.Inputs)-1), index)
	at := 0
	for _, shape := range p.Results { // one result at a time, as the reverse is linear
		size := shape.Size()
		all := seeds[at*rows:][:size*rows]
		for i := findNonzero(all, 0); i < len(all); i = findNonzero(all, (i/size+1)*size) {
			row, from := i/size, 0
			for _, other := range p.Results {
				from += copy(out[from:][:other.Size()], results[from*rows+row*other.Size():])
			}
			clear(seed)
			copy(seed[at:][:size], all[row*size:])
			index[0] = float64(row)
			r.bindOperands(run, p, rec, row)
			r.run(run)
		}
		at += size
	}
}

// findNonzero returns the first position from i that is not ±0, or len(x).
func findNonzero(x []float64, i int) int {
	for ; i+4 <= len(x); i += 4 {
		if y := x[i : i+4]; (math.Float64bits(y[0])|math.Float64bits(y[1])|math.Float64bits(y[2])|math.Float64bits(y[3]))<<1 != 0 {
			break
		}
	}
	for i < len(x) && x[i] == 0 {
		i++
	}
	return i
}

// countNonzero counts up to limit.
func countNonzero(x []float64, limit int) (n int) {
	for i := 0; n < limit; n, i = n+1, i+1 {
		if i = findNonzero(x, i); i == len(x) {
			break
		}
	}
	return n
}
