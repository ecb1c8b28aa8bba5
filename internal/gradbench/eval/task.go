package eval

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ad/ad"
)

// An Engine is a way of using the library.
type Engine string

// The engines.
const (
	Compiled Engine = "compiled" // the fastest way, with tracing and compiling done beforehand
	Eager    Engine = "eager"    // scalar operations, recorded in every run
)

// A Config says how tasks run.
type Config struct {
	Engine   Engine
	MaxBytes int64 // the memory limit of one task
}

// A Task is a function of an eval, ready to be applied to one input.
type Task struct {
	// The input asks for at least this many runs, which take at least this long.
	MinRuns    int
	MinSeconds float64
	// SetUp is how long it took to read the input, trace and compile.
	SetUp time.Duration

	config   Config
	function string
	primal   bool
	reserved float64   // bytes
	grad     []float64 // where the runs of an objective leave its gradient
	run      func() error
	output   func() any
	owned    []io.Closer
}

// Run applies the function. It reuses memory and code, but nothing that an
// earlier run computed.
func (t *Task) Run() error { return catch(t.run) }

// Output returns the result of the last run, in a form for package json.
func (t *Task) Output() any { return t.output() }

// Close frees the task's tapes and programs.
func (t *Task) Close() (err error) {
	for _, c := range t.owned {
		err = errors.Join(err, c.Close())
	}
	return err
}

// catch returns the error that f returns or that arithmetic panics with.
func catch(f func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case error:
			err = r
		default:
			panic(r)
		}
	}()
	return f()
}

// ErrMemory reports a workload that would pass the memory limit.
var ErrMemory = errors.New("the workload would pass the memory limit")

// reserve accounts for memory outside tapes and programs, which get what is left.
// It counts in floating point, so that no product of sizes overflows.
func (t *Task) reserve(bytesEach int, counts ...int) error {
	bytes := float64(bytesEach)
	for _, n := range counts {
		bytes *= float64(n)
	}
	if t.reserved += bytes; t.reserved > float64(t.config.MaxBytes) {
		return fmt.Errorf("%w: it needs at least %.0f MiB of %d", ErrMemory, t.reserved/(1<<20), t.config.MaxBytes>>20)
	}
	return nil
}

// Sizes for reserve.
const (
	floatBytes  = 8
	varBytes    = 24
	nestedBytes = 512 // an operation inside ad.Grad or ad.Tangent, with room for its slice to grow
)

func (t *Task) limit() ad.Option { return ad.WithMaxBytes(t.config.MaxBytes - int64(t.reserved)) }

func (t *Task) eager() bool { return t.config.Engine == Eager }

func (t *Task) newTape() *ad.Tape {
	tape := ad.NewTape(t.limit())
	t.owned = append(t.owned, tape)
	return tape
}

// own makes Close close a program that has just been compiled.
func (t *Task) own(p *ad.Program, err error) (*ad.Program, error) {
	if err == nil {
		t.owned = append(t.owned, p)
	}
	return p, err
}

// objective makes the task the value or the gradient of a function at x. The
// eager engine uses scalar, and the compiler tensor unless that is nil.
func (t *Task) objective(scalar ad.Func, tensor ad.TensorFunc, x []float64) error {
	var value float64
	t.grad = make([]float64, len(x))
	t.output = func() any {
		if t.primal {
			return value
		}
		return t.grad
	}
	if t.eager() {
		tape := t.newTape()
		t.run = func() (err error) { _, err = tape.Gradient(t.grad, scalar, x); return err }
		if t.primal {
			at := constants(x)
			t.run = func() error { value = scalar(at).Value(); return nil }
		}
		return nil
	}

	var p *ad.Program
	var err error
	if tensor != nil {
		p, err = t.own(ad.CompileTensor(tensor, x, t.limit()))
	} else {
		p, err = t.own(ad.Compile(scalar, x, t.limit()))
	}
	t.run = func() (err error) { _, err = p.Gradient(t.grad, x); return err }
	if t.primal {
		t.run = func() (err error) { value, err = p.Value(x); return err }
	}
	return err
}

// values is like objective for a vector function. Each run stores in y the
// results for what x then holds. It is for the caller to set the output.
func (t *Task) values(y []float64, scalar ad.VectorFunc, tensor ad.TensorFunc, x []float64) error {
	if t.eager() {
		results, at := make([]ad.Var, len(y)), make([]ad.Var, len(x))
		t.run = func() error {
			for i := range x {
				at[i] = ad.Const(x[i])
			}
			scalar(results, at)
			storeValues(y, results)
			return nil
		}
		return nil
	}

	var p *ad.Program
	var err error
	if tensor != nil {
		p, err = t.own(ad.CompileTensor(tensor, x, t.limit()))
	} else {
		p, err = t.own(ad.CompileVector(scalar, len(y), x, t.limit()))
	}
	t.run = func() error { return p.Values(y, x) }
	return err
}

func constants(x []float64) []ad.Var {
	vars := make([]ad.Var, len(x))
	for i := range x {
		vars[i] = ad.Const(x[i])
	}
	return vars
}

func storeValues(dst []float64, vars []ad.Var) {
	for i := range vars {
		dst[i] = vars[i].Value()
	}
}
