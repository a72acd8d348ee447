package faults

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// newLongProblem draws an ordinary table of 100 to 400 rows. Beside the usual columns it has dates in
// nanoseconds, and it may have only dummies and counts, repeated rows, tied targets or a rare class.
func newLongProblem(seed int) problem {
	rng := rand.New(rand.NewPCG(uint64(seed), 12))
	n, d := 100+rng.IntN(301), 1+rng.IntN([]int{2, 5, 16}[rng.IntN(3)])
	z := table(n, d, func(int, int) float64 { return rng.NormFloat64() })
	for range n / 10 * rng.IntN(2) {
		z.SetRow(rng.IntN(n), z.RawRowView(rng.IntN(n)))
	}
	kinds := append(slices.Clone(ordinaryColumns), func(z float64) float64 { return 1e9 * math.Round(1.7e9+1e7*z) })
	if rng.IntN(4) == 0 {
		kinds = []func(float64) float64{ordinaryColumns[1], ordinaryColumns[6], ordinaryColumns[6]}
	}
	p := problem{rng: rng, x: mat.NewDense(n, d, nil), ordinary: true}
	for j := range d {
		entry := kinds[rng.IntN(len(kinds))]
		for i := range n {
			p.x.Set(i, j, entry(z.At(i, j)))
		}
	}
	noise, tied := []float64{0, 0.3, 1}[rng.IntN(3)], rng.IntN(3) == 0
	p.y = perRow(z, func(_ int, row []float64) float64 { return row[0] + row[d/2]/2 + noise*rng.NormFloat64() })
	threshold := slices.Sorted(slices.Values(p.y.RawVector().Data))[n-n/[]int{2, 5, 25}[rng.IntN(3)]]
	p.labels = perRow(z, func(i int, _ []float64) float64 { return sign(p.y.AtVec(i) - threshold) })
	for i := 0; i < n && tied; i++ {
		p.y.SetVec(i, math.Round(p.y.AtVec(i)))
	}
	return p
}

// With a Cost, a Penalty or a Ridge there is always an answer. On hundreds of rows it is checked
// by its own certificate, since a solve in math/big would take too long.
func TestRandomLongTables(t *testing.T) {
	for _, e := range []estimator{
		{name: "MinL2Interpolant, Ridge", judge: judgeLongLinearRidge},
		{name: "KernelInterpolant, Ridge", judge: judgeLongRidge},
		{name: "MinLqInterpolant, Penalty", judge: judgePenalty},
		{name: "MinLqClassifier, Cost", judge: judgeCost},
		{name: "Penalty, weighted", judge: weighted(judgePenalty)},
		{name: "Cost, weighted", judge: weighted(judgeCost)},
		{name: "KernelClassifier, Cost", judge: judgeLongKernelCost},
	} {
		t.Run(e.name, func(t *testing.T) { e.try(t, newLongProblem, *longTables) })
	}
}

func judgeLongLinearRidge(t *testing.T, p problem) error {
	o := &minnorm.InterpolantOptions{Ridge: p.ridge()}
	f, err := minnorm.NewMinL2Interpolant(t.Context(), p.x, p.y, o)
	if err != nil {
		return err
	}
	_, best := exactLinearFit(p.x, p.y, o.Ridge)
	return p.judgeFitted(o, roundedVector(p.values(f.Weights(), 0)), best, f.Residual())
}

// radial draws a kernel whose length scale is from a tenth to ten times the rows' spread.
func (p problem) radial() minnorm.Kernel {
	var diff mat.Dense
	diff.Apply(func(_, j int, v float64) float64 { return v - p.x.At(0, j) }, p.x)
	gamma := between(p.rng, -1, 1) * math.Sqrt(float64(p.y.Len())) / mat.Norm(&diff, 2)
	return []minnorm.Kernel{
		minnorm.GaussianKernel{Gamma: gamma * gamma}, minnorm.LaplaceKernel{Gamma: gamma}, minnorm.MaternKernel{Gamma: gamma},
	}[p.rng.IntN(3)]
}

// judgeLongRidge compares the fit with gonum's Cholesky on the distinct rows, each with the mean of
// its targets and a ridge that is divided by their number.
func judgeLongRidge(t *testing.T, p problem) error {
	k, ridge := p.radial(), p.ridge()
	f, err := minnorm.NewKernelInterpolant(t.Context(), k, p.x, p.y, &minnorm.InterpolantOptions{Ridge: ridge})
	if err != nil {
		return err
	}
	var rows [][]float64
	var sums, counts []float64
	for i := range p.y.Len() {
		at := slices.IndexFunc(rows, func(row []float64) bool { return slices.Equal(row, p.x.RawRowView(i)) })
		if at < 0 {
			at, rows, sums, counts = len(rows), append(rows, p.x.RawRowView(i)), append(sums, 0), append(counts, 0)
		}
		sums[at], counts[at] = sums[at]+p.y.AtVec(i), counts[at]+1
	}
	system, a := mat.NewSymDense(len(rows), nil), vector(sums...)
	for i := range rows {
		for j := range i {
			system.SetSym(i, j, k.Eval(rows[i], rows[j]))
		}
		system.SetSym(i, i, 1+ridge/counts[i])
		sums[i] /= counts[i]
	}
	var factor mat.Cholesky
	if !factor.Factorize(system) || factor.SolveVecTo(a, a) != nil {
		t.Fatal("the reference has no solution")
	}
	best := perRow(p.x, func(_ int, row []float64) (sum float64) {
		for j, other := range rows {
			sum += a.AtVec(j) * k.Eval(row, other)
		}
		return sum
	})
	return within("the distance from the reference", p.apart(predictAfterSaving(t, f, p.x), best), 1e-3)
}

func judgeLongKernelCost(t *testing.T, p problem) error {
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0, Cost: between(p.rng, -2, 3)}
	return checkSoftMargin(t.Context(), p.radial(), p.x, p.labels, o)
}
