package callsite

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ad/ad/internal/reentry"
)

func TestFindNamesItsCaller(t *testing.T) {
	file, line := Find().Position()
	_, wantFile, below, _ := runtime.Caller(0)
	assert.Equal(t, wantFile, file)
	assert.Equal(t, below-1, line)
	assert.Zero(t, testing.AllocsPerRun(3, func() { Find() }))
}

func TestLibraryFramesAreKnownAsSuch(t *testing.T) {
	var pc [1]uintptr
	new(reentry.Section).Run(func() { runtime.Callers(2, pc[:]) })
	assert.True(t, Site(pc[0]).inLibrary(), Site(pc[0]))

	for file, want := range map[string]bool{
		"var.go": true, "prims/rule.go": true, "internal/array/stable.go": true,
		"tape_test.go": false, "examples/network/main.go": false, "internal/gradbench/eval/ba.go": false,
	} {
		assert.Equal(t, want, isLibraryFile(module+file), file)
	}
	assert.False(t, isLibraryFile("/src/model/var.go"))
}
