package trace

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/loop"
	"github.com/ad/ad/prims"
)

func start() (t *Trace, x, y graph.Ref) {
	t = new(Trace)
	block := t.Array(t.Program.NewBuffer(loop.Buffer{Name: "x", Role: loop.Input, Len: 2}))
	return t, t.Elem(block, 0), t.Elem(block, 1)
}

func (t *Trace) do(op prims.Op, a, b graph.Ref) graph.Ref {
	return t.Record(op, a, b, 0)
}

func TestEqualNodesAreMergedButNotThePrefixesOfDotProducts(t *testing.T) {
	tr, x, y := start()
	assert.Equal(t, tr.do(prims.Add, x, y), tr.do(prims.Add, y, x))
	assert.NotEqual(t, tr.do(prims.Sub, x, y), tr.do(prims.Sub, y, x))
	dot := func() graph.Ref {
		return tr.do(prims.Add, tr.do(prims.Mul, x, tr.Const(2)), tr.do(prims.Mul, y, tr.Const(3)))
	}
	first := dot()
	assert.NotEqual(t, first, dot())
}

func TestAGuardIsAValue(t *testing.T) {
	tr, x, y := start()
	assert.False(t, tr.Guarded())
	tr.Guard(tr.do(prims.Less, x, y), false)
	tr.Pack(loop.NoBuffer, []graph.Ref{x, tr.Failure()})
	assert.Equal(t, `n0 = array x
n1 = n0[0]
n2 = n0[1]
n3 = less n1 n2
n4 = +Inf
n5 = 0
n6 = where n3 n5 n4
n7 = first failure of n4 n6
n8 = array of n1 n7
`, tr.Listing())
}

func TestOnlyTheSameComputationHasTheSameKey(t *testing.T) {
	key := func(c float64) []byte {
		tr, x, _ := start()
		tr.do(prims.Mul, x, tr.Const(c))
		return tr.AppendKey(nil)
	}
	first := key(2)
	assert.Equal(t, first, key(2))
	assert.NotEqual(t, first, key(3))
}
