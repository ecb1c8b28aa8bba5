package ad

import (
	"cmp"
	"math"
	"slices"

	"github.com/ad/ad/internal/array"
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
)

// A Program is a function compiled for its value and derivatives. Goroutines
// may call it at the same time, and once warm a call allocates nothing.
type Program struct {
	compiled *program.Handle
}

// Compile traces f at x and compiles the trace. The program then takes any
// input of that length, and agrees with a [Tape] to rounding.
//
// Where f compares variables or reads their values, the program checks that the
// outcome is the traced one. If not, it still gives the right answer, by calling
// f again, never from two goroutines at once. That is slower; [Program.Stats]
// names the lines at fault, and [Branch] avoids it. If f then calls or closes its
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
	compiled, err := program.Compile(op, &programFunction{function: f, config: c, results: -1}, x, program.Config{
		MaxBytes: c.maxBytes, Workers: c.workers, Strict: c.strict, Interpret: c.interpret, Checked: c.checked, Tolerance: c.tolerance,
		PreparedOnly: c.preparedOnly,
	})
	if err != nil {
		return nil, err
	}
	return &Program{compiled}, nil
}

// Dims returns the numbers of the function's results and inputs, which are those
// of the rows and columns of its Jacobian.
func (p *Program) Dims() (outputs, inputs int) {
	c := p.described("Dims")
	return c.Outputs, c.Inputs
}

// Value returns the value at x of a function with one result, or NaN and an error.
func (p *Program) Value(x []float64) (float64, error) {
	const op = "Value"
	if err := p.checkScalar(op); err != nil {
		return math.NaN(), err
	}
	return p.call(&program.Request{Op: op, Kind: program.Values, X: x}, nil)
}

// Gradient stores the gradient at x of a function with one result in grad, and
// returns its value. On an error, the value is NaN and grad is unchanged.
func (p *Program) Gradient(grad, x []float64) (float64, error) {
	const op = "Gradient"
	if err := p.checkScalar(op); err != nil {
		return math.NaN(), err
	}
	return p.call(&program.Request{Op: op, Kind: program.Gradient, X: x, Dst: grad}, checkLen(op, "grad", len(grad), p.compiled.Inputs))
}

// ProgramStats describes the compiled gradient of a program, and how its calls
// have gone. Unless the function has one result, it describes the values instead.
type ProgramStats struct {
	Backend        string // "avx512", "avx2", "neon" or "interpreter"
	Operations     int    // in the trace, after merging repeats and dropping the unused
	Loops          int    // in the schedule, pieces of straight-line code included
	Kernels        int    // distinct loop bodies
	CodeBytes      int    // of machine code
	DataBytes      int64  // the schedule, and the constants and indices compiled in
	WorkspaceBytes int64  // for each call in progress

	GuardFailures  int64 // replays that found they had taken the wrong path
	Recompilations int64 // traces compiled after the first
	Fallbacks      int64 // calls answered by the eager tape
	// Guards lists the lines whose guards have failed, the worst first.
	Guards []GuardStats
	// Advice names the worst of those lines, and what to use there that needs no guard.
	// It is empty if none has failed. The text is for people, and may change between releases.
	Advice string

	// Interpreted says why the interpreter runs some or all of what has been
	// compiled so far for the likeliest path, for any kind of call. It is empty if
	// all is machine code.
	// The text is for people, and may change between releases.
	Interpreted string

	// Sparse says how each kind of sparse matrix that has been compiled is computed.
	Sparse []SparseStats
}

// SparseStats describes the code for a sparse matrix.
type SparseStats struct {
	Call    string // such as "SparseJacobian"
	Entries int
	// Method is "blocks" if each part of the function is differentiated only by the
	// inputs that reach it, or "colouring" if the entries are read from so many
	// Products with the whole matrix.
	Method   string
	Products int
}

// GuardStats counts the replays that failed first at a line of the user's code,
// which compares variables or reads a value.
type GuardStats struct {
	File     string
	Line     int
	Failures int64
}

// Stats describes the program. Sizes are those of the trace that it would try
// first, and zero once it is closed.
func (p *Program) Stats() ProgramStats {
	g := p.described("Stats").Stats()
	s := ProgramStats{
		Backend: g.Backend, Operations: g.Operations, Loops: g.Loops, Kernels: g.Kernels,
		CodeBytes: g.CodeBytes, DataBytes: g.DataBytes, WorkspaceBytes: 8 * int64(g.WorkCells),
		Recompilations: g.Recompilations, Fallbacks: g.Fallbacks, Interpreted: g.Interpreted,
	}
	for _, m := range g.Sparse {
		method := "colouring"
		if m.Blocks {
			method = "blocks"
		}
		s.Sparse = append(s.Sparse, SparseStats{m.Call, m.Entries, method, m.Products})
	}
	s.Sparse = slices.Clip(s.Sparse)
	for site, n := range g.Failures {
		s.GuardFailures += n
		file, line := site.Position()
		i := slices.IndexFunc(s.Guards, func(g GuardStats) bool { return g.File == file && g.Line == line })
		if i < 0 {
			i, s.Guards = len(s.Guards), append(s.Guards, GuardStats{File: file, Line: line})
		}
		s.Guards[i].Failures += n
	}
	slices.SortFunc(s.Guards, func(a, b GuardStats) int {
		return cmp.Or(cmp.Compare(b.Failures, a.Failures), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	s.Guards = slices.Clip(s.Guards)
	for site, advice := range g.Advice {
		if file, line := site.Position(); file == s.Guards[0].File && line == s.Guards[0].Line {
			s.Advice = max(s.Advice, site.String()+": "+advice) // the same one every time, if a line has two
		}
	}
	return s
}

// Listing returns the loops that [Program.Stats] describes as text. The text is
// for people, and its form may change between releases.
func (p *Program) Listing() string {
	loops, title := p.described("Listing").Loops()
	return loops.Listing(title)
}

// DOT returns the same as Listing, as a graph for Graphviz.
func (p *Program) DOT() string {
	loops, title := p.described("DOT").Loops()
	return loops.DOT(title)
}

// Close waits for calls in progress and frees the program's memory, and its code
// unless a clone is still open. Closing again does nothing. A program that is dropped
// unclosed is released when the garbage collector finds it, which may be much later.
func (p *Program) Close() error {
	if p != nil && p.compiled == nil {
		return nil // the zero Program holds nothing
	} else if err := p.checkUsable("Close"); err != nil {
		return err
	}
	return p.compiled.Close()
}

// checkUsable returns an error if p was never compiled, or if the caller is its own function.
func (p *Program) checkUsable(op string) error {
	if p == nil || p.compiled == nil {
		return errUnmade(op, "Program", "Compile")
	}
	return p.compiled.CheckCaller(op)
}

// checkScalar is checkUsable for a call that needs a function with one result.
func (p *Program) checkScalar(op string) error {
	if err := p.checkUsable(op); err != nil || p.compiled.Outputs == 1 {
		return err
	}
	return fault.New(op, ErrShape, "it needs a function with one result, and this has %d", p.compiled.Outputs)
}

// call answers a request to a usable program, unless invalid is an error in its
// arguments or x has the wrong length.
func (p *Program) call(q *program.Request, invalid error) (float64, error) {
	if invalid == nil {
		invalid = checkLen(q.Op, "x", len(q.X), p.compiled.Inputs)
	}
	if invalid != nil {
		return math.NaN(), invalid
	}
	return p.compiled.Call(q)
}

// described returns what to report on. The zero Program is like one that is closed.
func (p *Program) described(op string) *program.Handle {
	if p == nil {
		panic(p.checkUsable(op))
	} else if p.compiled == nil {
		return &program.Handle{Program: new(program.Program)}
	}
	return p.compiled
}
