package mpi

/*
#cgo pkg-config: ompi-c
#include <mpi.h>

// Handles such as MPI_COMM_WORLD are macros, which cgo cannot name.

static int start(int *rank, int *size, int *threaded) {
	int level, code = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
	if (code != MPI_SUCCESS) return code;
	*threaded = level >= MPI_THREAD_SERIALIZED;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	return MPI_Comm_size(MPI_COMM_WORLD, size);
}

static int sum(double *x, int n) { return MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
static int least(double *x, int n) { return MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD); }
static int share(unsigned char *text, int n, int from) { return MPI_Bcast(text, n, MPI_BYTE, from, MPI_COMM_WORLD); }
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
)

// Invariant: C is given a slice's first element with its length, never an empty
// slice, and keeps no pointer.

func check(code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var n C.int
	C.MPI_Error_string(code, &text[0], &n)
	return fmt.Errorf("mpi: %s", C.GoStringN(&text[0], n))
}

// start initialises MPI, and returns the function that finalises it. The
// standard wants one thread to do both, so a goroutine holds one between them.
func start() (rank, size int, stop func() error, err error) {
	result, stopping := make(chan error), make(chan struct{})
	var r, n, threaded C.int
	go func() {
		runtime.LockOSThread()
		err := check(C.start(&r, &n, &threaded))
		if result <- err; err == nil {
			<-stopping
			result <- check(C.MPI_Finalize())
		}
	}()
	if err := <-result; err != nil {
		return 0, 0, nil, err
	}
	stop = func() error { close(stopping); return <-result }
	if threaded == 0 {
		return 0, 0, nil, errors.Join(errors.New("mpi: the library cannot be called from several threads in turn"), stop())
	}
	return int(r), int(n), stop, nil
}

func allSum(x []float64) error   { return check(C.sum((*C.double)(&x[0]), C.int(len(x)))) }
func allLeast(x []float64) error { return check(C.least((*C.double)(&x[0]), C.int(len(x)))) }

func broadcast(text []byte, from int) error {
	return check(C.share((*C.uchar)(&text[0]), C.int(len(text)), C.int(from)))
}
