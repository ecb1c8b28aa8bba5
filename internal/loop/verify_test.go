package loop_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ad/ad/internal/loop"
)

const declarations = "in x 4\ntemp t 4\nout y 4\ntotal sum 1\n"

func TestVerifyFollowsCells(t *testing.T) {
	for _, c := range []struct {
		stage      loop.Stage
		text, want string
	}{
		{loop.Pure, "vector 4: y[i] = x[i+1]", "cells [1, 5) are outside x[4]"},
		{loop.Pure, "vector 4: x[i] = t[i]", "x is given"},
		{loop.Pure, "vector 1: sum[0] = x[0]", "sum is a total"},
		{loop.Pure, "vector 1: y[0] = sum[0]", "sum is a total"},
		{loop.Pure, "vector 4: y[i] = t[i]\nvector 2: t[i+2] = x[i]", "t[2] is written after it is read"},
		{loop.Pure, "vector 4: y[0] = x[i]", "y[0] is written twice"},
		{loop.Pure, "vector 4: y[i] = x[i]\nvector 1: y[3] += x[0]", "y[3] has a store and another write"},
		{loop.Pure, "vector 4: t[i] = t[i] + x[i]", "t[0] is read and written in no fixed order"},
		{loop.Fused, "vector 3: t[i+1] = t[i]", "t[1] is read and written in no fixed order"},
		{loop.Fused, "vector 3x1: t[r+1] = t[r]", "t[1] is read and written in no fixed order"},
		{loop.Initialised, "vector 4: y[i] = t[i]", "t[0] is read before it has a value"},
		{loop.Initialised, "vector 4: y[i] += x[i]", "y[0] is updated before it has a value"},
		{loop.Initialised, "vector 3: y[i] = x[i]", "y[3] is an output, and is never written"},
	} {
		assert.ErrorContains(t, parse(declarations+c.text, 1).Verify(c.stage), c.want, c.text)
	}
	assert.NoError(t, parse(declarations+"vector 4: t[i] += x[i]\nvector 4: t[i] = t[i] + x[i]", 1).Verify(loop.Fused))
	assert.NoError(t, parse(declarations+"serial 3: t[i+1] = t[i]", 1).Verify(loop.Pure))
}

func TestVerifyChecksTheFormOfALoop(t *testing.T) {
	for want, spoil := range map[string]func(l *loop.Loop){
		"has no lanes":          func(l *loop.Loop) { l.Counts[0] = 0 },
		"has several lanes":     func(l *loop.Loop) { l.Form = loop.Once },
		"not serial has a carr": func(l *loop.Loop) { l.Carries, l.While = make([]loop.Carry, 1), true },
		"not defined before":    func(l *loop.Loop) { l.Body[1].Args[0] = 1 },
		"do not go together":    func(l *loop.Loop) { l.Reads = nil },
		"lacks its value":       func(l *loop.Loop) { l.Writes[0].Value = 2 },
		"in 2 rows":             func(l *loop.Loop) { l.Counts = []int32{2, 2} },
		"spelling or range":     func(l *loop.Loop) { l.Reads[0].Hi = 3 },
		"another spelling":      func(l *loop.Loop) { l.Reads[0].Pattern = &loop.Pattern{Cells: []int32{0, 1, 2, 3}, Hi: 4} },
		"marked injective":      func(l *loop.Loop) { l.Reads[0].Stride, l.Reads[0].Hi = 0, 1 },
	} {
		p := parse(declarations+"vector 4: y[i] = sin(x[i])", 1)
		require.NoError(t, p.Verify(loop.Initialised))
		spoil(p.Stmts[0].(*loop.Loop))
		assert.ErrorContains(t, p.Verify(loop.Initialised), want)
	}
}

func TestVerifyKeepsPartsApart(t *testing.T) {
	for text, want := range map[string]string{
		"vector 2: sum[0] += x[i]\nvector 2: sum[0] += x[i+2]": "sum[0] is written by one part and touched by another",
		"vector 2: t[i] = x[i]\nvector 2: y[i] = t[i]":         "t[0] is read by one part and written by another",
	} {
		p := parse(declarations+text, 1)
		require.NoError(t, p.Verify(loop.Fused))
		p.Stmts = []loop.Stmt{&loop.Parallel{Parts: [][]loop.Stmt{p.Stmts[:1], p.Stmts[1:]}}}
		assert.ErrorContains(t, p.Verify(loop.Fused), want)
	}
}

func TestVerifyChecksAConvergedRepeat(t *testing.T) {
	converged := func(steps int32) *loop.Program {
		body := parse("in z 4\nout next 4\nvector 4: next[i] = sin(z[i])", 1)
		p, r := &loop.Program{Target: body.Target}, &loop.Repeat{Body: body, Steps: steps, Index: loop.NoBuffer, Converged: true}
		r.Read(loop.State, 0, loop.Access{Buf: p.NewBuffer(loop.Buffer{Role: loop.Input, Len: 4}), Pattern: loop.Run(0, 4)})
		r.Write(p, loop.State, 1)
		p.Append(r)
		return p
	}
	assert.NoError(t, converged(1).Verify(loop.Pure))
	assert.ErrorContains(t, converged(2).Verify(loop.Pure), "not one step")
	assert.ErrorContains(t, converged(1).Verify(loop.Fused), "outlasted")
}

func TestOptimiseVerifies(t *testing.T) {
	assert.PanicsWithValue(t, "ad: internal error: after derived: statement 0: an access to x: cells [1, 5) are outside x[4]", func() {
		loop.Optimise(parse(declarations+"vector 4: y[i] = x[i+1]", 1))
	})
}
