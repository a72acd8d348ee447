// Package lbfgs is the limited-memory BFGS method. Gonum has one, but its package would make every
// importer depend on golang.org/x/tools, and it runs the objective on goroutines of its own.
package lbfgs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An Objective returns its value at x, and sets its gradient. Outside its domain it returns +Inf.
type Objective func(gradient, x []float64) (float64, error)

// Limits say when to stop.
type Limits struct {
	Evaluations int
	Gain        float64 // the method stops after two steps in a row that each lower the objective by less
}

// memory is the number of steps whose curvature is remembered.
const memory = 20

// A pair is a step, and the change of the gradient along it.
type pair struct{ step, change []float64 }

// Minimise moves x downhill, and returns the value that it reaches. No step moves an entry by more
// than 2, which suits parameters that are logarithms.
func Minimise(f Objective, x []float64, limits Limits) (float64, error) {
	const longest, sufficient = 2, 1e-4
	gradient, trial, trialGradient := make([]float64, len(x)), make([]float64, len(x)), make([]float64, len(x))
	value, err := f(gradient, x)
	var history []pair
	for left, idle := limits.Evaluations-1, 0; err == nil && left > 0 && idle < 2 && !math.IsInf(value, 1); {
		direction := descent(gradient, history)
		slope, length := floats.Dot(direction, gradient), min(1, longest/floats.Norm(direction, math.Inf(1)))
		if !(slope < 0) {
			break
		}
		var reached float64
		for { // backtrack to the least point of a parabola, until Armijo's condition holds
			left--
			reached, err = f(trialGradient, floats.AddScaledTo(trial, x, length, direction))
			if err == nil && reached <= value+sufficient*length*slope {
				break
			}
			if err != nil || left == 0 || -length*slope < limits.Gain/100 {
				return value, err
			}
			length *= min(max(-length*slope/(2*(reached-value-length*slope)), 0.1), 0.5)
		}
		p := pair{step: floats.ScaleTo(direction, length, direction), change: slices.Clone(trialGradient)}
		if floats.Sub(p.change, gradient); floats.Dot(p.step, p.change) > 0 {
			history = append(history[max(len(history)+1-memory, 0):], p)
		}
		if idle++; value-reached >= limits.Gain {
			idle = 0
		}
		value = reached
		copy(x, trial)
		copy(gradient, trialGradient)
	}
	return value, err
}

// descent returns the search direction, by the two-loop recursion. With no history, it returns the direction
// of steepest descent, with unit length.
func descent(gradient []float64, history []pair) []float64 {
	direction, along := floats.ScaleTo(make([]float64, len(gradient)), -1, gradient), make([]float64, len(history))
	for i, p := range slices.Backward(history) {
		along[i] = floats.Dot(p.step, direction) / floats.Dot(p.step, p.change)
		floats.AddScaled(direction, -along[i], p.change)
	}
	if len(history) == 0 {
		floats.Scale(1/floats.Norm(gradient, 2), direction)
		return direction
	}
	last := history[len(history)-1]
	floats.Scale(floats.Dot(last.step, last.change)/floats.Dot(last.change, last.change), direction)
	for i, p := range history {
		floats.AddScaled(direction, along[i]-floats.Dot(p.change, direction)/floats.Dot(p.step, p.change), p.step)
	}
	return direction
}
