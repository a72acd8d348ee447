package kern

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Layer holds the weights of a kernel that is defined by a network's hidden layer.
type Layer struct {
	Hidden tile.Dense // a row for each unit
	Each   []float64  // each unit's output weight or phase; nil if it has neither
}

// Tangent returns the layer in the form that FiniteTangent computes with.
func (l Layer) Tangent() gram.Network { return gram.Network{Hidden: l.Hidden, Output: l.Each} }

// Random returns the layer as random features.
func (l Layer) Random() gram.Random { return gram.Random{Hidden: l.Hidden, Phases: l.Each} }

// layerOf returns the check function of a kind with a layer. name is the kind's public name, for errors, and
// each says whether Layer.Each must be set.
func layerOf(name string, each bool) func(Kernel, int) error {
	return func(k Kernel, d int) error {
		switch hidden := k.Layer.Hidden; {
		case hidden.Rows == 0 || each && len(k.Layer.Each) != hidden.Rows || !each && len(k.Layer.Each) > 0:
			return fmt.Errorf("%w: the %s has no weights; make it with New%[2]s", errs.ErrArgument, name)
		case d != hidden.Cols:
			return fmt.Errorf("%w: the rows have %d columns, and the %s was made for %d",
				errs.ErrShape, d, name, hidden.Cols)
		}
		return nil
	}
}

// randomFeatures registers and returns the Kind of the random features whose kernel converges to limit.
// length draws the factor that turns a standard normal vector into one unit's weights.
func randomFeatures(limit *Kind, length func(k Kernel, d int, rng *rand.Rand) float64) *Kind {
	limit.features = row(Kind{
		Name:       "random-" + limit.Name,
		parameters: limit.parameters,
		HasLayer:   true,
		limit:      limit,
		length:     length,
		check:      layerOf("RandomFeatures", limit != ReLU),
		blocks:     func(k Kernel, _ int) gram.Kernel { return k.Layer.Random() },
	})
	return limit.features
}

var (
	RandomReLU = randomFeatures(ReLU, func(_ Kernel, d int, _ *rand.Rand) float64 {
		return 1 / math.Sqrt(float64(d))
	})
	RandomGaussian = randomFeatures(Gaussian, func(k Kernel, d int, _ *rand.Rand) float64 {
		return math.Sqrt2 * math.Sqrt(GaussianGamma(k.Parameters[0], d))
	})
	RandomLaplace = randomFeatures(Laplace, func(k Kernel, d int, rng *rand.Rand) float64 {
		return LaplaceGamma(k.Parameters[0], d) / math.Abs(rng.NormFloat64())
	})
)

// DrawFeatures returns random features whose kernel converges to k. The features that a seed gives are part
// of the public behaviour, and must not change. They are drawn one after another, so a wider draw begins with
// a narrower one.
func (k Kernel) DrawFeatures(rng *rand.Rand, width, d int) (Kernel, error) {
	if k.Kind != nil && k.Kind.features == nil {
		return Kernel{}, fmt.Errorf("%w: a kernel of type %T has no random features here; "+
			"use ReLUKernel, GaussianKernel or LaplaceKernel", errs.ErrArgument, k.Given)
	}
	if k.Maps != nil {
		return Kernel{}, fmt.Errorf("%w: draw the features of a MetricKernel's base, and give those to NewMetricKernel",
			errs.ErrArgument)
	}
	if err := k.Check(d); err != nil {
		return Kernel{}, err
	}
	drawn := k.Kind.features.With(k.Parameters...)
	drawn.Layer.Hidden = tile.New[float64](width, d)
	for j := range width {
		length, weights := drawn.Kind.length(k, d, rng), drawn.Layer.Hidden.Row(j)
		for c := range weights {
			weights[c] = length * rng.NormFloat64()
		}
		if k.Kind != ReLU {
			drawn.Layer.Each = append(drawn.Layer.Each, 2*math.Pi*rng.Float64())
		}
	}
	return drawn, input.FiniteResult("Gamma times a weight", drawn.Layer.Hidden)
}

// Width returns the number of a kernel's random features, or 0 if it is not made of any.
func (k Kernel) Width() int {
	if k.Kind == nil || k.Kind.limit == nil {
		return 0
	}
	return k.Layer.Hidden.Rows
}

// Limit returns the kernel that random features converge to. For any other kernel it returns k.
func (k Kernel) Limit() Kernel {
	if k.Width() == 0 {
		return k
	}
	limit := k.Kind.limit.With(k.Parameters...)
	limit.Maps = k.Maps
	return limit
}

// Waves returns the distribution of the frequencies of random Fourier features on d columns. It returns false
// for any other kernel.
func (k Kernel) Waves(d float64) (harmonic.Waves, bool) {
	if k.Width() == 0 || k.Kind.limit.waves == nil {
		return harmonic.Waves{}, false
	}
	return k.Kind.limit.waves(k, d), true
}
