package apitest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// softmaxTable draws three classes, and returns the probabilities that they were drawn with.
func softmaxTable(seed uint64, n int) (x *mat.Dense, labels []int, truth *mat.Dense) {
	rng := seeded(seed)
	x, truth = gaussian(rng, n, 5), mat.NewDense(n, 3, nil)
	for i := range n {
		odds := []float64{math.Exp(3 * x.At(i, 0)), math.Exp(3*x.At(i, 1)*x.At(i, 1) - 3), 1}
		floats.ScaleTo(truth.RawRowView(i), 1/floats.Sum(odds), odds)
		class, _ := slices.BinarySearch(floats.CumSum(odds, truth.RawRowView(i)), rng.Float64())
		labels = append(labels, []int{-7, 0, 12}[class])
	}
	return x, labels, truth
}

// The model must explain four fifths of what knowing x can, and be as sure of its labels as it should be.
func TestAdaptiveClassifierIsCalibrated(t *testing.T) {
	x, labels, _ := softmaxTable(1, 400)
	z, _, truth := softmaxTable(2, 1000)
	c := savedAndLoaded(must(minnorm.NewAdaptiveClassifier(ctx, x, labels, nil)))
	got := must(c.Probabilities(ctx, z))
	shares := flat(generate(3, 1, func(k, _ int) float64 { return mat.Sum(truth.ColView(k)) / 1000 }))
	var divergence, ofShares, overconfidence float64
	for i, label := range must(c.Predict(ctx, z)) {
		row, best := got.RawRowView(i), floats.MaxIdx(got.RawRowView(i))
		divergence += stat.KullbackLeibler(truth.RawRowView(i), row)
		ofShares += stat.KullbackLeibler(truth.RawRowView(i), shares)
		overconfidence += (row[best] - truth.At(i, best)) / 1000
		if math.Abs(floats.Sum(row)-1) > 1e-14 || label != []int{-7, 0, 12}[best] || label != c.Classes()[best] {
			t.Fatalf("row %d has the probabilities %v, and the label %d", i, row, label)
		}
	}
	wantNear(t, "the unexplained share", divergence/ofShares, 0, 0.2)
	wantNear(t, "the overconfidence", overconfidence, 0, 0.05)
	wantWholeFromJSON(t, c)
	wantWholeFromJSON(t, adapted(vector(1, 2, math.NaN()), vector(5, 3, 4)))
}

// No distinct row says anything of another's parity, but each is seen many times.
func TestAdaptiveClassifierOnFewDistinctRows(t *testing.T) {
	x := generate(96, 3, func(i, j int) float64 { return float64(i >> j & 1) })
	labels := make([]int, 96)
	for i := range labels {
		labels[i] = int(floats.Sum(x.RawRowView(i))) % 2
	}
	got := must(must(minnorm.NewAdaptiveClassifier(ctx, x, labels, nil)).Probabilities(ctx, x))
	for i, label := range labels[:8] {
		wantNear(t, "the probability of the right parity", got.At(i, label), 1, 0.02)
	}
}

func TestAdaptiveClassifierWithRareClasses(t *testing.T) {
	x := generate(41, 1, func(i, _ int) float64 { return float64(i + i/20*10) })
	for _, labels := range [][]int{
		slices.Concat(make([]int, 20), slices.Repeat([]int{1}, 20), []int{2}), slices.Concat(make([]int, 40), []int{1}),
		make([]int, 41),
	} {
		c := must(minnorm.NewAdaptiveClassifier(ctx, x, labels, nil))
		got := must(c.Predict(ctx, x))
		if !slices.Equal(got[:40], labels[:40]) || mat.Min(must(c.Probabilities(ctx, x))) <= 0 {
			t.Errorf("the labels %v come back as %v", labels, got)
		}
	}
}

// wantLabels holds the share of right labels to a least.
func wantLabels(t *testing.T, what string, c *minnorm.AdaptiveClassifier, x mat.Matrix, labels []int, least float64) {
	t.Helper()
	right := 0.0
	for i, label := range must(c.Predict(ctx, x)) {
		right += indicator(label == labels[i]) / float64(len(labels))
	}
	if right < least {
		t.Errorf("%s: %.2f of the labels are right", what, right)
	}
}

func weighted(weights ...float64) *minnorm.AdaptiveOptions {
	return &minnorm.AdaptiveOptions{RowWeights: vector(weights...)}
}

// One row that is often repeated, or pinned, says nothing of the rows far from it.
func TestAdaptiveClassifierWithOneHeavyRow(t *testing.T) {
	halves := func(seed uint64, n int) (x *mat.Dense, labels []int) {
		x = gaussian(seeded(seed), n, 3)
		for i := range n {
			labels = append(labels, int(indicator(x.At(i, 0) > -0.7)))
		}
		return x, labels
	}
	x, labels := halves(1, 120)
	z, truth := halves(2, 500)
	longer := stacked(x, mat.NewDense(280, 3, nil))
	c := must(minnorm.NewAdaptiveClassifier(ctx, longer, slices.Concat(labels, make([]int, 280)), nil))
	wantLabels(t, "beside 280 zero rows", c, z, truth, 0.85)

	weights := slices.Repeat([]float64{1}, 120)
	x.Set(0, 1, 8)
	labels[0], weights[0], labels[1], weights[1] = 2, math.Inf(1), 3, 0
	c = must(minnorm.NewAdaptiveClassifier(ctx, x, labels, weighted(weights...)))
	wantLabels(t, "beside a pinned class", c, z, truth, 0.85)
	if !slices.Equal(c.Classes(), []int{0, 1, 2}) {
		t.Errorf("the classes are %v", c.Classes())
	}
}

// A code's label says nothing of its neighbours', so only its repeats can show that it has one.
func TestAdaptiveClassifierOnCodes(t *testing.T) {
	x, byCode := generate(120, 1, func(i, _ int) float64 { return float64(i % 30) }), randomLabels(1, 30)
	var labels []int
	for i := range 120 {
		labels = append(labels, int(byCode.AtVec(i%30)))
	}
	wantLabels(t, "of repeated codes", must(minnorm.NewAdaptiveClassifier(ctx, x, labels, nil)), x, labels, 0.999)

	c := must(minnorm.NewAdaptiveClassifier(ctx, vector(0, 0, 1, 1), []int{0, 1, 0, 1}, weighted(900, 100, 100, 900)))
	wantMatrix(t, "the shares of counts", must(c.Probabilities(ctx, vector(0, 1))).ColView(1), vector(0.1, 0.9), 0.15)
}
