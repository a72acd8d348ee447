package gram

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// Units is the neural tangent kernel of the network Σ aⱼ·relu(wⱼ·x̃), on rows that are not normalised. Here
// x̃ is x, with √d appended if Bias is set. Without output weights aⱼ, the kernel is only Σ
// relu(wⱼ·x̃)·relu(wⱼ·z̃). The derivative of relu at 0 is taken to be 0.
type Units struct {
	Hidden tile.Dense // a row for each wⱼ
	Output []float64
	Bias   bool
}

// Cols returns d, the number of columns that the rows must have.
func (k Units) Cols() int {
	if k.Bias {
		return k.Hidden.Cols - 1
	}
	return k.Hidden.Cols
}

// Lift sets dst to x, with √d after it if there is room, and returns dst.
func Lift(dst, x []float64) []float64 {
	if copy(dst, x) < len(dst) {
		dst[len(x)] = math.Sqrt(float64(len(x)))
	}
	return dst
}

// Lifted returns a copy of the rows, with √d appended if there is a bias.
func Lifted(rows tile.Dense, bias bool) tile.Dense {
	if !bias {
		return rows.Clone()
	}
	lifted := tile.New[float64](rows.Rows, rows.Cols+1)
	for i := range rows.Rows {
		Lift(lifted.Row(i), rows.Row(i))
	}
	return lifted
}

func (Units) Copies() int { return 2 }

func (k Units) Prepare(_ context.Context, p, _ *Points) error {
	p.coords = Lifted(p.Rows, k.Bias)
	return nil
}

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (k Units) Eval(x, z []float64) (sum float64) {
	if len(x) != k.Cols() || len(z) != len(x) || simd.FirstNotFinite(x) >= 0 || simd.FirstNotFinite(z) >= 0 {
		return math.NaN()
	}
	x, z = Lift(make([]float64, k.Hidden.Cols), x), Lift(make([]float64, k.Hidden.Cols), z)
	product := simd.Dot(x, z)
	for j := range k.Hidden.Rows {
		left, right := simd.Dot(k.Hidden.Row(j), x), simd.Dot(k.Hidden.Row(j), z)
		if left <= 0 || right <= 0 {
			continue
		}
		if sum += left * right; k.Output != nil {
			sum += k.Output[j] * k.Output[j] * product
		}
	}
	return finiteOrNaN(sum)
}

// band returns the units from the given one on, up to unitBand of them.
func (k Units) band(first int) Units {
	if k.Hidden = k.Hidden.RowRange(first, unitBand); k.Output != nil {
		k.Output = k.Output[first:][:k.Hidden.Rows]
	}
	return k
}

// activate sets g to the units' values at some lifted rows, and to their gates: 1 where a unit is active.
func (k Units) activate(ctx context.Context, g *gradients, x tile.Dense) error {
	err := tile.Inner(ctx, tile.NewOps[float64](), g.activations.Reshape(x.Rows, k.Hidden.Rows), x, k.Hidden, false)
	g.gates.Reshape(x.Rows, k.Hidden.Rows).Copy(g.activations)
	simd.Gate(g.gates.Data, g.activations.Data)
	simd.Multiply(g.activations.Data, g.activations.Data, g.gates.Data)
	return err
}

func (k Units) filler(ctx context.Context, x, z *Points) tile.Filler {
	ops := tile.NewOps[float64]()
	var left, right gradients
	return fillByBands(ctx, x, z, k.Hidden.Rows, func(sums layerSums, first int, x, z tile.Dense) error {
		units := k.band(first)
		if err := cmp.Or(units.activate(ctx, &left, x), units.activate(ctx, &right, z)); err != nil {
			return err
		}
		if ops.MulT(sums.byOutputs, 1, left.activations, right.activations); k.Output != nil {
			tile.ScaleCols(left.gates, units.Output)
			tile.ScaleCols(right.gates, units.Output)
			ops.MulT(sums.byHiddens, 1, left.gates, right.gates)
		}
		return nil
	})
}

// perUnit returns the number of each unit's features.
func (k Units) perUnit() int {
	if k.Output == nil {
		return 1
	}
	return 1 + k.Hidden.Cols
}

// FeatureCount returns the number of columns of Features.
func (k Units) FeatureCount() int { return k.Hidden.Rows * k.perUnit() }

// Features returns, for each unit in turn, its value and then, if there are output weights, the network's
// derivatives with respect to that unit's hidden weights.
func (k Units) Features(ctx context.Context, p *Points) (tile.Dense, error) {
	return k.features(ctx, Lifted(p.Rows, k.Bias))
}

func (k Units) features(ctx context.Context, x tile.Dense) (tile.Dense, error) {
	var g gradients
	err := k.activate(ctx, &g, x)
	features, width := tile.New[float64](x.Rows, k.FeatureCount()), k.perUnit()
	for i := range x.Rows {
		for j, value := range g.activations.Row(i) {
			unit := features.Row(i)[j*width:][:width]
			if unit[0] = value; k.Output != nil {
				floats.ScaleTo(unit[1:], g.gates.Row(i)[j]*k.Output[j], x.Row(i))
			}
		}
	}
	return features, cmp.Or(err, input.FiniteResult("a unit's value", features))
}

// FeatureGradient adds to dst the gradient of a combination of the features. Each unit adds one vector
// wherever it is active.
func (k Units) FeatureGradient(ctx context.Context, dst tile.Dense, p *Points, weights []float64) error {
	slopes, width := tile.New[float64](k.Hidden.Rows, dst.Cols), k.perUnit()
	for j := range slopes.Rows {
		floats.ScaleTo(slopes.Row(j), weights[j*width], k.Hidden.Row(j)[:dst.Cols])
		if k.Output != nil {
			floats.AddScaled(slopes.Row(j), k.Output[j], weights[j*width+1:][:dst.Cols])
		}
	}
	var g gradients
	x := Lifted(p.Rows, k.Bias)
	for j := 0; j < k.Hidden.Rows; j += unitBand {
		err := k.band(j).activate(ctx, &g, x)
		if err := cmp.Or(err, tile.Mul(ctx, dst, 1, g.gates, slopes.RowRange(j, unitBand))); err != nil {
			return err
		}
	}
	return nil
}

// Gradient implements Differentiable.
func (k Units) Gradient(ctx context.Context, dst tile.Dense, x, z *Points, coef []float64) error {
	const rowsAtOnce = 64
	for j := 0; j < k.Hidden.Rows; j += unitBand {
		units := k.band(j)
		weights := tile.New[float64](1, units.FeatureCount())
		for i := 0; i < len(coef); i += rowsAtOnce {
			features, err := units.features(ctx, z.coords.RowRange(i, rowsAtOnce))
			err = cmp.Or(err, tile.Mul(ctx, weights, 1, tile.Vector(coef[i:][:features.Rows]), features))
			if err != nil {
				return err
			}
		}
		if err := units.FeatureGradient(ctx, dst, x, weights.Data); err != nil {
			return err
		}
	}
	return nil
}
