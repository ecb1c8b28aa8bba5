// Package solve finds roots, minima and the solutions of differential equations
// inside a function that is being differentiated.
//
// The functions that a solver is given may capture variables, and the solution
// has derivatives by those, of every order. The derivatives of a root or a
// minimum are those of the implicit function, so they do not depend on the guess
// or on the steps that were taken. Every solver works on a tape, in a compiled
// program, where it needs no guard, inside [ad.Grad] and [ad.Tangent], and in the
// body of a map or a loop.
//
// Those functions are bodies, as that of [ad.While] is: they may compare their
// arguments, but must not read their values or store them outside. They are
// called at trial points that may be far from the solution. A solver backs away
// from a point at which the result is NaN, whereas [ad.Refuse] ends the solve.
//
// Where there is no solution, a solver fails with [ad.ErrDomain] and names the
// caller's line. Like all of package ad's, its failures are panics, which calls
// such as [ad.Program.Gradient] return as errors.
package solve
