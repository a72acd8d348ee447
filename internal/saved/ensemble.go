package saved

import (
	"slices"

	"github.com/minnorm/minnorm/internal/stump"
	"github.com/minnorm/minnorm/internal/wire"
)

var Ensemble = Model[stump.Ensemble]{
	format: ensemble,
	isZero: func(e stump.Ensemble) bool { return e.Features == 0 },
	write: func(w *wire.Writer, e stump.Ensemble) error {
		var used []int
		for _, steps := range e.Steps {
			used = append(used, steps.Feature)
		}
		w.Int(e.Features)
		w.Float(e.Constant)
		w.Ints(used)
		for _, steps := range e.Steps {
			w.Floats(steps.Thresholds)
			w.Floats(steps.Weights)
		}
		return nil
	},
	read: func(r *wire.Reader) (e stump.Ensemble) {
		e.Features = r.Int()
		e.Constant = r.Float()
		if e.Features == 0 {
			r.Fail("there are no columns")
		}
		for _, feature := range r.Ints(e.Features) {
			thresholds := r.Floats()
			weights := r.Floats()
			if len(weights) != len(thresholds) || !slices.IsSorted(thresholds) {
				r.Fail("the stumps of column %d are out of order", feature)
			}
			e.Steps = append(e.Steps, stump.NewSteps(feature, thresholds, weights))
		}
		return e
	},
}
