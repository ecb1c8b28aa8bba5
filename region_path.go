package ad

import (
	"fmt"
	"math"

	"github.com/ad/ad/internal/callsite"
	"github.com/ad/ad/internal/graph"
	"github.com/ad/ad/internal/trace"
	"github.com/ad/ad/prims"
)

// A path is the way that a merger has its function take.
type path struct {
	choices []choice // every comparison, in order
	next    int      // how many this run has made
	forks   []int    // those of them that could go either way

	// within, if hasWithin is set, is the mask of the runs that happen at all.
	// Otherwise that is the condition of the enclosing region.
	within    Var
	hasWithin bool
}

// A choice is a comparison, op(a, b), and the outcome that it is given.
type choice struct {
	op      prims.Op
	a, b    Var
	cond    Var
	since   graph.Ref // the first node after it, in the trace of cond
	digest  uint64
	outcome bool
	forks   bool
}

// maxChoices stops a Go loop whose condition is the same comparison every time.
const maxChoices = 1 << 16

var tooManyPaths = &unmergeable{ErrTrace, fmt.Sprintf("has more than %d paths; %s", maxPaths, pathsAdvice)}

// decide returns the outcome that Go code is to see of op(a, b) in the trace r.
func (r *recorder) decide(op prims.Op, a, b Var, outcome bool) bool {
	cond := r.offTape(op, &[3]Var{a, b}, op.Eval(a.v, b.v, 0))
	var m *merger
	if r.traits().compiled {
		m = r.announce()
	}
	if m == nil || m.guarding && r.tracesValues() {
		advice := comparisonAdvice
		if m != nil {
			advice = crowdedAdvice
		}
		r.guard(cond, outcome, advice)
		r.learnOutcome(outcome)
		return outcome
	}
	outcome = outcome || !r.tracesValues() // so that the trace of a body does not depend on what it captures
	m.involve(r)
	m.mayGuard = m.mayGuard || r.tracesValues()
	return m.choose(choice{op: op, a: a, b: b, cond: cond, outcome: outcome, since: r.trace.Len(), digest: cond.digest(m.op)})
}

// choose returns the outcome of the next comparison on the path. The first run to
// reach one takes the side that the values give, as far as there are values.
func (m *merger) choose(c choice) bool {
	if m.next == len(m.choices) {
		switch holds, fails := m.possible(&c); {
		case holds && fails:
			c.forks = true
		default:
			c.outcome = holds
		}
		if m.next == maxChoices || c.forks && m.paths+len(m.forks) > 2*maxPaths {
			panic(tooManyPaths)
		}
		m.choices = append(m.choices, c)
	}
	was := &m.choices[m.next]
	if was.digest != c.digest {
		panic(m.impure())
	}
	if was.a, was.b = c.a, c.b; was.forks {
		m.forks = append(m.forks, m.next)
	}
	m.next++
	m.digest = trace.Mix(m.digest, c.digest)
	return was.outcome
}

// turn makes the path end in the other outcome of choice i.
func (m *merger) turn(i int) {
	if m.paths == maxPaths {
		panic(tooManyPaths)
	}
	clear(m.choices[i+1:])
	m.choices = m.choices[:i+1]
	m.choices[i].outcome = !m.choices[i].outcome
}

// checkFollowed panics if a run has ended before a comparison that an earlier one made.
func (m *merger) checkFollowed() {
	if m.next < len(m.choices) {
		panic(m.impure())
	}
}

// condition returns a mask that is 1 where the function has come this way. A nil
// merger stands for no region.
func (m *merger) condition() Var {
	if m == nil {
		return Const(1)
	}
	mask := m.within
	if !m.hasWithin {
		mask = m.parent.condition()
	}
	for _, i := range m.forks {
		mask = both(mask, m.choices[i].cond, m.choices[i].outcome)
	}
	return mask
}

// possible reports which outcomes of c agree with the path so far. It knows about
// comparisons of the same two variables, and of one variable with constants, by trying
// a number in each of the ranges that those tell apart.
func (m *merger) possible(c *choice) (holds, fails bool) {
	x, y := c.a, c.b
	if x.r == nil {
		x, y = y, x
	}
	try := func(at float64) {
		for _, i := range m.forks {
			if outcome, known := m.choices[i].at(x, y, at); known && outcome != m.choices[i].outcome {
				return
			}
		}
		outcome, _ := c.at(x, y, at)
		holds, fails = holds || outcome, fails || !outcome
	}
	around := func(c *choice) {
		if _, known := c.at(x, y, 0); known {
			edge := 0.0
			if y.r == nil && c.a.r == nil {
				edge = c.a.v
			} else if y.r == nil {
				edge = c.b.v
			}
			try(edge)
			try(math.Nextafter(edge, math.Inf(1)))
			try(math.Nextafter(edge, math.Inf(-1)))
		}
	}
	try(math.NaN())
	around(c)
	for k := len(m.forks) - 1; k >= 0 && (!holds || !fails); k-- {
		around(&m.choices[m.forks[k]])
	}
	return holds, fails
}

// at returns the outcome of c if the variable x has a given value, and y is 0 unless it
// is a constant. Known is false if c is about something else.
func (c *choice) at(x, y Var, value float64) (outcome, known bool) {
	other, left := c.b, sameVar(c.a, x)
	if !left {
		other = c.a
	}
	if !left && !sameVar(c.b, x) || (other.r != nil || y.r != nil) && !sameVar(other, y) {
		return false, false
	}
	a, b := value, other.v
	if sameVar(other, x) {
		b = value
	} else if other.r != nil {
		b = 0
	}
	if !left {
		a, b = b, a
	}
	return c.op.Eval(a, b, 0) != 0, true
}

// noteCrowded notes a region with too many paths, so that it is not explored again.
func (t *tracer) noteCrowded(site callsite.Site) {
	if t == nil {
		return // the host is a tape
	} else if t.crowded == nil {
		t.crowded = make(map[callsite.Site]bool)
	}
	t.crowded[site] = true
}
