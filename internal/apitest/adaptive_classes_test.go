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
