// Package peers compares ad with other libraries, in tests and benchmarks. It is
// a module of its own so that ad does not depend on them.
//
// The matrix product is compared with OpenBLAS on one thread. That needs cgo and
// Debian's libopenblas-dev:
//
//	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 \
//		go test -run '^$' -bench Product -benchtime 200ms
package peers
