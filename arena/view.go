package arena

import "unsafe"

// Invariant: a region starts on an 8-byte boundary and Element types hold no
// pointers, so any of them may be laid over it.

// Element is the set of types that a region can hold.
type Element interface {
	uint8 | int32 | uint32 | int64 | uint64 | float64
}

// Slice returns the whole region as a slice. See the package comment for how
// long it stays valid.
func Slice[T Element](r *Region) []T {
	if r.Len() == 0 {
		return nil
	}
	var elem T
	return unsafe.Slice((*T)(unsafe.Pointer(&r.bytes()[0])), r.Len()/int(unsafe.Sizeof(elem)))
}

// Addr returns the address of the first instruction, or 0 after Release.
func (c *Code) Addr() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(c.mem))) }
