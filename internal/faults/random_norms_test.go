package faults

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// order draws a q and its conjugate. A price allows no more than 10.
func (p problem) order(priced bool) (q, conjugate float64) {
	orders := []float64{1, 1.1, 1.5, 2, 3, 10, math.Inf(1)}
	if priced {
		orders[len(orders)-1] = 1
	}
	q = orders[p.rng.IntN(len(orders))]
	return q, 1 + 1/(q-1)
}

func norm(v *mat.VecDense, q float64) float64 {
	largest := mat.Norm(v, math.Inf(1))
	if largest == 0 {
		return 0
	}
	return largest * floats.Norm(floats.ScaleTo(make([]float64, v.Len()), 1/largest, mat.Col(nil, 0, v)), q)
}

// charge is ‖v‖^q/q. At q = ∞ it is a constraint, to rounding.
func charge(v *mat.VecDense, q float64) float64 {
	if math.IsInf(q, 1) {
		return 0
	}
	return math.Pow(norm(v, q), q) / q
}

// values returns Xθ + b, exactly.
func (p problem) values(weights mat.Vector, intercept float64) []*big.Float {
	values := times(exactRows(p.x), exactVector(weights))
	for i, v := range values {
		values[i] = add(v, exact(intercept))
	}
	return values
}

func (p problem) combination(weights mat.Vector) *mat.VecDense {
	return roundedVector(times(exactRows(p.x.T()), exactVector(weights)))
}

// nearest returns the combination of the rows, with each entry moved toward the one that the weights
// call for, as far as a change of 1e-7 in the multipliers could move it. On a huge column that is
// all the way, and no float64 dual proves anything without it. price is what that costs the bound to
// first order. The second order is the square of that change, which is below any gap that is checked.
func (p problem) nearest(alpha, weights mat.Vector, q float64) (w *mat.VecDense, price float64) {
	w = p.combination(alpha)
	for j := range w.Len() {
		reach, theta := 0.0, weights.AtVec(j)
		for i := range alpha.Len() {
			reach += 1e-7 * math.Abs(alpha.AtVec(i)*p.x.At(i, j))
		}
		change := -w.AtVec(j)
		if theta != 0 {
			change += math.Copysign(math.Pow(math.Abs(theta), q-1), theta)
		}
		change = min(max(change, -reach), reach)
		w.SetVec(j, w.AtVec(j)+change)
		price -= theta * change
	}
	return w, price
}

func total(v mat.Vector) float64 {
	sum := exact(0)
	for _, entry := range exactVector(v) {
		sum = add(sum, entry)
	}
	return rounded(sum)
}

func judgeMinLqClassifier(t *testing.T, p problem) error {
	q, conjugate := p.order(false)
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0}
	c, err := minnorm.NewMinLqClassifier(t.Context(), q, p.x, p.labels, o)
	if err != nil {
		if p.isRefused(err) {
			objective, _ := exactSoftMargin(pairs(exactRows(p.x), dot), p.labels, asHard, o.Intercept)
			if objective < asHard {
				return p.excuseNorm(err, q, math.Sqrt(2*objective), p.labels)
			}
		}
		return p.judgeCertificate(err, exactRows(p.x), o.Intercept)
	}
	signed := c.Dual()
	signed.MulElemVec(signed, p.labels)
	gap := math.Abs(1-1/norm(c.Weights(), q)/norm(p.combination(signed), conjugate)) +
		math.Abs(c.Intercept()*total(signed))
	return cmp.Or(
		within("a row's shortfall", 1-p.leastMargin(p.values(c.Weights(), 0), c.Intercept()), 1e-11),
		within("the gap", gap, min(c.Gap(), 1e-4)+1e-12),
	)
}

func judgeMinLqInterpolant(t *testing.T, p problem) error {
	q, conjugate := p.order(false)
	o := &minnorm.PursuitOptions{Intercept: p.rng.IntN(2) == 0}
	f, err := minnorm.NewMinLqInterpolant(t.Context(), q, p.x, p.y, o)
	if err != nil {
		x := p.x
		if n, d := x.Dims(); o.Intercept {
			x = table(n, d+1, func(int, int) float64 { return 1 })
			x.Copy(p.x)
		}
		weights, best := exactLinearFit(x, p.y, vanishing)
		if !o.Intercept && p.apart(best, p.y) < 1e-10 {
			err = p.excuseNorm(err, q, weights.Norm(2), p.y)
		}
		return p.judgeRefusal(err, best, 1e-10)
	}
	bound := rounded(dot(exactVector(f.Dual()), exactVector(p.y))) / norm(p.combination(f.Dual()), conjugate)
	return cmp.Or(
		within("the residual",
			p.apart(roundedVector(p.values(f.Weights(), f.Intercept())), p.y), min(f.Residual(), 1e-9)+1e-12),
		within("the gap", math.Abs(1-bound/norm(f.Weights(), q)), min(f.Gap(), 1e-4)+1e-12),
	)
}

// judgeObjective holds the gap between an objective and its bound to the claimed one.
func judgeObjective(objective, bound, claimed float64) error {
	gap := math.Abs(1 - bound/objective)
	if bound == objective { // as when free columns leave nothing to fit
		gap = 0
	}
	return cmp.Or(within("Gap", claimed, 1e-4), within("the gap", gap, 2*claimed+1e-11))
}

// feasible is the share of α that meets the constraint of q = 1.
func feasible(combination *mat.VecDense, q float64) float64 {
	if q > 1 {
		return 1
	}
	return min(1, 1/norm(combination, math.Inf(1)))
}

func judgePenalty(t *testing.T, p problem) error {
	q, conjugate := p.order(true)
	o := &minnorm.PursuitOptions{Intercept: p.rng.IntN(2) == 0, Penalty: between(p.rng, -2, 2)}
	o.RowWeights, o.ColumnWeights = p.rowWeights, p.columnWeights
	f, err := minnorm.NewMinLqInterpolant(t.Context(), q, p.x, p.y, o)
	if err != nil {
		return fmt.Errorf("at q = %v: %w", q, err)
	}
	values, alpha := p.values(f.Weights(), f.Intercept()), f.Dual()
	// nearby is the y for which the fit's own residuals are those that its dual calls for.
	nearby, loss, dualLoss := roundedVector(values), 0.0, 0.0
	for i, y := range exactVector(p.y) {
		miss, a := rounded(sub(y, values[i])), alpha.AtVec(i)
		switch weight := weightAt(p.rowWeights, i); {
		case weight == 0:
			nearby.SetVec(i, p.y.AtVec(i))
			err = cmp.Or(err, within("a dropped row's multiplier", math.Abs(a), 0))
		case math.IsInf(weight, 1):
			err = cmp.Or(err, within("a hard row's miss", math.Abs(miss), 1e-6*p.y.Norm(2)))
		default:
			loss, dualLoss = loss+weight*miss*miss/2/o.Penalty, dualLoss+o.Penalty*a*a/weight/2
			nearby.SetVec(i, nearby.AtVec(i)+o.Penalty*a/weight)
		}
	}
	p, theta, unproved := p.inUnitsOfColumns(f.Weights(), alpha)
	judge := func(w *mat.VecDense, price float64) error {
		share := feasible(w, q)
		bound := share*rounded(dot(exactVector(alpha), exactVector(p.y))) - share*share*dualLoss - charge(w, conjugate)
		return judgeObjective(charge(theta, q)+loss, bound-price-unproved, f.Gap())
	}
	if err != nil || judge(p.combination(alpha), 0) == nil || judge(p.nearest(alpha, theta, q)) == nil {
		return err
	}
	// Otherwise the fit must be optimal for that nearby y.
	w, _ := p.nearest(alpha, theta, q)
	return cmp.Or(
		within("the change of y", p.apart(nearby, p.y), 1e-9),
		judgeObjective(charge(theta, q), feasible(w, q)*mat.Dot(w, theta)-charge(w, conjugate), f.Gap()),
	)
}

// hinges returns their total cost, and checks that the dual is within its limits.
func (p problem) hinges(values []*big.Float, dual *mat.VecDense, cost, gap float64) (sum float64, err error) {
	for i, cost := range p.costs(cost) {
		miss := max(rounded(sub(exact(1), mul(exact(p.labels.AtVec(i)), values[i]))), 0)
		if err = cmp.Or(err, within("a multiplier", dual.AtVec(i), cost)); math.IsInf(cost, 1) {
			err = cmp.Or(err, within("a hard row's miss", miss, 2*gap+1e-11))
		} else {
			sum += cost * miss
		}
	}
	return sum, cmp.Or(err, within("a multiplier's negative", -mat.Min(dual), 0))
}

func judgeCost(t *testing.T, p problem) error {
	q, conjugate := p.order(true)
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0, Cost: between(p.rng, -2, 2), RowWeights: p.rowWeights}
	c, err := minnorm.NewMinLqClassifier(t.Context(), q, p.x, p.labels, o)
	if err != nil {
		return fmt.Errorf("at q = %v: %w", q, err)
	}
	signed := c.Dual()
	signed.MulElemVec(signed, p.labels)
	hinges, err := p.hinges(p.values(c.Weights(), c.Intercept()), c.Dual(), o.Cost, c.Gap())
	judge := func(w *mat.VecDense, price float64) error {
		bound := feasible(w, q)*mat.Sum(c.Dual()) - charge(w, conjugate) - price - math.Abs(c.Intercept()*total(signed))
		return cmp.Or(err, judgeObjective(charge(c.Weights(), q)+hinges, bound, c.Gap()))
	}
	if judge(p.combination(signed), 0) == nil {
		return nil
	}
	return judge(p.nearest(signed, c.Weights(), q))
}

func judgeKernelCost(t *testing.T, p problem) error {
	k := []minnorm.Kernel{p.polynomial(), p.other()}[p.rng.IntN(2)]
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0, Cost: between(p.rng, -2, 2), RowWeights: p.rowWeights}
	c, err := minnorm.NewKernelClassifier(t.Context(), k, p.x, p.labels, o)
	if err != nil {
		return p.excuseClassifier(err, k, o)
	}
	gram, signed := exactGram(k, p.x), c.Dual()
	signed.MulElemVec(signed, p.labels)
	halfSquare := func(v mat.Vector) float64 { return rounded(dot(exactVector(v), times(gram, exactVector(v)))) / 2 }
	values, square := classifierValues(c, k, p.x)
	hinges, err := p.hinges(values, c.Dual(), o.Cost, c.Gap())
	bound := mat.Sum(c.Dual()) - halfSquare(signed) - math.Abs(c.Intercept()*total(signed))
	if objective := square/2 + hinges; judgeObjective(objective, bound, c.Gap()) != nil && isPolynomial(k) {
		bound, _ = exactWeightedMargin(gram, p.labels, p.costs(o.Cost), o.Intercept) // no float64 dual may prove it
	}
	return cmp.Or(err, judgeObjective(square/2+hinges, bound, c.Gap()))
}
