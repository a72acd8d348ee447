package faults

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// uniform returns an n×d matrix of uniform draws from [0, width).
func uniform(seed uint64, n, d int, width float64) *mat.Dense {
	rng := rand.New(rand.NewPCG(seed, 1))
	return table(n, d, func(int, int) float64 { return width * rng.Float64() })
}

// floatGram returns the matrix of k over the rows of x.
func floatGram(k minnorm.Kernel, x *mat.Dense) *mat.Dense {
	n, _ := x.Dims()
	return table(n, n, func(i, j int) float64 { return k.Eval(x.RawRowView(i), x.RawRowView(j)) })
}

// rareLabels returns n labels, of which one in every so many is +1.
func rareLabels(n, every int) *mat.VecDense {
	return perRow(mat.NewDense(n, 1, nil), func(i int, _ []float64) float64 { return sign(0.5 - float64(i%every)) })
}

// binaryRows returns rows of zeros and ones, with noisy labels from the first three columns.
func binaryRows(seed uint64, n, d int) (*mat.Dense, *mat.VecDense) {
	x, noise := uniform(seed, n, d, 1), normal(seed, n, 1, 0.7)
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(v) }, x)
	return x, perRow(x, func(i int, r []float64) float64 { return sign(r[0] + r[1] - r[2] - 0.5 + noise.At(i, 0)) })
}

// checkSoftMargin fits a classifier with a Cost, and says what is wrong with it. The fit is
// optimal if Dual is feasible and its objective meets that of the coefficients.
func checkSoftMargin(
	ctx context.Context, k minnorm.Kernel, x *mat.Dense, y *mat.VecDense, o *minnorm.MarginOptions,
) error {
	c, err := minnorm.NewKernelClassifier(ctx, k, x, y, o)
	if err != nil {
		return err
	}
	g := x
	if _, given := k.(minnorm.PrecomputedKernel); !given {
		g = floatGram(k, x)
	}
	a, alpha := c.Coefficients(), c.Dual()
	balanced := math.Abs(mat.Dot(alpha, y)) <= 1e-8*mat.Sum(alpha)
	if mat.Min(alpha) < 0 || mat.Max(alpha) > o.Cost || o.Intercept && !balanced {
		return fmt.Errorf("the dual runs from %g to %g, and Σαy is %g", mat.Min(alpha), mat.Max(alpha), mat.Dot(alpha, y))
	}
	decision, err := c.Decision(ctx, x)
	if err != nil {
		return err
	}
	primal := mat.Inner(a, g, a) / 2
	for i := range y.Len() {
		f := mat.Dot(g.RowView(i), a) + c.Intercept()
		if !(math.Abs(decision.AtVec(i)-f) <= 1e-6) {
			return fmt.Errorf("row %d has a Decision of %v, but the coefficients give %v", i, decision.AtVec(i), f)
		}
		primal += o.Cost * max(1-y.AtVec(i)*f, 0)
	}
	var signed mat.VecDense
	signed.MulElemVec(alpha, y)
	if dual := mat.Sum(alpha) - mat.Inner(&signed, g, &signed)/2; !(math.Abs(1-dual/primal) <= 1e-6) {
		return fmt.Errorf("the objective is %.9g, and the dual proves only %.9g", primal, dual)
	}
	return nil
}

// forEachSeed demands that check pass on each of the first seeds.
func forEachSeed(t *testing.T, seeds uint64, check func(seed uint64) error) {
	t.Helper()
	for seed := range seeds {
		if err := check(seed); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// wantStopAtZeroEdge is for labels on which every column has an edge of exactly zero
// from the start. No round can then move a weight, so Run must say so and stop.
func wantStopAtZeroEdge(
	t *testing.T, x mat.Matrix, y mat.Vector, rule minnorm.StepRule, done func(*minnorm.Boost) bool,
) {
	t.Helper()
	b, err := minnorm.NewBoost(x, y, &minnorm.BoostOptions{Rule: rule, MaxRounds: 20000})
	if err != nil {
		t.Fatal(err)
	}
	err = b.Run(t.Context(), done)
	if !errors.Is(err, minnorm.ErrNotSeparable) && !errors.Is(err, minnorm.ErrNoConvergence) {
		t.Errorf("rule %d: got %v; want ErrNotSeparable or ErrNoConvergence", rule, err)
	}
	if b.Rounds() > 10 || len(b.Support()) > 0 {
		t.Errorf("rule %d: %d rounds at an edge of %v, with %d columns in use",
			rule, b.Rounds(), b.MarginBound(), len(b.Support()))
	}
}

// Must answer. A soft margin always has an optimum, also where one row in twenty is
// of the rare class. The primal and dual objectives must meet.
func TestSoftMarginWithARareClass(t *testing.T) {
	forEachSeed(t, 12, func(seed uint64) error {
		o := &minnorm.MarginOptions{Cost: 1, Intercept: true}
		return checkSoftMargin(t.Context(), minnorm.GaussianKernel{}, normal(seed, 160, 1, 1), rareLabels(160, 20), o)
	})
}

// Must answer. Rows of zeros and ones repeat, with either label, but the problem is
// small and well scaled. The primal and dual objectives must meet.
func TestLargeCostOnBinaryRows(t *testing.T) {
	forEachSeed(t, 8, func(seed uint64) error {
		x, y := binaryRows(seed, 100, 6)
		return checkSoftMargin(t.Context(), minnorm.LinearKernel{}, x, y, &minnorm.MarginOptions{Cost: 1000})
	})
}

// Each stump gets two of the four labels of XOR right, so boosting has nothing to do.
func TestBoostStopsOnXOR(t *testing.T) {
	stumps, err := minnorm.NewStumps(t.Context(), mat.NewDense(4, 2, []float64{0, 0, 0, 1, 1, 0, 1, 1}))
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range []minnorm.StepRule{minnorm.EdgeStep, minnorm.AdaBoostStep} {
		wantStopAtZeroEdge(t, stumps, vector(-1, 1, 1, -1), rule, minnorm.UntilInterpolation())
	}
}

// Must answer. An infinite Cost is the hard margin. The nearest rows of the two classes
// are (3, 2) and (1, 0), whose bisector is θ = (½, ½) with b = −3/2.
func TestInfiniteCostIsTheHardMargin(t *testing.T) {
	x, y := mat.NewDense(5, 2, []float64{3, 2, 5, 3, 2, 6, 1, 0, -1, 1}), vector(1, 1, 1, -1, -1)
	o := &minnorm.MarginOptions{Cost: math.Inf(1), Intercept: true}
	c, err := minnorm.NewMinL2Classifier(t.Context(), x, y, o)
	if err != nil {
		t.Fatal(err)
	}
	got := vector(c.Weights().AtVec(0), c.Weights().AtVec(1), c.Intercept(), c.Margin())
	if want := vector(0.5, 0.5, -1.5, math.Sqrt2); !(distance(got, want) <= 1e-8) {
		t.Errorf("θ, b and Margin are %v; want %v", got.RawVector().Data, want.RawVector().Data)
	}
	_, err = minnorm.NewMinL2Classifier(t.Context(), column(0, 1, 2), vector(1, -1, 1), o)
	if !errors.Is(err, minnorm.ErrNotSeparable) {
		t.Errorf("got %v on labels that no line separates; want ErrNotSeparable", err)
	}
}

// The kernel's values reach 1e27. The rows at 4 cost twice their three pairs, and the others next to nothing.
func TestContradictoryRowsUnderAHugeKernel(t *testing.T) {
	x := column(4, 5, 4, 4, 3, 6, 4, 4, 5, 4, 4, 3, 5)
	y := vector(1, 1, 1, -1, -1, 1, 1, -1, 1, -1, -1, -1, 1)
	k := minnorm.ExpKernel{Scale: 1.75}
	c, err := minnorm.NewKernelClassifier(t.Context(), k, x, y, &minnorm.MarginOptions{Cost: 1})
	if err != nil {
		t.Fatal(err)
	}
	values, square := classifierValues(c, k, x)
	hinges, err := problem{labels: y}.hinges(values, c.Dual(), 1, 0)
	if err != nil || !(math.Abs(square/2+hinges-6) <= 1e-6) {
		t.Errorf("the objective is %v, want 6; %v", square/2+hinges, err)
	}
}
