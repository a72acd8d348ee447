// Package sample draws rows, targets, labels and networks. The output for a given seed must not change
// between releases: testdata/saved/draws pins the order and use of every draw.
package sample

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/harmonic"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
)

// A Law is a distribution of rows.
type Law struct {
	Name       string
	Moment     func(k int) float64            // of one coordinate; nil if unknown, or if coordinates are dependent
	Space      func(d float64) harmonic.Space // nil unless kernels have a known spectrum
	IsGaussian bool

	nearGamma bool // ‖x‖² has nearly a gamma law
	fill      func(rng *rand.Rand, row []float64)
}

// Start checks the size and the random source of a sample, and reserves the given bytes plus two vectors of
// length n. If it returns no error, the caller must call done once it has allocated the sample.
func Start(n, cols int, colsName string, src rand.Source, bytes float64) (_ *rand.Rand, done func(), _ error) {
	if n <= 0 || cols <= 0 {
		return nil, nil, fmt.Errorf("%w: n is %d and %s is %d; both must be positive", errs.ErrShape, n, colsName, cols)
	}
	if err := input.Source(src); err != nil {
		return nil, nil, err
	}
	what := fmt.Sprintf("a sample of %d rows and %d columns", n, cols)
	done, err := par.Reserve(what, bytes+par.MatrixBytes(n, 2))
	return rand.New(src), done, err
}

func (l Law) draw(rng *rand.Rand, row []float64) error {
	l.fill(rng, row)
	if j := simd.FirstNotFinite(row); j >= 0 {
		return input.Finite("a draw of "+l.Name, row[j])
	}
	return nil
}

// Independent is the law of rows whose coordinates are drawn one by one.
func Independent(name string, draw func(*rand.Rand) float64, moment func(k int) float64) Law {
	return Law{Name: name, Moment: moment, fill: func(rng *rand.Rand, row []float64) {
		for j := range row {
			row[j] = draw(rng)
		}
	}}
}

// symmetric returns the moments of a symmetric law, given the ratio of each even moment k to moment k − 2.
func symmetric(ratio func(k float64) float64) func(int) float64 {
	return func(k int) float64 {
		moment := float64(1 - k%2)
		for even := 2; even <= k; even += 2 {
			moment *= ratio(float64(even))
		}
		return moment
	}
}

// Gaussian has standard normal coordinates.
func Gaussian() Law {
	moment := symmetric(func(k float64) float64 { return k - 1 })
	return Law{Name: "GaussianLaw", Moment: moment, IsGaussian: true, nearGamma: true, fill: drawNormal}
}

func drawNormal(rng *rand.Rand, dst []float64) {
	for i := range dst {
		dst[i] = rng.NormFloat64()
	}
}

// Uniform has coordinates uniform on [−√3, √3].
func Uniform() Law {
	draw := func(rng *rand.Rand) float64 { return math.Sqrt(3) * (2*rng.Float64() - 1) }
	l := Independent("UniformLaw", draw, symmetric(func(k float64) float64 { return 3 * (k - 1) / (k + 1) }))
	l.nearGamma = true
	return l
}

// Rademacher is uniform on the hypercube.
func Rademacher() Law {
	draw := func(rng *rand.Rand) float64 { return float64(2*rng.IntN(2) - 1) }
	l := Independent("RademacherLaw", draw, symmetric(func(float64) float64 { return 1 }))
	l.Space = harmonic.Hypercube
	return l
}

// Student has coordinates from Student's t with nu > 2, scaled to unit variance.
func Student(nu float64) Law {
	draw := func(rng *rand.Rand) float64 {
		normal := rng.NormFloat64()
		chiSquared := 2 * drawGamma(rng, nu/2)
		return normal / math.Sqrt(chiSquared/nu) * math.Sqrt(1-2/nu)
	}
	below := symmetric(func(k float64) float64 { return (k - 1) * ((nu - 2) / (nu - k)) })
	return Independent(fmt.Sprintf("StudentLaw{Nu: %v}", nu), draw, func(k int) float64 {
		if float64(k) >= nu {
			return math.Inf(1)
		}
		return below(k)
	})
}

// drawGamma is Marsaglia and Tsang's method, for a shape above one. It is implemented here because gonum does
// not promise the same draws from one version to the next.
func drawGamma(rng *rand.Rand, shape float64) float64 {
	centre := shape - 1.0/3
	spread := 1 / (3 * math.Sqrt(centre))
	for {
		normal := rng.NormFloat64()
		root := 1 + normal*spread
		if root <= 0 {
			continue
		}
		cube, square, level := root*root*root, normal*normal, rng.Float64()
		surely := level < 1-0.0331*square*square // which spares most draws the logarithms
		if surely || math.Log(level) < square/2+centre*(1-cube+math.Log(cube)) {
			return centre * cube
		}
	}
}

// Sphere is uniform on the sphere of radius √d.
func Sphere() Law {
	return Law{Name: "SphereLaw", Space: harmonic.Sphere, fill: func(rng *rand.Rand, row []float64) {
		drawNormal(rng, row)
		ScaleToSphere(row)
	}}
}

// ScaleToSphere gives a row the length √d. A zero row becomes NaN.
func ScaleToSphere(row []float64) {
	simd.Normalise(row)
	floats.Scale(math.Sqrt(float64(len(row))/simd.Dot(row, row)), row)
}
