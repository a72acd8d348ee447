package gram

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Random is the inner product of p features, √(2/p)·cos(wⱼ·x + bⱼ), or without phases
// √(2/p)·relu(wⱼ·x).
type Random struct {
	Hidden tile.Dense // a row for each wⱼ
	Phases []float64

	// centre is subtracted from the rows, and the phases are shifted to compensate.
	centre []float64
}

// Copies returns the memory of the features, as an equivalent number of copies of the rows.
func (k Random) Copies() int { return tile.Count(k.Hidden.Rows, k.Hidden.Cols) }

func (k Random) Prepare(ctx context.Context, p, reference *Points) (err error) {
	if reference == nil {
		p.centre = nearestToOrigin(p.Rows)
	} else {
		p.centre = reference.centre
	}
	p.coords, err = k.about(p.centre).Features(ctx, p)
	return err
}

func (Random) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapProducts(ctx, x, z, func([]float64, int, int) {})
}

// Near returns the same features, with the centre that Prepare would choose for these reference rows.
func (k Random) Near(rows tile.Dense) Random { return k.about(nearestToOrigin(rows)) }

// about returns the same features, computed relative to centre. Far from the origin, wⱼ·x has a different
// rounding error in each row, which a fit would treat as one more feature. After centring, the large part of
// that error is in the phase, and is the same for all rows.
func (k Random) about(centre []float64) Random {
	if len(k.Phases) == 0 || simd.Largest(centre) == 0 {
		return k
	}
	k.centre, k.Phases = centre, slices.Clone(k.Phases)
	for j := range k.Phases {
		for c, w := range k.Hidden.Row(j) {
			// Unfused and in order, so that a saved fit has the same phases on any processor.
			k.Phases[j] += math.Remainder(float64(w*centre[c]), 2*math.Pi)
		}
	}
	return k
}

// nearestToOrigin returns the point of the rows' bounding box that is nearest to the origin.
func nearestToOrigin(rows tile.Dense) []float64 {
	return vec.Map(input.Ranges(context.Background(), rows), input.Range.Offset)
}

// Features returns a row of features for each of the points.
func (k Random) Features(ctx context.Context, p *Points) (tile.Dense, error) {
	const band = 96
	features := tile.New[float64](p.Rows.Rows, k.Hidden.Rows)
	flops := float64(features.Rows) * float64(features.Cols) * float64(2*k.Hidden.Cols+tile.Fetch)
	job := par.Job{Tasks: tile.Count(features.Rows, band), Flops: flops}
	return features, job.Run(ctx, func(*par.Worker) par.Task {
		ops := tile.NewOps[float64]()
		var centred tile.Dense
		return func(task int) error {
			rows, block := p.Rows.RowRange(task*band, band), features.RowRange(task*band, band)
			if k.centre != nil {
				rows = centred.Reshape(rows.Rows, rows.Cols).Copy(rows)
				for i := range rows.Rows {
					floats.Sub(rows.Row(i), k.centre)
				}
			}
			if err := tile.Inner(ctx, ops, block, rows, k.Hidden, false); err != nil {
				return err
			}
			return input.EachRow(ctx, block, func(i int) error {
				if !k.activate(block.Row(i)) {
					return evidence.Advise(errs.Imprecise("row %d of %s is so far from the origin, in units of "+
						"1/Gamma, that its random features are lost in rounding",
						p.number(task*band+i), p.Name), p.Rows)
				}
				return nil
			})
		}
	})
}

// activate replaces the products wⱼ·x by the features, and reports whether those are finite and keep five
// digits.
func (k Random) activate(v []float64) bool {
	const largestPhase = 1e10
	size, scale := floats.Norm(v, 1)/float64(len(v)), math.Sqrt(2/float64(len(v)))
	if len(k.Phases) == 0 {
		for j, product := range v {
			v[j] = scale * k.unit(j, product)
		}
		return simd.FirstNotFinite(v) < 0
	}
	floats.Add(v, k.Phases)
	simd.Cos(v)
	floats.Scale(scale, v)
	return size <= largestPhase && simd.FirstNotFinite(v) < 0
}

func (k Random) unit(j int, product float64) float64 {
	if len(k.Phases) == 0 {
		return (product + math.Abs(product)) / 2
	}
	return math.Cos(product + k.Phases[j])
}

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (k Random) Eval(x, z []float64) (sum float64) {
	if len(x) != k.Hidden.Cols || len(z) != len(x) {
		return math.NaN()
	}
	for j := range k.Hidden.Rows {
		sum += k.unit(j, floats.Dot(k.Hidden.Row(j), x)) * k.unit(j, floats.Dot(k.Hidden.Row(j), z))
	}
	return finiteOrNaN(2 * sum / float64(k.Hidden.Rows))
}
