package stackmark

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMarksAreReadFromTheInnermostAtAnyDepth(t *testing.T) {
	var nest func(marks []Mark) []Mark
	nest = func(marks []Mark) (read []Mark) {
		if len(marks) == 0 {
			return slices.Collect(Enclosing)
		}
		marks[len(marks)-1].Run(func() { read = nest(marks[:len(marks)-1]) })
		return read
	}
	var marks []Mark
	for m := range Mark(200) {
		assert.Equal(t, marks, nest(marks))
		marks = append(marks, 1+m*m)
	}
}

func TestAnotherGoroutineSeesNoMark(t *testing.T) {
	read := make(chan []Mark)
	New().Run(func() {
		go func() { read <- slices.Collect(Enclosing) }()
		assert.Empty(t, <-read)
	})
}
