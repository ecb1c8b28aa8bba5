//go:build !(amd64 || arm64) || purego

package wide

var fastForward, fastBackward kernel = forward, backward
