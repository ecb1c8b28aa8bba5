package adgen

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
)

// A site is one call of a callee. Whenever more of its slots turn active, it is
// bound anew: to a template, to a form of the function, or to a refusal.
type site struct {
	place
	callee
	slots  []value
	direct func(arguments []string) string // calls the original, if that can be named

	pending  bool
	template *template
	target   *function
	refusal  string
}

func (f *function) newSite(c callee, pos token.Pos) *site {
	s := &site{place: f.at(pos), callee: c}
	rebind := func() {
		if !s.pending {
			s.pending, f.idle = true, append(f.idle, s.bind)
		}
	}
	for _, v := range c.slots() {
		slot := f.fresh(v.Type())
		s.slots = append(s.slots, slot)
		f.when(rebind, slot.bit)
	}
	switch {
	case !f.visible(c.obj) || c.receiver != nil && !c.dynamic() && !f.nameable(pointee(c.receiver.Type())):
		rebind() // even a call with nothing active needs a copy
	case c.receiver != nil:
		s.direct = func(arguments []string) string { return methodCall(c.obj.Name(), arguments) }
	default:
		s.direct = func(arguments []string) string { return call(s.originalName(), arguments) }
	}
	return s
}

func (s *site) originalName() string {
	return s.in.qualified(s.obj.Pkg(), s.obj.Name()) + s.in.spellArguments(s.typeArguments)
}

func (s *site) activeSlots() []bool {
	active := make([]bool, len(s.slots))
	for i, slot := range s.slots {
		active[i] = slot.active()
	}
	return active
}

func (s *site) bind() {
	g := s.in.generator
	s.pending, s.template, s.target, s.refusal = false, nil, nil, ""
	active := s.activeSlots()
	if _, isFunc := s.obj.(*types.Func); !isFunc {
		s.bindDeclaration(active)
		return
	}
	takesActive := slices.Contains(active[:s.inputs()], true)
	var candidates []template
	if twin := g.handWritten(s.callee); twin != nil && takesActive {
		t, err := g.handTemplate(s.callee, twin)
		if err != nil {
			s.refuse(err.Error())
			return
		}
		candidates = append(candidates, t)
	}
	for _, text := range templatesFor(s.callee) {
		candidates = append(candidates, g.knownTemplate(s.callee, text))
	}
	for _, t := range candidates {
		if s.bindTemplate(t, active) {
			return
		}
	}
	c := g.standIn(s.callee)
	switch {
	case len(candidates) > 0 && takesActive:
		s.refuse(fmt.Sprintf("the twin %s takes as plain numbers what is differentiated here; change its parameters", candidates[0].name))
	case c.dynamic() && (takesActive || s.direct == nil) || g.hasBody(c):
		s.bindFunction(c, active)
	case takesActive:
		s.refuse(fmt.Sprintf("%s is given a differentiated value, but %s", g.titleOf(s.obj), g.adviceFor(s.callee)))
	case s.direct == nil:
		s.refuse(fmt.Sprintf("%s cannot be called from the twin: %s", g.titleOf(s.obj), g.adviceFor(s.callee)))
	default:
		s.resultsOutside("the result of " + g.titleOf(s.obj))
	}
}

func (s *site) resultsOutside(what string) {
	for _, result := range s.slots[s.inputs():] {
		if result.active() {
			s.in.reachedOutside(result.bit, s.pos, what)
		}
	}
}

// refuse makes the call's numbers active all the same, so that what follows is checked too.
func (s *site) refuse(text string) {
	s.refusal = text
	for _, result := range s.slots[s.inputs():] {
		if isNumber(result.typ) {
			s.in.set(result.bit, s.firstActive())
		}
	}
}

// firstActive returns a cause for what the call computes.
func (s *site) firstActive() cause {
	if i := slices.IndexFunc(s.slots, value.active); i >= 0 {
		return cause{from: s.slots[i].bit, computed: true}
	}
	return cause{computed: true}
}

// bindTemplate reports whether t takes all that is active.
func (s *site) bindTemplate(t template, active []bool) bool {
	for i := range s.inputs() {
		if active[i] && !t.active[i] {
			return false
		}
	}
	s.template = &t
	why := s.firstActive()
	for i, slot := range s.slots {
		switch {
		case t.active[i]:
			s.in.set(slot.bit, why)
			if t.byHand {
				s.in.activateAll(slot.typ, why)
			} else if is[*types.Signature](slot.typ) {
				for _, part := range s.in.form(slot.typ).parts {
					s.in.set(part, why)
				}
			}
		case active[i]:
			s.in.reachedOutside(slot.bit, s.pos, "a result of "+t.name)
		}
	}
	return true
}

func (s *site) bindFunction(c callee, active []bool) {
	g := s.in.generator
	f := g.functions[g.key(c, active)]
	if f == nil {
		f = g.newFunction(c, active)
		for i, slot := range f.slots {
			if active[i] {
				g.set(slot.bit, cause{entering: s, slot: i})
			}
		}
		f.build()
	}
	s.target = f
	for i, slot := range f.slots {
		g.when(func() { g.set(s.slots[i].bit, cause{from: slot.bit, leaving: s}) }, slot.bit)
	}
}

// print returns the call with the given arguments.
func (s *site) print(arguments []string) string {
	s.traceMemory()
	switch {
	case s.refusal != "":
		var culprits []*bit
		for _, slot := range s.slots[:s.inputs()] {
			culprits = append(culprits, slot.bit)
		}
		s.place.refuse(s.refusal, culprits...)
	case s.template != nil:
		return s.template.call(arguments)
	case s.target != nil:
		name := s.target.require(s)
		if s.target.isMethod() {
			return methodCall(name, arguments)
		}
		return call(s.in.use(name), arguments)
	case s.direct != nil:
		return s.direct(arguments)
	}
	return call(s.obj.Name(), arguments)
}

// traceMemory notes what the call may do with the memory of its arguments.
func (s *site) traceMemory() {
	g, inputs := s.in.generator, s.inputs()
	fn, _ := s.obj.(*types.Func)
	if fn != nil && s.target == nil {
		s.traceGlobals(fn)
	}
	for i, slot := range s.slots {
		switch {
		case !g.form(slot.typ).refers:
		case s.target != nil && i < inputs:
			g.share(s.target.slots[i], slot)
		case s.target != nil:
			g.share(slot, s.target.slots[i])
		case i < inputs && g.mayWriteThrough(fn, i):
			s.in.mayWrite(slot, s.pos)
		case i >= inputs && fullName(s.obj) != "slices.Clone":
			for _, input := range s.slots[:inputs] {
				if g.form(input.typ).refers {
					alias(slot.bit, input.bit)
				}
			}
		}
	}
}

// traceGlobals notes what a call of fn, which is not translated, may do with the
// memory of packages' variables: write to it, or return references to it.
func (s *site) traceGlobals(fn *types.Func) {
	g := s.in.generator
	for _, use := range g.globalsOf(fn.Origin()) {
		if use.written {
			s.in.mayWrite(value{typ: use.Type(), bit: g.globalBit(use.Var)}, s.pos)
		}
		for _, result := range s.slots[s.inputs():] {
			if g.form(result.typ).refers {
				alias(result.bit, g.globalBit(use.Var))
			}
		}
	}
}
