package loop_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
)

// Each of these functions maps buffer 0 to buffer 1.
const input, output loop.BufferID = 0, 1

var functions = map[string]func() *loop.Program{
	"stencil":    text("in x 5\nout y 4\nvector 4: y[i] = sin(x[i+1] - x[i]) * x[0]"),
	"gather":     text("in x 3\nout y 2\nvector 6: y[i%2] += exp(x[i*i%3]) * x[i%3]"),
	"dynamic":    text("in x 3\nout y 3\nin k 1\nvector 3: y[at(k[0])] += x[at(k[0]+1)] * x[i]"),
	"carry":      text("in x 6\nout y 6\nserial 2x3: y[3*r+i] = carry(x[r], exp(x[3*r+i])) * x[3*r+i]"),
	"recurrence": text("in x 4\nout y 1\ntemp t 5\nserial 4: t[i+1] = cos(t[i] + x[i])\nvector 1: y[0] = t[4] * t[2]"),
	"product":    productOfInputs,
	"products":   func() *loop.Program { return mapped(mapped(productOfInputs(), 2), 3) },
	"map":        func() *loop.Program { return mapped(text("in x 2\nout y 1\nvector 2: y[0] += sin(x[i]) * x[0]")(), 5) },
}

func text(s string) func() *loop.Program { return func() *loop.Program { return parse(s, 1) } }

// productOfInputs multiplies one 2×3 matrix by each of two 3×2 matrices.
func productOfInputs() *loop.Program {
	p := parse("in x 18\nout y 8", 1)
	p.Append(loop.NewProduct(
		loop.Matrices{Buf: output, Layout: loop.Layout{Dims: [3]int{2, 2, 2}, Strides: [3]int{4, 2, 1}}},
		loop.Matrices{Buf: input, Layout: loop.Layout{Dims: [3]int{2, 2, 3}, Strides: [3]int{0, 3, 1}}},
		loop.Matrices{Buf: input, Offset: 6, Layout: loop.Layout{Dims: [3]int{2, 3, 2}, Strides: [3]int{6, 2, 1}}}))
	return p
}

// mapped returns the function that applies f to each of so many parts of its input.
func mapped(f *loop.Program, runs int) *loop.Program {
	p, bound := &loop.Program{Target: f.Target}, make(map[loop.BufferID]loop.Binding)
	for id, b := range f.Buffers[:2] {
		bound[loop.BufferID(id)] = loop.Binding{Buf: loop.BufferID(id), Step: int32(b.Len)}
		b.Len *= runs
		p.NewBuffer(b)
	}
	p.Embed(f, runs, bound)
	return p
}

func valueAt(p *loop.Program, x []float64) []float64 {
	m := looptest.NewMemory(p, loop.Pure)
	m[input] = x
	return m.Run(p)[output]
}

// differences returns the columns of the Jacobian, by central differences.
func differences(p *loop.Program) (columns [][]float64) {
	const h = 1e-6
	for j := range p.Buffers[input].Len {
		x := looptest.NewMemory(p, loop.Pure)[input]
		x[j] += h
		column := valueAt(p, x)
		x[j] -= 2 * h
		for i, below := range valueAt(p, x) {
			column[i] = (column[i] - below) / (2 * h)
		}
		columns = append(columns, column)
	}
	return columns
}

func identity(n int) []float64 {
	cells := make([]float64, n*n)
	for i := range n {
		cells[i*n+i] = 1
	}
	return cells
}

// Reversing twice gives forward mode, and a batch of that with the identity gives every column.
func TestDerivativesMatchDifferences(t *testing.T) {
	for name, function := range functions {
		t.Run(name, func(t *testing.T) {
			p := function()
			require.NoError(t, p.Verify(loop.Pure))
			n, columns := p.Buffers[input].Len, differences(p)
			forward := loop.Pullback(p, input, output, p.Buffers[output].Len).Transposed()
			batch := forward.Batched(n)
			for workers := 1; workers <= 3; workers++ {
				batch.Target.Workers = workers
				optimised := loop.Optimise(batch.Program)
				m := looptest.NewMemory(optimised, loop.Initialised)
				m[batch.Seed] = identity(n)
				assert.InDeltaSlice(t, slices.Concat(columns...), m.Run(optimised)[batch.Product], 1e-7)
			}

			pattern := forward.Sparsity(1 << 20).Pattern()
			for j, column := range columns {
				for i, entry := range column {
					if entry != 0 {
						assert.Contains(t, pattern.Index[pattern.Start[i]:pattern.Start[i+1]], int32(j))
					}
				}
			}
		})
	}
}

func TestEmbedRunsAFunctionOnEachPart(t *testing.T) {
	for name, function := range functions {
		for _, runs := range []int{1, 2, 9} {
			f := function()
			p := mapped(f, runs)
			require.NoError(t, p.Verify(loop.Pure), name)
			x := looptest.Numbers(p.Buffers[input].Len, 0)
			var want []float64
			for part := range slices.Chunk(x, f.Buffers[input].Len) {
				want = append(want, valueAt(f, part)...)
			}
			assert.InDeltaSlice(t, want, valueAt(p, x), 1e-13, name)
		}
	}
}

func TestReverseSavesWhatIsDearAndRecomputesTheRest(t *testing.T) {
	p := parse("in x 4\nout y 4\nvector 4: y[i] = exp(x[i]) * (x[i] + 1)", 1)
	assert.Equal(t, looptest.Lines(`
		vector loop, 4 lanes; y[i] = (mul (exp x[i]) (add x[i] 1)); t4[i] = (exp x[i])
		vector loop, 4 lanes; product[i] += (add (mulzero seed[i] t4[i]) (mulzero (mulzero seed[i] (add x[i] 1)) t4[i]))`), looptest.Show(loop.Pullback(p, input, output, 4).Program))
}

func TestSparsityOfAStencil(t *testing.T) {
	p := parse("in x 4\nout y 3\nvector 3: y[i] = x[i] * x[i+1]", 1)
	assert.Equal(t, []int32{0, 1, 1, 2, 2, 3}, loop.Pullback(p, input, output, 3).Transposed().Sparsity(1<<20).Pattern().Index)
}

func TestStraighteningKeepsValuesAndDerivatives(t *testing.T) {
	for name, function := range functions {
		p, straight := function(), function()
		straight.Straighten()
		x := looptest.Numbers(p.Buffers[input].Len, 0)
		assert.InDeltaSlice(t, valueAt(p, x), valueAt(straight, x), 1e-14, name)
		product := func(p *loop.Program) []float64 {
			reverse := loop.Pullback(p, input, output, p.Buffers[output].Len)
			m := looptest.NewMemory(reverse.Program, loop.Pure)
			m[reverse.Seed] = looptest.Numbers(len(m[reverse.Seed]), 1)
			return m.Run(reverse.Program)[reverse.Product]
		}
		assert.InDeltaSlice(t, product(p), product(straight), 1e-13, name)
	}
	p := functions["recurrence"]()
	p.Straighten()
	assert.Regexp(t, `^once; y\[0\] = [^\n;]*$`, looptest.Show(p))
}

func TestNoDerivativeOfAWhilePaysForItsLimit(t *testing.T) {
	const limit = 1000
	p := passCase{steps: limit, workers: 1, before: `
		in s 2
		out next 2
		vector 1: next[0] = where(s[1], sin(s[0]), s[0]); next[1] = less(0.5, s[0])`}.program()
	p.Target.Thresholds = target.Tuned().Thresholds
	r := p.Stmts[0].(*loop.Repeat)
	r.Flags = loop.Cell(1)
	r.Write(p, loop.Count, loop.NoBuffer)
	out := loop.BufferID(slices.IndexFunc(p.Buffers, func(b loop.Buffer) bool { return b.Role == loop.Output }))
	for order := 1; order <= 3; order++ {
		d := loop.Pullback(p, input, out, 2)
		d.Buffers[out].Role = loop.Temp
		p, out = d.Program, d.Product
		for _, s := range loop.Optimise(p).Stmts {
			if l, ok := s.(*loop.Loop); ok && !l.While {
				assert.Less(t, l.Lanes(), limit, "order %d", order)
			}
		}
	}
}
