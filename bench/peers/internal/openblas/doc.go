// Package openblas calls OpenBLAS on one thread. Without cgo it is empty.
package openblas
