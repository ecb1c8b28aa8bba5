package ad

// Converged gives z the derivatives of the limit of an iteration that has ended
// there. They are exact at every order, and the steps that led to z play no part.
// It keeps the values of z, and drops any derivatives that they had.
//
// The step must leave z where it is, and its Jacobian by z must be zero there.
// Neither is checked. Both hold at a root of r for the step z − A·r(z), if A is the
// inverse of the Jacobian of r, under StopGradient. Package solve is built on this.
//
// The step is a body, as that of a [Loop] is, and the derivatives are by what it
// captures. A gradient costs one reverse of it.
func Converged(z []Var, step VectorFunc) {
	const op = "Converged"
	needFunction(op, step != nil)
	if len(z) == 0 {
		return
	}
	state := frame{vars: z}.borrowCopy()
	defer state.release()
	for i := range z {
		state.vars[i] = z[i].StopGradient()
	}
	r := state.loopTracer(op)
	if r == nil {
		// A tape takes only first derivatives, and one step gives those.
		next, given := state.borrowCopy(), state.borrowCopy()
		defer next.release()
		defer given.release()
		next.clear()
		if r = tentatively(func() { step(next.clipped().vars, given.clipped().vars) }); r == nil {
			inner := owner(next.vars)
			if r = next.loopTracer(op); r == nil && !inner.isNest() {
				for i, a := range next.vars {
					z[i] = state.vars[i].Sub(a.StopGradient().Sub(a))
				}
				return
			}
		}
	}
	l := recurrence{steps: 1, converged: true, step: func(next, state frame, _ []Var, _ Var) (_ Tensor) {
		step(next.vars, state.vars)
		return
	}}
	l.trace(op, r, *state)
	copy(z, state.vars)
}
