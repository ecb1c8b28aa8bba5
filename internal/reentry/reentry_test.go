package reentry

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInsideIsTrueOnlyUnderOwnRun(t *testing.T) {
	// Every section is running on some goroutine, so the stack has to decide.
	all, started, stop := make([]Section, 40), make(chan bool), make(chan bool)
	defer close(stop)
	for i := range all {
		assert.False(t, all[i].Inside())
		go all[i].Run(func() { started <- true; <-stop })
		<-started
	}
	for i := range all {
		inner := (3*i + 1) % len(all)
		all[i].Run(func() {
			all[inner].Run(func() {
				for k := range all {
					assert.Equal(t, k == i || k == inner, all[k].Inside(), "%d in %d in %d", k, inner, i)
				}
			})
		})
		assert.False(t, all[i].Inside())
	}
}

func TestInsideLooksThroughADeepStack(t *testing.T) {
	var s Section
	var descend func(depth int)
	descend = func(depth int) {
		if assert.True(t, s.Inside(), depth) && depth < 200 {
			descend(depth + 1)
		}
	}
	s.Run(func() { descend(0) })
}

func TestPanicLeavesTheSection(t *testing.T) {
	var s Section
	assert.Panics(t, func() { s.Run(func() { panic("from inside") }) })
	assert.Zero(t, s.runs.Load())
}

func TestSectionDoesNotAllocate(t *testing.T) {
	var s Section
	inside := false
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Run(func() { inside = s.Inside() }) }))
	assert.True(t, inside)
}
