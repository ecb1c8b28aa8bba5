package ipopt

/*
#cgo pkg-config: ipopt
#include "binding.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"strings"
	"unsafe"
)

// Invariant: C keeps no Go pointer past a call, and Go keeps none of Ipopt's past
// a callback. Each array has the length that was given to C.create.

func cells(x []float64) *C.double {
	if len(x) == 0 {
		return nil
	}
	return (*C.double)(&x[0])
}

func floatsAt(p *C.double, n int) []float64 {
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*float64)(p), n)
}

func text(s string) *C.char { return (*C.char)(unsafe.Pointer(&[]byte(s + "\x00")[0])) }

// callIpopt runs Ipopt from the point and the multipliers in r.result, and leaves its answer there.
func (r *run) callIpopt() error {
	b, result := &r.bounds, r.result
	problem := C.create(C.int(r.n), cells(b.Lower), cells(b.Upper), C.int(r.m), cells(b.ConstraintLower), cells(b.ConstraintUpper),
		C.int(len(r.jacobian.places)), C.int(len(r.hessian.places)))
	if problem == nil {
		return errors.New("the library refused the problem")
	}
	defer C.FreeIpoptProblem(problem)
	for _, s := range r.settings {
		if !s.apply(problem) {
			return fmt.Errorf("%q is no option of Ipopt that takes the %T %#v", s.name, s.value, s.value)
		}
	}
	handle := cgo.NewHandle(r)
	defer handle.Delete()
	f := C.double(result.F)
	result.Status = Status(C.solve(problem, C.uintptr_t(handle), cells(result.X), cells(result.Constraints), &f,
		cells(result.Multipliers), cells(result.LowerMultipliers), cells(result.UpperMultipliers)))
	result.F = float64(f)
	return nil
}

func (s setting) apply(problem C.IpoptProblem) bool {
	if strings.Contains(fmt.Sprint(s.name, s.value), "\x00") {
		return false
	}
	switch v := s.value.(type) {
	case string:
		return C.setText(problem, text(s.name), text(v)) != 0
	case int:
		return int(C.int(v)) == v && C.setInteger(problem, text(s.name), C.int(v)) != 0
	}
	return C.setNumber(problem, text(s.name), C.double(s.value.(float64))) != 0
}

// callback runs f on the run with the given handle, and returns C's true if that succeeds.
func callback(handle C.uintptr_t, f func(*run) error) C.int {
	if cgo.Handle(handle).Value().(*run).guard(f) {
		return 1
	}
	return 0
}

//export adIpoptEvaluate
func adIpoptEvaluate(handle C.uintptr_t, what C.int, point, out *C.double, weight C.double, multipliers *C.double) C.int {
	return callback(handle, func(r *run) (err error) {
		x := floatsAt(point, r.n)
		switch what {
		case C.objective:
			err = r.values(floatsAt(out, 1), x, 0)
		case C.constraints:
			err = r.values(floatsAt(out, r.m), x, 1)
		case C.gradient:
			err = r.gradient(floatsAt(out, r.n), x)
		case C.jacobian:
			err = r.constraintJacobian(floatsAt(out, len(r.jacobian.places)), x)
		case C.hessian:
			err = r.lagrangianHessian(floatsAt(out, len(r.hessian.places)), x, float64(weight), floatsAt(multipliers, r.m))
		}
		return r.explain(x, err)
	})
}

//export adIpoptPattern
func adIpoptPattern(handle C.uintptr_t, what C.int, rows, cols *C.int) C.int {
	return callback(handle, func(r *run) error {
		places := r.jacobian.places
		if what == C.hessian {
			places = r.hessian.places
		}
		for k, p := range places {
			unsafe.Slice(rows, len(places))[k], unsafe.Slice(cols, len(places))[k] = C.int(p.row), C.int(p.col)
		}
		return nil
	})
}

//export adIpoptIterated
func adIpoptIterated(handle C.uintptr_t, number C.int, f, primal, dual C.double) C.int {
	return callback(handle, func(r *run) error {
		return r.iterated(Iteration{int(number), float64(f), float64(primal), float64(dual)})
	})
}
