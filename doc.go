// Package ad is automatic differentiation for the inner loop of numerical
// optimisers.
//
// Write a function once against [Var] or [Tensor], and run it in either of two
// ways. A [Tape] records it as it runs and sweeps the record backwards; any Go
// control flow works. [Compile] traces it once and makes a [Program] of SIMD
// machine code. Once warm, a gradient allocates nothing in either.
//
// # Writing a function
//
//   - Scalars: a [Func] uses the methods of [Var], with [Const], [Where], [Sum]
//     and [Dot]. A [VectorFunc] has several results.
//   - Arrays: a [TensorFunc] uses the methods of [Tensor], with [ConstTensor].
//     [Params] cuts its argument into named parts.
//   - Loops over data: [Over] and [Range] start a [Stream] to map, reduce or
//     scan, and [MapRows] maps over whole rows.
//   - Steps in time, iterations and ifs that stay compiled: [Loop], [While],
//     [Iterate] and [Branch]. [Refuse] rejects a point.
//   - Numbers that change between the calls of a program: [Data] and [Indices].
//   - Operations of your own: [NewOp], [NewRuleOp], [NewCompound] and [NewTensorOp].
//
// # Taking derivatives
//
//   - On a tape: [Tape.Gradient], [Tape.TensorGradient] and [Tape.Jacobian], or
//     [Tape.Var] and [Tape.Backward] by hand.
//   - Compiled: [Compile], [CompileVector] or [CompileTensor], and then
//     [Program.Gradient], [Program.Jacobian], [Program.Hessian], or their sparse
//     forms and products with a vector.
//   - Inside a function, to any order: [Grad], [Tangent], [TensorGrad] and
//     [TensorTangent].
//   - At scale: [WithWorkers] and [Shards] use several cores, and [Checkpoint]
//     bounds the memory of a long loop.
//   - To find a mistake: [CheckGradient], [CheckHessian], [CheckFinite],
//     [CheckSmooth], [WithCheck] and
//     [Program.Stats].
//
// Package [github.com/ad/ad/optim] hands a function to gonum's
// optimisers, [github.com/ad/ad/linalg] adds Cholesky, solve and
// log-determinant, and [github.com/ad/ad/mpi] sums over machines.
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
