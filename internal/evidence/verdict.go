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
}

// Judge compares the two sides of an answer.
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
	// The rounding of the gap takes a pass over X, and is wanted only if the gap misses Tol.
	var rounding func() float64
	gap := p.hardGap
	if p.IsSoft() {
		gap = p.softGap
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

// isFeasible reports whether a classifier's multipliers lie between 0 and their costs.
func (p Program) isFeasible(alpha []float64) bool {
	for i := 0; i < len(alpha) && !p.Equality; i++ {
		if alpha[i] < 0 || p.Costs != nil && alpha[i] > p.Costs[i] {
			return false
		}
	}
	return true
}

// hardGap returns the relative gap between the norm and its bound, and a way to get its rounding.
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
		// To keep the row with the most rounding outside its margin, all the others move out too.
		var worst, total float64
		for i, cost := range p.Costs {
			if 0 < d.Alpha[i] && d.Alpha[i] < cost {
				worst, total = max(worst, r.Roundings[i]), total+d.Alpha[i]
			}
		}
		return (rounding + worst*total) / upper
	}
}

// imbalance is the error in a bound that comes from multipliers whose signed sum is not zero.
func (p Program) imbalance(r Report) float64 {
	return math.Abs(r.Intercept * simd.Remainder(0, p.Signed(r.Dual.Alpha), vec.Ones(p.X.Rows)))
}

func interceptRounding(r Report) float64 {
	return scalar.Epsilon * math.Abs(r.Intercept) * floats.Norm(r.Dual.Alpha, 1)
}

// trueNorm bounds the dual norm on the exact table, of which X may be a rounded copy. For a
// kernel, that rounding is counted in the rows.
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
	shared := 0.0 // the weights of a hard program have grown by the rounding of its worst row
	if !p.IsSoft() {
		shared = min(worstNearMargin(r), WorstGap)
	}
	for i, miss := range r.Misses {
		if r.Dual.Alpha[i] > 0 || miss >= -marginWidth-gapRoundings*max(r.Roundings[i], shared) {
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
		"nor prove that impossible; a Cost gives a soft margin", errs.ErrNoConvergence)
}

// GapOverMoreColumns extends an accepted L1 gap to columns that were not in the program, whose
// largest dual activity is the given multiple of their bound.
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

// raiseTol offers that remedy only for an error at which the answer would still be of use.
func raiseTol(reached float64) string {
	if reached <= roughlyUsable {
		return "; raise Tol to accept that"
	}
	return ""
}
