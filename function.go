package ad

import (
	"slices"

	"github.com/ad/ad/internal/cpu"
	"github.com/ad/ad/internal/data"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/plan"
)

// A function is a user's function of any kind. One of the three is set.
type function struct {
	scalar  Func
	tensor  TensorFunc
	vector  VectorFunc
	outputs int // of vector
}

// call runs f at x, on a tape that has just been reset or in a new trace. The
// inputs are the first slots of the one, and the first buffer of the other.
func (f *function) call(r *recorder, op string, x []float64) (y Tensor) {
	needFunction(op, f.scalar != nil || f.tensor != nil || f.vector != nil)
	if cpu.LimitErr != nil {
		panic(fault.Wrap(op, cpu.LimitErr))
	}
	rootMark.Run(func() {
		if r.plans.Interpret {
			plan.WithInterpreter(func() { y = f.callAt(r, op, x) })
		} else {
			y = f.callAt(r, op, x)
		}
	})
	return y
}

func (f *function) callAt(r *recorder, op string, x []float64) Tensor {
	if f.tensor != nil {
		return f.tensor(r.inputTensor(op, x))
	}
	r.inputVars(op, x)
	return f.callOnInputs(r)
}

// callOnInputs runs a function of variables on r.inputs.
func (f *function) callOnInputs(r *recorder) Tensor {
	if f.scalar != nil {
		return f.scalar(slices.Clip(r.inputs)).Tensor()
	}
	outputs := resize(r.outputs, f.outputs)
	r.outputs = outputs
	clear(outputs)
	f.vector(slices.Clip(outputs), slices.Clip(r.inputs))
	return TensorOf(outputs)
}

// record resets a tape and runs f on it, with the given versions of data.
func (f *function) record(r *recorder, op string, x []float64, versions []data.Version) Tensor {
	must(r.checkOpen(op))
	r.reset(op)
	r.seeData(versions)
	resets := r.resets
	y := f.call(r, op, x)
	if y.v.r != nil {
		r.slot(op, y.v)
	}
	if r.resets != resets {
		panic(fault.New(op, ErrStale, "the function reset the tape that was recording it"))
	}
	return y
}
