// Package ad is automatic differentiation for the inner loop of numerical
// optimisers.
//
// Most programs need few names. Write the function in plain float64 Go, and let
// [github.com/ad/ad/cmd/adgen] write its twin in [Var]. [Compile] turns that
// into a [Program] of SIMD machine code, and [Program.Gradient] goes to a solver of
// package [github.com/ad/ad/optim]:
//
//	//go:generate go tool adgen Loss
//
//	program, err := ad.Compile(LossAD, start)
//	result, err := optim.Minimize(program.Gradient, start)
//
// For residuals there is [CompileVector], and for numbers that change between calls
// there is [Data]. A [Tape] gives the same derivatives without compiling. Once warm,
// a gradient allocates nothing in either.
//
// # Writing a function by hand
//
//   - Scalars: a [Func] uses the methods of [Var], with [Const], [Where], [Sum]
//     and [Dot]. A [VectorFunc] has several results.
//   - Steps in time, iterations and ifs that stay compiled: [Loop], [While],
//     [Iterate] and [Branch]. [Refuse] rejects a point. Package
//     [github.com/ad/ad/solve] has roots, inner minima and ODEs.
//   - Arrays: a [TensorFunc] uses the methods of [Tensor], with [ConstTensor] and
//     package [github.com/ad/ad/linalg]. [Params] names the parts of
//     its argument, and [CompileTensor] compiles it.
//   - Loops over data: [Over] and [Range] start a [Stream] to map, reduce or
//     scan, and [MapRows] maps over whole rows.
//   - Operations of your own: [NewOp], [NewRuleOp], [NewCompound] and [NewTensorOp].
//
// # Beyond one gradient
//
//   - Matrices: [Program.Jacobian] and [Program.Hessian], their sparse forms, and
//     their products with a vector.
//   - Derivatives inside a function, to any order: [Grad] and [Tangent].
//   - At scale: [Program.Gradients] takes many points, [WithWorkers] and [Shards]
//     use several cores, and [Program.Clone] gives a goroutine its own data.
//   - To find a mistake: [CheckGradient], [CheckHessian], [CheckFinite],
//     [CheckSmooth], [WithCheck] and [Program.Stats].
//
// # Errors
//
// Arithmetic returns no error. It panics on misuse, as indexing a slice does,
// with an error that wraps [ErrStale], [ErrShape] or another of this package's
// errors. Calls that return an error turn exactly those panics into it, and
// leave the tape or program usable. A value that is returned beside an error is
// NaN. Other panics pass through.
//
// # Conventions
//
// A zero adjoint contributes nothing, even through an infinite or NaN partial,
// so an unused Sqrt(0) or the untaken side of [Where] never spoils a gradient.
// The price is that x.Sqrt().Square() has the derivative 0 at 0. Otherwise NaN
// and Inf propagate, and nothing is clamped.
package ad
