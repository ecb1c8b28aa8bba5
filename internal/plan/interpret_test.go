package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func interpretingAt(depth int) bool {
	if depth == 0 {
		return Interpreting()
	}
	return interpretingAt(depth - 1)
}

func TestInterpretingHoldsForOneCallInOneGoroutine(t *testing.T) {
	WithInterpreter(func() {
		assert.True(t, Interpreting())
		assert.True(t, interpretingAt(3000))
		assert.Zero(t, testing.AllocsPerRun(3, func() { Interpreting() }))

		elsewhere := make(chan bool)
		go func() { elsewhere <- interpretingAt(3000) }()
		assert.False(t, <-elsewhere)
	})
	assert.False(t, Interpreting())
}
