package faults

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// errUnavoidable marks a refusal where exact arithmetic shows that the answer does not fit in float64.
var errUnavoidable = errors.New("the exact answer does not survive rounding")

// roundings is the number of times by which a method's error may exceed that of rounding the exact answer.
const roundings = 16

// termRoundings returns, for each row i, what rounding each term of Σ aⱼ·k(xᵢ, xⱼ) once does to the sum.
// Equal rows make one term.
func (p problem) termRoundings(k minnorm.Kernel, a []*big.Float) []float64 {
	a = slices.Clone(a)
	for i := range a {
		for j := range i {
			if slices.Equal(p.x.RawRowView(i), p.x.RawRowView(j)) {
				a[j], a[i] = add(a[j], a[i]), exact(0)
			}
		}
	}
	sizes := make([]float64, len(a))
	for i, row := range exactGram(k, p.x) {
		for j, v := range row {
			sizes[i] = math.Hypot(sizes[i], 0x1p-52*rounded(mul(v, a[j])))
		}
	}
	return sizes
}

// needsExcuse reports whether an error refuses an ordinary table for a kernel that predicts by
// its coefficients. A polynomial kernel has weights on its features, which need not cancel.
func (p problem) needsExcuse(err error, k minnorm.Kernel) bool {
	return p.ordinary && errors.Is(err, minnorm.ErrNoConvergence) && !isPolynomial(k)
}

// excuseFit marks a refusal if the exact coefficients, once rounded, miss what is asked of the fit.
func (p problem) excuseFit(err error, k minnorm.Kernel, o *minnorm.InterpolantOptions) error {
	if !p.needsExcuse(err, k) {
		return err
	}
	system, tol, roots := pairs(exactRows(p.x), beside(k, o)), 1e-6, slices.Repeat([]float64{1}, p.y.Len())
	if o.Ridge > 0 || o.LeastSquares {
		tol = 1e-3
	}
	for i := range system {
		if o.RowWeights != nil && tol > 1e-6 {
			roots[i] = math.Sqrt(o.RowWeights.AtVec(i))
		}
		system[i][i] = add(system[i][i], exact(max(o.Ridge, 0x1p-450)/roots[i]/roots[i]))
	}
	a := solve(system, 0, exactVector(p.y))
	misses, y := p.termRoundings(k, a), mat.Col(nil, 0, p.y)
	floats.Mul(misses, roots)
	floats.Mul(y, roots)
	if roundings*floats.Norm(misses, 2) > tol*floats.Norm(y, 2) {
		return errors.Join(err, errUnavoidable)
	}
	return err
}

// excuseClassifier marks a refusal if rounding the exact coefficients costs more than the largest gap
// that is ever accepted. A row's rounding is paid for at its multiplier.
func (p problem) excuseClassifier(err error, k minnorm.Kernel, o *minnorm.MarginOptions) error {
	const asHard, largestGap = 1e60, 1e-4
	if !p.needsExcuse(err, k) {
		return err
	}
	objective, alpha := exactSoftMargin(exactGram(k, p.x), p.labels, cmp.Or(o.Cost, asHard), o.Intercept)
	multipliers := roundedVector(alpha).RawVector().Data
	for i, label := range exactVector(p.labels) {
		alpha[i] = mul(alpha[i], label)
	}
	if roundings*floats.Dot(p.termRoundings(k, alpha), multipliers) > largestGap*objective {
		return errors.Join(err, errUnavoidable)
	}
	return err
}
