package gram

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/tile"
)

// Spline is the polyharmonic kernel: ±r^Power for an odd Power and ±r^Power·log r for an even one, with
// r = ‖x−z‖. The sign makes it conditionally positive definite, that is, positive definite on coefficients
// orthogonal to the polynomials of degree up to Power/2.
type Spline struct{ Power int }

func (k Spline) sign() float64 { return float64(2*(k.Power/2%2) - 1) }

func (Spline) Copies() int { return Distance{}.Copies() }

func (Spline) Prepare(ctx context.Context, p, reference *Points) error {
	return Distance{}.Prepare(ctx, p, reference)
}

// Eval returns the kernel on one pair of rows.
func (k Spline) Eval(x, z []float64) float64 {
	square := SquaredDistance(x, z)
	if square == 0 {
		return 0
	}
	value := k.sign() * math.Pow(square, float64(k.Power/2))
	if k.Power%2 == 1 {
		return value * math.Sqrt(square)
	}
	return value * math.Log(square) / 2
}

func (k Spline) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapProfile(ctx, x, z, k)
}

// nearness returns the threshold for mapSquares. It keeps each error within a few ε of the kernel's typical
// value on the rows. Only Power 1 needs a higher threshold, because r is a steep function of r² near zero.
func (k Spline) nearness(float64) float64 {
	if k.Power == 1 {
		return 1.0 / 256
	}
	return leastNearness
}
