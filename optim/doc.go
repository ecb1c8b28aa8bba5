// Package optim minimises functions written against package ad.
//
// [Minimize] takes any gradient, and [LeastSquares] a program of residuals. Both
// take bounds, back away from points where the function gives NaN or
// [ad.ErrDomain], and return a nil error only at a minimum.
//
// [Problem] and its kin hand a function to gonum's optimisers instead, with exact
// gradients and Hessians. The rest of this text is about those.
//
// # One evaluation per point
//
// gonum asks for the value and the gradient in separate calls. The first call
// at a point computes both and keeps the other for the second. Nothing is
// handed out twice or kept from one run for the next, so a problem may be
// minimised again after its data have changed. Between calls by hand, replacing
// any [ad.Data] drops what was kept. Once warm, an evaluation does not allocate.
//
// # Points outside the domain
//
// At a trial point, [ad.ErrDomain] or a NaN gives the value +Inf, from which the
// method backs away. At the first point that a run evaluates, or after 1000 such
// points in a row, the run ends with ErrDomain, and the problem can be used again.
// [optimize.MoreThuente], the default line search of [optimize.CG], cannot back
// away, and ends so too.
//
// # Errors
//
// gonum evaluates on goroutines of its own, where a panic would end the
// process and no caller could recover it. So an evaluation that fails in any
// other way gives NaN, and the problem's Status stops the run: [optimize.Minimize]
// returns the error. A panic in the objective itself is reported in the same way,
// with its stack, and is wrapped if its value is an error. A problem that has
// failed so stays failed; its tape or program remains usable in a new one.
//
// # Concurrency
//
// A problem is safe for concurrent use, as [optimize.Settings.Concurrent]
// requires, but evaluates one point at a time, so the objective may keep
// scratch space between calls.
package optim
