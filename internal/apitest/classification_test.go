package apitest

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

func TestAtomsTakeCoordinatesInProportion(t *testing.T) {
	m := minnorm.ClassificationModel{Rho: 3, Spectrum: []minnorm.Atom{
		{Variance: 4, Signal: 7, Mass: 2}, {Variance: 9, Signal: 1}, {Variance: 1, Mass: 5},
		{Variance: 0.25, Signal: -7, Mass: 1},
	}}
	s := must(m.Sample(4000, 8, seeded(1)))
	wantMatrix(t, "the variances", s.Variances(), vector(4, 4, 1, 1, 1, 1, 1, 0.25), 0)
	wantMatrix(t, "θ*", s.Theta(), scaled(math.Sqrt(3), vector(0.5, 0.5, 0, 0, 0, 0, 0, -2)), 1e-15)
	for j := range 8 {
		wantNear(t, "a column's variance",
			stat.Variance(mat.Col(nil, j, s.X), nil)/s.Variances().AtVec(j), 1, 4*math.Sqrt(2.0/4000))
	}
}

func TestModelFromOwnCoefficients(t *testing.T) {
	variances, theta := vector(0.01, 3, 1, 50, 2, 2, 7), vector(4, 0, -1, 0.1, 0, 2, 2)
	s := must(must(minnorm.NewClassificationModel(nil, variances, theta)).Sample(1, 7, seeded(1)))
	wantMatrix(t, "the variances", s.Variances(), variances, 0)
	wantMatrix(t, "θ*", s.Theta(), theta, 1e-15)
	wantNear(t, "θ*'s own cosine", must(s.Cosine(scaled(1e300, theta).ColView(0))), 1, 1e-15)

	silent := must(minnorm.NewClassificationModel(nil, vector(1, 2), vector(0, 0)))
	wantNear(t, "the threshold with no signal", must(minnorm.SeparabilityThreshold(silent)), 0.5, 1e-14)
	wantError(t, errorOf(minnorm.NewClassificationModel(nil, vector(1, 0), vector(1, 1))),
		minnorm.ErrArgument, "variances[1]")
	wantError(t, errorOf(minnorm.NewClassificationModel(nil, vector(1, 1), vector(1))), minnorm.ErrShape, "theta")
}

func TestExactTestErrorMatchesATestSet(t *testing.T) {
	const n = 40_000
	weights := vector(1, 0.5, -2)
	for _, link := range []func(float64) float64{nil, minnorm.NoiselessLink, minnorm.FlippedLink(0.2), steps} {
		model := must(minnorm.NewClassificationModel(link, vector(1, 4, 0.25), vector(1, -0.2, -2)))
		s := must(model.Sample(n, 3, seeded(2)))
		for _, intercept := range []float64{0, -0.8} {
			wrong := 0.0
			for i := range n {
				if s.Y.AtVec(i)*(mat.Dot(s.X.RowView(i), weights)+intercept) < 0 {
					wrong++
				}
			}
			wantNear(t, "the test error",
				must(s.TestErrorWithIntercept(weights, intercept)), wrong/n, 4*math.Sqrt(0.25/n))
		}
	}
	// With noiseless labels, the error is the angle over π.
	s := must(minnorm.ClassificationModel{Link: minnorm.NoiselessLink, Rho: 1}.Sample(1, 3, seeded(3)))
	wantNear(t, "the test error", must(s.TestError(weights)), math.Acos(must(s.Cosine(weights)))/math.Pi, 1e-13)
	wantNear(t, "θ*'s own error", must(s.TestError(s.Theta())), 0, 1e-13)
}

func TestSamplesRefuseBadInput(t *testing.T) {
	var m minnorm.ClassificationModel
	wantError(t, errorOf(m.Sample(0, 3, seeded(1))), minnorm.ErrShape, "n is 0")
	wantError(t, errorOf(m.Sample(3, 3, nil)), minnorm.ErrArgument, "src")
	wantError(t, errorOf(m.Sample(math.MaxInt, math.MaxInt, seeded(1))), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.ClassificationModel{Spectrum: minnorm.SparseSignal(0.01)}.Sample(3, 3, seeded(1))),
		minnorm.ErrArgument, "raise p")
	s := must(m.Sample(3, 2, seeded(1)))
	wantError(t, errorOf(s.TestError(vector(1))), minnorm.ErrShape, "weights")
	wantError(t, errorOf(s.TestError(vector(0, 0))), minnorm.ErrArgument, "all zero")
	wantError(t, errorOf(s.Cosine(vector(0, math.NaN()))), minnorm.ErrNotFinite, "row 1")
	wantError(t, errorOf(new(minnorm.ClassificationSample).TestError(vector(1))), minnorm.ErrArgument, "zero value")
	wantError(t, errorOf(new(minnorm.ClassificationSample).Primary(ctx, 1)), minnorm.ErrShape)
	wantError(t, errorOf(new(minnorm.AuxiliarySample).Solve(ctx, 1)), minnorm.ErrArgument, "zero value")
}

// On one coordinate the ball is an interval, which a grid can search.
func TestMinMaxOnOneCoordinate(t *testing.T) {
	m := minnorm.ClassificationModel{Rho: 1}
	s, a := must(m.Sample(30, 1, seeded(4))), must(m.SampleAuxiliary(30, 1, seeded(4)))
	primary, auxiliary := math.Inf(1), math.Inf(1)
	for theta := -1.0; theta <= 1; theta += 1.0 / 4096 {
		square := 0.0
		for i := range 30 {
			square += math.Pow(max(0.5-s.Y.AtVec(i)*s.X.At(i, 0)*theta, 0), 2)
		}
		primary = min(primary, math.Sqrt(square))
		auxiliary = min(auxiliary, math.Sqrt(30)*must(a.Shortfall(0.5, theta, 0)).F)
	}
	wantNear(t, "ξ", must(s.Primary(ctx, 0.5)).Value, primary, 1e-6)
	wantNear(t, "ξ̂", must(a.Solve(ctx, 0.5)).Value, auxiliary, 1e-6)
}

func TestPrimaryVanishesUpToTheMargin(t *testing.T) {
	s := must(minnorm.ClassificationModel{Rho: 1}.Sample(30, 81, seeded(5)))
	edge := 9 * must(minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)).Margin()
	below, above := must(s.Primary(ctx, 0.999*edge)), must(s.Primary(ctx, 1.001*edge))
	if below.Value != 0 || above.Value-above.Gap <= 0 || above.Value > 0.001*edge {
		t.Errorf("ξ is %v just below the margin, and %v − %v just above", below.Value, above.Value, above.Gap)
	}
	wantNear(t, "‖θ‖₁", mat.Norm(above.Weights, 1), 9, 1e-12)
}

func TestAuxiliaryProblemBelowTheThreshold(t *testing.T) {
	for seed := range uint64(10) {
		a := must(minnorm.ClassificationModel{Rho: 1}.SampleAuxiliary(300, 130, seeded(seed)))
		// The value moves by at most 1/√ψ times κ.
		wantNear(t, "ξ̂ at κ = 0", must(a.Solve(ctx, 0)).Value, must(a.Solve(ctx, 1e-3)).Value, 1.53e-3)
	}
}
