package main

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm"
)

// values are what one trial measured, by name.
type values = map[string]float64

// A formula is theory as a function of x.
type formula func(x float64) (float64, error)

func constant(y float64) formula { return func(float64) (float64, error) { return y, nil } }

// addLine draws theory.
func (p *panel) addLine(s series, xs []float64, theory formula) {
	for _, x := range xs {
		s.points = append(s.points, point{x: x, y: p.evaluate(theory, x)})
	}
	p.series = append(p.series, s)
}

// addBand shades the region between two formulas.
func (p *panel) addBand(s series, xs []float64, low, high formula) {
	s.style = band
	for _, x := range xs {
		s.points = append(s.points, point{x: x, y: p.evaluate(low, x)})
	}
	back := slices.Clone(xs)
	slices.Reverse(back)
	p.addLine(s, back, high)
}

// addEstimates draws a named value of a sweep, wherever two trials returned it.
func (p *panel) addEstimates(s series, w *minnorm.SweepResult, name string, theory formula) {
	means, _, err := w.Series(name, nil)
	p.err = cmp.Or(p.err, err)
	p.addMeans(s, means, theory)
}

// addMeans draws points with their standard errors.
func (p *panel) addMeans(s series, means minnorm.Series, theory formula) {
	s.style = simulated
	for i, x := range means.X {
		s.points = append(s.points, point{x: x, y: means.Y[i], stdErr: means.StdErr[i], theory: p.evaluate(theory, x)})
	}
	p.series = append(p.series, s)
}

func (p *panel) evaluate(theory formula, x float64) float64 {
	y, err := theory(x)
	if p.err == nil {
		p.err = err
	}
	return y
}

func evenly(count int, low, high float64) []float64 {
	return floats.Span(make([]float64, count), low, high)
}

func logSteps(count int, low, high float64) []float64 {
	return floats.LogSpan(make([]float64, count), low, high)
}

// wholeLogSteps returns up to count whole numbers, evenly on a logarithmic axis.
func wholeLogSteps(count int, low, high float64) (xs []float64) {
	for _, x := range logSteps(count, low, high) {
		x = math.Round(x)
		if len(xs) == 0 || x > xs[len(xs)-1] {
			xs = append(xs, x)
		}
	}
	return xs
}
