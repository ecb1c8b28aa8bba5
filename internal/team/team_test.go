package team

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The pauses meet members that poll, that are just giving up, and that have gone.
func TestEachMemberRunsOnceWhateverThePause(t *testing.T) {
	var got, want [4]int
	team := New(func(member int) { got[member]++ })
	for run := range 400 {
		n := [...]int{2, 2, 2, 1, 4}[run%5]
		team.Run(n)
		for member := range n {
			want[member]++
		}
		require.Equal(t, want, got)
		for start := time.Now(); time.Since(start) < time.Duration(run)*time.Microsecond/2; {
			runtime.Gosched()
		}
	}
}

// A bubble fails if a goroutine outlives it, and its clock stands still while one polls.
func TestGoroutinesEndByThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := New(func(int) {})
		team.Run(2)
		synctest.Wait()
		assert.EqualValues(t, absent, team.members[0].state.Load())
	})
}

func TestATeamOutlivesAPanicAndAnExit(t *testing.T) {
	var act func()
	team := New(func(member int) {
		if member == 1 {
			act()
		}
	})
	act = func() { panic("spoilt") }
	assert.PanicsWithValue(t, "spoilt", func() { team.Run(2) })

	act = runtime.Goexit
	returned := make(chan bool, 2)
	go func() {
		defer close(returned)
		team.Run(2)
		returned <- true
	}()
	assert.False(t, <-returned)

	runs := 0
	act = func() { runs++ }
	team.Run(2)
	assert.Equal(t, 1, runs)
}
