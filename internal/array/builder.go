package array

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/prims"
	"github.com/ad/ad/tape"
)

// An Op is an operation on arrays of any suitable shapes.
type Op struct {
	ID     uint64
	Name   string
	define func(b *Builder, attrs []int)
}

// NewOp returns the operation that define builds. Like a Builder's methods,
// define panics with a fault on bad shapes or attributes.
func NewOp(name string, define func(b *Builder, attrs []int)) *Op { return &Op{NewID(), name, define} }

// Routine returns the operation for the given attributes and operands. No array
// in it may have more than maxCells.
func (op *Op) Routine(attrs []int, shapes []Shape, maxCells int64) *Routine {
	b := NewBuilder(op.Name, shapes, maxCells)
	op.define(b, attrs)
	return b.Finish()
}

// A Builder makes a routine.
type Builder struct {
	*loop.Program
	In       []Value
	r        *Routine
	maxCells int64

	maxBytes   int64 // the most memory that compiling the routine may take
	tableBytes int64 // how much of that the tables of its loops take so far
}

// NewBuilder starts a routine with inputs of the given shapes, which it keeps.
func NewBuilder(name string, shapes []Shape, maxCells int64) *Builder {
	b := &Builder{Program: new(loop.Program), maxCells: min(maxCells, MaxSize), maxBytes: 8 * maxCells}
	b.r = &Routine{ID: NewID(), Name: name, Program: b.Program, Shapes: shapes, Out: b.NewBuffer(loop.Buffer{Role: loop.Output})}
	if len(shapes) > MaxInputs {
		panic(fault.New(name, fault.ErrShape, "it has %d tensor operands and the limit is %d", len(shapes), MaxInputs))
	}
	for _, s := range shapes {
		buf := b.NewBuffer(loop.Buffer{Role: loop.Input, Len: s.Size()})
		b.r.Inputs, b.In = append(b.r.Inputs, buf), append(b.In, Dense(buf, 0, s.Dims()...))
	}
	return b
}

// Finish returns the routine.
func (b *Builder) Finish() *Routine {
	b.r.Program = b.Clone()
	b.r.CompileBytes = b.CompileBytes()
	b.r.Differentiable = b.r.differentiable()
	b.r.CallsUser, b.r.Repeats = b.CallsUser(), b.HasRepeat()
	if b.r.Repeats && b.Target == nil {
		// The reverse of a loop chooses how many states to keep, and must know the limit.
		limited := *target.Current()
		limited.MaxBytes, b.r.Program.Target = b.maxBytes, &limited
	}
	return b.r
}

// Shapes returns those of the inputs.
func (b *Builder) Shapes() []Shape { return b.r.Shapes }

// Wrap returns err as a fault that names the operation and its operands' shapes.
func (b *Builder) Wrap(err error) error {
	if len(b.r.Shapes) == 0 {
		return fault.Wrap(b.r.Name, err)
	}
	shapes := make([]string, len(b.r.Shapes))
	for i, s := range b.r.Shapes {
		shapes[i] = s.String()
	}
	return fault.Wrap(b.r.Name+" of "+strings.Join(shapes, " and "), err)
}

func (b *Builder) require(ok bool, format string, args ...any) {
	if !ok {
		panic(b.Wrap(fmt.Errorf("%w: %s", fault.ErrShape, fmt.Sprintf(format, args...))))
	}
}

func (b *Builder) requireAxis(axis, rank int) {
	b.require(axis >= 0 && axis < rank, "axis %d is not in [0, %d)", axis, rank)
}

func (b *Builder) afford(cells int64) {
	if cells > b.maxCells {
		panic(b.Wrap(fmt.Errorf("%w: it needs an array of %d bytes and the limit is %d", tape.ErrFull, 8*cells, 8*b.maxCells)))
	}
}

// affordTables counts the tables of loops that are about to be made. A loop over
// overlapping windows or repeats may have far more rows than its arrays have cells.
func (b *Builder) affordTables(bytes int64) {
	b.tableBytes += bytes
	if err := CheckCompile(b.tableBytes, b.maxBytes); err != nil {
		panic(b.Wrap(err))
	}
}

// Allowance is the memory that compiling may take beyond a limit, so that a
// limit of a few kilobytes still admits a small function.
const Allowance = 8 << 20

// CheckCompile returns an error unless a compilation that takes so many bytes is
// within a limit.
func CheckCompile(bytes, limit int64) error {
	if bytes-Allowance > limit {
		return fmt.Errorf("%w: compiling it needs about %d bytes and the limit is %d", tape.ErrFull, bytes, limit)
	}
	return nil
}

// Result adds a result, whose elements are 0 unless they are written.
func (b *Builder) Result(dims ...int) Value {
	shape, first := NewShape(b.r.Name, dims...), b.Buffers[b.r.Out].Len
	b.afford(int64(first) + int64(shape.Size()))
	b.Buffers[b.r.Out].Len += shape.Size()
	b.r.Results = append(b.r.Results, shape)
	return Dense(b.r.Out, first, dims...)
}

// filled returns a temporary array whose elements start as fill.
func (b *Builder) filled(fill float64, dims ...int) Value {
	shape := NewShape(b.r.Name, dims...)
	b.afford(int64(shape.Size()))
	return Dense(b.NewBuffer(loop.Buffer{Len: shape.Size(), Fill: fill}), 0, dims...)
}

func (b *Builder) temp(dims ...int) Value { return b.filled(0, dims...) }

// A body is the scalar part of a loop over arrays.
type body struct {
	*loop.Builder
	in     []graph.Ref // an element of each source
	counts []int32
}

// each appends a loop that writes f of the sources to dst. All have the same extents.
func (b *Builder) each(dst Value, mode loop.Mode, f func(g body) graph.Ref, sources ...Value) {
	b.grid(append(sources[:len(sources):len(sources)], dst), len(sources), func(g body, accesses []loop.Access) {
		g.Write(accesses[len(sources)], mode, f(g))
	})
}

// grid appends a loop over the elements of views, of which it loads the first few.
func (b *Builder) grid(values []Value, loads int, f func(g body, accesses []loop.Access)) {
	dims := values[0].Dims
	if slices.Contains(dims, 0) {
		return
	}
	shape := NewShape(b.r.Name, dims...) // which bounds the lanes
	views := make([]loop.View, len(values))
	for i, v := range values {
		views[i] = v.View
	}
	b.affordTables(loop.GridBytes(shape.Dims(), views...))
	counts, accesses := loop.Grid(shape.Dims(), views...)
	g := body{Builder: b.NewBuilder(loop.Vector, counts), counts: counts}
	for _, a := range accesses[:loads] {
		g.in = append(g.in, g.Load(a))
	}
	f(g, accesses)
	b.Append(g.Finish())
}

// anywhere returns the dynamic access to a dense view.
func (g body) anywhere(v Value) loop.Access {
	return loop.Access{Buf: v.Buf, Pattern: loop.Anywhere(g.counts, int32(v.Offset), int32(v.Size()))}
}

func first(g body) graph.Ref { return g.in[0] }

// applying returns the body that applies a primitive to the sources.
func applying(op prims.Op) func(body) graph.Ref {
	return func(g body) graph.Ref { return g.Do(op, g.in...) }
}

func (b *Builder) copy(dst, src Value) { b.each(dst, loop.Store, first, src) }
func (b *Builder) add(dst, src Value)  { b.each(dst, loop.AddTo, first, src) }

// mapped returns f of the sources in a new array.
func (b *Builder) mapped(f func(g body) graph.Ref, sources ...Value) Value {
	dst := b.temp(sources[0].Dims...)
	b.each(dst, loop.Store, f, sources...)
	return dst
}
