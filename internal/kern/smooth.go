package kern

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
)

// This file defines the Kinds of the kernels whose smoothness is a parameter.

const highestOrder, highestPower = 20, 12

// maternFactors has the polynomial for each order, so that Eval allocates nothing.
var maternFactors = func() (all [highestOrder + 1][]float64) {
	for order := range all {
		all[order] = harmonic.MaternFactor(order)
	}
	return all
}()

// maternOrder returns ν − ½, or false unless that is a whole number in range.
func maternOrder(nu float64) (int, bool) {
	order := cmp.Or(nu, 1.5) - 0.5
	return int(order), 0 <= order && order <= highestOrder && order == math.Floor(order)
}

// matern returns the order ν − ½ of a valid Matérn kernel on d columns, and the rate √(2ν)·Gamma by which it
// multiplies the distance.
func matern(nu, gamma, d float64) (order int, rate float64) {
	order, _ = maternOrder(nu)
	return order, math.Sqrt(float64(2*order+1)) * cmp.Or(gamma, 1/math.Sqrt(d))
}

// EvalMatern returns the kernel on one pair of rows, or NaN if ν is out of range.
func EvalMatern(nu, gamma float64, x, z []float64) float64 {
	if _, ok := maternOrder(nu); !ok {
		return math.NaN()
	}
	order, rate := matern(nu, gamma, float64(len(x)))
	return harmonic.MaternAt(maternFactors[order], rate*math.Sqrt(gram.SquaredDistance(x, z)))
}

// EvalSpline returns the kernel on one pair of rows, or NaN if the power is out of range.
func EvalSpline(power int, x, z []float64) float64 {
	if power < 0 || power > highestPower {
		return math.NaN()
	}
	return spline(float64(power)).Eval(x, z)
}

func spline(power float64) gram.Spline { return gram.Spline{Power: cmp.Or(int(power), 2)} }

var (
	Matern = row(Kind{
		Name:       "matern",
		parameters: []string{"MaternKernel.Nu", "MaternKernel.Gamma"},
		gammaPower: 1,
		check: func(k Kernel, _ int) error {
			if _, ok := maternOrder(k.Parameters[0]); !ok {
				return fmt.Errorf("%w: MaternKernel.Nu is %v; it must be a half-integer from 0.5 to %v, "+
					"and GaussianKernel is its limit for large Nu", errs.ErrArgument, k.Parameters[0], highestOrder+0.5)
			}
			return nil
		},
		strict:   always,
		gradient: ownGradient,
		rounding: func(Kernel, float64) float64 { return 2 },
		blocks: func(k Kernel, d int) gram.Kernel {
			order, rate := matern(k.Parameters[0], k.Parameters[1], float64(d))
			if order == 0 {
				return gram.Distance{Gamma: rate, Root: true}
			}
			return gram.Distance{Gamma: rate, Root: true, Factor: maternFactors[order]}
		},
		series: func(k Kernel, d float64) (harmonic.Kernel, error) {
			order, rate := matern(k.Parameters[0], k.Parameters[1], d)
			return harmonic.Matern(order, rate*math.Sqrt(2*d)), nil
		},
		radial: func(k Kernel, l harmonic.Lengths, d, n float64) (harmonic.Radial, error) {
			order, rate := matern(k.Parameters[0], k.Parameters[1], d)
			return harmonic.Quadrature(l, d, n, func(x, z []float64) float64 {
				return harmonic.MaternAt(maternFactors[order], rate*math.Sqrt(d/2)*floats.Distance(x, z, 2))
			}), nil
		},
	})

	Spline = row(Kind{
		Name:       "spline",
		parameters: []string{"SplineKernel.Power"},
		check: func(k Kernel, _ int) error {
			if power := k.Parameters[0]; power < 0 || power > highestPower || power != math.Floor(power) {
				return fmt.Errorf("%w: SplineKernel.Power is %v; it must be from 0 to %d",
					errs.ErrArgument, power, highestPower)
			}
			return nil
		},
		strict:   always,
		gradient: ownGradient,
		rounding: func(k Kernel, _ float64) float64 { return float64(spline(k.Parameters[0]).Power) },
		power:    func(k Kernel) int { return spline(k.Parameters[0]).Power },
		blocks:   func(k Kernel, _ int) gram.Kernel { return spline(k.Parameters[0]) },
	})
)
