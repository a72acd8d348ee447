package minnorm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/par"
)

// RateExponent returns the β of the multiple-descent bound, risk ≲ n^−β, at
// d = n^α. With ι = ⌊1/α⌋,
//
//	β = min((ι + 1)·α − 1, 1 − ι·α).
//
// It is NaN unless 0 < α ≤ 1.
func RateExponent(alpha float64) float64 {
	if !(0 < alpha && alpha <= 1) {
		return math.NaN()
	}
	return math.Abs(math.Remainder(1, alpha)) // the distance from 1 to a multiple of α
}

// RateTurns returns the α of the risk's peak for a degree ι ≥ 1, which is 1/ι,
// and of the valley just below it, 1/(ι + ½). They hold as n → ∞, and that is
// slow: at a given n the peak is near d^ι/ι! = n. [RiskTurns] finds those.
func RateTurns(degree int) (peak, valley float64) {
	if degree < 1 {
		return math.NaN(), math.NaN()
	}
	return 1 / float64(degree), 1 / (float64(degree) + 0.5)
}

// A RiskBound is the multiple-descent bound of Liang, Rakhlin and Zhai, up to a
// constant that depends on neither n nor d.
type RiskBound struct {
	// Degree is the ι with d^ι ≤ n < d^(ι+1).
	Degree int
	// InnerProduct is for kernels h(⟨x,z⟩/d): log d·d^ι/n + n/d^(ι+1). The talk
	// lacks the logarithm, which the authors' corrigendum adds.
	InnerProduct float64
	// Cosine is for the NTK's family: d^ι/n + n·log d/d^(ι+1).
	Cosine float64
}

// BoundRisk returns the bound for n ≥ d ≥ 2.
func BoundRisk(n, d int64) (RiskBound, error) {
	if d < 2 || n < d {
		return RiskBound{}, fmt.Errorf("%w: n is %d and d is %d; the bound needs n ≥ d ≥ 2", ErrArgument, n, d)
	}
	degree, power := 1, d
	for ; power <= n/d; degree++ {
		power *= d
	}
	below, log := float64(power)/float64(n), math.Log(float64(d))
	above := 1 / (below * float64(d))
	return RiskBound{degree, log*below + above, below + log*above}, nil
}

// A RiskTurn is a peak or a valley of the predicted risk, as a function of d.
type RiskTurn struct {
	Peak bool
	D    int64
	Risk Risk
}

// RiskTurns returns the peaks and valleys of [PredictRisk]'s Total at a given n,
// in order of d, from d = 3 to 4n. It skips any d too small for the target, or
// for the spectrum to serve n. Turns within 2% of each other in d may be missed.
func RiskTurns(ctx context.Context, k Kernel, m RegressionModel, n int64, ridge float64) ([]RiskTurn, error) {
	const step, most = 1.02, 1e15
	if err := cmp.Or(inRange("n", float64(n), 1, most), par.Claim(ctx, "the risk curve", 1<<18)); err != nil {
		return nil, err
	}
	terms, _ := m.Target.(Monomials)
	var curve []RiskTurn
	for d := max(3, int64(len(trimZeros(terms))-1)); len(curve) < 3 || d <= 4*n; d = max(d+1, int64(step*float64(d))) {
		curve = append(curve, RiskTurn{D: d})
	}
	predict := func(d int64) (RiskTurn, error) {
		r, err := PredictRisk(k, m, n, d, ridge)
		if errors.Is(err, ErrTooLarge) {
			r.Total, err = math.NaN(), nil
		}
		return RiskTurn{D: d, Risk: r}, cmp.Or(err, ctx.Err())
	}
	err := par.Job{Stage: "risk curve", Tasks: len(curve)}.Each(ctx, func(i int) (err error) {
		curve[i], err = predict(curve[i].D)
		return err
	})
	var turns []RiskTurn
	for _, i := range markTurns(curve) {
		if err == nil {
			curve[i], err = sharpen(curve[i], curve[i-1].D, curve[i+1].D, predict)
			turns = append(turns, curve[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return turns, nil
}

// markTurns returns the places where the curve turns back by more than rounding
// could explain, and marks the peaks among them.
func markTurns(curve []RiskTurn) (places []int) {
	const prominence = 1 + 1e-6
	extreme, direction := 0, 0
	for i, at := range curve {
		risk, best := at.Risk.Total, curve[extreme].Risk.Total
		switch {
		case math.IsNaN(risk + best):
			extreme, direction = i, 0
		case direction != 0 && cmp.Compare(risk, best) == direction:
			extreme = i
		case risk > prominence*best || best > prominence*risk:
			if direction != 0 {
				curve[extreme].Peak, places = direction > 0, append(places, extreme)
			}
			extreme, direction = i, cmp.Compare(risk, best)
		}
	}
	return places
}

// sharpen narrows the bracket low < best.D < high down to the turn.
func sharpen(best RiskTurn, low, high int64, predict func(d int64) (RiskTurn, error)) (RiskTurn, error) {
	for high-low > 2 {
		d := (best.D + high) / 2
		if best.D-low > high-best.D {
			d = (low + best.D) / 2
		}
		other, err := predict(d)
		if err != nil {
			return best, err
		}
		if other.Peak = best.Peak; (other.Risk.Total > best.Risk.Total) == best.Peak {
			best, other = other, best
		}
		if other.D < best.D {
			low = other.D
		} else {
			high = other.D
		}
	}
	return best, nil
}
