package sample

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/fixedpoint"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Layout is a data model made concrete for p coordinates. Λ = diag(Variances) is the covariance of the
// rows, and θ* is the vector of true weights.
type Layout struct {
	Variances, Deviations []float64
	Direction             []float64 // the unit vector along √Λ·θ*

	Model fixedpoint.Model
	law   Law
}

// NewLayout assigns the p coordinates to the atoms, in order and in proportion to the atoms' masses.
func NewLayout(law Law, model fixedpoint.Model, atoms []fixedpoint.Atom, p int) (Layout, error) {
	l := Layout{
		Variances: make([]float64, p), Deviations: make([]float64, p), Direction: make([]float64, p),
		law: law, Model: model,
	}
	at, through := 0, atoms[0].Mass
	for j := range p {
		for ; through < (float64(j)+0.5)/float64(p) && at+1 < len(atoms); at++ {
			through += atoms[at+1].Mass
		}
		atom := atoms[at]
		l.Variances[j], l.Deviations[j], l.Direction[j] = atom.Variance, math.Sqrt(atom.Variance), atom.Signal
	}
	length := floats.Norm(l.Direction, 2)
	if length == 0 {
		return Layout{}, fmt.Errorf("%w: p = %d is so small that no coordinate is assigned to an atom with "+
			"a non-zero signal; raise p", errs.ErrArgument, p)
	}
	floats.Scale(1/length, l.Direction)
	return l, nil
}

// Draw returns n rows and their labels.
func (l Layout) Draw(rng *rand.Rand, n int) (*mat.Dense, *mat.VecDense, error) {
	x, y := tile.New[float64](n, len(l.Direction)), mat.NewVecDense(n, nil)
	for i := range n {
		row := x.Row(i)
		if err := l.law.draw(rng, row); err != nil {
			return nil, nil, err
		}
		label, shift, err := l.label(rng, simd.Dot(row, l.Direction))
		if err != nil {
			return nil, nil, err
		}
		if shift != 0 {
			simd.Axpy(row, l.Direction, shift)
		}
		y.SetVec(i, label)
		simd.Multiply(row, row, l.Deviations)
	}
	return input.Adopt(x), y, nil
}

// Auxiliary holds the random vectors that replace the data matrix in the convex Gaussian min-max theorem.
type Auxiliary struct {
	Layout
	V, Z []float64 // n draws of the label times the score, Y·Z₁, and n standard normal draws
	G    []float64 // p standard normal draws, with their component along Direction removed
}

// DrawAuxiliary draws the vectors that replace a sample of n rows.
func (l Layout) DrawAuxiliary(rng *rand.Rand, n int) (Auxiliary, error) {
	a := Auxiliary{Layout: l, V: make([]float64, n), Z: make([]float64, n), G: make([]float64, len(l.Direction))}
	drawNormal(rng, a.V)
	drawNormal(rng, a.Z)
	drawNormal(rng, a.G)
	l.TakeSignal(a.G)
	for i, score := range a.V {
		label, shift, err := l.label(rng, score)
		if err != nil {
			return Auxiliary{}, err
		}
		a.V[i] = label * (score + shift)
	}
	return a, nil
}

// label draws the label of a row whose standardised score is z. For a mixture it also returns the shift of
// the score, which is the mean of the component that it drew.
func (l Layout) label(rng *rand.Rand, z float64) (label, shift float64, err error) {
	sign := func(chanceOfPlus float64) float64 {
		if rng.Float64() < chanceOfPlus {
			return 1
		}
		return -1
	}
	if l.Model.Mixture {
		side := sign(0.5)
		return side * sign(1-l.Model.Flip), side * l.Model.Rho, nil
	}
	p := l.Model.F(l.Model.Rho * z)
	if !(0 <= p && p <= 1) {
		return 0, 0, fixedpoint.BadLink(l.Model.Rho*z, p)
	}
	return sign(p), 0, nil
}

// Theta returns θ*, which in a mixture is the mean of the positive component.
func (l Layout) Theta() []float64 {
	theta := floats.ScaleTo(make([]float64, len(l.Direction)), l.Model.Rho, l.Direction)
	if l.Model.Mixture {
		return floats.MulTo(theta, theta, l.Deviations)
	}
	return floats.DivTo(theta, theta, l.Deviations)
}

var errZeroWeights = fmt.Errorf("%w: the weights are all zero, so they have no direction; fit them first",
	errs.ErrArgument)

// TestError returns the error of sign(xᵀθ + intercept) on Gaussian rows.
func (l Layout) TestError(weights mat.Vector, intercept float64) (float64, error) {
	along, across, unit, err := l.split(weights)
	if err := cmp.Or(err, input.Finite("intercept", intercept)); err != nil {
		return 0, err
	}
	if along == 0 && across == 0 && intercept == 0 {
		return 0, errZeroWeights
	}
	if intercept != 0 {
		const certain = 1e100
		intercept = min(max(intercept/unit, -certain), certain)
	}
	return l.Model.Error(along, across, intercept)
}

// Cosine returns the cosine between the weights and θ*, in the inner product of Λ.
func (l Layout) Cosine(weights mat.Vector) (float64, error) {
	along, across, _, err := l.split(weights)
	if err != nil {
		return 0, err
	}
	if along == 0 && across == 0 {
		return 0, errZeroWeights
	}
	return along / math.Hypot(along, across), nil
}

// split returns the components of √Λ·θ along Direction and orthogonal to it, both divided by unit.
func (l Layout) split(weights mat.Vector) (along, across, unit float64, err error) {
	if l.Direction == nil {
		return 0, 0, 0, errs.ErrZeroValue
	}
	u, err := input.VectorOf("weights", weights, len(l.Direction))
	if err != nil {
		return 0, 0, 0, err
	}
	unit = simd.Normalise(u)
	simd.Multiply(u, u, l.Deviations)
	unit *= simd.Normalise(u)
	along, across = l.TakeSignal(u)
	return along, across, unit, nil
}

// TakeSignal removes from u its component along Direction. It returns that component, and the length of what
// remains.
func (l Layout) TakeSignal(u []float64) (along, across float64) {
	along = simd.Dot(u, l.Direction)
	simd.Axpy(u, l.Direction, -along)
	return along, math.Sqrt(simd.Dot(u, u))
}
