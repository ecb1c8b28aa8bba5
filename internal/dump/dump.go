// Package dump writes the stages of each compilation to the folder that the
// environment variable AD_DUMP names, for people to read.
package dump

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/ad/ad/internal/fault"
)

const variable = "AD_DUMP"

// A Folder receives the stages of one compilation, numbered in the order that
// they come. The nil Folder discards them.
type Folder struct {
	path    string
	entries atomic.Int32
}

var compilations atomic.Int64

// Start returns the folder for a new compilation, or nil if none is wanted.
// The label, like every name given to this package, must be fit for a file name.
func Start(label string) *Folder {
	root := os.Getenv(variable)
	if root == "" {
		return nil
	}
	return &Folder{path: filepath.Join(root, fmt.Sprintf("%d-%04d-%s", os.Getpid(), compilations.Add(1), label))}
}

// Sub returns a folder inside f, for something that is derived from its compilation.
func (f *Folder) Sub(label string) *Folder {
	if f == nil {
		return nil
	}
	return &Folder{path: f.next(label)}
}

// Write saves a stage. It calls text only if the stage is wanted, and panics
// with a fault if it cannot save it.
func (f *Folder) Write(stage string, text func() string) {
	if f == nil {
		return
	}
	err := os.MkdirAll(f.path, 0o777)
	if err == nil {
		err = os.WriteFile(f.next(stage)+".txt", []byte(text()), 0o666)
	}
	if err != nil {
		panic(fault.Wrap(variable, err))
	}
}

func (f *Folder) next(name string) string {
	return filepath.Join(f.path, fmt.Sprintf("%02d-%s", f.entries.Add(1), name))
}
