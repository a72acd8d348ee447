package evidence

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
)

func table(rows ...[]float64) tile.Dense {
	return tile.Dense{Rows: len(rows), Cols: len(rows[0]), Stride: len(rows[0]), Data: slices.Concat(rows...)}
}

// The rows (1, 0) and (0, 1), both labelled 1, have θ = (1, 1) and α = (½, ½). With a Cost of ½
// they have θ = (½, ½), and an objective of ¾.
func TestVerdicts(t *testing.T) {
	hard := Program{X: table([]float64{1, 0}, []float64{0, 1}), Y: []float64{1, 1}, Q: 2, Tol: 1e-9}
	soft, equal := hard, hard
	soft.Costs, equal.Equality = []float64{0.5, 0.5}, true
	half := []float64{0.5, 0.5}
	for name, c := range map[string]struct {
		Program
		weights, alpha []float64
		verdict        Verdict
		gap            float64
	}{
		"optimal":           {hard, []float64{1, 1}, half, Accepted, 0},
		"too long":          {hard, []float64{2, 2}, half, LargeGap, 0.5},
		"a weak dual":       {hard, []float64{1, 1}, []float64{1, 0}, LargeGap, 1 - 1/math.Sqrt2},
		"a negative dual":   {hard, []float64{1, 1}, []float64{2, -1}, LargeGap, math.Inf(1)},
		"too short":         {hard, []float64{1, 0.999}, half, ShortOfMargin, math.Inf(1)},
		"infinite":          {hard, []float64{1, math.Inf(1)}, half, Overflow, math.Inf(1)},
		"soft, optimal":     {soft, half, half, Accepted, 0},
		"soft, at zero":     {soft, []float64{0, 0}, half, LargeGap, 0.25},
		"soft, past a cost": {soft, half, []float64{1, 1}, LargeGap, math.Inf(1)},
		"off its targets":   {equal, []float64{math.Sqrt2, 0}, half, LargeResidual, 0},
	} {
		weights, alpha := slices.Clone(c.weights), slices.Clone(c.alpha)
		r := c.Judge(c.MeasurePrimal(t.Context(), weights, 0), c.MeasureDual(t.Context(), alpha))
		if r.Verdict != c.verdict || r.Gap != c.gap && !(math.Abs(r.Gap-c.gap) < 1e-15) {
			t.Errorf("%s: the verdict is %d at a gap of %v, want %d at %v", name, r.Verdict, r.Gap, c.verdict, c.gap)
		}
		if (c.Refusal(r) == nil) != (c.verdict == Accepted) {
			t.Errorf("%s: the refusal is %v", name, c.Refusal(r))
		}
		if !slices.Equal(weights, c.weights) || !slices.Equal(alpha, c.alpha) {
			t.Errorf("%s: measuring has changed the answer", name)
		}
	}
}

func TestOnlyARidgeFitIsJudgedByItsBackwardError(t *testing.T) {
	stable, unstable := Fit{Residual: 1e-5, Floor: 1e-5, Rank: 3}, Fit{Residual: 1e-5, Floor: 1e-12, Rank: 3}
	useless := Fit{Residual: 0.01, Floor: 0.01, Rank: 3}
	ridge, interpolant := System{Rows: 3, Ridge: 1e-10, Tol: 1e-6}, System{Rows: 3, Tol: 1e-6}
	if err := ridge.Refusal(stable); err != nil {
		t.Error(err)
	}
	for _, err := range []error{ridge.Refusal(unstable), ridge.Refusal(useless), interpolant.Refusal(stable)} {
		if !errors.Is(err, errs.ErrNoConvergence) {
			t.Errorf("got %v", err)
		}
	}
}

func TestARemedyNeedsUnusualColumns(t *testing.T) {
	for _, c := range []struct {
		x              tile.Dense
		linear, radial string
	}{
		{x: table([]float64{-1, 0.3}, []float64{2, -0.9})},
		{x: table([]float64{0, 1990}, []float64{5, 2020}), linear: "Column 1 runs from 1990 to 2020"},
		{x: table([]float64{0, 0}, []float64{0.1, 50}), linear: "and column 1", radial: "and column 1"},
		{x: table([]float64{0, 1e-5}, []float64{1e-4, 0}), linear: "narrow", radial: "narrow"},
	} {
		for radial, want := range map[bool]string{false: c.linear, true: c.radial} {
			if got := Remedy(c.x, radial); !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("for %v, radial %t, the remedy is %q", c.x.Data, radial, got)
			}
		}
	}
}
