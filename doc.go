// Package ad is reverse-mode automatic differentiation for the inner loop of
// numerical optimisers.
//
// Write a function once against [Var], and run it in either of two ways. A
// [Tape] records it as it runs and sweeps the record backwards; any Go control
// flow works. [Compile] traces it once and emits SIMD machine code for its
// value and gradient. Neither allocates once warm.
//
// # Errors
//
// Arithmetic returns no error. It panics on misuse, as indexing a slice does,
// with an error that wraps [ErrStale], [ErrShape] or another of this package's
// errors. Calls that return an error turn exactly those panics into it, and
// leave the tape or program usable. Other panics pass through.
//
// # Conventions
//
// A zero adjoint contributes nothing, even through an infinite or NaN partial,
// so an unused Sqrt(0) or the untaken side of [Where] never spoils a gradient.
// The price is that x.Sqrt().Square() has the derivative 0 at 0. Otherwise NaN
// and Inf propagate, and nothing is clamped.
package ad
