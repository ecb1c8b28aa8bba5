package arena

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Invariant: the addresses converted here come from VirtualAlloc, so the
// garbage collector neither moves nor frees what they point to.

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

func mapPages(size int) ([]byte, error) {
	addr, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&addr)), size), nil
}

func address(mem []byte) uintptr { return uintptr(unsafe.Pointer(&mem[0])) }

func unmap(mem []byte) error { return windows.VirtualFree(address(mem), 0, windows.MEM_RELEASE) }

func mapCode(text []byte) ([]byte, error) {
	mem, err := mapPages(len(text))
	if err != nil {
		return nil, err
	}
	copy(mem, text)
	var old uint32
	if err := windows.VirtualProtect(address(mem), uintptr(len(mem)), windows.PAGE_EXECUTE_READ, &old); err != nil {
		return nil, errors.Join(err, unmap(mem))
	}
	if ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), address(mem), uintptr(len(mem))); ok == 0 {
		return nil, errors.Join(err, unmap(mem))
	}
	return mem, nil
}

func unmapCode(mem []byte) error { return unmap(mem) }
