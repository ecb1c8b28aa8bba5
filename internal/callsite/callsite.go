// Package callsite finds the line of the user's code that has called the
// library, however many of the library's own frames lie in between.
package callsite

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
)

// A Site is a call in the user's code.
type Site uintptr

// None is the zero Site, which is no call.
const None Site = 0

// Find returns the innermost call on the stack that is not the library's. Once
// it has met the frames, it allocates nothing.
func Find() Site {
	site, _ := FindWithCallee()
	return site
}

// FindWithCallee is Find that also returns a place in the function called there.
func FindWithCallee() (site, callee Site) {
	var pcs [8]uintptr
	for skip, n := 1, len(pcs); n == len(pcs); skip += n { // frame 0 is Callers itself
		n = runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if site = Site(pc); !site.inLibrary() {
				return site, callee
			}
			callee = site
		}
	}
	return None, callee
}

// Position returns the file and line of the call.
func (s Site) Position() (file string, line int) {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
	return frame.File, frame.Line
}

// Function returns the bare name of the function or method that s is in.
func (s Site) Function() string {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
	return frame.Function[strings.LastIndex(frame.Function, ".")+1:]
}

// String returns the position as file:line.
func (s Site) String() string {
	file, line := s.Position()
	return fmt.Sprintf("%s:%d", file, line)
}

// verdicts remembers inLibrary, since finding a position is slow.
var verdicts = struct {
	sync.RWMutex
	of map[Site]bool
}{of: make(map[Site]bool)}

func (s Site) inLibrary() bool {
	verdicts.RLock()
	verdict, known := verdicts.of[s]
	verdicts.RUnlock()
	if !known {
		// The library's frames also lie under the iterators of package slices.
		frame, _ := runtime.CallersFrames([]uintptr{uintptr(s)}).Next()
		verdict = isLibraryFile(frame.File) || strings.HasSuffix(frame.File, "slices/iter.go")
		verdicts.Lock()
		verdicts.of[s] = verdict
		verdicts.Unlock()
	}
	return verdict
}

// module is the folder that the library was compiled from, with a final slash.
var module = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "internal/callsite/callsite.go")
}()

// isLibraryFile reports whether a file applies operations on a user's behalf.
// The module's tests, examples and benchmark problems are users like any other.
func isLibraryFile(file string) bool {
	if strings.Contains(file, "<adgen>") { // what a generated file has that is not the user's
		return true
	}
	relative, inside := strings.CutPrefix(file, module)
	if !inside || strings.HasSuffix(file, "_test.go") {
		return false
	}
	switch top, below, _ := strings.Cut(path.Dir(relative), "/"); top {
	case ".", "prims", "linalg", "solve":
		return true
	case "internal":
		return below != "nist" && !strings.HasPrefix(below, "gradbench")
	}
	return false
}
