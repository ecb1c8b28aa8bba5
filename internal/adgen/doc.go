// Package adgen translates plain float64 Go into Go over ad.Var.
//
// A value is active if it can depend on the chosen parameters. Each Go type has
// at most one twin, so one bit says all there is to know of a value: whether it
// has its own type or the twin. Which fields of a twin struct, and which
// parameters of a twin func type, are active is again one bit each, shared by
// the whole output. A function has a form for every combination of active
// parameters and results that it is called with.
//
// One walk over a function's syntax does two things for each construct: it
// states rules between bits, and it returns a closure that prints the construct
// once the bits are known. Only what is printed can be refused.
//
// Activity flows forwards through assignments. It also flows backwards through
// slices, maps and pointers, because both ends of such an assignment must stay
// the same memory. Where that reaches memory from outside, the assignment
// becomes a copy instead, if nothing writes to either side (copies.go).
//
// Statements that compare active values and only compute floats are put inside
// ad.Branch (merge.go), with a list of the memory that they assign (merge_cells.go).
package adgen
