"""Prints mpmath_values.txt: on each line a primitive, two operands and the true value."""

import random

import mpmath as mp

mp.mp.dps = 60
random.seed(1)


def emit(name, f, *args):
    x, y = (*map(float, args), 0.0)[:2]
    print(name, repr(x), repr(y), repr(float(f(*args))))


def spread(lo, hi, n=8):
    return [2 ** random.uniform(lo, hi) for _ in range(n)]


unit = spread(-1070, -30, 3) + spread(-6, 0) + [1 - d for d in spread(-52, -1)]
large = [1 + d for d in spread(-52, 4)] + spread(4, 60, 4) + [1.7e308]
for name, xs in dict(
    asin=unit, acos=unit + [-x for x in unit], atanh=unit, acosh=large,
    asinh=unit + large, cbrt=unit + large, erfc=unit + spread(0, 4.7) + [-0.3, -2.5],
).items():
    for x in xs:
        emit(name, getattr(mp, name), x)

for y, x in [(1e-300, 1e300), (1e300, 1e-300), (3, 4), (1.5, 0.7), (5e-324, 2e-323)]:
    for sy, sx in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
        emit("atan2", mp.atan2, sy * y, sx * x)

root = float(mp.findroot(mp.digamma, 1.46))
positive = [1e-30, 0.5, 1, 2, 3, 9.99, 10, 17, 1e6, 1e30] + spread(-4, 6)
negative = [-1e-30, -0.01, -0.25, -0.75, -1.000000001, -1.999, -5.1, -20.9, -1000.1]
for x in positive + negative + [1e-310, 1 + 1e-9, 2 - 1e-9]:
    emit("lgamma", lambda x: mp.loggamma(x).real, x)
for x in positive + negative + [root] + [root + s * d for d in spread(-50, 0) for s in (1, -1)]:
    emit("digamma", mp.digamma, x)
for order in range(1, 7):
    for x in positive + negative + [-0.5, -7.5]:
        emit("polygamma", mp.polygamma, order, x)
