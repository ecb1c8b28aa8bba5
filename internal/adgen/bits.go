package adgen

import (
	"iter"
	"slices"
)

// A bit says whether a value is active. A value whose type cannot hold a float
// has the nil bit, which is never on.
type bit struct {
	on      bool
	why     cause
	waiting []func()

	// What follows traces memory, for checkCopies.
	from, to []*bit // the values that may share memory with this one
	whole    *bit   // the struct, func or interface that this is a part of
	part     *bit   // the shared bit of that part
	writes   []write
}

func (b *bit) active() bool { return b != nil && b.on }

// A cause says why a bit is on.
type cause struct {
	from     *bit
	computed bool   // the bit is on because a value arrived, not because of shared memory
	choice   choice // would have kept the bit off
	leaving  *site  // from is a slot of the function called there
	entering *site  // the bit is slot number slot of the function first called there
	slot     int
}

// chain yields c, the cause of that, and so on.
func (c cause) chain() iter.Seq[cause] {
	return func(yield func(cause) bool) {
		var calls []*site
		for c := c; yield(c); {
			next := c.from
			if c.leaving != nil {
				calls = append(calls, c.leaving)
			}
			if call := c.entering; call != nil {
				if n := len(calls) - 1; n >= 0 {
					call, calls = calls[n], calls[:n]
				}
				next = call.slots[c.slot].bit
			}
			if !next.active() {
				return
			}
			c = next.why
		}
	}
}

// mergeChoice returns the merged statements that b is on for, or the zero choice
// if it would be on, or is off, without any.
func (b *bit) mergeChoice() choice {
	if b.active() {
		for c := range b.why.chain() {
			if c.choice.merge.IsValid() {
				return c.choice
			}
		}
	}
	return choice{}
}

// A solver turns bits on until every rule holds.
type solver struct {
	ready    []func()
	idle     []func() // run when nothing is ready, so that a call sees all its active arguments at once
	turnedOn int
}

func (s *solver) solve() {
	for len(s.ready)+len(s.idle) > 0 {
		queue := &s.ready
		if len(s.ready) == 0 {
			queue = &s.idle
		}
		rule := (*queue)[0]
		*queue = (*queue)[1:]
		rule()
	}
}

func (s *solver) set(b *bit, why cause) {
	if b == nil || b.on {
		return
	}
	b.on, b.why = true, why
	s.ready = append(s.ready, b.waiting...)
	b.waiting = nil
	s.turnedOn++
}

// when runs rule once all the bits are on.
func (s *solver) when(rule func(), bits ...*bit) {
	switch {
	case len(bits) == 0:
		s.ready = append(s.ready, rule)
	case bits[0] == nil:
	case bits[0].on:
		s.when(rule, bits[1:]...)
	default:
		bits[0].waiting = append(bits[0].waiting, func() { s.when(rule, bits[1:]...) })
	}
}

// feed makes dst active if src is.
func (s *solver) feed(dst, src *bit) {
	s.when(func() { s.set(dst, cause{from: src, computed: true}) }, src)
}

// partOf returns the bit of one part of a value, such as a field. It is on
// exactly if the whole is active and the twin's part is too.
func (s *solver) partOf(whole, part *bit) *bit {
	if whole == nil || part == nil {
		return nil
	}
	b := &bit{whole: whole, part: part}
	s.when(func() { s.set(b, cause{from: whole, computed: true}) }, whole, part)
	s.when(func() {
		s.set(whole, cause{from: b})
		s.set(part, cause{from: b})
	}, b)
	alias(b, whole)
	alias(b, part)
	return b
}

// alias notes that dst may refer to the memory that src does.
func alias(dst, src *bit) {
	if dst == nil || src == nil || slices.Contains(dst.from, src) {
		return
	}
	dst.from, src.to = append(dst.from, src), append(src.to, dst)
	if src != dst.whole && src != dst.part {
		alias(dst.part, dst) // what is stored in a field may be loaded from that field of any value
	}
}
