package evidence

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Weighted is a regression whose loss is Σ Rows[i]·(yᵢ − f(xᵢ))²/(2·Penalty), and whose norm is that of
// Columns[j]·θⱼ. A row of infinite weight must be fitted, and a column of infinite weight has θⱼ = 0. Without
// a Penalty, all rows have the weight 0 or 1.
type Weighted struct {
	Program
	Rows, Columns []float64
}

// An Equivalent is the accepted answer to a program without weights, which a weighted one was reduced to.
type Equivalent struct{ Objective, Gap float64 }

// Judge measures an answer on the caller's data. If the columns are so large that no multipliers in float64
// can prove a small duality gap, it uses the gap of the equivalent program, as JudgeAgainst does.
func (w Weighted) Judge(
	ctx context.Context, weights []float64, intercept float64, alpha []float64, e Equivalent,
) Report {
	r := Report{Primal: w.MeasurePrimal(ctx, weights, intercept), Dual: w.MeasureDual(ctx, alpha)}
	if simd.FirstNotFinite(r.Misses) >= 0 {
		r.Verdict = Overflow
		return r
	}
	// A column of zero weight is unpenalised, like the intercept, so its entry of Xᵀα should be zero. Any
	// remainder is an error in the dual bound, and is collected in unproved.
	charged, unproved := make([]float64, len(weights)), w.imbalance(r)
	for j, c := range w.Columns {
		if c == 0 {
			unproved += math.Abs(weights[j] * r.Dual.combination[j])
			r.Dual.combination[j] = 0
		} else if r.Dual.combination[j] /= c; weights[j] != 0 {
			charged[j] = c * weights[j]
		}
	}
	r.Norm, r.Dual.Norm = vec.Norm(charged, w.Q), vec.Norm(r.Dual.combination, vec.Conjugate(w.Q))
	rows := w.measureRows(r)
	r.Residual, r.Dual.loss = Share(rows.misses, rows.targets), w.Penalty*rows.multipliers*rows.multipliers/2

	allowed := min(gapRoundings*rows.rounding, harmless*rows.targets)
	if !(rows.unmet <= max(w.Tol*rows.targets, allowed)) {
		r.Verdict, r.Residual = LargeResidual, rows.unmet/rows.targets
		return r
	}
	if w.IsSoft() {
		r.Gap = w.softGap(r, rows, unproved+rows.unmetWorth, e)
	} else if r.Norm > 0 {
		r.Gap = math.Abs(1-r.Dual.gain/r.Dual.Norm/r.Norm) + unproved/math.Abs(r.Dual.gain)
	}
	if r.Verdict = LargeGap; r.Gap <= max(w.Tol, WorstGap) {
		r.Verdict = Accepted
	}
	return r
}

// softGap returns the duality gap that the multipliers prove, or if that is too large, one derived from the
// equivalent program. unproved is the error in the multipliers' bound.
func (w Weighted) softGap(r Report, rows rowLengths, unproved float64, e Equivalent) float64 {
	const lastBits = 1e-10 // a fit that misses by this fraction of ‖y‖ still counts as interpolating
	upper := math.Pow(r.Norm, w.Q)/w.Q + rows.loss/w.Penalty*rows.loss/2
	lower := r.Dual.objective(r.Dual.Shrinkage(math.Inf(1)))
	if own := Share(math.Abs(upper-lower)+unproved, upper); own <= max(w.Tol, WorstGap) {
		return own
	}
	byEquivalent := e.Gap + (math.Abs(upper-e.Objective)+unproved)/upper
	// If the loss is no more than rounding the weights would cause, the gap is a backward error: it holds for
	// a y within that rounding.
	if byEquivalent > WorstGap && rows.loss <= min(gapRoundings*rows.rounding, lastBits*rows.targets) {
		return e.Gap
	}
	return byEquivalent
}

// rowLengths holds Euclidean norms over the rows, weighted by the row weights. Where a row of infinite weight
// is included, it is given the largest finite weight.
type rowLengths struct {
	targets, misses, rounding float64
	loss, unmet               float64 // the residuals of the rows that may miss, and of those that may not
	multipliers               float64 // of α, with each entry divided by the square root of its row's weight
	unmetWorth                float64 // Σ |αᵢ·residualᵢ| over the rows that may not miss
}

func (w Weighted) measureRows(r Report) (l rowLengths) {
	heaviest, n := Heaviest(w.Rows), len(w.Rows)
	roots := vec.Map(w.Rows, func(weight float64) float64 { return math.Sqrt(min(weight, heaviest)) })
	misses, unmet, multipliers := vec.Product(roots, r.Misses), make([]float64, n), make([]float64, n)
	l.targets, l.misses = floats.Norm(vec.Product(roots, w.Y), 2), floats.Norm(misses, 2)
	l.rounding = scalar.Epsilon * floats.Norm(vec.Generate(n, func(i int) float64 {
		return roots[i] * (simd.AbsDot(r.Weights, w.X.Row(i)) + math.Abs(r.Intercept))
	}), 2)
	for i, weight := range w.Rows {
		if vec.IsInfinite(weight) || !w.IsSoft() {
			misses[i], unmet[i] = 0, misses[i]
			l.unmetWorth += math.Abs(r.Dual.Alpha[i] * r.Misses[i])
		} else if weight > 0 {
			multipliers[i] = r.Dual.Alpha[i] / roots[i]
		}
	}
	l.loss, l.unmet, l.multipliers = floats.Norm(misses, 2), floats.Norm(unmet, 2), floats.Norm(multipliers, 2)
	return l
}

// Heaviest returns the largest finite weight, or 1 if that is zero or there is none.
func Heaviest(weights []float64) float64 {
	finite := slices.DeleteFunc(slices.Clone(weights), vec.IsInfinite)
	if heaviest := simd.Largest(finite); heaviest > 0 {
		return heaviest
	}
	return 1
}
