package minnorm

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/margin"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A ClassificationSample is rows and labels drawn from a [ClassificationModel].
type ClassificationSample struct {
	X *mat.Dense
	Y *mat.VecDense

	layout layout
}

// Sample draws n rows of p features. The atoms take the coordinates in order
// and in proportion to their masses, and θ* is scaled to give exactly Rho.
//
// An atom of a few coordinates has its share rounded. For the model that was
// really drawn, pass Variances and Theta to [NewClassificationModel].
func (m ClassificationModel) Sample(n, p int, src rand.Source) (*ClassificationSample, error) {
	l, rng, err := m.startSample(n, p, src, floatBytes(n, p))
	if err != nil {
		return nil, err
	}
	x, y := tile.New[float64](n, p), make([]float64, n)
	for i := range y {
		row := x.Row(i)
		if err := l.law.draw(rng, row); err != nil {
			return nil, err
		}
		if y[i], err = l.label(rng, simd.Dot(row, l.direction)); err != nil {
			return nil, err
		}
		simd.Multiply(row, row, l.deviations)
	}
	return &ClassificationSample{adopt(x), mat.NewVecDense(n, y), l}, nil
}

// Theta returns θ*.
func (s *ClassificationSample) Theta() *mat.VecDense {
	theta := floats.DivTo(make([]float64, len(s.layout.direction)), s.layout.direction, s.layout.deviations)
	floats.Scale(s.layout.link.Rho, theta)
	return copyVector(theta)
}

// Variances returns the diagonal of Λ.
func (s *ClassificationSample) Variances() *mat.VecDense { return copyVector(s.layout.variances) }

// TestError returns the error of sign(xᵀθ) on fresh data, exactly and with no
// test set: P(c₁V + c₂Z₂ < 0), where c₁ = θᵀΛθ*/ρ and c₁² + c₂² = θᵀΛθ. Under
// a Law other than the Gaussian, that is the Gaussian approximation.
func (s *ClassificationSample) TestError(weights mat.Vector) (float64, error) {
	return s.TestErrorWithIntercept(weights, 0)
}

// TestErrorWithIntercept is TestError for sign(xᵀθ + intercept).
func (s *ClassificationSample) TestErrorWithIntercept(weights mat.Vector, intercept float64) (float64, error) {
	c1, c2, unit, err := s.layout.split(weights)
	if err := cmp.Or(err, finite("intercept", intercept)); err != nil {
		return 0, err
	}
	if c1 == 0 && c2 == 0 && intercept == 0 {
		return 0, errZeroWeights
	}
	if intercept != 0 {
		const certain = 1e100
		intercept = min(max(intercept/unit, -certain), certain)
	}
	return s.layout.link.Error(c1, c2, intercept)
}

// Cosine returns the cosine between the weights and θ*, in the inner product of
// Λ. At Rho = 0, θ* still has the direction that the spectrum gives.
func (s *ClassificationSample) Cosine(weights mat.Vector) (float64, error) {
	c1, c2, _, err := s.layout.split(weights)
	if err != nil {
		return 0, err
	}
	if c1 == 0 && c2 == 0 {
		return 0, errZeroWeights
	}
	return c1 / math.Hypot(c1, c2), nil
}

var errZeroWeights = fmt.Errorf("%w: the weights are all zero, so they have no direction; fit them first", ErrArgument)

// A layout is a model on p coordinates.
type layout struct {
	law                   law
	link                  margin.Link
	variances, deviations []float64
	direction             []float64 // the unit vector along √Λ·θ*
}

// startSample checks a request for a sample that takes the given bytes.
func (m ClassificationModel) startSample(n, p int, src rand.Source, bytes float64) (layout, *rand.Rand, error) {
	rng, err := startDrawing(n, p, "p", src, bytes+floatBytes(4, p))
	if err != nil {
		return layout{}, nil, err
	}
	_, atoms, err := m.prepare()
	law, lawErr := resolveLaw(m.Law)
	if err := cmp.Or(err, lawErr); err != nil {
		return layout{}, nil, err
	}
	l := layout{law, m.link(), make([]float64, p), make([]float64, p), make([]float64, p)}
	at, through := 0, atoms[0].Mass
	for j := range p {
		for ; through < (float64(j)+0.5)/float64(p) && at+1 < len(atoms); at++ {
			through += atoms[at+1].Mass
		}
		l.variances[j], l.deviations[j], l.direction[j] = atoms[at].Variance, math.Sqrt(atoms[at].Variance), atoms[at].Signal
	}
	length := floats.Norm(l.direction, 2)
	if length == 0 {
		return layout{}, nil, fmt.Errorf("%w: none of the %d coordinates falls to an atom with a signal; raise p", ErrArgument, p)
	}
	floats.Scale(1/length, l.direction)
	return l, rng, nil
}

// label draws the label of a row whose standardised score is z.
func (l layout) label(rng *rand.Rand, z float64) (float64, error) {
	p := l.link.F(l.link.Rho * z)
	if !(0 <= p && p <= 1) {
		return 0, margin.BadLink(l.link.Rho*z, p)
	}
	if rng.Float64() < p {
		return 1, nil
	}
	return -1, nil
}

// split returns the parts of √Λ·θ along the signal and across it, in some unit.
func (l layout) split(weights mat.Vector) (along, across, unit float64, err error) {
	if l.direction == nil {
		return 0, 0, 0, errZeroValue
	}
	u, err := readVectorOf("weights", weights, len(l.direction))
	if err != nil {
		return 0, 0, 0, err
	}
	unit = normalise(u)
	simd.Multiply(u, u, l.deviations)
	unit *= normalise(u)
	along, across = l.takeSignal(u)
	return along, across, unit, nil
}

// takeSignal removes u's part along the signal, and returns both parts' sizes.
func (l layout) takeSignal(u []float64) (along, across float64) {
	along = simd.Dot(u, l.direction)
	simd.Axpy(u, l.direction, -along)
	return along, math.Sqrt(simd.Dot(u, u))
}
