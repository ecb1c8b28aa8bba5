package openblas

/*
#cgo LDFLAGS: -lopenblas
#include <cblas.h>

static void repeat_dgemm(int times, int trans_a, int trans_b, int m, int n, int k,
		const double *a, int lda, const double *b, int ldb, double beta, double *c) {
	while (times-- > 0)
		cblas_dgemm(CblasRowMajor, trans_a, trans_b, m, n, k, 1, a, lda, b, ldb, beta, c, n);
}
*/
import "C"

import "github.com/ad/ad/internal/kernel"

func init() {
	C.openblas_set_num_threads(1)
}

// Config names the version of OpenBLAS and the kernels it chose for this processor.
func Config() string {
	return C.GoString(C.openblas_get_config())
}

// Product does what [kernel.Product] does, the given number of times. It repeats
// in C so that OpenBLAS is not charged for cgo. No size may be 0, and each
// operand must have a stride of 1.
func Product(times int, c []float64, a, b kernel.Matrix, m, n, k int, add bool) {
	transA, lda := layout(a, k)
	transB, ldb := layout(b, n)
	var beta C.double
	if add {
		beta = 1
	}
	C.repeat_dgemm(C.int(times), transA, transB, C.int(m), C.int(n), C.int(k),
		(*C.double)(&a.Data[0]), lda, (*C.double)(&b.Data[0]), ldb, beta, (*C.double)(&c[0]))
}

// layout describes x as BLAS does: by a transposition and a leading dimension.
func layout(x kernel.Matrix, cols int) (trans, leading C.int) {
	if x.ColStride == 1 && x.RowStride >= cols {
		return C.CblasNoTrans, C.int(x.RowStride)
	}
	return C.CblasTrans, C.int(x.ColStride)
}
