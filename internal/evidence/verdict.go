package evidence

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Verdict says whether an answer to a program may be returned, and if not, why.
type Verdict int

const (
	Unanswered    Verdict = iota // there are no weights to judge
	Overflow                     // the weights are not finite
	ShortOfMargin                // a row of a hard classifier is inside its margin
	LargeResidual
	LargeGap
	Accepted
)

// A Report is an answer to a program, with its evidence.
type Report struct {
	Primal
	Dual     Dual
	Gap      float64 // relative; +Inf unless the weights are feasible
	OnMargin []int
	Verdict  Verdict

	objective float64 // of a soft program
}

// Judge computes the duality gap between a primal and a dual answer, and decides whether to accept them.
func (p Program) Judge(primal Primal, dual Dual) Report {
	r := Report{Primal: primal, Dual: dual, Gap: math.Inf(1)}
	switch {
	case simd.FirstNotFinite(r.Weights) >= 0 || !input.IsFinite(r.Intercept):
		r.Verdict = Overflow
		return r
	case !p.IsSoft() && !p.Equality && !r.MeetsMargins():
		r.Verdict = ShortOfMargin
		return r
	}
	// Estimating the gap's rounding error takes a pass over X, so it is put off until the gap is known to
	// exceed Tol.
	var rounding func() float64
	gap := p.hardGap
	if p.IsSoft() {
		gap = p.softGap
		r.objective, _ = p.Objective(primal, dual.Alpha)
	}
	if r.Gap, rounding = gap(r); math.IsNaN(r.Gap) || !p.isFeasible(dual.Alpha) {
		r.Gap = math.Inf(1)
	}
	switch {
	case p.Equality && !p.IsSoft() && !p.Reaches(floats.Norm(r.Misses, 2)):
		r.Verdict = LargeResidual
	case r.Gap <= p.Tol || r.Gap <= WorstGap && r.Gap <= gapRoundings*rounding():
		r.Verdict, r.OnMargin = Accepted, p.onMargin(r)
	default:
		r.Verdict = LargeGap
	}
	return r
}

// JudgeAgainst judges the weights in own, a report on a soft program, by other, the accepted answer to an
// equivalent program. The two objectives must agree to within rounding, and the weights then inherit the
// other's duality gap. If own has a gap of at most WorstGap, that gap is reported instead, because the caller
// can verify it from the dual.
func (p Program) JudgeAgainst(own, other Report) Report {
	primal := own.Primal
	r := Report{Primal: primal, Dual: other.Dual, Verdict: LargeGap}
	var rounding float64
	if p.Equality { // the programs have different X, so the residuals' rounding counts to first order
		r.objective, rounding = p.Objective(primal, nil)
		rounding += floats.Norm(primal.Misses, 2) / p.Penalty * primal.rounding
	} else {
		r.objective, rounding = p.Objective(primal, other.Dual.Alpha)
		rounding += p.stretchCost(r)
	}
	difference := math.Abs(r.objective-other.objective) / r.objective
	if r.Gap = other.Gap + difference; p.XError > 0 {
		r.Gap += unlessNegligible(rounding / r.objective)
	}
	if r.Gap <= max(p.Tol, WorstGap) && difference <= max(p.Tol, harmless, gapRoundings*rounding/r.objective) {
		if own.Gap <= WorstGap {
			r = own
		}
		r.Verdict, r.OnMargin = Accepted, p.onMargin(r)
	}
	return r
}

// JudgeBackward judges a regression with a Penalty by its backward error. It moves y to make the duality gap
// as small as it can, but by no more than the rounding error of the fitted values.
func (p Program) JudgeBackward(primal Primal, dual Dual) Report {
	change := floats.AddScaledTo(make([]float64, len(p.Y)), vec.Scaled(-1, primal.Misses), p.Penalty, dual.Alpha)
	allowed := min(gapRoundings*primal.rounding, harmless*floats.Norm(p.Y, 2))
	floats.Scale(min(Share(allowed, floats.Norm(change, 2)), 1), change)
	moved := primal
	moved.Misses, moved.rounding = floats.AddTo(make([]float64, len(p.Y)), primal.Misses, change), 0
	dual.gain += simd.Dot(change, dual.Alpha)
	r := p.Judge(moved, dual)
	r.Primal = primal
	return r
}

// isFeasible reports whether a classifier's multipliers lie between 0 and their costs.
func (p Program) isFeasible(alpha []float64) bool {
	for i := 0; i < len(alpha) && !p.Equality; i++ {
		if alpha[i] < 0 || p.Costs != nil && alpha[i] > p.Costs[i] {
			return false
		}
	}
	return true
}

// hardGap returns the relative gap between the norm and its dual bound, and a function that estimates the
// rounding error of that gap.
func (p Program) hardGap(r Report) (float64, func() float64) {
	if r.Norm == 0 && p.Equality {
		return 0, nil
	}
	d := r.Dual
	gap := math.Abs(1-d.gain/p.trueNorm(d)/r.Norm) + p.imbalance(r)/math.Abs(d.gain)
	if p.XError > 0 { // both norms then depend on X's errors, weighted as the dual is
		gap += unlessNegligible(simd.Dot(d.Alpha, r.Roundings)/d.gain) / 2
	}
	return gap, func() float64 {
		if p.Equality {
			return p.normRounding(d)/d.Norm + interceptRounding(r)/math.Abs(d.gain)
		}
		return p.normRounding(d)/d.Norm + worstNearMargin(r)
	}
}

// softGap is hardGap for the objective and its bound.
func (p Program) softGap(r Report) (float64, func() float64) {
	d := r.Dual
	upper, upperRounding := p.Objective(r.Primal, d.Alpha)
	d.Norm = p.trueNorm(d)
	lower := d.objective(d.Shrinkage(math.Inf(1)))
	gap := (math.Abs(upper-lower) + p.imbalance(r)) / upper
	if p.XError > 0 {
		gap += unlessNegligible(upperRounding / upper)
	}
	return gap, func() float64 {
		d.Norm += p.normRounding(d)
		rounding := upperRounding + math.Abs(lower-d.objective(d.Shrinkage(0))) + interceptRounding(r)
		return (rounding + p.stretchCost(r)) / upper
	}
}

// stretchCost returns the rise in a soft classifier's objective from scaling up its weights until rounding
// cannot put any free support vector inside its margin. The row with the largest rounding error sets the
// factor, and all the others move out with it.
func (p Program) stretchCost(r Report) float64 {
	var worst, total float64
	for i, cost := range p.Costs {
		if alpha := r.Dual.Alpha[i]; 0 < alpha && alpha < cost {
			worst, total = max(worst, r.Roundings[i]), total+alpha
		}
	}
	return worst * total
}

// imbalance is the error in a bound that comes from multipliers whose signed sum is not zero.
func (p Program) imbalance(r Report) float64 {
	return math.Abs(r.Intercept * simd.Remainder(0, p.Signed(r.Dual.Alpha), vec.Ones(p.X.Rows)))
}

func interceptRounding(r Report) float64 {
	return scalar.Epsilon * math.Abs(r.Intercept) * floats.Norm(r.Dual.Alpha, 1)
}

// trueNorm bounds the dual norm on the exact data, of which X may be a rounded copy. For a kernel, that error
// is counted in Primal.Roundings instead.
func (p Program) trueNorm(d Dual) float64 {
	if p.XError == 0 || p.Kernel {
		return d.Norm
	}
	largest := p.ColumnRoundings(d.Alpha)
	vec.AddAbs(largest, d.combination, 1)
	return vec.Norm(largest, vec.Conjugate(p.Q))
}

func (p Program) normRounding(d Dual) float64 {
	if p.Kernel {
		return 0
	}
	return vec.Norm(p.ColumnRoundings(d.Alpha), vec.Conjugate(p.Q))
}

// worstNearMargin returns the largest rounding error of a row that is near its margin.
func worstNearMargin(r Report) (worst float64) {
	for i, miss := range r.Misses {
		if miss > -1-gapRoundings*r.Roundings[i] {
			worst = max(worst, r.Roundings[i])
		}
	}
	return worst
}

func (p Program) onMargin(r Report) (rows []int) {
	if p.Equality {
		return nil
	}
	shared := 0.0 // a hard program's weights were scaled up by the rounding error of its worst row
	if !p.IsSoft() {
		shared = min(worstNearMargin(r), WorstGap)
	}
	for i, miss := range r.Misses {
		width := marginWidth + gapRoundings*max(r.Roundings[i], shared)
		if miss >= -width || r.Dual.Alpha[i] > 0 && miss >= -max(width, supportWidth, p.Tol) {
			rows = append(rows, i)
		}
	}
	return rows
}

func unlessNegligible(rounding float64) float64 {
	if rounding <= Negligible {
		return 0
	}
	return rounding
}

// Refusal returns the error for a report, or nil if it was accepted.
func (p Program) Refusal(r Report) error {
	switch {
	case r.Verdict == Accepted:
		return nil
	case r.Verdict == Overflow:
		return fmt.Errorf("%w: the weights overflow; rescale x", errs.ErrNotFinite)
	case r.Verdict == LargeGap:
		return gapRefusal(r.Gap, p.Tol)
	case r.Verdict == LargeResidual:
		return errs.Imprecise("rounding leaves a relative residual of %.3g, above Tol = %g%s",
			r.Residual, p.Tol, raiseTol(r.Residual))
	case p.Equality:
		return errs.Imprecise("the rows of x are too nearly dependent")
	}
	return fmt.Errorf("%w: the classes are so nearly inseparable that float64 can neither separate them "+
		"nor prove that impossible; set a Cost to fit a soft margin", errs.ErrNoConvergence)
}

// GapOverMoreColumns extends the accepted duality gap of an L1 program to columns that were left out of it.
// ratio is the largest |Xᵀα| over those columns, divided by the bound that dual feasibility puts on it.
func GapOverMoreColumns(gap, ratio, tol float64) (float64, error) {
	if gap += max(ratio-1, 0); ratio > 1+max(tol, marginWidth) {
		return gap, gapRefusal(gap, tol)
	}
	return gap, nil
}

func gapRefusal(gap, tol float64) error {
	return fmt.Errorf("%w: the relative duality gap is %.3g, above Tol = %g%s",
		errs.ErrNoConvergence, gap, tol, raiseTol(gap))
}

// raiseTol returns the advice to raise Tol, but only if an answer with the error reached would still be
// useful.
func raiseTol(reached float64) string {
	if reached <= roughlyUsable {
		return "; raise Tol to accept that"
	}
	return ""
}

// CanScore reports whether a lasso's weights θ are near enough to the optimum to be scored on held-out rows.
// rest is y − Xθ and pull is Xᵀ·rest, and both may come from ordinary float64 sums.
func (p Program) CanScore(theta, rest, pull []float64) bool {
	square, share := simd.Dot(rest, rest), min(1, p.Penalty/simd.Largest(pull))
	upper, lower := square/2+p.Penalty*floats.Norm(theta, 1), share*(simd.Dot(rest, p.Y)-share*square/2)
	return math.Abs(upper-lower) <= max(p.Tol, scoringGap)*upper
}
