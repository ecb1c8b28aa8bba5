package adgen

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
)

// A deadEnd is memory from outside that would have to be active, with no
// assignment on the way at which to copy it.
type deadEnd struct {
	place
	what string
	bit  *bit
}

// A copied is an assignment that converts a slice, a map or a pointer to its twin.
type copied struct {
	place
	dst, src value
}

// A write is a store through a reference, or a call that may make one.
type write struct {
	place
	elem types.Type // of the reference; nil if unknown
}

// outside states that b belongs to a value that the twin receives as it is.
func (f *function) outside(b *bit, pos token.Pos, what string) {
	f.when(func() { f.reachedOutside(b, pos, what) }, b)
}

// reachedOutside chooses the assignment at which to copy: the one nearest to
// where the twin form is needed, so that the least is copied.
func (f *function) reachedOutside(b *bit, pos token.Pos, what string) {
	var nearest choice
	for c := range b.why.chain() {
		if c.computed {
			break
		}
		if c.choice.flow > 0 {
			nearest = c.choice
		}
	}
	if nearest.flow > 0 {
		f.choose(nearest)
		return
	}
	f.deadEnds = append(f.deadEnds, deadEnd{f.at(pos), what, b})
}

// share notes that dst gets the references that src holds.
func (g *generator) share(dst, src value) {
	if !g.form(dst.typ).refers {
		return
	}
	alias(dst.bit, src.bit)
	if container, ok := dst.typ.Underlying().(interface{ Elem() types.Type }); ok {
		if e := container.Elem(); g.form(e).refers && !is[*types.Struct](e) {
			alias(src.bit, dst.bit) // what is stored through dst can be loaded through src
		}
	}
}

// stores notes an assignment to v.
func (f *function) stores(v value, pos token.Pos) {
	if m := v.memory; m != nil && m.reference != nil {
		m.reference.writes = append(m.reference.writes, write{f.at(pos), m.elem})
	}
}

// mayWrite notes that v is passed to code that may write through it.
func (f *function) mayWrite(v value, pos token.Pos) {
	if v.bit != nil && f.form(v.typ).refers {
		v.bit.writes = append(v.bit.writes, write{place: f.at(pos)})
	}
}

const adviceOutside = "work on a copy (slices.Clone) or a local buffer, or list the parameter or receiver that holds it, as in Loss:x,buffer"

// checkCopies refuses every copy that could be told from its original.
func (g *generator) checkCopies() {
	for _, d := range g.deadEnds {
		if _, printed := g.callers[d.in]; printed {
			d.refuse(fmt.Sprintf("a differentiated value reaches %s; %s", d.what, adviceOutside), d.bit)
		}
	}
	for _, c := range g.copies {
		if !g.checkWrites(c) {
			continue
		}
		switch t := c.dst.typ; {
		case g.reachesActive(t, is[*types.Signature]):
			c.refuse(refusalFunc, c.dst.bit)
		case g.reachesActive(t, is[*types.Chan]):
			c.refuse(refusalChannel, c.dst.bit)
		case g.reachesActive(t, isLinked):
			c.refuse(fmt.Sprintf("a linked structure from outside the twin (%s) would have to be copied to hold differentiated values; build it inside the function", typeName(t)), c.dst.bit)
		}
	}
}

// checkWrites reports whether nothing writes to the copy or to the original.
func (g *generator) checkWrites(c copied) bool {
	changed, clean := g.copiedTypes(c.dst.typ), true
	for _, b := range sharers(c.src.bit) {
		for _, w := range b.writes {
			if _, printed := g.callers[w.in]; printed && (w.elem == nil || changed(w.elem)) {
				clean = false
				w.refuse(fmt.Sprintf("this may write to memory from outside the twin (a %s that must hold differentiated values at %s); %s",
					typeName(c.dst.typ), c.note("").At, adviceOutside), c.dst.bit)
			}
		}
	}
	return clean
}

func isLinked(t types.Type) bool { return is[*types.Pointer](t) && isRecursive(t) }

// reachesActive is reaches for the active parts of the twin of t.
func (g *generator) reachesActive(t types.Type, wanted func(types.Type) bool) bool {
	for queue, seen := []types.Type{t}, 0; seen < len(queue); seen++ {
		var parts []types.Type
		switch t := queue[seen]; {
		case wanted(t):
			return true
		case isBox(t):
			parts = g.boxedTypes(t)
		case is[*types.Struct](t):
			for _, part := range slices.DeleteFunc(g.partsOf(t, true), func(v value) bool { return !v.active() }) {
				parts = append(parts, part.typ)
			}
		case !is[*types.Signature](t):
			parts = components(t)
		}
		for _, part := range parts {
			if !containsType(queue, part) {
				queue = append(queue, part)
			}
		}
	}
	return false
}

// copiedTypes returns a test of whether lifting a t can copy memory of some type.
func (g *generator) copiedTypes(t types.Type) func(types.Type) bool {
	return func(written types.Type) bool {
		return reaches(t, false, func(u types.Type) bool {
			return isBox(u) || types.Identical(u.Underlying(), written.Underlying()) ||
				is[*types.Array](written) && types.Identical(u, elem(written))
		})
	}
}

// sharers returns the values that may refer to the same memory as b: those that
// come from where b does. Where b is a field, the other fields of its struct do not.
func sharers(b *bit) []*bit {
	sources := reachable([]*bit{b}, func(b *bit) []*bit { return b.from })
	opened := make(map[*bit]bool) // structs of which only certain fields lead to b
	fields := make(map[*bit]bool)
	for _, s := range sources {
		fields[s.part] = true
	}
	for _, s := range reachable(wholes(sources), func(b *bit) []*bit { return slices.Concat(b.from, copiesOf(b)) }) {
		opened[s] = true
	}
	return reachable(sources, func(b *bit) []*bit {
		return slices.DeleteFunc(slices.Clone(b.to), func(next *bit) bool {
			return next.whole == b && opened[b] && !fields[next.part]
		})
	})
}

// wholes returns the values that some of the bits are parts of.
func wholes(bits []*bit) (all []*bit) {
	for _, b := range bits {
		if b.whole != nil {
			all = append(all, b.whole)
		}
	}
	return all
}

// copiesOf returns the values that b as a whole is assigned to.
func copiesOf(b *bit) []*bit {
	return slices.DeleteFunc(slices.Clone(b.to), func(next *bit) bool { return next.whole == b })
}

// reachable returns all the bits that next leads to, starting from some.
func reachable(start []*bit, next func(*bit) []*bit) []*bit {
	var all []*bit
	seen := make(map[*bit]bool)
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if b := queue[0]; !seen[b] {
			seen[b], all = true, append(all, b)
			queue = append(queue, next(b)...)
		}
	}
	return all
}
