//go:build !(amd64 || arm64) || purego

package ad

import "github.com/ad/ad/tape"

var sweep tape.Kernel = tape.Sweep
