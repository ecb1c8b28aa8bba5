// Package adtest holds the tests that cross modes. They use the public API, and
// reach inside only to steer and watch the compiler.
//
// The package itself is their helpers, which the root's tests use too:
// [InEveryMode] and [InEveryTensorMode] run a test on a tape, in a nest, compiled
// and interpreted. Each suite is a file of package adtest_test.
//
// The files random*_test.go are a differential test. A generator turns bytes
// into a function, out of a table of constructs. A model, which shares no
// derivative code with the library, gives the function's values and derivatives,
// each with a bound on its rounding error. The tape and every call of a compiled
// program must lie within those bounds, and so agree with each other.
//
// To cover a new feature, add an entry to constructs, or for an operation on
// scalars to forms or primitives.
package adtest
