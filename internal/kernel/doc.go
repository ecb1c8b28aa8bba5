// Package kernel holds the hand-written SIMD routines: the matrix product, vector
// arithmetic and a scan for NaN.
//
// Each assembly routine xSIMD has a twin xGo, which is always compiled, runs
// where cpu.SIMD is false and is what the tests compare it with. Exported
// functions check their arguments; the routines under them trust theirs.
//
// Assembly cannot be preempted. So each call does microseconds of work, and is
// made from a function x that picks the twin and is never inlined: its stack
// check is where the goroutine yields.
package kernel
