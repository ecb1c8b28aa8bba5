// Example fits a logistic regression whose rows are spread over MPI ranks:
//
//	go build -o fit ./example && mpirun -n 2 ./fit
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ad/ad"
	"github.com/ad/ad/mpi"
	"github.com/ad/ad/optim"
)

const rows = 40_000

var truth = []float64{1, -2, 0.5}

// shard makes up this rank's rows. A real program would read them.
func shard(rank, size int) (features, labels ad.Tensor) {
	var xs, ys []float64
	for i := rank; i < rows; i += size {
		random, z := rand.New(rand.NewPCG(1, uint64(i))), 0.0
		for _, w := range truth {
			xs = append(xs, random.NormFloat64())
			z += w * xs[len(xs)-1]
		}
		ys = append(ys, math.Floor(random.Float64()+1/(1+math.Exp(-z))))
	}
	return ad.ConstTensor(xs, len(ys), len(truth)), ad.ConstTensor(ys)
}

func fit(world *mpi.World) (weights []float64, err error) {
	features, labels := shard(world.Rank(), world.Size())
	start := make([]float64, len(truth))
	program, err := ad.CompileTensor(func(w ad.Tensor) ad.Tensor {
		z := features.MatVec(w)
		return z.Softplus().Sub(labels.Mul(z)).Sum().MulConst(1.0 / rows)
	}, start)
	if err := world.Agree(err); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, program.Close()) }()

	// Every rank runs the optimiser, sees the same sums and so takes the same steps.
	result, err := optim.Minimize(world.Sum(program.Gradient), start)
	if err != nil {
		return nil, err
	}
	return result.X, nil
}

func main() {
	world, err := mpi.Init()
	if err != nil {
		log.Fatal(err)
	}
	weights, err := fit(world)
	if err := errors.Join(err, world.Close()); err != nil {
		log.Fatal(err)
	}
	if world.Rank() == 0 {
		fmt.Printf("weights %.4f\n", weights)
	}
}
