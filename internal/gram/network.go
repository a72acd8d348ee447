package gram

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// Network is the neural tangent kernel of Σ aⱼ·relu(wⱼ·x)/√m, a network of m neurons, on rows scaled to unit
// length.
type Network struct {
	Hidden tile.Dense // a row for each wⱼ
	Output []float64
}

func (Network) Copies() int { return 1 }

func (Network) Prepare(ctx context.Context, p, _ *Points) error { return p.directions(ctx, 0) }

// Eval returns the kernel on one pair of rows, or NaN where it has no value.
func (k Network) Eval(x, z []float64) float64 {
	u, v, ok := directions(x, z, 1, 0)
	if !ok || len(x) != k.Hidden.Cols || u.length == 0 || v.length == 0 {
		return math.NaN()
	}
	cosine, sum := cosineOf(u, v), 0.0
	for j, output := range k.Output {
		if left, right := u.dot(k.Hidden.Row(j)), v.dot(k.Hidden.Row(j)); left >= 0 && right >= 0 {
			sum += left*right + output*output*cosine
		}
	}
	return sum / float64(len(k.Output))
}

func (k Network) filler(ctx context.Context, x, z *Points) tile.Filler {
	ops, share := tile.NewOps[float64](), 1/float64(len(k.Output))
	var left, right gradients
	return fillByBands(ctx, x, z, len(k.Output), func(sums layerSums, first int, x, z tile.Dense) error {
		hidden, output := k.Hidden.RowRange(first, unitBand), k.Output[first:]
		if err := left.set(ctx, ops, x, hidden, output); err != nil {
			return err
		}
		if err := right.set(ctx, ops, z, hidden, output); err != nil {
			return err
		}
		ops.MulT(sums.byOutputs, share, left.activations, right.activations)
		ops.MulT(sums.byHiddens, share, left.gates, right.gates)
		return nil
	})
}

// gradients holds the derivatives of the network f, times √m: activations is ∂f/∂aⱼ, and gates is the scalar
// that multiplies x in ∂f/∂wⱼ.
type gradients struct{ activations, gates tile.Dense }

func (g *gradients) set(ctx context.Context, ops tile.Ops[float64], x, hidden tile.Dense, output []float64) error {
	err := tile.Inner(ctx, ops, g.activations.Reshape(x.Rows, hidden.Rows), x, hidden, false)
	g.gates.Reshape(x.Rows, hidden.Rows)
	for i := range x.Rows {
		activations, gates := g.activations.Row(i), g.gates.Row(i)
		for j, v := range activations {
			on := 0.5 + math.Copysign(0.5, v) // a branch would be mispredicted half the time
			activations[j], gates[j] = on*v, on*output[j]
		}
	}
	return err
}

// Features returns the gradient of the network with respect to its weights, at each of the points. For each
// neuron it gives the derivative for the output weight, and then those for the hidden weights.
func (k Network) Features(ctx context.Context, p *Points) (tile.Dense, error) {
	var g gradients
	units, err := Directions(ctx, *p)
	if err == nil {
		err = g.set(ctx, tile.NewOps[float64](), units, k.Hidden, k.Output)
	}
	if err != nil {
		return tile.Dense{}, err
	}
	width, scale := 1+units.Cols, 1/math.Sqrt(float64(len(k.Output)))
	features := tile.New[float64](units.Rows, width*len(k.Output))
	for i := range units.Rows {
		for j, gate := range g.gates.Row(i) {
			neuron := features.Row(i)[j*width:][:width]
			neuron[0] = scale * g.activations.Row(i)[j]
			floats.ScaleTo(neuron[1:], scale*gate, units.Row(i))
		}
	}
	return features, nil
}
