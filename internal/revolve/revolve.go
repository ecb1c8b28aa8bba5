// Package revolve schedules the reversal of a long loop that can keep only a few
// of its states: it says when to take a snapshot, and from which to start again.
//
// Snapshots are spaced binomially (Griewank, 1992). With s snapshots and each
// step repeated at most r times, C(s+r, s) steps can be reversed, and no
// schedule takes fewer steps.
package revolve

// A Loop has one state in hand, and numbered slots for snapshots of it.
type Loop interface {
	// Advance takes the state in hand through the steps [from, to).
	Advance(from, to int)
	// Save copies the state in hand to a slot.
	Save(slot int)
	// Restore copies a slot to the state in hand.
	Restore(slot int)
}

// A Schedule knows which states of a loop are in its slots.
type Schedule struct {
	slots int
	taken []int // by slot in use, the step that its state comes before
}

// Start saves the state in hand as the one before step 0, and returns the
// schedule for a loop with the given number of slots, which is at least 1.
func Start(l Loop, slots int) (s Schedule) {
	s.Restart(l, slots)
	return s
}

// Restart is Start with the memory of an earlier schedule.
func (s *Schedule) Restart(l Loop, slots int) {
	l.Save(0)
	s.slots, s.taken = slots, append(s.taken[:0], 0)
}

// Reach puts in hand the state before a step. It starts from the latest snapshot
// that is not past the step, and takes more on the way, placed so that reaching
// each earlier step in turn costs the least.
func (s *Schedule) Reach(l Loop, step int) {
	for s.taken[len(s.taken)-1] > step {
		s.taken = s.taken[:len(s.taken)-1]
	}
	at := s.taken[len(s.taken)-1]
	l.Restore(len(s.taken) - 1)
	for at < step && len(s.taken) < s.slots {
		next := at + stride(step+1-at, s.slots-len(s.taken)+1)
		l.Advance(at, next)
		l.Save(len(s.taken))
		at, s.taken = next, append(s.taken, next)
	}
	l.Advance(at, step)
}

// stride returns how far to go before the next snapshot, so that n > 1 steps are
// reversed with s > 1 snapshots in the fewest steps.
func stride(n, s int) int {
	fewerRepeats, fewerOfBoth := 1.0, 1.0 // C(s+r−1, s) and C(s+r−2, s−1)
	for r := 1.0; fewerRepeats*(float64(s)+r)/r < float64(n); r++ {
		fewerRepeats, fewerOfBoth = fewerRepeats*(float64(s)+r)/r, fewerOfBoth*(float64(s)+r-1)/r
	}
	return max(1, int(min(fewerRepeats, float64(n)-fewerOfBoth)))
}
