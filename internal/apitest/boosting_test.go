package apitest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var stepRules = []minnorm.StepRule{minnorm.EdgeStep, minnorm.AdaBoostStep, minnorm.FixedStep}

func boosted(x mat.Matrix, y mat.Vector, o *minnorm.BoostOptions, done func(*minnorm.Boost) bool) *minnorm.Boost {
	b := must(minnorm.NewBoost(x, y, o))
	return must(b, b.Run(ctx, done))
}

// Each round is checked against the plain algorithm, from the weights before it.
func TestBoostFollowsThePlainAlgorithm(t *testing.T) {
	rng := seeded(1)
	x, y := generate(40, 130, func(_, j int) float64 { return rng.NormFloat64() * float64(1+j%3) }), randomLabels(1, 40)
	for j := range 30 { // equal and opposite columns, which must lose to the first
		x.SetCol(100+j, entries(scaled(float64(2*(j%2)-1), x.ColView(3*j+2))))
	}
	z := signed(x, y)
	largest := max(mat.Max(x), -mat.Min(x))
	for _, rule := range stepRules {
		shrinkage := []float64{1, 0.5, 0.01}[rule]
		want, bound := mat.NewVecDense(130, nil), math.Inf(1)
		boosted(x, y, &minnorm.BoostOptions{Rule: rule, Shrinkage: shrinkage}, func(b *minnorm.Boost) bool {
			theta := b.Weights()
			wantMatrix(t, fmt.Sprint("θ under rule ", rule, " at round ", b.Rounds()), theta, want, 1e-12)
			values := entries(product(z, theta))
			eta := generate(40, 1, func(i, _ int) float64 { return math.Exp(-values[i]) })
			wantNear(t, "the loss", b.Loss()/(mat.Sum(eta)/40), 1, 1e-11)
			wantNear(t, "the errors",
				float64(b.TrainingErrors()), float64(floats.Count(func(v float64) bool { return v <= 0 }, values)), 0)
			wantNear(t, "the features", float64(len(b.Support())),
				float64(floats.Count(func(v float64) bool { return v != 0 }, entries(theta))), 0)
			wantNear(t, "the margin", b.Margin()*mat.Norm(theta, 1), floats.Min(values), 1e-11)
			wantNear(t, "1/bound", 1/b.MarginBound(), 1/bound, 1e-11)

			j, edge := 0, 0.0
			for column := range 130 {
				if e := floats.Dot(mat.Col(nil, column, z), entries(eta)) / mat.Sum(eta); math.Abs(e) > math.Abs(edge) {
					j, edge = column, e
				}
			}
			step := []float64{edge / largest, math.Log((largest+edge)/(largest-edge)) / 2, math.Copysign(1, edge)}[rule]
			want, bound = theta, min(bound, math.Abs(edge))
			want.SetVec(j, want.AtVec(j)+shrinkage*step/largest)
			return b.Rounds() == 1100 || t.Failed()
		})
	}
}

func TestBoostApproachesTheMinL1Classifier(t *testing.T) {
	x, y := gaussian(seeded(2), 12, 30), randomLabels(2, 12)
	best := must(minnorm.NewMinL1Classifier(ctx, x, y, nil))
	first := boosted(x, y, nil, minnorm.UntilInterpolation())
	if first.TrainingErrors() != 0 || float64(first.Rounds()) > first.RoundsToInterpolate(best.Margin()) {
		t.Errorf("%d errors after %d rounds", first.TrainingErrors(), first.Rounds())
	}
	last := math.Inf(1)
	for _, eps := range []float64{0.4, 0.1, 0.025} {
		b := boosted(x, y, &minnorm.BoostOptions{Shrinkage: eps}, minnorm.UntilMargin(eps))
		if b.Margin() < (1-eps)*best.Margin() || b.MarginBound() < best.Margin() ||
			float64(b.Rounds()) > b.RoundsToMargin(best.Margin()) {
			t.Errorf("ε = %v: margin %v and bound %v after %d rounds; the best is %v",
				eps, b.Margin(), b.MarginBound(), b.Rounds(), best.Margin())
		}
		wantProbabilities(t, b.Dual())
		wantNear(t, "the dual's edge",
			floats.Norm(entries(product(signed(x, y).T(), b.Dual())), math.Inf(1)), b.MarginBound(), 1e-14)
		distance := floats.Distance(
			entries(scaled(1/mat.Norm(b.Weights(), 1), b.Weights())), entries(scaled(best.Margin(), best.Weights())), 1)
		if distance > last/2 {
			t.Errorf("ε = %v: the directions are %v apart, after %v", eps, distance, last)
		}
		last = distance
	}
}

func TestBoostNeitherOverflowsNorDrifts(t *testing.T) {
	rounds := 1_000_000
	if testing.Short() {
		rounds = 100_000
	}
	z := matrix([]float64{2, 0}, []float64{0, 1})
	b := boosted(z, ones(2), &minnorm.BoostOptions{Shrinkage: 0.1, MaxRounds: rounds}, minnorm.UntilRound(rounds))
	wantNear(t, "the margin", b.Margin(), 2.0/3, 1e-3)
	wantNear(t, "the margin of the weights",
		mat.Min(product(z, b.Weights()))/mat.Norm(b.Weights(), 1), b.Margin(), 1e-13)
	if bound := b.MarginBound(); bound < 2.0/3 || 0.9*bound > b.Margin() {
		t.Errorf("the bound is %v", bound)
	}
}

func TestBoostOnAPerfectColumn(t *testing.T) {
	rng, y := seeded(3), randomLabels(3, 20)
	x := generate(20, 6, func(int, int) float64 { return 1.9*rng.Float64() - 0.95 })
	x.SetCol(4, entries(y))
	for _, rule := range stepRules {
		for _, size := range []float64{1, 1e-200, 1e200} {
			b := boosted(scaled(size, x), y, &minnorm.BoostOptions{Rule: rule}, minnorm.UntilRound(2000))
			wantNear(t, "the margin", b.Margin()/size, 1, 1024*0x1p-52) // the rounds between fresh sums
			if weight := b.Weights().AtVec(4); !(weight > 0 && weight < math.Inf(1)) || len(b.Support()) != 1 {
				t.Errorf("rule %d: θ is %v", rule, entries(b.Weights()))
			}
		}
	}
}

func TestBoostOnInseparableData(t *testing.T) {
	b := must(minnorm.NewBoost(gaussian(seeded(4), 40, 3), randomLabels(4, 40), &minnorm.BoostOptions{MaxRounds: 3000}))
	for runs := 1; runs <= 2; runs++ {
		wantError(t, b.Run(ctx, minnorm.UntilInterpolation()), minnorm.ErrNoConvergence, "bound", "MaxRounds")
		if b.Rounds() != 3000*runs || b.MarginBound() > 1e-6 || b.TrainingErrors() == 0 || !(b.Margin() <= 0) {
			t.Errorf("after %d rounds, the margin is %v and its bound %v", b.Rounds(), b.Margin(), b.MarginBound())
		}
	}
}

// One column gets two labels of three right. AdaBoost's first step is the best, ½·log 2, and leaves no edge.
func TestBoostWhenNoEdgeIsLeft(t *testing.T) {
	b := must(minnorm.NewBoost(mat.NewDense(40, 3, nil), randomLabels(4, 40), nil))
	wantError(t, b.Run(ctx, minnorm.UntilRound(100)), minnorm.ErrNotSeparable, "edge of zero")

	b = must(minnorm.NewBoost(vector(1, 1, 1), vector(1, 1, -1), &minnorm.BoostOptions{Rule: minnorm.AdaBoostStep}))
	wantError(t, b.Run(ctx, minnorm.UntilInterpolation()), minnorm.ErrNotSeparable, "edge of zero")
	wantNear(t, "the weight", b.Weights().AtVec(0), math.Ln2/2, 1e-14)
	if b.Rounds() > 10 {
		t.Errorf("it took %d rounds to stop", b.Rounds())
	}
	if err := b.Run(ctx, minnorm.UntilRound(500)); err != nil || b.Rounds() != 500 {
		t.Errorf("asked for 500 rounds, got %d and %v", b.Rounds(), err)
	}
}

func TestBoostResumesWhereItStopped(t *testing.T) {
	x, y := gaussian(seeded(5), 30, 50), randomLabels(5, 30)
	b := must(minnorm.NewBoost(x, y, nil))
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	err := b.Run(cancellable, func(b *minnorm.Boost) bool {
		if b.Rounds() == 77 {
			cancel()
		}
		return false
	})
	if !errors.Is(err, context.Canceled) || b.Rounds() != 77 {
		t.Errorf("stopped at round %d with %v", b.Rounds(), err)
	}
	wantMatrix(t, "θ", must(b, b.Run(ctx, minnorm.UntilRound(300))).Weights(),
		boosted(x, y, nil, minnorm.UntilRound(300)).Weights(), 0)
}

func TestBadBoostOptions(t *testing.T) {
	x := vector(1, -1)
	wantError(t, errorOf(minnorm.NewBoost(x, x, &minnorm.BoostOptions{Rule: 3})), minnorm.ErrArgument, "Rule")
	wantError(t, errorOf(minnorm.NewBoost(x, x, &minnorm.BoostOptions{Shrinkage: -1})),
		minnorm.ErrArgument, "Shrinkage")
	wantError(t, errorOf(minnorm.NewBoost(x, x, &minnorm.BoostOptions{Shrinkage: math.NaN()})),
		minnorm.ErrNotFinite, "Shrinkage")
	wantError(t, errorOf(minnorm.NewBoost(x, x, &minnorm.BoostOptions{MaxRounds: -1})),
		minnorm.ErrArgument, "MaxRounds")
	wantError(t, must(minnorm.NewBoost(x, x, nil)).Run(ctx, nil), minnorm.ErrArgument, "done")
}
