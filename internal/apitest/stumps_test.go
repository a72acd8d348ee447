package apitest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/wdbc"
)

// roughTable has Gaussian, constant, 0/1 and tied columns, one that repeats the order of
// another, and values at the ends of float64. Its last row repeats its first.
func roughTable(seed uint64, n int) *mat.Dense {
	rng := seeded(seed)
	ends := []float64{-math.MaxFloat64, -1e308, -5e-324, 0, 5e-324, 1e308, 1.5e308, math.MaxFloat64}
	x := mat.NewDense(n, 7, nil)
	for i := range n {
		z := rng.NormFloat64()
		x.SetRow(i, []float64{
			z, 7, float64(rng.IntN(2)), float64(rng.IntN(4)), -math.Exp(z), ends[rng.IntN(len(ends))],
			1.7e9 + float64(rng.IntN(1000)),
		})
	}
	x.SetRow(n-1, x.RawRowView(0))
	return x
}

// explicitStumps compares each row with each distinct value but the greatest.
func explicitStumps(x *mat.Dense) *mat.Dense {
	n, d := x.Dims()
	columns := [][]float64{entries(ones(n))}
	for j := range d {
		values := slices.Compact(slices.Sorted(slices.Values(mat.Col(nil, j, x))))
		for _, value := range values[:len(values)-1] {
			columns = append(columns, flat(generate(n, 1, func(i, _ int) float64 {
				return map[bool]float64{true: 1, false: -1}[x.At(i, j) > value]
			})))
		}
	}
	return mat.DenseCopyOf(matrix(columns...).T())
}

func TestStumpsAndEnsemblesMatchTheExplicitMatrix(t *testing.T) {
	for _, n := range []int{1, 2, 40} {
		x := roughTable(1, n)
		s, want := must(minnorm.NewStumps(ctx, opaque{x})), explicitStumps(x)
		wantMatrix(t, "the stumps", s, want, 0)
		wantMatrix(t, "their transpose", s.T(), want.T(), 0)
		_, p := s.Dims()
		weights := vector(flat(generate(p, 1, func(j, _ int) float64 { return float64((j+2)%5 - 1) }))...)
		e := must(s.Ensemble(weights))
		wantMatrix(t, "the ensemble", must(e.Decision(x)), product(want, weights), 0)
		listed := generate(n, 1, func(i, _ int) float64 {
			sum := e.Intercept()
			for _, stump := range e.Stumps() {
				if x.At(i, stump.Column) > stump.Threshold {
					sum += stump.Weight
				} else {
					sum -= stump.Weight
				}
			}
			return sum
		})
		wantMatrix(t, "its list", listed, product(want, weights), 0)
	}
}

func TestBoostingOnStumpsMatchesTheExplicitMatrix(t *testing.T) {
	x, y := roughTable(2, 60), randomLabels(2, 60)
	s, explicit := must(minnorm.NewStumps(ctx, x)), explicitStumps(x)
	for _, rule := range stepRules[:2] { // fixed steps make exact ties, which rounding breaks in a stored matrix
		o := &minnorm.BoostOptions{Rule: rule}
		got, want := boosted(s, y, o, minnorm.UntilRound(1100)), boosted(explicit, y, o, minnorm.UntilRound(1100))
		wantMatrix(t, "the dual", got.Dual(), want.Dual(), 1e-9)
		wantNear(t, "the margin", got.Margin(), want.Margin(), 1e-10)
		wantNear(t, "its bound", got.MarginBound(), want.MarginBound(), 1e-10)
		for _, rows := range []mat.Matrix{x, s, explicit} {
			wantMatrix(t, "the decisions", must(got.Decision(rows)), must(want.Decision(explicit)), 1e-9)
		}
	}
	// Under any rule, a round takes a column of the largest edge.
	z, before, eta := signed(explicit, y), mat.NewVecDense(explicit.RawMatrix().Cols, nil), scaled(1.0/60, ones(60))
	boosted(s, y, &minnorm.BoostOptions{Rule: minnorm.FixedStep, Shrinkage: 0.125}, func(b *minnorm.Boost) bool {
		if edges := product(z.T(), eta); b.Rounds() > 0 {
			before.SubVec(b.Weights(), before)
			wantNear(t, "the edge", mat.Dot(before, edges.ColView(0))/0.125, mat.Norm(edges, math.Inf(1)), 1e-13)
		}
		before, eta = b.Weights(), product(z, b.Weights())
		eta.Apply(func(_, _ int, v float64) float64 { return math.Exp(-v) }, eta)
		eta.Scale(1/mat.Sum(eta), eta)
		return b.Rounds() == 100
	})
}

func TestMinL1OnStumpsMatchesTheExplicitMatrix(t *testing.T) {
	for seed := range uint64(*smoothProblems / 2) {
		n := 3 + int(seed*37%90)
		x, y := roughTable(seed, n), randomLabels(seed, n)
		y.SetVec(1, -y.AtVec(0))
		if seed%4 == 0 { // few columns, and so seldom separable
			x = mat.DenseCopyOf(x.Slice(0, n, 1, 4))
		}
		s, explicit := must(minnorm.NewStumps(ctx, x)), explicitStumps(x)
		for _, o := range []minnorm.MarginOptions{{}, {Intercept: true}, {Cost: 0.3}, {Cost: 5, Intercept: true}} {
			what := fmt.Sprintf("seed %d with %+v", seed, o)
			got, err := minnorm.NewMinL1Classifier(ctx, s, y, &o)
			want, wantErr := minnorm.NewMinL1Classifier(ctx, explicit, y, &o)
			var proof *minnorm.NotSeparableError
			switch {
			case errors.As(err, &proof) && errors.Is(wantErr, minnorm.ErrNotSeparable):
				wantProbabilities(t, proof.Certificate)
				wantNear(t, what, mat.Norm(product(signed(explicit, y).T(), proof.Certificate), math.Inf(1)), 0, 1e-11)
			case err != nil || wantErr != nil:
				t.Errorf("%s: got %v, want %v", what, err, wantErr)
			case o.Cost == 0:
				wantOptimal(t, 1, explicit, y, got, 1e-9)
				wantMatrix(t, what, must(got.Decision(s)), must(got.Decision(explicit)), 1e-13)
			default:
				objective := 1 / got.Margin()
				for i, f := range entries(must(got.Decision(s))) {
					objective += o.Cost * max(1-y.AtVec(i)*f, 0)
				}
				wantNear(t, what, objective, mat.Sum(want.Dual()), 2e-9*objective)
				if edge := mat.Norm(product(signed(explicit, y).T(), got.Dual()), math.Inf(1)); edge > 1+2e-12 {
					t.Errorf("%s: the dual has an edge of %v", what, edge)
				}
			}
		}
	}
}

// Labels that alternate along a line need every stump, each with the weight 1.
func TestAlternatingLabelsNeedEveryStump(t *testing.T) {
	const n = 300
	x := generate(n, 1, func(i, _ int) float64 { return float64(i) })
	y := generate(n, 1, func(i, _ int) float64 { return float64(2*(i%2) - 1) }).ColView(0)
	wantNear(t, "‖θ‖₁",
		1/must(minnorm.NewMinL1Classifier(ctx, must(minnorm.NewStumps(ctx, x)), y, nil)).Margin(), n-1, 1e-9)

	xor := must(minnorm.NewStumps(ctx, matrix([]float64{0, 0}, []float64{0, 1}, []float64{1, 0}, []float64{1, 1})))
	wantError(t, errorOf(minnorm.NewMinL1Classifier(ctx, xor, vector(1, -1, -1, 1), nil)), minnorm.ErrNotSeparable)
}

func loadTumours() (*mat.Dense, *mat.VecDense) {
	x, y, err := wdbc.Load("../../testdata/wdbc/wdbc.csv")
	return must(x, err), y
}

func TestBoostingClimbsToTheExactMarginOnRealData(t *testing.T) {
	const eps = 0.2
	x, y := loadTumours()
	s := must(minnorm.NewStumps(ctx, x))
	c := must(minnorm.NewMinL1Classifier(ctx, s, y, nil))
	b := boosted(s, y, &minnorm.BoostOptions{Shrinkage: eps}, minnorm.UntilMargin(eps))
	if !(b.Margin() < c.Margin() && c.Margin() < b.MarginBound()) ||
		float64(b.Rounds()) > b.RoundsToMargin(c.Margin()) {
		t.Errorf("%d rounds put %v in [%v, %v]", b.Rounds(), c.Margin(), b.Margin(), b.MarginBound())
	}
	wantMatrix(t, "the labels", must(must(s.Ensemble(c.Weights())).Predict(x)), y, 0)
}

func TestSavedEnsemblePredictsAsItDid(t *testing.T) {
	s := must(minnorm.NewStumps(ctx, matrix([]float64{0, 5, 10}, []float64{1, 5, 30}, []float64{2, 5, 10})))
	fitted, loaded := must(s.Ensemble(vector(0.5, 1, -2, 4))), new(minnorm.Ensemble)
	data := pinnedFile(t, "Ensemble.v1.bin", func() []byte { return must(fitted.MarshalBinary()) })
	for i := range data {
		wantError(t, loaded.UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
	}
	if err := loaded.UnmarshalBinary(data); err != nil || !bytes.Equal(must(fitted.MarshalBinary()), data) {
		t.Fatalf("it is now saved differently, or %v", err)
	}
	wantMatrix(t, "the decisions",
		must(loaded.Decision(matrix([]float64{0.5, 0, 21}, []float64{1.6, 9, 20}))), vector(5.5, -4.5), 0)
}

func TestManyClasses(t *testing.T) {
	labels := []int{7, math.MinInt, 7, 0}
	y, classes, err := minnorm.OneVsRest(labels)
	if err != nil || !slices.Equal(classes, []int{math.MinInt, 0, 7}) ||
		!slices.Equal(must(minnorm.Classify(y, classes)), labels) {
		t.Fatalf("got %v and %v", classes, err)
	}
	wantMatrix(t, "the first row", y.RowView(0), vector(-1, -1, 1), 0)
	if got := must(minnorm.Classify(matrix([]float64{-2, -1, -1}), classes)); got[0] != 0 {
		t.Errorf("a tie goes to %v", got)
	}
	wantError(t, errorOf(minnorm.Classify(y, classes[1:])), minnorm.ErrShape, "scores")
	wantError(t, errorOf(minnorm.Classify(matrix([]float64{1, math.NaN(), 0}), classes)),
		minnorm.ErrNotFinite, "scores")
	_, _, err = minnorm.OneVsRest(nil)
	wantError(t, err, minnorm.ErrShape)
}

func TestStumpsRefuseBadInput(t *testing.T) {
	x, y := gaussian(seeded(1), 3000, 3), randomLabels(1, 3000)
	s, small := must(minnorm.NewStumps(ctx, x)), minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 1 << 22})
	wantError(t, errorOf(minnorm.NewStumps(ctx, huge{rows: 1 << 30, cols: 1 << 20})), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.NewStumps(ctx, vector(1, math.NaN()))), minnorm.ErrNotFinite)
	wantError(t, errorOf(minnorm.NewMinL2Classifier(small, s, y, nil)), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.NewMinL1Classifier(small, s, y, nil)), minnorm.ErrTooLarge)
	wantError(t, errorOf(minnorm.NewBoost(s, y, &minnorm.BoostOptions{Q: 2})), minnorm.ErrArgument, "stored")
	wantError(t, errorOf(s.Ensemble(y)), minnorm.ErrShape)
	wantError(t, errorOf(must(minnorm.NewBoost(s, y, nil)).Predict(y)), minnorm.ErrShape)
	for _, none := range []*minnorm.Stumps{nil, {}} {
		wantError(t, errorOf(minnorm.NewBoost(none, y, nil)), minnorm.ErrShape)
		wantError(t, errorOf(minnorm.NewMinL1Classifier(ctx, none, y, nil)), minnorm.ErrShape)
	}
	wantError(t, errorOf(new(minnorm.Stumps).Ensemble(y)), minnorm.ErrArgument, "zero value")
	wantError(t, errorOf(new(minnorm.Ensemble).Predict(x)), minnorm.ErrArgument, "zero value")
	wantError(t, errorOf(new(minnorm.Boost).Predict(x)), minnorm.ErrArgument, "zero value")
}
