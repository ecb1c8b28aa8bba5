// Package peers compares ad with other libraries, in tests and benchmarks. It is
// a module of its own so that ad does not depend on them.
//
// Command peers times gomlx, gorgonia, spago and infergo on the basic problems,
// and draws the chart in the README:
//
//	go run ./cmd/peers -chart ../../docs/peers.png
//
// The matrix product is compared with OpenBLAS on one thread. That needs cgo and
// Debian's libopenblas-dev:
//
//	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 \
//		go test -run '^$' -bench Product -benchtime 200ms
//
// A pose graph is solved beside Ceres, which needs g++ and Debian's libceres-dev:
//
//	AD_REFERENCE_DATA=/path/to/data go test -run '^$' -bench PoseGraph -benchtime 5x
package peers
