package ad

import (
	"github.com/ad/ad/internal/fault"
	"github.com/ad/ad/internal/program"
)

// A Call names a method of [Program], for [Program.Prepare].
type Call string

// The calls that can be prepared. ForValues serves for [Program.Value] too.
const (
	ForValues                Call = "Values"
	ForGradient              Call = "Gradient"
	ForJacobianVec           Call = "JacobianVec"
	ForTransposeVec          Call = "TransposeVec"
	ForJacobian              Call = "Jacobian"
	ForSparseJacobian        Call = "SparseJacobian"
	ForHessianVec            Call = "HessianVec"
	ForHessian               Call = "Hessian"
	ForSparseHessian         Call = "SparseHessian"
	ForWeightedHessian       Call = "WeightedHessian"
	ForSparseWeightedHessian Call = "SparseWeightedHessian"
	ForBatchValues           Call = "BatchValues"
	ForGradients             Call = "Gradients"
	ForJacobians             Call = "Jacobians"
)

var calls = map[Call]struct {
	kind          program.Kind
	batch, scalar bool
	dense         Call // the matrix, if it is a dense one
}{
	ForValues:                {kind: program.Values},
	ForGradient:              {kind: program.Gradient, scalar: true},
	ForJacobianVec:           {kind: program.JacobianVec},
	ForTransposeVec:          {kind: program.TransposeVec},
	ForJacobian:              {kind: program.Jacobian, dense: ForJacobian},
	ForSparseJacobian:        {kind: program.SparseJacobian},
	ForHessianVec:            {kind: program.HessianVec, scalar: true},
	ForHessian:               {kind: program.Hessian, scalar: true, dense: ForHessian},
	ForSparseHessian:         {kind: program.SparseHessian, scalar: true},
	ForWeightedHessian:       {kind: program.WeightedHessian, dense: ForWeightedHessian},
	ForSparseWeightedHessian: {kind: program.SparseWeightedHessian},
	ForBatchValues:           {kind: program.Values, batch: true},
	ForGradients:             {kind: program.Gradient, batch: true, scalar: true},
	ForJacobians:             {kind: program.Jacobian, batch: true, dense: ForJacobian},
}

// Prepare compiles now what the first of each of the given calls would, for the
// path that the function takes at x, and sets aside their workspaces. If that path
// is new, it is also compiled for what [Compile] compiles: the gradient, or the
// values unless there is one result. A program keeps 4 paths, and tries the one last
// prepared first. For a fifth, it drops the one that it would try last.
//
// Calls of many points are prepared for the data that [Program.SetPointData] has
// made differ between them.
func (p *Program) Prepare(x []float64, wanted ...Call) error {
	const op = "Prepare"
	if err := p.checkUsable(op); err != nil {
		return err
	} else if err := checkLen(op, "x", len(x), p.compiled.Inputs); err != nil {
		return err
	}
	uses := make([]program.Use, len(wanted))
	for i, call := range wanted {
		if err := p.checkCall(call); err != nil {
			return err
		}
		uses[i] = program.Use{Op: string(call), Kind: calls[call].kind, Batch: calls[call].batch}
	}
	return p.compiled.Prepare(op, x, uses)
}

// checkCall returns the error that a call would give whatever its arguments.
func (p *Program) checkCall(call Call) error {
	switch c, ok := calls[call]; {
	case !ok:
		return fault.New("Prepare", ErrIndex, "%q is not a call that can be prepared", call)
	case c.scalar && p.compiled.Outputs != 1:
		return p.checkScalar(string(call))
	case c.dense == ForJacobian:
		return p.checkDenseLimit(string(c.dense), p.compiled.Outputs)
	case c.dense != "":
		return p.checkDenseLimit(string(c.dense), p.compiled.Inputs)
	}
	return nil
}
