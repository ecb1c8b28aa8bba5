package ad

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/reentry"
	"github.com/ad/ad/internal/sparse"
)

// A Program is a function compiled for its value and derivatives. Goroutines
// may call it at the same time, and once warm a call allocates nothing.
type Program struct {
	f               function
	inputs, outputs int
	config          config

	// mu is held for reading by each replay, so that no code is freed under it.
	mu       sync.RWMutex
	variants []*variant // the likeliest first; nil once closed

	// credit rises when a replay succeeds and falls when one fails. Without any,
	// calls go straight to the eager tape.
	credit atomic.Int32
	slow   fallback
	report report
	inside reentry.Section // whatever may call the user's code while it holds a lock
}

const maxCredit = 8

// Compile traces f at x and compiles the trace. The program then takes any
// input of that length, and agrees with a [Tape] to rounding.
//
// Where f compares variables or reads their values, the program checks that the
// outcome is the traced one. If not, it still gives the right answer, by calling
// f again, never from two goroutines at once. That is slower; [Program.Stats]
// names the lines at fault, and [Where] avoids it. If f then calls or closes its
// own program, that fails with [ErrBusy].
//
// Whatever f captures must not change while the program lives: numbers that it
// reads are compiled in. Use [Data] for what changes, and [WithCheck] to test
// that nothing else does.
func Compile(f Func, x []float64, opts ...Option) (*Program, error) {
	return compile("Compile", function{scalar: f}, x, opts)
}

// CompileTensor is [Compile] for a function of a tensor. Constant tensors that
// it captures are used in place, not copied. The results are the elements of
// the tensor that it returns, and their number must be the same at every x.
func CompileTensor(f TensorFunc, x []float64, opts ...Option) (*Program, error) {
	return compile("CompileTensor", function{tensor: f}, x, opts)
}

// CompileVector is [Compile] for a function with any number of results.
func CompileVector(f VectorFunc, outputs int, x []float64, opts ...Option) (*Program, error) {
	const op = "CompileVector"
	if outputs < 0 || outputs > array.MaxSize {
		return nil, fault.New(op, ErrShape, "a function cannot have %d results", outputs)
	}
	return compile(op, function{vector: f, outputs: outputs}, x, opts)
}

func compile(op string, f function, x []float64, opts []Option) (*Program, error) {
	c, err := newConfig(op, opts)
	if err != nil {
		return nil, err
	}
	p := &Program{f: f, inputs: len(x), config: c}
	v, err := p.compile(op, x)
	if err != nil {
		return nil, err
	}
	p.variants, p.slow.origin, p.outputs = []*variant{v}, v.origin, len(v.origin.values)
	p.credit.Store(maxCredit)
	return p, nil
}

// Dims returns the numbers of the function's results and inputs, which are those
// of the rows and columns of its Jacobian.
func (p *Program) Dims() (outputs, inputs int) {
	if p == nil {
		panic(p.checkUsable("Dims"))
	}
	return p.outputs, p.inputs
}

// Value returns the value at x of a function with one result, or NaN and an error.
func (p *Program) Value(x []float64) (float64, error) {
	if err := p.checkScalar("Value"); err != nil {
		return math.NaN(), err
	}
	return p.call(&request{op: "Value", kind: valuePlan, x: x})
}

// Gradient stores the gradient at x of a function with one result in grad, and
// returns its value. On an error, the value is NaN and grad is unchanged.
func (p *Program) Gradient(grad, x []float64) (float64, error) {
	if err := p.checkScalar("Gradient"); err != nil {
		return math.NaN(), err
	}
	if err := checkLen("Gradient", "grad", len(grad), p.inputs); err != nil {
		return math.NaN(), err
	}
	return p.call(&request{op: "Gradient", kind: gradientPlan, x: x, dst: grad})
}

// checkUsable returns an error if p was never compiled, or if the caller is its own function.
func (p *Program) checkUsable(op string) error {
	if p == nil || p.slow.origin == nil {
		return errUnmade(op, "Program", "Compile")
	} else if p.inside.Inside() {
		return fault.New(op, ErrBusy, "the program is used by its own function")
	}
	return nil
}

// checkScalar is checkUsable for a call that needs a function with one result.
func (p *Program) checkScalar(op string) error {
	if err := p.checkUsable(op); err != nil || p.outputs == 1 {
		return err
	}
	return fault.New(op, ErrShape, "it needs a function with one result, and this has %d", p.outputs)
}

// A request is one call of a program.
type request struct {
	op      string
	kind    planKind
	x, seed []float64
	y, dst  []float64 // for the values and the derivatives
	sparse  *Sparse   // in place of dst
}

// entries returns where the entries of a matrix are to go.
func (q *request) entries(m *sparse.Batches) []float64 {
	if q.sparse == nil {
		return q.dst
	}
	q.sparse.adopt(m)
	return q.sparse.Values
}

// call answers a request, and returns the value too if there is just one.
func (p *Program) call(q *request) (value float64, err error) {
	defer nanOnError(&value, &err)
	if err := checkLen(q.op, "x", len(q.x), p.inputs); err != nil {
		return math.NaN(), err
	}
	if p.config.checked {
		p.inside.Run(func() { value, err = p.checkedCall(q) })
		return value, err
	}
	if value, done, err := p.replay(q, nil); done {
		return value, err
	}
	p.inside.Run(func() { value, err = p.fallBack(q) })
	return value, err
}

// replay tries the compiled variants, and reports whether that settled the
// call. If pins is not nil, it receives the data that the call saw.
func (p *Program) replay(q *request, pins *[]pin) (value float64, done bool, err error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.variants == nil {
		return 0, true, errProgramClosed(q.op)
	}
	for _, v := range p.variants {
		if p.credit.Load() <= 0 {
			break
		}
		value, failed, err := v.run(q, p.config, pins, &p.inside)
		if err != nil {
			return 0, true, err
		} else if failed == noFailure {
			p.earn(2)
			return value, true, nil
		} else if failed == userFailure {
			continue
		}
		p.credit.Add(-1)
		p.report.guardFailed(v, failed)
	}
	return 0, false, nil
}

func (p *Program) earn(credit int32) {
	if p.credit.Load() < maxCredit {
		p.credit.Add(credit)
	}
}

func errProgramClosed(op string) error { return fault.New(op, ErrClosed, "the program is closed") }

// Close waits for calls in progress and frees the program's code and memory.
// Closing again does nothing. A program that is dropped unclosed is released
// when the garbage collector finds it, which may be much later.
func (p *Program) Close() error {
	if p != nil && p.slow.origin == nil {
		return nil // the zero Program holds nothing
	} else if err := p.checkUsable("Close"); err != nil {
		return err
	}
	p.slow.mu.Lock()
	defer p.slow.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if p.slow.tape != nil {
		err = p.slow.tape.Close()
	}
	for _, v := range p.variants {
		err = errors.Join(err, v.close())
	}
	p.variants = nil
	return err
}
