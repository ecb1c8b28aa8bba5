package revolve

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A counter is a loop whose state is the number of the next step.
type counter struct {
	t            *testing.T
	state, steps int
	slots        []int
}

func (c *counter) Advance(from, to int) {
	require.Equal(c.t, c.state, from)
	c.state, c.steps = to, c.steps+to-from
}
func (c *counter) Save(slot int)    { c.slots[slot] = c.state }
func (c *counter) Restore(slot int) { c.state = c.slots[slot] }

func TestReversalTakesTheFewestSteps(t *testing.T) {
	const most = 60
	var best [6][most + 1]int // by slots and length, from trying every first stride
	for slots := 1; slots < len(best); slots++ {
		for n := 1; n <= most; n++ {
			best[slots][n] = n * (n - 1) / 2
			for m := 1; m < n && slots > 1; m++ {
				best[slots][n] = min(best[slots][n], m+best[slots-1][n-m]+best[slots][m])
			}
			c := &counter{t: t, slots: make([]int, slots)}
			s := Start(c, slots)
			for range 2 { // as when a tape is swept twice
				c.steps = 0
				for step := n - 1; step >= 0; step-- {
					s.Reach(c, step)
					require.Equal(t, step, c.state)
				}
				require.Equal(t, best[slots][n], c.steps, "%d steps with %d slots", n, slots)
			}
		}
	}
}
