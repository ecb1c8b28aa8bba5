package loop_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/internal/loop/looptest"
	"github.com/ad/ad/internal/target"
	"github.com/ad/ad/prims"
)

// A passCase is a program, and what a pass makes of it under shrunk thresholds.
type passCase struct {
	name    string
	workers int
	steps   int32 // if set, before is the body of a repeat
	before  string
	after   string // empty if the pass must leave the program alone
}

var passCases = map[string][]passCase{
	"hoist": {
		{name: "gathers what is shared once", steps: 5, before: `
			in s 3, a 6
			out next 3
			vector 3: next[i] = s[i] * a[2*i]`, after: `
			vector loop, 3 lanes; t4[i] = a[2i]
			repeat, 5 steps; reads state s[0:3] as s; reads shared t4[0:4] as gathered; writes state t2[0:3] as next; 0: vector loop, 3 lanes; next[i] = (mul s[i] gathered[i])
			vector loop, 3 lanes; next[i] = t2[i]`},
	},
	"copies": {
		{name: "bypasses a copy", before: `
			in x 8
			temp t 4
			out y 4
			vector 4: t[i] = x[i+2]
			vector 4: y[i] = sin(t[i])`, after: `
			vector loop, 4 lanes; t[i] = x[2+i]
			vector loop, 4 lanes; y[i] = (sin x[2+i])`},
		{name: "packs a column that many rows read", before: `
			in x 12
			out y 3
			vector 3x4: y[r] += x[3*i]`, after: `
			vector loop, 4 lanes; t2[i] = x[3i]
			vector loop, 12 lanes in 3 rows; y[row] += t2[i]`},
		{name: "keeps a sum of two copies", before: `
			in x 8
			temp t 4
			out y 4
			vector 4: t[i] += x[i]
			vector 4: t[i] += x[i+4]
			vector 4: y[i] = sin(t[i])`},
	},
	"align": {
		{name: "copies a run that several rows read", before: `
			in x 5, a 8
			out y 2, z 4
			vector 2x4: y[r] += a[4*r+i] * x[i+1]
			vector 4: z[i] = sin(x[i+1])`, after: `
			vector loop, 4 lanes; t4[i] = x[1+i]
			vector loop, 8 lanes in 2 rows; y[row] += (mul a[row+i] t4[i])
			vector loop, 4 lanes; z[i] = (sin t4[i])`},
		{name: "leaves one that is aligned or read once", before: `
			in x 9
			out y 2
			vector 2x4: y[r] += x[i+4]
			vector 4: y[0] += x[i+1]`},
	},
	"prune": {
		{name: "removes a dead chain and a dead write", before: `
			in x 4
			temp t 4, u 4, w 4
			out y 4
			vector 4: t[i] = sin(x[i])
			vector 4: u[i] = cos(t[i])
			vector 4: w[i] = exp(x[i]); y[i] = x[i] * 2`, after: `
			vector loop, 4 lanes; y[i] = (mul x[i] 2)`},
		{name: "keeps what a serial loop reads back", before: `
			in x 4
			temp t 5
			out y 1
			serial 4: t[i+1] = t[i] + x[i]; y[0] += t[i]`},
	},
	"serialise": {
		{name: "unrolls a small body into a serial loop", steps: 5, before: `
			in s 2, a 1
			temp t 2
			out next 2, row 1
			vector 2: t[i] = s[1-i] * a[0]
			vector 2: next[i] = sin(t[i]); row[0] += t[i]`, after: `
			serial loop, 5 steps; t4[i] = (add (mul (s[1], then the previous value) a[0]) (mul (s[0], then the previous value) a[0])); t2[0] = last (sin (mul (s[1], then the previous value) a[0])); t2[1] = last (sin (mul (s[0], then the previous value) a[0]))
			vector loop, 2 lanes; next[i] = t2[i]
			vector loop, 5 lanes; row[i] = t4[i]`},
	},
	"peel": {
		{name: "vectorises what is off the recurrence", before: `
			in x 4
			out y 1
			serial 4: y[0] += log(carry(x[0], exp(x[i])) * x[i])`, after: `
			vector loop, 4 lanes; t2[i] = (exp x[i])
			serial loop, 4 steps; t3[i] = (mul (x[0], then the previous value) x[i])
			vector loop, 4 lanes; y[0] += (log t3[i])`},
	},
	"propagate": {
		{name: "replaces a constant cell", before: `
			in x 4
			temp t 1
			out y 4
			vector 1: t[0] += 1
			vector 4: y[i] = t[0] * x[i]`, after: `
			once; t[0] += 1
			vector loop, 4 lanes; y[i] = x[i]`},
		{name: "keeps a cell that another statement adds to", before: `
			in x 4
			temp t 1
			out y 4
			vector 4: t[0] += x[i]
			vector 1: t[0] += 1
			vector 4: y[i] = t[0] * x[i]`},
		{name: "keeps a cell that the same statement adds to again", before: `
			in x 4, k 1
			temp t 1
			out y 4
			vector 1: t[0] += 1; t[at(k[0])] += x[0]
			vector 4: y[i] = t[0] * x[i]`},
	},
	"order": {
		{name: "puts the scalar that a reverse loop needs first", before: `
			in x 4
			temp sum 1, seed 1
			out y 1, grad 4
			vector 4: sum[0] += x[i]
			vector 1: y[0] = sum[0] * x[0]; seed[0] = sin(x[0])
			vector 4: grad[i] = seed[0] * x[i]`, after: `
			once; seed[0] = (sin x[0])
			vector loop, 4 lanes; sum[0] += x[i]
			vector loop, 4 lanes; grad[i] = (mul seed[0] x[i])
			once; y[0] = (mul sum[0] x[0])`},
	},
	"fuse": {
		{name: "keeps a temporary in a register", before: `
			in x 4
			temp t 4
			out y 4
			vector 4: t[i] = sin(x[i])
			vector 4: y[i] = exp(t[i])`, after: `
			vector loop, 4 lanes; y[i] = (exp (sin x[i]))`},
		{name: "completes a sum", before: `
			in x 4, w 4
			temp t 4
			out y 4
			serial 4: t[i] += carry(w[0], w[i])
			vector 4: t[i] += x[i]
			vector 4: y[i] = exp(t[i])`, after: `
			serial loop, 4 steps; t[i] += (w[0], then the previous value)
			vector loop, 4 lanes; y[i] = (exp (add t[i] x[i]))`},
		{name: "cuts rows to match", before: `
			in x 8
			temp t 8
			out y 2
			vector 8: t[i] = sin(x[i])
			vector 2x4: y[r] += t[4*r+i]`, after: `
			vector loop, 8 lanes in 2 rows; y[row] += (sin x[row+i])`},
		{name: "leaves a lane that reads its neighbour", before: `
			in x 4
			temp t 4
			out y 4
			vector 4: t[i] = sin(x[i])
			vector 4: y[i] = t[3-i]`},
	},
	"unmask": {
		{name: "drops the masks of partials that the adjoint depends on", before: `
			in x 4
			out y 4, z 4
			vector 4: y[i] = mulzero(square(x[i]) - 1, x[i] + x[i]); z[i] = mulzero(x[i] / 3, cos(x[i]))`, after: `
			vector loop, 4 lanes; y[i] = (mul (sub (square x[i]) 1) (add x[i] x[i])); z[i] = (mul (div x[i] 3) (cos x[i]))`},
		{name: "keeps those that a finite adjoint can meet", before: `
			in x 4
			out y 4, z 4, w 4
			vector 4: y[i] = mulzero(exp(x[i]), x[i]); z[i] = mulzero(3 / x[i], x[i]); w[i] = mulzero(x[i], x[i] + x[i])`},
	},
	"segment": {
		{name: "sorts by a gather", before: `
			in x 2
			const c 6
			out grad 2
			vector 6: grad[i%2] += x[i%2] * c[i]`, after: `
			vector loop, 6 lanes in 2 rows; grad[row] += (mul x[row] const3[row+i])`},
		{name: "leaves lanes that have cells of their own", before: `
			in x 2
			out y 6
			vector 6: y[i] = x[i%2]`},
	},
	"jam": {
		{name: "takes four rows at a time", before: `
			in a 15, x 3
			out y 5
			vector 5x3: y[r] += a[3*r+i] * x[i]`, after: `
			vector loop, 3 lanes; y[0] += (mul a[i] x[i]); y[1] += (mul a[3+i] x[i]); y[2] += (mul a[6+i] x[i]); y[3] += (mul a[9+i] x[i])
			vector loop, 3 lanes; y[4] += (mul a[12+i] x[i])`},
	},
	"stencil": {
		{name: "moves the trailing update", before: `
			in x 4
			out grad 5
			vector 4: grad[i] += sin(x[i]); grad[i+1] += cos(x[i])`, after: `
			vector loop, 4 lanes; grad[i] += (sin x[i]); t2[4+i] = (cos x[i])
			vector loop, 5 lanes; grad[i] += t2[3+i]`},
		{name: "postpones one that is no shift", before: `
			in x 8
			out grad 12
			vector 2x4: grad[4*r+i] += sin(x[4*r+i]); grad[6*r+i+1] += cos(x[4*r+i])`, after: `
			vector loop, 8 lanes in 2 rows; grad[row+i] += (sin x[row+i]); t2[row+i] = (cos x[row+i])
			vector loop, 8 lanes in 2 rows; grad[row+i] += t2[row+i]`},
		{name: "gathers in the loop that reads the sums", before: `
			in x 4
			temp t 6
			out y 4
			vector 4: t[i] += cos(x[i]); t[i+1] += sin(x[i]); t[i+2] += cos(x[i])
			vector 4: y[i] = exp(t[i+1])`, after: `
			vector loop, 4 lanes; t3[4+i] = (cos x[i]); t[1+i] += (sin x[i])
			vector loop, 4 lanes; y[i] = (exp (add t[1+i] (add t3[5+i] t3[3+i])))`},
		{name: "gathers several from one temporary", before: `
			in x 4
			out grad 6
			vector 4: grad[i+1] += sin(x[i]); grad[i] += cos(x[i]); grad[i+2] += cos(x[i])`, after: `
			vector loop, 4 lanes; grad[1+i] += (sin x[i]); t2[4+i] = (cos x[i])
			vector loop, 6 lanes; grad[i] += (add t2[4+i] t2[2+i])`},
		{name: "leaves distant updates", before: `
			in x 20
			out grad 36
			vector 20: grad[i] += sin(x[i]); grad[i+16] += cos(x[i])`},
	},
	"divide": {
		{name: "gives a part its own sum", workers: 2, before: `
			in x 8
			out y 8, sum 1
			vector 8: y[i] = sin(x[i]); sum[0] += x[i]`, after: `
			2 parts at once, of which the first is; vector loop, 4 lanes; y[i] = (sin x[i]); sum[0] += x[i]
			once; sum[0] += t3[0]`},
		{name: "runs a part of a band in tiles", workers: 2, before: `
			in x 16
			temp t 8
			out sum 1
			vector 2x8: t[i] += x[8*r+i]
			vector 2x8: sum[0] += x[8*r+i] / t[i]`, after: `
			2 parts at once, of which the first is; vector loop, 4 lanes in 2 rows; t[i] += x[row+i]; vector loop, 4 lanes in 2 rows; sum[0] += (div x[row+i] t[i]); vector loop, 4 lanes in 2 rows; t[i] += x[row+i]; vector loop, 4 lanes in 2 rows; sum[0] += (div x[row+i] t[i])
			once; sum[0] += t7[0]`},
		{name: "ends a band before parts would meet in what it reads back", workers: 2, before: `
			in x 16
			temp t 16
			out y 8, z 1
			vector 2x8: t[8*r+i] += sin(x[8*r+i])
			vector 8: y[i] = exp(t[i]); t[15] += x[i]
			vector 1: z[0] = t[15]`, after: `
			2 parts at once, of which the first is; vector loop, 8 lanes in 2 rows; t[row+i] += (sin x[row+i])
			2 parts at once, of which the first is; vector loop, 4 lanes; y[i] = (exp t[i]); t[15] += x[i]
			once; t[15] += t4[0]
			once; z[0] = t[15]`},
		{name: "ends it too if they would meet after the read", workers: 2, before: `
			in x 16
			temp t 16
			out y 8, z 1
			vector 2x8: t[8*r+i] += sin(x[8*r+i])
			vector 8: y[i] = exp(t[i])
			vector 8: t[15] += x[i]
			vector 1: z[0] = t[15]`, after: `
			2 parts at once, of which the first is; vector loop, 8 lanes in 2 rows; t[row+i] += (sin x[row+i]); vector loop, 4 lanes; y[i] = (exp t[i])
			2 parts at once, of which the first is; vector loop, 4 lanes; t[15] += x[i]
			once; t[15] += t4[0]
			once; z[0] = t[15]`},
		{name: "leaves one worker's loop", before: `
			in x 8
			out y 8
			vector 8: y[i] = sin(x[i])`},
	},
	"tile": {
		{name: "shrinks a temporary to a tile", before: `
			in x 8
			temp t 4
			out y 8
			vector 2x4: t[i] += x[4*r+i]
			vector 2x4: y[4*r+i] = x[4*r+i] / t[i]`, after: `
			vector loop, 4 lanes in 2 rows; t[i] += x[row+i]
			vector loop, 4 lanes in 2 rows; y[row+i] = (div x[row+i] t[i])
			vector loop, 4 lanes in 2 rows; t[i] += x[row+i]
			vector loop, 4 lanes in 2 rows; y[row+i] = (div x[row+i] t[i])`},
	},
	"shift": {
		{name: "hands the later updates on by carries", before: `
			in x 6
			out grad 8
			vector 6: grad[i+2] += sin(x[i]); grad[i] += cos(x[i]); grad[i+1] += x[i]`, after: `
			vector loop, 6 lanes; grad[i] += (add (t2[0], then the previous (add (t2[0], then the previous (sin x[i])) x[i])) (cos x[i])); t3[0] = last (sin x[i]); t4[0] = last (add (t2[0], then the previous (sin x[i])) x[i])
			once; grad[7] += t3[0]; grad[6] += t4[0]`},
		{name: "leaves updates that are further apart", before: `
			in x 6
			out grad 9
			vector 6: grad[i+3] += sin(x[i]); grad[i] += cos(x[i])`},
	},
	"initialise": {
		{name: "stores first, and fills what it must", before: `
			in x 4
			temp t 4
			out y 3
			vector 4: t[i] += x[i]
			vector 4: y[0] += t[i]`, after: `
			once; y[0] = 0
			vector loop, 4 lanes; t[i] = x[i]
			vector loop, 4 lanes; y[0] += t[i]
			vector loop, 2 lanes; y[1+i] = 0`},
		{name: "fills a cell that one statement updates twice", before: `
			in x 2, k 1
			out y 1
			vector 1: y[0] += x[0]; y[at(k[0])] += x[1]`, after: `
			once; y[0] = 0
			once; y[0] += x[0]; y[k[0]] += x[1]`},
	},
	"widen": {
		{name: "vectorises a scan down columns", before: `
			in x 9
			out y 9
			vector 3: y[i] = x[i]
			serial 2x3: y[3*r+i+3] = y[3*r+i] * x[3*r+i+3]`, after: `
			vector loop, 3 lanes; y[i] = x[i]
			vector loop, 6 lanes in 2 rows; y[row+i] = (mul y[row+i] x[row+i])`},
		{name: "leaves a scan along rows", before: `
			in x 6
			out y 6
			vector 2: y[3*i] = x[3*i]
			serial 2x2: y[3*r+i+1] = y[3*r+i] * x[3*r+i+1]`},
	},
}

// program returns the program of a case. A repeat reads the inputs of its body as
// its state and then as shared, and writes the outputs as its state and then as rows.
func (c passCase) program() *loop.Program {
	body := parse(c.before, c.workers)
	if c.steps == 0 {
		return body
	}
	p, r := &loop.Program{Target: body.Target}, &loop.Repeat{Body: body, Steps: c.steps, Index: loop.NoBuffer}
	var copies [][2]loop.Access
	read, written := loop.State, loop.State
	for id, b := range body.Buffers {
		switch b.Role {
		case loop.Input:
			r.Read(read, loop.BufferID(id), loop.Access{Buf: p.NewBuffer(b), Pattern: loop.Run(0, int32(b.Len))})
			read = loop.Shared
		case loop.Output:
			span := r.Write(p, written, loop.BufferID(id))
			b.Len, written = int(span.Hi), loop.Row
			copies = append(copies, [2]loop.Access{{Buf: p.NewBuffer(b)}, span})
		}
	}
	p.Append(r)
	for _, c := range copies {
		p.Move(c[0].Buf, 0, loop.Store, c[1].Buf, 0, int(c[1].Hi))
	}
	return p
}

func parse(text string, workers int) *loop.Program {
	t := target.Shrunk()
	t.Workers = max(workers, 1)
	return looptest.Parse(text, t)
}

func outputs(p *loop.Program, stage loop.Stage) []float64 {
	return looptest.NewMemory(p, stage).Run(p).Outputs(p)
}

func TestPasses(t *testing.T) {
	for pass, cases := range passCases {
		for _, c := range cases {
			t.Run(pass+" "+c.name, func(t *testing.T) {
				p := c.program()
				require.NoError(t, p.Verify(loop.Pure))
				before, want := looptest.Show(p), outputs(p, loop.Pure)
				assert.InDeltaSlice(t, want, outputs(loop.Optimise(p), loop.Initialised), 1e-12, "after all passes")

				stage := loop.RunPass(p, pass)
				require.NoError(t, p.Verify(stage))
				assert.InDeltaSlice(t, want, outputs(p, stage), 1e-12)
				assert.Equal(t, cmp.Or(looptest.Lines(c.after), before), looptest.Show(p))
			})
		}
	}
}

// NoBuffer is both the Index of a repeat that has none, and what is read for the number of a cell.
func TestSerialiseTellsTheNumberOfACellFromThatOfTheStep(t *testing.T) {
	p := passCase{steps: 5, before: "in s 1\nout next 1"}.program()
	p.Target.UnrollPercent = 0 // unrolling would make the number a constant
	r := p.Stmts[0].(*loop.Repeat)
	at := func(buf loop.BufferID, cell int32) loop.Access {
		return loop.Access{Buf: buf, Pattern: loop.Cell(cell)}
	}
	b := r.Body.NewBuilder(loop.Once, []int32{1})
	b.Write(at(output, 0), loop.Store, b.Do(prims.Add, b.Load(at(input, 0)), b.Load(at(loop.NoBuffer, 10))))
	r.Body.Append(b.Finish())
	r.Backward = true
	r.Read(loop.Count, loop.NoBuffer, at(p.NewBuffer(loop.Buffer{Role: loop.Constant, Len: 1, Values: []float64{3}}), 0))

	optimised := loop.Optimise(p)
	require.False(t, optimised.HasRepeat())
	assert.InDeltaSlice(t, []float64{looptest.Numbers(1, 0)[0] + 3*10}, outputs(optimised, loop.Initialised), 1e-12)
}

func TestEveryPassHasACaseThatItChanges(t *testing.T) {
	require.ElementsMatch(t, slices.Collect(maps.Keys(loop.Changes())), slices.Collect(maps.Keys(passCases)))
	for pass, cases := range passCases {
		assert.True(t, slices.ContainsFunc(cases, func(c passCase) bool {
			return c.after != "" && looptest.Lines(c.after) != looptest.Show(c.program())
		}), pass)
	}
}

func TestPassOrderIsChecked(t *testing.T) {
	assert.ErrorContains(t, loop.CheckOrder("initialise", "widen"), "initialise must come before widen")
	assert.NoError(t, loop.CheckOrder("segment", "jam"))
}
