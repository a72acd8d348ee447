package isometry

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/sample"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Proof pairs a Lemma with the orthonormal polynomials of a distribution of the coordinates.
type Proof struct {
	lemma  Lemma
	family *poly.Family
}

// Under returns the Proof for a law. It finds enough polynomials to compute the mean of a product of the
// given number of features, called factors.
func (l Lemma) Under(law sample.Law, factors int) (Proof, error) {
	if l.coef == nil {
		return Proof{}, errs.ErrZeroValue
	}
	if law.Moment == nil {
		return Proof{}, fmt.Errorf("%w: %s does not give the moments of independent coordinates; "+
			"use GaussianLaw, or a CoordinateLaw with a Moment", errs.ErrArgument, law.Name)
	}
	degree, most := l.degree(), poly.MaxDegree/(factors/2)
	if degree > most {
		return Proof{}, fmt.Errorf("%w: the degree is %d, but this result can be computed accurately from moments "+
			"only to degree %d; lower the degree", errs.ErrArgument, degree, most)
	}
	moments := []float64{1}
	for k := 1; k <= factors*degree; k++ {
		moments = append(moments, law.Moment(k))
		if !input.IsFinite(moments[k]) {
			return Proof{}, fmt.Errorf("%w: %s has no moment of order %d, and degree %d needs moments to order %d "+
				"here; lower the degree, or use lighter tails", errs.ErrArgument, law.Name, k, degree, factors*degree)
		}
	}
	family, ok := poly.Orthonormal(moments, factors/2*degree)
	if !ok {
		return Proof{}, fmt.Errorf("%w: no law has the moments %v; correct %s.Moment",
			errs.ErrArgument, moments[1:], law.Name)
	}
	return Proof{lemma: l, family: family}, nil
}

// Polynomials returns the coefficients of q₀ to q_ι, for a Proof of two factors.
func (p Proof) Polynomials() *mat.TriDense {
	return mat.NewTriDense(len(p.lemma.coef), mat.Lower, p.family.Coef.Data)
}

// Psi returns Ψ, which is Φ with orthonormal polynomials in place of the powers of each coordinate.
func (p Proof) Psi(ctx context.Context) (*mat.Dense, error) {
	return p.lemma.featureMatrix(ctx, "Ψ", p.family)
}

// Lambda returns the upper triangular matrix Λ with Φ = ΨΛ.
func (p Proof) Lambda(ctx context.Context) (*mat.TriDense, error) {
	features := p.lemma.features()
	basis, err := p.lemma.startChange(ctx, par.MatrixBytes(features, features))
	if err != nil {
		return nil, err
	}
	entries, err := basis.Change(ctx, p.family.Powers)
	if err != nil {
		return nil, err
	}
	lambda := mat.NewTriDense(features, mat.Upper, nil)
	for _, e := range entries {
		lambda.SetTri(e.Row, e.Col, e.Value)
	}
	return lambda, nil
}

// LambdaNorms returns the operator norms of Λ and Λ⁻¹.
func (p Proof) LambdaNorms(ctx context.Context) (norm, inverse float64, err error) {
	basis, err := p.lemma.startChange(ctx, par.MatrixBytes(p.lemma.features(), 4))
	if err != nil {
		return 0, 0, err
	}
	norm, err = changeNorm(ctx, basis, p.family.Powers)
	if err != nil {
		return 0, 0, err
	}
	inverse, err = changeNorm(ctx, basis, p.family.Coef)
	return norm, inverse, err
}

// startChange claims the memory for a change of basis, plus the given bytes, and returns the basis.
func (l Lemma) startChange(ctx context.Context, bytes float64) (*poly.Basis, error) {
	if err := l.claim(ctx, "Λ", bytes+poly.ChangeBytes(l.x.Cols, l.degree())); err != nil {
		return nil, err
	}
	if i := slices.Index(l.coef, 0); i >= 0 {
		return nil, fmt.Errorf("%w: the kernel's Coefficient(%d) is zero, so there is no invertible Λ; "+
			"use one whose terms are all positive, such as NTK{Bias: true}", errs.ErrArgument, i)
	}
	return poly.NewBasis(l.x.Cols, l.coef), nil
}

func changeNorm(ctx context.Context, basis *poly.Basis, lower tile.Dense) (float64, error) {
	entries, err := basis.Change(ctx, lower)
	if err != nil {
		return 0, err
	}
	image := make([]float64, len(basis.Weights))
	square, err := chol.LargestEigenvalue(ctx, len(image), func(v []float64) error {
		clear(image)
		for _, e := range entries {
			image[e.Row] += e.Value * v[e.Col]
		}
		clear(v)
		for _, e := range entries {
			v[e.Col] += e.Value * image[e.Row]
		}
		return nil
	})
	return math.Sqrt(square), err
}

// SmallBall returns the fraction of the rows with f² ≥ level·E[f²], where f = Ψ·direction, and the
// Paley–Zygmund lower bound on that probability. It needs a Proof of four factors.
func (p Proof) SmallBall(ctx context.Context, direction mat.Vector, level float64) (share, bound float64, err error) {
	l := p.lemma
	vectors := par.MatrixBytes(l.features(), 3)
	if err := l.claim(ctx, "a direction", vectors); err != nil {
		return 0, 0, err
	}
	u, err := input.VectorOf("direction", direction, l.features())
	if err != nil {
		return 0, 0, err
	}
	basis := poly.NewBasis(l.x.Cols, l.coef)
	simd.Normalise(u)
	coef := floats.MulTo(make([]float64, len(u)), u, basis.Weights)
	unit := simd.Normalise(coef)
	second, fourth, err := basis.Moments(ctx, p.family, coef, vectors+featureBytes(l.x.Rows, l.x.Cols, len(u)))
	if err != nil {
		return 0, 0, err
	}
	if second == 0 {
		return 0, 0, fmt.Errorf("%w: the direction gives the zero function; choose another", errs.ErrArgument)
	}
	values, outside := make([]float64, featureBatch(len(u))), 0
	err = l.eachBatch(ctx, basis, p.family, func(_ int, features tile.Dense) error {
		for _, f := range tile.MulVecT(ctx, values, features, u) {
			if math.Abs(f/unit) >= math.Sqrt(level*second) {
				outside++
			}
		}
		return nil
	})
	return float64(outside) / float64(l.x.Rows), math.Pow((1-level)*second, 2) / fourth, err
}

// ThirdMomentShare returns the share of triples of distinct columns of Ψ whose
// product has a non-zero mean, for a Proof of three factors.
func (p Proof) ThirdMomentShare() float64 {
	return p.family.ThirdMomentShare(p.lemma.x.Cols, p.lemma.degree())
}
