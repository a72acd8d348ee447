package apitest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

var (
	firstCoordinate = minnorm.RegressionModel{Law: sphere, Target: minnorm.Monomials{0, 1}, Noise: 1}
	gentleExp       = minnorm.ExpKernel{Scale: 0.1}
)

// The values are from an independent implementation in NumPy.
func TestPredictionsMatchTheReference(t *testing.T) {
	for d, want := range map[int64][4]float64{
		13: {1.862, 1.862, .1689, .1689}, 16: {3.785, 3.785, .1862, .1862}, 26: {.930, .930, .3514, .3515},
		43:  {2.498, 2.498, .4161, .4168},
		150: {.2625, .2625, .1730, .1888}, 1000: {1.746, 1.859, .2195, .626}, 2000: {.716, 1.223, .1372, .786},
	} {
		exp := must(minnorm.PredictRisk(gentleExp, firstCoordinate, 1000, d, 0))
		ntk := must(minnorm.PredictRisk(minnorm.NTK{}, firstCoordinate, 1000, d, 0))
		for i, got := range []float64{exp.NoiseGain, exp.Total, ntk.NoiseGain, ntk.Total} {
			wantNear(t, fmt.Sprint("column ", i, " at d = ", d), got, want[i], 1e-3*want[i])
		}
	}
	wantNear(t, "V with a tiny ridge",
		must(minnorm.PredictRisk(gentleExp, firstCoordinate, 1000, 5, 1e-8)).NoiseGain, 0.232, 5e-4)
	wantNear(t, "V where the tail is below rounding",
		must(minnorm.PredictRisk(gentleExp, firstCoordinate, 1e6, 10, 0)).NoiseGain, 6.80, 5e-3)
}

func TestPredictionsOverTheWholeRange(t *testing.T) {
	for _, k := range spectralKernels {
		for _, m := range []minnorm.RegressionModel{
			firstCoordinate, {Law: cube, Target: minnorm.Monomials{1, 1, 1, 1}},
		} {
			for i, d := range []int64{3, 8, 40, 1000, 1e9} {
				for _, n := range []int64{1, 5000, 1e12} {
					ridge := []float64{0, 0, 1e-3}[(int(n%7)+i)%3]
					r, err := minnorm.PredictRisk(k, m, n, d, ridge)
					// The rows crowd the smallest sphere, and 1e12 of them are about as many as 2⁴⁰ vertices.
					crowded := m.Law == sphere && d == 3 && n > 1 || m.Law == cube && d == 40 && n == 1e12
					if errors.Is(err, minnorm.ErrTooLarge) && crowded {
						continue
					}
					if err != nil || !(r.Bias >= 0 && r.NoiseGain >= 0 && r.Total < 1e13) {
						t.Errorf("%#v, %T, n = %d, d = %d, ridge %v: %+v, %v", k, m.Law, n, d, ridge, r, err)
					}
				}
			}
		}
	}
}

// For a linear kernel the equations are those of Hastie and others, in closed form.
func TestLinearPredictionsAgree(t *testing.T) {
	for _, c := range []struct{ n, bias, gain float64 }{{30, 0.7, 30.0 / 70}, {99, 0.01, 99}, {400, 0, 100.0 / 300}} {
		theta := mat.NewVecDense(100, nil)
		theta.SetVec(7, 0.5)
		for _, r := range []minnorm.Risk{
			must(minnorm.PredictRisk(minnorm.LinearKernel{}, firstCoordinate, int64(c.n), 100, 0)),
			must(minnorm.PredictLinearRisk(scaled(4, ones(100)).ColView(0), theta, 1, int64(c.n), 0)),
		} {
			wantMatrix(t, "the risk",
				vector(r.Bias, r.NoiseGain, r.Total), vector(c.bias, c.gain, c.bias+c.gain), 1e-12)
		}
	}
	if r := must(minnorm.PredictLinearRisk(ones(5), ones(5), 0, 5, 0)); !math.IsInf(r.NoiseGain, 1) || r.Total != 0 {
		t.Errorf("at n = p with no noise, the risk is %+v", r)
	}
	// At the peak, V = √(m₁/rest) to first order, however small the rest is.
	peak := must(minnorm.PredictRisk(minnorm.LinearKernel{}, firstCoordinate, 100, 100, 1e-40)).NoiseGain
	wantNear(t, "V at the peak", peak/1e20, 0.5, 1e-9)
}

func TestRatesAndBounds(t *testing.T) {
	for alpha := 0.01; alpha <= 1; alpha += 0.0137 {
		degree := math.Floor(1 / alpha)
		wantNear(t, "β", minnorm.RateExponent(alpha), min((degree+1)*alpha-1, 1-degree*alpha), 1e-15)
	}
	for degree := 1; degree < 5; degree++ {
		peak, valley := minnorm.RateTurns(degree)
		wantMatrix(t, "β at the turns",
			vector(minnorm.RateExponent(peak), minnorm.RateExponent(valley)), vector(0, 1/float64(2*degree+1)), 1e-15)
	}
	if !math.IsNaN(minnorm.RateExponent(0)) || !math.IsNaN(minnorm.RateExponent(1.5)) {
		t.Error("a rate outside the theorem is a number")
	}
	b := must(minnorm.BoundRisk(2000, 10))
	wantMatrix(t, "the bound",
		vector(float64(b.Degree), b.InnerProduct, b.Cosine), vector(3, math.Ln10/2+0.2, 0.5+0.2*math.Ln10), 1e-15)
	if must(minnorm.BoundRisk(1e18, 1e6)).Degree != 3 || must(minnorm.BoundRisk(1e18-1, 1e6)).Degree != 2 ||
		must(minnorm.BoundRisk(math.MaxInt64, 2)).Degree != 62 {
		t.Error("the degree is wrong at a border")
	}
}

func TestTurnsAreThoseOfAFullScan(t *testing.T) {
	const n = 150
	var want []int64
	risk := []float64{}
	for d := int64(3); d <= 4*n; d++ {
		r, err := minnorm.PredictRisk(gentleExp, firstCoordinate, n, d, 0)
		if d < 10 && errors.Is(err, minnorm.ErrTooLarge) {
			r.Total, err = math.NaN(), nil
		}
		risk = append(risk, must(r, err).Total)
		i := len(risk) - 2
		if i > 0 && !math.IsNaN(risk[i-1]+risk[i]+risk[i+1]) && (risk[i] > risk[i-1]) == (risk[i] > risk[i+1]) {
			want = append(want, d-1)
		}
	}
	turns := must(minnorm.RiskTurns(ctx, gentleExp, firstCoordinate, n, 0))
	if len(turns) != len(want) || len(want) < 4 {
		t.Fatalf("got %v, want turns at %v", turns, want)
	}
	for i, turn := range turns {
		if turn.D != want[i] || turn.Peak != (risk[turn.D-3] > risk[turn.D-2]) || turn.Risk.Total != risk[turn.D-3] {
			t.Errorf("got %+v, want a turn at %d", turn, want[i])
		}
	}
}

// From d = 200 on, this Gram matrix is the identity, and the risk is flat.
func TestRoundingMakesNoTurn(t *testing.T) {
	turns := must(minnorm.RiskTurns(ctx, minnorm.GaussianKernel{Gamma: 0.1}, firstCoordinate, 1000, 0))
	if len(turns) == 0 || turns[len(turns)-1].D > 50 {
		t.Errorf("got %v", turns)
	}
}

func TestExtremeRidges(t *testing.T) {
	for ridge, want := range map[float64]minnorm.Risk{
		math.MaxFloat64: {Bias: 1.5}, math.SmallestNonzeroFloat64: {NoiseGain: 0.25},
	} {
		got := must(minnorm.PredictLinearRisk(vector(1, 0.5), ones(2), 0, 10, ridge))
		wantMatrix(t, "the risk", vector(got.Bias, got.NoiseGain), vector(want.Bias, want.NoiseGain), 1e-15)
	}
}

func TestLawsHaveTheirMoments(t *testing.T) {
	const n, d = 20_000, 5
	for _, c := range []struct {
		law    minnorm.Law
		fourth float64
	}{{nil, 3}, {minnorm.UniformLaw{}, 1.8}, {cube, 1}, {minnorm.StudentLaw{Nu: 10}, 4}, {sphere, 3.0 * d / (d + 2)}} {
		model := minnorm.RegressionModel{Law: c.law, Target: minnorm.Monomials{1, 0, 2}, Noise: 3}
		s := must(model.Sample(n, d, seeded(1)))
		for power, want := range []float64{1, 0, 1, 0, c.fourth} {
			values := flat(generate(n, d, func(i, j int) float64 { return math.Pow(s.X.At(i, j), float64(power)) }))
			mean, deviation := stat.MeanStdDev(values, nil)
			wantNear(t, fmt.Sprintf("moment %d of %T", power, c.law), mean, want, 4*deviation/math.Sqrt(n*d))
		}
		wantMatrix(t, "the truth",
			s.Truth, generate(n, 1, func(i, _ int) float64 { return 1 + 2*s.X.At(i, 0)*s.X.At(i, 1) }), 1e-15)
		s.Y.SubVec(s.Y, s.Truth)
		wantNear(t, "the noise", stat.StdDev(entries(s.Y), nil), 3, 4*3/math.Sqrt(2*n))
	}
}

func TestMeasuredRiskMatchesDenseAlgebra(t *testing.T) {
	k, m := minnorm.LaplaceKernel{}, minnorm.RegressionModel{Target: minnorm.Tilt{0.3, 0.1}, Noise: 2}
	train, test := must(m.Sample(30, 4, seeded(1))), must(m.Sample(11, 4, seeded(2)))
	var weights, miss mat.Dense
	if err := weights.Solve(pairwise(k.Eval, train.X, train.X), pairwise(k.Eval, train.X, test.X)); err != nil {
		t.Fatal(err)
	}
	miss.Sub(product(weights.T(), train.Truth), test.Truth)
	bias, gain := math.Pow(mat.Norm(&miss, 2), 2)/11, math.Pow(mat.Norm(&weights, 2), 2)/11
	r := must(minnorm.MeasureRisk(smallTiles, k, m, train.X, opaque{test.X}, nil))
	wantMatrix(t, "the risk", vector(r.Bias, r.NoiseGain, r.Total), vector(bias, gain, bias+4*gain), 1e-12)
	wantError(t, errorOf(minnorm.MeasureRisk(ctx, minnorm.LinearKernel{}, m, train.X, test.X, nil)),
		minnorm.ErrNotInterpolable, "rank 4 of 30")
	wantError(t, errorOf(minnorm.MeasureRisk(ctx, k, m, train.X, train.Y, nil)), minnorm.ErrShape, "test")
}

func TestRegressionTheoryRefusesBadInput(t *testing.T) {
	predict := func(k minnorm.Kernel, m minnorm.RegressionModel) error {
		return errorOf(minnorm.PredictRisk(k, m, 100, 3, 0))
	}
	sample := func(m minnorm.RegressionModel) error { return errorOf(m.Sample(3, 3, seeded(1))) }
	broken := minnorm.TargetFunc(func([]float64) float64 { return math.Inf(1) })
	for _, law := range []minnorm.Law{nil, minnorm.UniformLaw{}, minnorm.StudentLaw{Nu: 5}} {
		wantError(t, predict(gentleExp, minnorm.RegressionModel{Law: law}),
			minnorm.ErrArgument, "10 columns", "MeasureRisk")
		wantError(t, errorOf(minnorm.NewKernelSpectrum(gentleExp, law, 20)),
			minnorm.ErrArgument, "nearest", "SphereLaw")
	}
	wantError(t, predict(nil, firstCoordinate), minnorm.ErrArgument, "nil")
	wantError(t, predict(embedding{}, firstCoordinate), minnorm.ErrArgument, "SeriesKernel")
	wantError(t, predict(minnorm.DeepNTK{Depth: 101}, firstCoordinate), minnorm.ErrArgument, "at most 100")
	wantError(t, predict(minnorm.ExpKernel{Scale: 800}, firstCoordinate), minnorm.ErrNotFinite)
	wantError(t, predict(minnorm.PolynomialKernel{Coef: []float64{1, -1}}, firstCoordinate),
		minnorm.ErrNotPositiveSemidefinite, "degree 1")
	wantError(t, predict(gentleExp, minnorm.RegressionModel{Law: cube, Target: broken}),
		minnorm.ErrArgument, "Monomials")
	wantError(t, predict(gentleExp, minnorm.RegressionModel{Law: cube, Target: minnorm.Monomials{4: 1}}),
		minnorm.ErrShape, "4 columns")
	wantError(t, errorOf(minnorm.PredictRisk(minnorm.NTK{}, firstCoordinate, 1e6, 3, 0)),
		minnorm.ErrTooLarge, "degree 1000")
	wantError(t, errorOf(minnorm.PredictRisk(gentleExp, firstCoordinate, 0, 3, 0)), minnorm.ErrArgument, "n is 0")
	wantError(t, errorOf(minnorm.PredictRisk(gentleExp, firstCoordinate, 9, 2, 0)), minnorm.ErrArgument, "d is 2")
	wantError(t, errorOf(minnorm.PredictRisk(gentleExp, firstCoordinate, 9, 3, -1)), minnorm.ErrArgument, "ridge")
	wantError(t, errorOf(minnorm.BoundRisk(3, 4)), minnorm.ErrArgument)
	wantError(t, errorOf(minnorm.ImplicitRidge(minnorm.PolynomialKernel{Coef: []float64{1}}, ones(2))),
		minnorm.ErrArgument, "linear")
	wantError(t, sample(minnorm.RegressionModel{Target: broken}), minnorm.ErrNotFinite, "row 0")
	wantError(t, sample(minnorm.RegressionModel{Noise: -1}), minnorm.ErrArgument, "Noise")
	wantError(t, sample(minnorm.RegressionModel{Law: minnorm.StudentLaw{Nu: 2}}), minnorm.ErrArgument, "Nu")
	wantError(t, sample(minnorm.RegressionModel{Law: minnorm.CoordinateLaw{}}), minnorm.ErrArgument, "Draw")
	wantError(t, sample(minnorm.RegressionModel{
		Law: minnorm.CoordinateLaw{Draw: func(*rand.Rand) float64 { return math.NaN() }},
	}), minnorm.ErrNotFinite, "draw")
}
