package harmonic

import (
	"cmp"
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/par"
)

// A Turn is a peak or a valley of a risk, as a function of d.
type Turn struct {
	Peak bool
	D    int64
	risk float64
}

// Turns finds the local extrema of risk from d = first to last, by a scan in steps of 2%. It calls risk
// concurrently, and risk returns NaN where it is unknown. Relative changes below prominence are ignored, so
// prominence must exceed the relative error of risk.
func Turns(
	ctx context.Context, first, last int64, prominence float64, risk func(d int64) (float64, error),
) ([]Turn, error) {
	const step = 1.02
	var curve []Turn
	for d := first; len(curve) < 3 || d <= last; d = max(d+1, int64(step*float64(d))) {
		curve = append(curve, Turn{D: d})
	}
	err := par.Job{Stage: "risk curve", Tasks: len(curve)}.Each(ctx, func(i int) (err error) {
		curve[i].risk, err = risk(curve[i].D)
		return err
	})
	if err != nil {
		return nil, err
	}
	var turns []Turn
	for _, i := range markTurns(curve, 1+prominence) {
		curve[i], err = sharpen(ctx, curve[i], curve[i-1].D, curve[i+1].D, risk)
		if err != nil {
			return nil, err
		}
		turns = append(turns, curve[i])
	}
	return turns, ctx.Err()
}

// markTurns returns the indices at which the curve reverses direction by more than the factor prominence, and
// sets Peak on those that are maxima.
func markTurns(curve []Turn, prominence float64) (places []int) {
	extreme, direction := 0, 0
	for i, at := range curve {
		risk, best := at.risk, curve[extreme].risk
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
func sharpen(ctx context.Context, best Turn, low, high int64, risk func(d int64) (float64, error)) (Turn, error) {
	for high-low > 2 && ctx.Err() == nil {
		d := (best.D + high) / 2
		if best.D-low > high-best.D {
			d = (low + best.D) / 2
		}
		value, err := risk(d)
		if err != nil {
			return Turn{}, err
		}
		other := Turn{Peak: best.Peak, D: d, risk: value}
		if !math.IsNaN(value) && (other.risk > best.risk) == best.Peak {
			best, other = other, best
		}
		if other.D < best.D {
			low = other.D
		} else {
			high = other.D
		}
	}
	return best, ctx.Err()
}
