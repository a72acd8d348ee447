package minnorm

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Law is a distribution of rows, whose coordinates have mean zero and variance
// one. They are independent, but for [SphereLaw]. A nil Law means [GaussianLaw].
type Law interface {
	describe() (law, error)
}

// law is what the package needs to know of a Law.
type law struct {
	name     string
	fill     func(rng *rand.Rand, row []float64)
	moment   func(k int) float64            // of one coordinate; nil if unknown, or if they depend on each other
	space    func(d float64) harmonic.Space // nil unless kernels have a known spectrum
	gaussian bool
}

func resolveLaw(l Law) (law, error) {
	if isNil(l) {
		l = GaussianLaw{}
	}
	return l.describe()
}

func (l law) draw(rng *rand.Rand, row []float64) error {
	l.fill(rng, row)
	if j := simd.FirstNotFinite(row); j >= 0 {
		return finite("a draw of "+l.name, row[j])
	}
	return nil
}

// independent is the law of rows whose coordinates are drawn one by one.
func independent(name string, draw func(*rand.Rand) float64, moment func(k int) float64) law {
	return law{name: name, moment: moment, fill: func(rng *rand.Rand, row []float64) {
		for j := range row {
			row[j] = draw(rng)
		}
	}}
}

// symmetric returns the moments of a symmetric law, given the ratio of each even
// one to the last.
func symmetric(ratio func(k float64) float64) func(int) float64 {
	return func(k int) float64 {
		moment := float64(1 - k%2)
		for even := 2; even <= k; even += 2 {
			moment *= ratio(float64(even))
		}
		return moment
	}
}

// GaussianLaw has standard normal coordinates.
type GaussianLaw struct{}

func (GaussianLaw) describe() (law, error) {
	return law{name: "GaussianLaw", fill: drawNormal, moment: symmetric(func(k float64) float64 { return k - 1 }), gaussian: true}, nil
}

func drawNormal(rng *rand.Rand, dst []float64) {
	for i := range dst {
		dst[i] = rng.NormFloat64()
	}
}

// UniformLaw has coordinates uniform on [−√3, √3].
type UniformLaw struct{}

func (UniformLaw) describe() (law, error) {
	draw := func(rng *rand.Rand) float64 { return math.Sqrt(3) * (2*rng.Float64() - 1) }
	return independent("UniformLaw", draw, symmetric(func(k float64) float64 { return 3 * (k - 1) / (k + 1) })), nil
}

// RademacherLaw is uniform on the hypercube {±1}^d.
type RademacherLaw struct{}

func (RademacherLaw) describe() (law, error) {
	draw := func(rng *rand.Rand) float64 { return float64(2*rng.IntN(2) - 1) }
	l := independent("RademacherLaw", draw, symmetric(func(float64) float64 { return 1 }))
	l.space = harmonic.Hypercube
	return l, nil
}

// StudentLaw has coordinates from Student's t with Nu > 2 degrees of freedom,
// scaled to unit variance. It has the moments of order below Nu.
type StudentLaw struct{ Nu float64 }

func (s StudentLaw) describe() (law, error) {
	if err := finite("StudentLaw.Nu", s.Nu); err != nil {
		return law{}, err
	}
	if s.Nu <= 2 {
		return law{}, fmt.Errorf("%w: StudentLaw.Nu is %v; it must exceed 2, or the second moment is infinite", ErrArgument, s.Nu)
	}
	draw := func(rng *rand.Rand) float64 {
		return distuv.StudentsT{Sigma: math.Sqrt(1 - 2/s.Nu), Nu: s.Nu, Src: rng}.Rand()
	}
	below := symmetric(func(k float64) float64 { return (k - 1) * ((s.Nu - 2) / (s.Nu - k)) })
	return independent(fmt.Sprintf("StudentLaw{Nu: %v}", s.Nu), draw, func(k int) float64 {
		if float64(k) >= s.Nu {
			return math.Inf(1)
		}
		return below(k)
	}), nil
}

// SphereLaw is uniform on the sphere of radius √d.
type SphereLaw struct{}

func (SphereLaw) describe() (law, error) {
	return law{name: "SphereLaw", space: harmonic.Sphere, fill: func(rng *rand.Rand, row []float64) {
		drawNormal(rng, row)
		scaleToSphere(row)
	}}, nil
}

// scaleToSphere gives a row the length √d. A zero row becomes NaN.
func scaleToSphere(row []float64) {
	normalise(row)
	floats.Scale(math.Sqrt(float64(len(row))/simd.Dot(row, row)), row)
}

// CoordinateLaw has independent coordinates from a law of the caller's own. It
// is used as given, so the caller sees to its mean and variance.
type CoordinateLaw struct {
	// Draw returns one coordinate. It may be called concurrently.
	Draw func(rng *rand.Rand) float64
	// Moment returns E[x^k] for k ≥ 1, or +Inf where there is none. Only the
	// methods of [RestrictedLowerIsometry] need it.
	Moment func(k int) float64
}

func (c CoordinateLaw) describe() (law, error) {
	if c.Draw == nil {
		return law{}, fmt.Errorf("%w: CoordinateLaw.Draw is nil", ErrArgument)
	}
	return independent("CoordinateLaw", c.Draw, c.Moment), nil
}
