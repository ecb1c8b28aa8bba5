package ad

import (
	"cmp"
	"fmt"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
)

// Gradients is [Program.Gradient] for len(values) points, which lie one after
// another in xs, as their gradients do in grads. The points run side by side in
// SIMD lanes, and [WithWorkers] divides them between goroutines. The code that the
// first call compiles serves for any number of points.
//
// A point that fails a guard gets its answer as it would by itself. One that has
// no answer gets NaN, the others get theirs, and the error is a [*BatchError].
// Any other error leaves values and grads unchanged.
func (p *Program) Gradients(values, grads, xs []float64) error {
	const op = "Gradients"
	if err := p.checkScalar(op); err != nil {
		return err
	}
	n := p.compiled.Inputs
	return p.callBatch(program.Batch{Op: op, Kind: program.Gradient, Points: len(values), X: xs, Y: values, Dst: grads},
		checkPoints(op, "xs", len(xs), len(values), n), checkPoints(op, "grads", len(grads), len(values), n))
}

// BatchValues is [Program.Values] for the points in xs, as for [Program.Gradients].
func (p *Program) BatchValues(ys, xs []float64) error {
	const op = "BatchValues"
	points, err := p.countPoints(op, ys, xs)
	if err != nil {
		return err
	}
	return p.callBatch(program.Batch{Op: op, Kind: program.Values, Points: points, X: xs, Y: ys},
		checkPoints(op, "ys", len(ys), points, p.compiled.Outputs))
}

// Jacobians is [Program.Jacobian] for the points in xs, as for [Program.Gradients].
// The slice ys may be nil.
func (p *Program) Jacobians(jacs, ys, xs []float64) error {
	const op = "Jacobians"
	points, err := p.countPoints(op, ys, xs)
	if err != nil {
		return err
	}
	outputs, inputs := p.Dims()
	if ys != nil {
		err = checkPoints(op, "ys", len(ys), points, outputs)
	}
	return p.callBatch(program.Batch{Op: op, Kind: program.Jacobian, Points: points, X: xs, Y: ys, Dst: jacs},
		p.checkDenseLimit("Jacobian", outputs), checkPoints(op, "jacs", len(jacs), points, outputs*inputs), err)
}

// countPoints returns the number of points in xs, or in ys if a point has no inputs.
func (p *Program) countPoints(op string, ys, xs []float64) (int, error) {
	if err := p.checkUsable(op); err != nil {
		return 0, err
	}
	outputs, inputs := p.Dims()
	switch {
	case inputs == 0:
		return len(ys) / max(outputs, 1), checkLen(op, "xs", len(xs), 0)
	case len(xs)%inputs != 0:
		return 0, fault.New(op, ErrShape, "xs has length %d, which is not a whole number of points of %d inputs", len(xs), inputs)
	}
	return len(xs) / inputs, nil
}

// checkPoints returns an error unless the named slice has so many cells for each point.
func checkPoints(op, name string, got, points, each int) error {
	if int64(got) == int64(points)*int64(each) {
		return nil
	}
	return fault.New(op, ErrShape, "%s has length %d, want %d for each of %d points", name, got, each, points)
}

// callBatch answers a batch unless one of the checks of its arguments has failed.
func (p *Program) callBatch(q program.Batch, checks ...error) error {
	if err := cmp.Or(checks...); err != nil {
		return err
	}
	failed, err := p.compiled.CallBatch(q)
	if len(failed) == 0 {
		return err
	}
	e := &BatchError{make([]int, len(failed)), make([]error, len(failed))}
	for i, f := range failed {
		e.Points[i], e.Errs[i] = f.Point, f.Err
	}
	return e
}

// A BatchError lists the points of a call that have no answer. [errors.Is] finds
// the error of any of them.
type BatchError struct {
	Points []int   // in ascending order
	Errs   []error // for each of those, what a call for it alone would return
}

// Error gives the number of points, and the error of the first.
func (e *BatchError) Error() string {
	if len(e.Points) == 0 || len(e.Errs) == 0 {
		return "no point has failed"
	}
	return fmt.Sprintf("%d of the points failed, first point %d: %v", len(e.Points), e.Points[0], e.Errs[0])
}

// Unwrap returns the errors of the points.
func (e *BatchError) Unwrap() []error { return e.Errs }
