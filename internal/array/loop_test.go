package array

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/replay"
	"github.com/ad/ad/tape"
)

// parseBody returns the body whose inputs and outputs are those of a text, in
// order, apart from the buffers called step and status.
func parseBody(text string) Body {
	body := Body{Program: looptest.Parse(text, *target.Current()), Index: loop.NoBuffer, Status: loop.NoBuffer}
	for id, b := range body.Program.Buffers {
		switch buf := loop.BufferID(id); {
		case b.Name == "step":
			body.Index = buf
		case b.Name == "status":
			body.Status = buf
		case b.Role == loop.Input:
			body.Inputs = append(body.Inputs, buf)
		case b.Role == loop.Output:
			body.Outputs, body.Shapes = append(body.Outputs, buf), append(body.Shapes, vector(b.Len))
		}
	}
	return body
}

func vector(n int) Shape {
	if n == 1 {
		return Shape{}
	}
	return NewShape("test", n)
}

func recur(body Body, states, steps int, while bool) *Routine {
	var shapes []Shape
	for _, buf := range body.Inputs {
		shapes = append(shapes, vector(body.Program.Buffers[buf].Len))
	}
	return Loop("Loop", Recurrence{Body: body, States: states, Steps: steps, While: while}, shapes, MaxSize)
}

// joined returns a routine as a body with one input, which has all of its own.
func joined(r *Routine) Body {
	p, inputs := new(loop.Program), []loop.Binding{}
	x, y := p.NewBuffer(loop.Buffer{Role: loop.Input}), p.NewBuffer(loop.Buffer{Role: loop.Output, Len: r.Len()})
	for _, s := range r.Shapes {
		inputs = append(inputs, loop.Binding{Buf: x, Offset: int32(p.Buffers[x].Len)})
		p.Buffers[x].Len += s.Size()
	}
	r.Embed(p, inputs, loop.Binding{Buf: y})
	return Body{p, []loop.BufferID{x}, loop.NoBuffer, []loop.BufferID{y}, []Shape{vector(r.Len())}, loop.NoBuffer}
}

func mapOver(body Body, runs int) *Routine {
	return Map("Map", body, []Shape{vector(runs * body.Program.Buffers[body.Inputs[0]].Len)}, 1, []int{runs}, MaxSize)
}

const (
	filter = `
		in s 2, a 1, table 7, step 1
		out next 2, row 1
		vector 1: next[0] = s[1] * a[0] + sin(table[at(step[0])]); next[1] = cos(s[0]); row[0] = log(s[0] * s[0] + 1) * a[0]`
	// The state shrinks until it is below 0.1.
	shrinking = `
		in s 1, flag 1, a 1
		out next 1, more 1, row 1
		vector 1: next[0] = sin(s[0]) * a[0] / 3; more[0] = less(0.1, sin(s[0]) * a[0] / 3); row[0] = exp(s[0])`
	diffusion = `
		in u 20, c 1
		out next 20
		temp mean 1
		vector 20: mean[0] += u[i] / 20
		vector 20: next[i] = tanh(u[(i+1)%20] - mean[0]) * c[0] + u[i] / 2`
)

func TestALoopTakesItsSteps(t *testing.T) {
	body := joined(recur(parseBody(filter), 1, 7, false))
	x := looptest.NewMemory(body.Program, loop.Pure)[0]
	s, rows := [2]float64(x), []float64{}
	for step := range 7 {
		rows = append(rows, math.Log(s[0]*s[0]+1)*x[2])
		s = [2]float64{s[1]*x[2] + math.Sin(x[3+step]), math.Cos(s[0])}
	}
	assert.InDeltaSlice(t, append(s[:], rows...), run(t, body.Program, 1, x, nil, loop.NoBuffer), 1e-14)
}

func TestAWhileStopsAndLeavesZeros(t *testing.T) {
	p, first := joined(recur(parseBody(shrinking), 2, 4, true)).Program, math.Sin(1)/3
	assert.InDeltaSlice(t, []float64{math.Sin(first) / 3, 0, math.E, math.Exp(first), 0, 0}, run(t, p, 1, []float64{1, 1, 1}, nil, loop.NoBuffer), 1e-15)
	assert.Equal(t, []float64{1, 0, 0, 0, 0, 0}, run(t, p, 1, []float64{1, 0, 1}, nil, loop.NoBuffer), "no step")
	assert.Equal(t, 1.0, run(t, p, 1, []float64{1, 1, 3}, nil, loop.NoBuffer)[1], "the flag at the limit")
}

func TestASmallWhileAndItsReverseAreSerialLoops(t *testing.T) {
	p := joined(recur(parseBody(shrinking), 2, 1000, true)).Program
	listing := loop.Optimise(loop.Pullback(p, 0, 1, 1).Program).Listing("")
	assert.Equal(t, 2, strings.Count(listing, "serial loop, 1000 steps at most"))
	assert.NotContains(t, listing, "repeat")
}

func TestALoopReportsItsFirstFailure(t *testing.T) {
	const failing = `
		in s 1, flag 1, step 1
		out next 1, more 1, status 1
		vector 1: next[0] = s[0] + 1; more[0] = 1; status[0] = where(less(step[0], 2), 1/0, 9 - step[0])`
	for while, want := range map[bool][]float64{false: {5, 1, 7}, true: {3, 0, 7}} {
		assert.Equal(t, want, run(t, joined(recur(parseBody(failing), 2, 5, while)).Program, 1, []float64{0, 1}, nil, loop.NoBuffer))
	}
}

// run compiles p and returns a buffer, given buffer 0 and perhaps a seed. The
// result must be that of running the program plainly, before and after the passes.
func run(t *testing.T, p *loop.Program, out loop.BufferID, x, seed []float64, seedBuf loop.BufferID) []float64 {
	t.Helper()
	plainly := func(p *loop.Program, stage loop.Stage) []float64 {
		m := looptest.NewMemory(p, stage)
		if m[0] = x; seedBuf != loop.NoBuffer {
			m[seedBuf] = seed
		}
		return m.Run(p)[out]
	}
	optimised := loop.Optimise(p)
	s, err := replay.New(optimised, math.MaxInt64, false)
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	work, r := slices.Repeat([]float64{math.NaN()}, s.Stats().WorkCells), s.NewRunner()
	if copy(work[s.Offset(0):], x); seedBuf != loop.NoBuffer {
		copy(work[s.Offset(seedBuf):], seed)
	}
	r.Bind(0, work)
	r.Run()
	got := work[s.Offset(out):][:p.Buffers[out].Len]
	require.InDeltaSlice(t, plainly(p, loop.Pure), got, 1e-11)
	require.InDeltaSlice(t, plainly(optimised, loop.Finished), got, 1e-11)
	return got
}

var recurrences = map[string]func() *Routine{
	"filter":    func() *Routine { return recur(parseBody(filter), 1, 7, false) },
	"no steps":  func() *Routine { return recur(parseBody(filter), 1, 0, false) },
	"while":     func() *Routine { return recur(parseBody(shrinking), 2, 6, true) },
	"diffusion": func() *Routine { return recur(parseBody(diffusion), 1, 9, false) },
	"loop of loops": func() *Routine {
		inner := recur(parseBody("in s 2\nout next 2\nvector 2: next[i] = sin(s[1-i]) + s[i] / 2"), 1, 3, false)
		return recur(joined(inner), 1, 4, false)
	},
	"loop of whiles": func() *Routine {
		inner := recur(parseBody("in s 1, flag 1\nout next 1, more 1\nvector 1: next[0] = sin(s[0]) / 2; more[0] = less(0.2, s[0])"), 2, 9, true)
		restart := parseBody("in s 2\nout next 2\ntemp t 2, u 2\nvector 1: t[0] = s[0] + s[1]; t[1] = 1")
		inner.Embed(restart.Program, []loop.Binding{{Buf: 2}, {Buf: 2, Offset: 1}}, loop.Binding{Buf: 3})
		restart.Program.Move(1, 0, loop.Store, 3, 0, 1)
		restart.Program.Move(1, 1, loop.Store, 0, 1, 1)
		return recur(restart, 1, 3, false)
	},
	"map of loops":  func() *Routine { return mapOver(joined(recur(parseBody(filter), 1, 7, false)), 5) },
	"map of whiles": func() *Routine { return mapOver(joined(recur(parseBody(shrinking), 2, 6, true)), 5) },
	"map of wide":   func() *Routine { return mapOver(joined(recur(parseBody(diffusion), 1, 3, false)), 2) },
	"map of reverses": func() *Routine {
		return mapOver(joined(recur(parseBody(shrinking), 2, 6, true).Transposed(0b101, MaxSize)), 5)
	},
}

// The memory limits under which a reverse saves its values, recomputes them, and rewinds.
var memories = map[string]func(*target.Target){
	"saving":      func(t *target.Target) { t.MaxSavedBytes = 1 << 20 },
	"recomputing": func(t *target.Target) { t.MaxSavedBytes, t.UnrollPercent = 0, 0 },
	"rewinding":   func(t *target.Target) { t.MaxSavedBytes, t.MaxStateBytes = 0, 0 },
}

func TestDerivativesOfLoopsMatchDifferences(t *testing.T) {
	for name, routine := range recurrences {
		for memory, limit := range memories {
			if memory == "rewinding" && name == "map of reverses" {
				continue
			}
			t.Run(name+" "+memory, func(t *testing.T) {
				to := target.Shrunk()
				limit(&to)
				to.Workers = 1 + len(name)%2
				defer target.Set(to)()
				p := joined(routine()).Program
				first := checkPullback(t, p, 1)
				if memory == "rewinding" {
					return
				}
				// With its seed as a constant, the first derivative is a function like any other.
				seed := &first.Buffers[first.Seed]
				seed.Role, seed.Values = loop.Constant, looptest.Numbers(seed.Len, 3)
				checkPullback(t, first.Program, first.Product)
			})
		}
	}
}

// checkPullback checks products with the Jacobian of a buffer by buffer 0, from both sides.
func checkPullback(t *testing.T, p *loop.Program, out loop.BufferID) loop.Linear {
	const h, directions = 1e-6, 2
	n, m := p.Buffers[0].Len, p.Buffers[out].Len
	x, left, right := looptest.Numbers(n, 0), looptest.Numbers(directions*m, 1), looptest.Numbers(n, 2)
	at := func(distance float64) []float64 {
		memory := looptest.NewMemory(p, loop.Pure)
		for j := range memory[0] {
			memory[0][j] = x[j] + distance*right[j]
		}
		return memory.Run(p)[out]
	}
	slope := at(h)
	for i, below := range at(-h) {
		slope[i] = (slope[i] - below) / (2 * h)
	}
	dot := func(a, b []float64) (sum float64) {
		for i := range b {
			sum += a[i] * b[i]
		}
		return sum
	}
	reverse := loop.Pullback(p, 0, out, m)
	batch := reverse.Batched(directions)
	products := run(t, batch.Program, batch.Product, x, left, batch.Seed)
	for k := range directions {
		assert.InDelta(t, dot(left[k*m:], slope), dot(products[k*n:], right), 1e-6)
	}

	var forward loop.Linear
	if err := func() (err error) { defer fault.Catch(&err); forward = reverse.Transposed(); return nil }(); err != nil {
		require.ErrorIs(t, err, tape.ErrFull)
		require.Zero(t, target.Current().MaxStateBytes)
		return reverse
	}
	assert.InDeltaSlice(t, slope, run(t, forward.Program, forward.Product, x, right, forward.Seed), 1e-6)
	pattern := forward.Sparsity(1 << 20).Pattern()
	for j := 0; j < n; j += 1 + n/4 {
		memory := looptest.NewMemory(forward.Program, loop.Pure)
		memory[forward.Seed] = make([]float64, n)
		memory[forward.Seed][j] = 1
		for i, entry := range memory.Run(forward.Program)[forward.Product] {
			if entry != 0 {
				assert.Contains(t, pattern.Index[pattern.Start[i]:pattern.Start[i+1]], int32(j))
			}
		}
	}
	return reverse
}

func TestCodeDoesNotGrowWithTheSteps(t *testing.T) {
	for _, text := range []string{shrinking, diffusion} {
		size := func(steps int) string {
			p := joined(recur(parseBody(text), 1, steps, false)).Program
			s, err := replay.New(loop.Optimise(loop.Pullback(p, 0, 1, p.Buffers[1].Len).Program), math.MaxInt64, false)
			require.NoError(t, err)
			defer func() { require.NoError(t, s.Close()) }()
			return fmt.Sprint(s.Stats().Kernels, s.Stats().DataBytes)
		}
		assert.Equal(t, size(1000), size(20_000))
	}
}

func TestAMapOfLoopsHasLanesAcrossItsRunsAndBoundedMemory(t *testing.T) {
	workspace := func(runs int) int {
		p := joined(mapOver(joined(recur(parseBody("in s 1\nout next 1\nvector 1: next[0] = sin(s[0])"), 1, 1000, false)), runs)).Program
		reverse := loop.Optimise(loop.Pullback(p, 0, 1, runs).Program)
		assert.Contains(t, reverse.Listing(""), "vector loop, 64 lanes")
		s, err := replay.New(reverse, math.MaxInt64, true)
		require.NoError(t, err)
		return s.Stats().WorkCells
	}
	assert.Less(t, workspace(128_000)-workspace(64_000), 10*64_000)
}

// BenchmarkWhile measures the cost of taking a step, forwards and back, with next to nothing in it.
func BenchmarkWhile(b *testing.B) {
	const steps = 1000
	body := parseBody("in s 1, flag 1, a 1\nout next 1, more 1\nvector 1: next[0] = s[0] * a[0] + 1; more[0] = 1")
	p := joined(recur(body, 2, steps, true)).Program
	reverse := loop.Pullback(p, 0, 1, 2)
	s, err := replay.New(loop.Optimise(reverse.Program), math.MaxInt64, false)
	require.NoError(b, err)
	work, r := slices.Repeat([]float64{0.5}, s.Stats().WorkCells), s.NewRunner()
	r.Bind(0, work)
	b.ReportAllocs()
	for b.Loop() {
		r.Run()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/step")
}
