package main

import (
	"fmt"
	"io"
	"os"
)

// A statusLine is a line of a terminal that is rewritten in place. It needs no
// escape sequences, which not every console understands.
type statusLine struct {
	w     io.Writer
	width int // of the text on show
}

// show replaces the text, and leaves the cursor at the start of the line.
func (s *statusLine) show(text string) {
	fmt.Fprintf(s.w, "%-*s\r", s.width, text)
	s.width = len(text)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
