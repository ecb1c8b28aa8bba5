package program

import "unsafe"

// overlap reports whether two slices share an element. It only compares their
// addresses, all taken before any call that could move a stack.
func overlap(a, b []float64) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}
