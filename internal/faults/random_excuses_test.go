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

func (p problem) isRefused(err error) bool {
	return p.ordinary && errors.Is(err, minnorm.ErrNoConvergence)
}

// excuseFit marks a refusal if the exact coefficients, once rounded, miss what is asked of the fit. A
// polynomial kernel has no such excuse: it has weights on its features, which need not cancel.
func (p problem) excuseFit(err error, k minnorm.Kernel, o *minnorm.InterpolantOptions) error {
	if !p.isRefused(err) || isPolynomial(k) {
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
	return unavoidableIf(roundings*floats.Norm(misses, 2) > tol*floats.Norm(y, 2), err)
}

// The exact soft margin under this cost is the hard one, and no gap above the largest is ever accepted.
const asHard, largestGap = 1e60, 1e-4

func unavoidableIf(excused bool, err error) error {
	if excused {
		return errors.Join(err, errUnavoidable)
	}
	return err
}

// excuseClassifier marks a refusal if rounding the exact answer costs more than the largest gap. In the
// coefficients, a row's rounding is paid for at its multiplier. A polynomial kernel does without those,
// but a hard margin must still be proved by its dual, whose rounding adds to the squared norm.
func (p problem) excuseClassifier(err error, k minnorm.Kernel, o *minnorm.MarginOptions) error {
	if !p.isRefused(err) || isPolynomial(k) && o.Cost > 0 {
		return err
	}
	gram := exactGram(k, p.x)
	objective, alpha := exactWeightedMargin(gram, p.labels, p.costs(cmp.Or(o.Cost, asHard)), o.Intercept)
	multipliers, loss := roundedVector(alpha).RawVector().Data, 0.0
	if objective >= asHard { // the rows are inseparable, which a certificate should have shown
		return err
	}
	if isPolynomial(k) {
		for i, a := range multipliers {
			loss += math.Pow(roundings*0x1p-52*a, 2) * rounded(gram[i][i]) / 2
		}
		return unavoidableIf(loss > largestGap*objective, err)
	}
	for i, label := range exactVector(p.labels) {
		alpha[i] = mul(alpha[i], label)
	}
	return unavoidableIf(roundings*floats.Dot(p.termRoundings(k, alpha), multipliers) > largestGap*objective, err)
}

// excuseNorm marks the refusal of a hard program in the ℓq norm, if rounding any dual that could prove it
// costs more than the largest gap. Scaled so that its combination of the rows has norm 1, such a dual has
// Σ|αᵢ| ≥ ‖θ‖/max|yᵢ|, for the least ‖θ‖. That is bounded by the least Euclidean norm, which is given.
func (p problem) excuseNorm(err error, q, euclidean float64, y mat.Vector) error {
	_, d := p.x.Dims()
	least, conjugate, farthest := euclidean/math.Pow(float64(d), max(0.5-1/q, 0)), 1+1/(q-1), 0.0
	for j := range d {
		farthest = max(farthest, mat.Min(p.x.ColView(j))) // ordinary columns are not negative
	}
	rounding := roundings * 0x1p-52 * farthest * least / mat.Norm(y, math.Inf(1))
	return unavoidableIf(p.isRefused(err) && math.Pow(rounding, conjugate)/conjugate > largestGap, err)
}
