// Ipopt's callbacks, each of which goes to one of three functions in Go.
#include "_cgo_export.h"

static Bool evaluateObjective(Index n, Number *x, Bool fresh, Number *f, UserDataPtr run) {
	return adIpoptEvaluate((uintptr_t)run, objective, x, f, 0, NULL);
}

static Bool evaluateConstraints(Index n, Number *x, Bool fresh, Index m, Number *g, UserDataPtr run) {
	return adIpoptEvaluate((uintptr_t)run, constraints, x, g, 0, NULL);
}

static Bool evaluateGradient(Index n, Number *x, Bool fresh, Number *grad, UserDataPtr run) {
	return adIpoptEvaluate((uintptr_t)run, gradient, x, grad, 0, NULL);
}

static Bool evaluateJacobian(Index n, Number *x, Bool fresh, Index m, Index entries, Index *rows, Index *cols,
                             Number *values, UserDataPtr run) {
	if (!values) return adIpoptPattern((uintptr_t)run, jacobian, rows, cols);
	return adIpoptEvaluate((uintptr_t)run, jacobian, x, values, 0, NULL);
}

static Bool evaluateHessian(Index n, Number *x, Bool fresh, Number weight, Index m, Number *multipliers,
                            Bool freshMultipliers, Index entries, Index *rows, Index *cols, Number *values,
                            UserDataPtr run) {
	if (!values) return adIpoptPattern((uintptr_t)run, hessian, rows, cols);
	return adIpoptEvaluate((uintptr_t)run, hessian, x, values, weight, multipliers);
}

static Bool iterated(Index mode, Index number, Number f, Number primal, Number dual, Number barrier, Number step,
                     Number regularisation, Number dualShare, Number primalShare, Index trials, UserDataPtr run) {
	return adIpoptIterated((uintptr_t)run, number, f, primal, dual);
}

IpoptProblem create(int n, double *lower, double *upper, int m, double *constraintLower, double *constraintUpper,
                    int jacobianEntries, int hessianEntries) {
	IpoptProblem problem =
	    CreateIpoptProblem(n, lower, upper, m, constraintLower, constraintUpper, jacobianEntries, hessianEntries, 0,
	                       evaluateObjective, evaluateConstraints, evaluateGradient, evaluateJacobian, evaluateHessian);
	if (problem) SetIntermediateCallback(problem, iterated);
	return problem;
}

int solve(IpoptProblem problem, uintptr_t run, double *x, double *g, double *f, double *multipliers,
          double *lowerMultipliers, double *upperMultipliers) {
	return IpoptSolve(problem, x, g, f, multipliers, lowerMultipliers, upperMultipliers, (UserDataPtr)run);
}

// Bool is int in some versions of Ipopt, and bool in others.
int setText(IpoptProblem problem, char *name, char *value) { return AddIpoptStrOption(problem, name, value); }
int setInteger(IpoptProblem problem, char *name, int value) { return AddIpoptIntOption(problem, name, value); }
int setNumber(IpoptProblem problem, char *name, double value) { return AddIpoptNumOption(problem, name, value); }
