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
	return cmp.Or(within("Gap", claimed, 1e-4), within("the gap", math.Abs(1-bound/objective), 2*claimed+1e-11))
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
	f, err := minnorm.NewMinLqInterpolant(t.Context(), q, p.x, p.y, o)
	if err != nil {
		return fmt.Errorf("at q = %v: %w", q, err)
	}
	misses := p.values(f.Weights(), f.Intercept())
	for i, y := range exactVector(p.y) {
		misses[i] = sub(misses[i], y)
	}
	miss := mat.Norm(roundedVector(misses), 2)
	judge := func(w *mat.VecDense, price float64) error {
		share := feasible(w, q)
		bound := share*rounded(dot(exactVector(f.Dual()), exactVector(p.y))) -
			o.Penalty*math.Pow(share*mat.Norm(f.Dual(), 2), 2)/2 - charge(w, conjugate) - price
		return judgeObjective(charge(f.Weights(), q)+miss*miss/2/o.Penalty, bound, f.Gap())
	}
	if judge(p.combination(f.Dual()), 0) == nil {
		return nil
	}
	if judge(p.nearest(f.Dual(), f.Weights(), q)) == nil {
		return nil
	}
	// Otherwise the fit must be optimal for the nearby y that its own residuals call for.
	nearby, fitted := f.Dual(), roundedVector(p.values(f.Weights(), f.Intercept()))
	nearby.AddScaledVec(fitted, o.Penalty, nearby)
	w, _ := p.nearest(f.Dual(), f.Weights(), q)
	return cmp.Or(
		within("the change of y", p.apart(nearby, p.y), 1e-9),
		judgeObjective(charge(f.Weights(), q), feasible(w, q)*mat.Dot(w, f.Weights())-charge(w, conjugate), f.Gap()),
	)
}

// hinges returns their sum, and checks that the dual is within its limits.
func (p problem) hinges(values []*big.Float, dual *mat.VecDense, cost float64) (sum float64, err error) {
	for i, v := range values {
		sum += max(rounded(sub(exact(1), mul(exact(p.labels.AtVec(i)), v))), 0)
	}
	return sum, cmp.Or(within("a multiplier", mat.Max(dual), cost), within("one's negative", -mat.Min(dual), 0))
}

func judgeCost(t *testing.T, p problem) error {
	q, conjugate := p.order(true)
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0, Cost: between(p.rng, -2, 2)}
	c, err := minnorm.NewMinLqClassifier(t.Context(), q, p.x, p.labels, o)
	if err != nil {
		return fmt.Errorf("at q = %v: %w", q, err)
	}
	signed := c.Dual()
	signed.MulElemVec(signed, p.labels)
	hinges, err := p.hinges(p.values(c.Weights(), c.Intercept()), c.Dual(), o.Cost)
	judge := func(w *mat.VecDense, price float64) error {
		bound := feasible(w, q)*mat.Sum(c.Dual()) - charge(w, conjugate) - price - math.Abs(c.Intercept()*total(signed))
		return cmp.Or(err, judgeObjective(charge(c.Weights(), q)+o.Cost*hinges, bound, c.Gap()))
	}
	if judge(p.combination(signed), 0) == nil {
		return nil
	}
	return judge(p.nearest(signed, c.Weights(), q))
}

func judgeKernelCost(t *testing.T, p problem) error {
	k := []minnorm.Kernel{p.polynomial(), p.other()}[p.rng.IntN(2)]
	o := &minnorm.MarginOptions{Intercept: p.rng.IntN(2) == 0, Cost: between(p.rng, -2, 2)}
	c, err := minnorm.NewKernelClassifier(t.Context(), k, p.x, p.labels, o)
	if err != nil {
		return p.excuseClassifier(err, k, o)
	}
	gram, signed := exactGram(k, p.x), c.Dual()
	signed.MulElemVec(signed, p.labels)
	halfSquare := func(v mat.Vector) float64 { return rounded(dot(exactVector(v), times(gram, exactVector(v)))) / 2 }
	values, square := classifierValues(c, k, p.x)
	hinges, err := p.hinges(values, c.Dual(), o.Cost)
	bound := mat.Sum(c.Dual()) - halfSquare(signed) - math.Abs(c.Intercept()*total(signed))
	if objective := square/2 + o.Cost*hinges; judgeObjective(objective, bound, c.Gap()) != nil && isPolynomial(k) {
		bound, _ = exactSoftMargin(gram, p.labels, o.Cost, o.Intercept) // no float64 dual may prove it
	}
	return cmp.Or(err, judgeObjective(square/2+o.Cost*hinges, bound, c.Gap()))
}
