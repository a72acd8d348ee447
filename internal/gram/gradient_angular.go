package gram

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/num/dual"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A polar kernel is a function of the angle θ between two vectors (weight·x, bias), and of their lengths.
// slopes returns its partial derivatives with respect to θ and to the first length.
type polar struct {
	weight, bias float64
	slopes       func(theta, sine, gap, length, otherLength float64) (byAngle, byLength float64)
}

// gradient is the kernel's Gradient. With u and v the unit vectors, the gradient of θ is (cos
// θ·u − v)/(length·sin θ). Where sin θ is zero, θ is not differentiable, and its term is omitted.
func (k polar) gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	left, right := Points{Rows: x.Rows}, Points{Rows: z.Rows}
	lengths, err := left.normalise(ctx, k.weight, k.bias)
	if err != nil {
		return err
	}
	otherLengths, err := right.normalise(ctx, k.weight, k.bias)
	if err != nil {
		return err
	}
	job := par.Job{Tasks: dst.Rows, Flops: float64(dst.Rows) * float64(len(coef)) * float64(8*dst.Cols+100)}
	return job.Run(ctx, func(*par.Worker) par.Task {
		var apart, together tile.Dense
		return func(i int) error {
			u, along := left.coords.Row(i), 0.0
			for j := 0; j < len(coef) && lengths[i] > 0 && !done(ctx); j++ {
				v := right.coords.Row(j)
				theta, sine, gap := angleOfChords(squaredNorm(&apart, u, v, -1), squaredNorm(&together, u, v, 1))
				byAngle, byLength := k.slopes(theta, sine, gap, lengths[i], otherLengths[j])
				if along += coef[j] * byLength; sine > 0 { // cos θ·u − v is (u − v) − gap·u, with no cancellation
					factor := coef[j] * byAngle / sine / lengths[i]
					simd.Axpy(dst.Row(i), apart.Data[:dst.Cols], factor)
					along -= factor * gap
				}
			}
			simd.Axpy(dst.Row(i), u[:dst.Cols], along)
			floats.Scale(k.weight, dst.Row(i))
			return ctx.Err()
		}
	})
}

// CosineGradient returns the Gradient of a polynomial in the cosine, given the coefficients of its
// derivative.
func CosineGradient(derivative []float64) Gradient {
	return polar{weight: 1, slopes: func(_, sine, gap, _, _ float64) (float64, float64) {
		return -sine * poly.Eval(derivative, 1-gap), 0
	}}.gradient
}

// Gradient implements Differentiable.
func (Arc) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	slopes := func(theta, sine, gap, length, otherLength float64) (float64, float64) {
		return -length * otherLength * (1 - theta/math.Pi) * sine, otherLength * arc(theta, sine, gap)
	}
	err := polar{weight: 1 / math.Sqrt(float64(dst.Cols)), slopes: slopes}.gradient(ctx, dst, x, z, coef)
	for i, length := range x.sizes { // at the origin, the odd part of a term is ⟨x,z⟩/2d
		if length == 0 {
			tile.MulVecT(ctx, dst.Row(i), z.Rows, coef)
			floats.Scale(0.5/float64(dst.Cols), dst.Row(i))
		}
	}
	return err
}

// Gradient implements Differentiable.
func (k Tangent) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	slope := func(theta, sine, gap float64) float64 {
		return -(1-gap)/(2*math.Pi) - 0.75*(1-theta/math.Pi)*sine
	}
	p := polar{weight: 1, bias: k.Bias, slopes: func(theta, sine, gap, _, _ float64) (float64, float64) {
		return slope(theta, sine, gap), 0
	}}
	if shrink := 1 / (1 + k.Bias*k.Bias); k.Unit { // the bias then multiplies the rows' own 1 − cos θ by shrink
		p.bias, p.slopes = 0, func(_, ownSine, ownGap, _, _ float64) (float64, float64) {
			theta, sine, gap := angleOfChords(shrink*ownGap, 2-shrink*ownGap)
			return slope(theta, sine, gap) * shrink * ownSine / sine, 0
		}
	}
	return p.gradient(ctx, dst, x, z, coef)
}

// Gradient implements Differentiable.
func (k DeepTangent) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	slopes := func(theta, sine, gap, length, otherLength float64) (float64, float64) {
		return k.derivative(dual.Number{Real: theta, Emag: 1}, sine, gap, dual.Number{Real: length}, otherLength),
			k.derivative(dual.Number{Real: theta}, sine, gap, dual.Number{Real: length, Emag: 1}, otherLength)
	}
	weight := k.Weight / math.Sqrt(float64(dst.Cols))
	return polar{weight: weight, bias: k.Bias, slopes: slopes}.gradient(ctx, dst, x, z, coef)
}

// derivative differentiates Eval's recursion in forward mode, with dual numbers. The dual parts of theta and
// length give the direction of the derivative.
func (k DeepTangent) derivative(theta dual.Number, sine, gap float64, length dual.Number, other float64) float64 {
	if other == 0 {
		return 0
	}
	t := dual.Number{Real: 1 - gap, Emag: -sine * theta.Emag}
	for range k.Depth {
		after, s, b := k.pass(length.Real)
		otherAfter, otherS, otherB := k.pass(other)
		growth := length.Emag / length.Real
		ds, db := s*b*b*growth, -b*s*s*growth
		both := dual.Number{Real: s * otherS, Emag: ds * otherS}
		open := dual.Number{Real: 1 - theta.Real/math.Pi, Emag: -theta.Emag / math.Pi}

		next := nextGap(theta.Real, sine, gap, both.Real, s-otherS, b-otherB)
		change := both.Emag*nextGap(theta.Real, sine, gap, 1, 0, 0) + both.Real*open.Real*sine*theta.Emag +
			(s-otherS)*ds + (b-otherB)*db
		t = dual.Add(dual.Number{Real: 1 - next, Emag: -change}, dual.Mul(both, dual.Mul(t, open)))

		gap = math.Abs(next)
		if theta.Real, sine, _ = angleOfChords(gap, 2-gap); sine > 0 {
			theta.Emag = change / sine
		} else {
			theta.Emag = 0
		}
		length, other = dual.Number{Real: after, Emag: after * s * s * growth}, otherAfter
	}
	return dual.Mul(t, length).Emag * other
}

// ThroughDirections applies the chain rule to a function of the unit vectors x/‖x‖. byUnits must set dst to
// the gradient with respect to those, and ThroughDirections converts it to the gradient with respect to x.
func ThroughDirections(ctx context.Context, dst tile.Dense, p *Points, byUnits func(units tile.Dense) error) error {
	units, err := Directions(ctx, *p)
	if err == nil {
		err = byUnits(units)
	}
	for i := 0; i < dst.Rows && err == nil; i++ {
		simd.Axpy(dst.Row(i), units.Row(i), -simd.Dot(dst.Row(i), units.Row(i)))
		floats.Scale(1/floats.Norm(p.Rows.Row(i), 2), dst.Row(i))
	}
	return err
}

// FeatureGradient sets dst to the gradient of a combination of the features, at each of the points. A
// neuron's features are linear in x/‖x‖ where the neuron is active, and jump where it switches on or off.
func (k Network) FeatureGradient(ctx context.Context, dst tile.Dense, p *Points, weights []float64) error {
	width, slopes := 1+dst.Cols, tile.New[float64](len(k.Output), dst.Cols)
	for j, output := range k.Output {
		floats.ScaleTo(slopes.Row(j), weights[j*width], k.Hidden.Row(j))
		simd.Axpy(slopes.Row(j), weights[j*width+1:][:dst.Cols], output)
	}
	return ThroughDirections(ctx, dst, p, func(units tile.Dense) error {
		const band = 256
		var gates tile.Dense
		for first := 0; first < slopes.Rows; first += band {
			hidden := k.Hidden.RowRange(first, band)
			if err := tile.MulT(ctx, gates.Reshape(units.Rows, hidden.Rows).Zero(), 1, units, hidden); err != nil {
				return err
			}
			for at, v := range gates.Data[:gates.Rows*gates.Cols] {
				gates.Data[at] = step(v)
			}
			scale := 1 / math.Sqrt(float64(len(k.Output)))
			if err := tile.Mul(ctx, dst, scale, gates, slopes.RowRange(first, band)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Gradient implements Differentiable. It sums the reference set's features first.
func (k Network) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	const band = 8
	weights := make([]float64, (1+dst.Cols)*len(k.Output))
	for first := 0; first < len(coef); first += band {
		features, err := k.Features(ctx, z.slab(first, band))
		if err == nil {
			err = tile.Mul(ctx, tile.Vector(weights), 1, tile.Vector(coef[first:][:features.Rows]), features)
		}
		if err != nil {
			return err
		}
	}
	return k.FeatureGradient(ctx, dst, x, weights)
}
