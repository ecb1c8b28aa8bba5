#include <stdint.h>

#include "IpStdCInterface.h"

// What a callback asks for.
enum { objective, constraints, gradient, jacobian, hessian };

IpoptProblem create(int n, double *lower, double *upper, int m, double *constraintLower, double *constraintUpper,
                    int jacobianEntries, int hessianEntries);

int solve(IpoptProblem problem, uintptr_t run, double *x, double *g, double *f, double *multipliers,
          double *lowerMultipliers, double *upperMultipliers);

int setText(IpoptProblem problem, char *name, char *value);
int setInteger(IpoptProblem problem, char *name, int value);
int setNumber(IpoptProblem problem, char *name, double value);
