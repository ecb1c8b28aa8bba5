package prims

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, op := range All() {
		assert.Regexp(t, `^[a-z][a-z0-9_]*$`, op.String())
		assert.False(t, seen[op.String()], op)
		seen[op.String()] = true
	}
	assert.Equal(t, fmt.Sprintf("Op(%d)", len(All())), opCount.String())
}

func TestValuesAndRulesAgreeOnArity(t *testing.T) {
	var check func(owner Op, e *expr)
	check = func(owner Op, e *expr) {
		switch e.kind {
		case operand:
			assert.Less(t, e.index, owner.Arity(), owner)
		case call:
			assert.Len(t, e.args, e.op.Arity(), "%s in a rule of %s", e.op, owner)
		}
		for _, a := range e.args {
			assert.False(t, a.routes(), "%s routes below the top of a rule", owner)
			check(owner, a)
		}
	}
	for _, op := range All() {
		f, n := table[op].value, op.Arity()
		assert.Equal(t, []bool{n == 1, n == 2, n == 3}, []bool{f.unary != nil, f.binary != nil, f.ternary != nil}, op)
		for i, rule := range table[op].rules {
			if op.Differentiable(i) {
				check(op, rule)
			}
		}
	}
}

func TestOnlySelectionsRoute(t *testing.T) {
	for _, op := range All() {
		assert.Equal(t, op == Min || op == Max || op == Where, op.Routes(), op)
	}
}
