// Package fixedpoint solves the fixed-point equations for the maximum margin of a linear classifier, and for
// the risk of a linear fit, in the limit where n and p grow with a fixed ratio ψ = p/n. docs/mathematics.md
// states the equations, with the same symbols.
package fixedpoint

import (
	"fmt"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/scalar"
)

// A Model relates a row's label Y to its standardised true score Z₁. Without Mixture, P(Y = +1 |
// Z₁) = F(Rho·Z₁). With Mixture, Z₁ is normal with mean +Rho or −Rho, and Y is the sign of that mean, flipped
// with probability Flip.
type Model struct {
	F         func(float64) float64
	Rho, Flip float64
	Mixture   bool
	Intercept bool // whether the classifier has an intercept
}

// BadLink is the error for a link whose value at t is not a probability.
func BadLink(t, value float64) error {
	return fmt.Errorf("%w: Link(%g) is %v; a link gives a probability, from 0 to 1", errs.ErrArgument, t, value)
}

// rule returns a quadrature rule over Z₁ whose weight is built from the link. It checks that the link returns
// probabilities.
func (m Model) rule(weight func(f func(float64) float64, z float64) float64) (*scalar.Rule, error) {
	var err error
	building := true // once built, the rule is shared between goroutines and must not write err
	checked := func(z float64) float64 {
		p := m.F(m.Rho * z)
		if 0 <= p && p <= 1 {
			return p
		}
		if building && err == nil {
			err = BadLink(m.Rho*z, p)
		}
		return 0.5
	}
	rule, ok := scalar.NewRule(func(z float64) float64 { return weight(checked, z) }, 1/math.Abs(m.Rho))
	building = false
	if !ok && err == nil {
		err = fmt.Errorf("%w: Link is too rough to integrate; it must be a fixed function, smooth between its jumps",
			errs.ErrArgument)
	}
	return rule, err
}

// Labels returns the law of V = Y·Z₁, split by class if the classifier has an intercept. A mixture is never
// split, because its classes are symmetric and so the best intercept is zero.
func (m Model) Labels() (Labels, error) {
	if m.Mixture {
		return Labels{both: mixture{rho: m.Rho, flip: m.Flip, mass: 1}}, nil
	}
	if !m.Intercept {
		rule, err := m.rule(func(f func(float64) float64, v float64) float64 { return f(v) + (1 - f(-v)) })
		return Labels{both: linked{rule}}, err
	}
	plus, minus, err := m.classes()
	if err == nil && !(min(plus.moments(1, 0, 0).Share, minus.moments(1, 0, 0).Share) > 0) {
		err = fmt.Errorf("%w: Link gives only one label, so an Intercept alone has an infinite margin",
			errs.ErrArgument)
	}
	return Labels{plus: plus, minus: minus}, err
}

// classes returns the two parts of the law of V.
func (m Model) classes() (plus, minus law, err error) {
	if m.Mixture {
		half := mixture{rho: m.Rho, flip: m.Flip, mass: 0.5}
		return half, half, nil
	}
	positive, err := m.rule(func(f func(float64) float64, v float64) float64 { return f(v) })
	if err != nil {
		return nil, nil, err
	}
	negative, err := m.rule(func(f func(float64) float64, v float64) float64 { return 1 - f(-v) })
	return linked{positive}, linked{negative}, err
}

// BayesError returns the least error of any classifier.
func (m Model) BayesError() (float64, error) {
	if m.Mixture {
		return min(m.Flip, 1-m.Flip) + math.Abs(1-2*m.Flip)*scalar.CDF(-m.Rho), nil
	}
	rule, err := m.rule(func(f func(float64) float64, z float64) float64 { return 0.5 - math.Abs(f(z)-0.5) })
	if err != nil {
		return 0, err
	}
	return linked{rule}.moments(1, 0, 0).Share, nil
}

// Error returns P(Y·(c₁Z₁ + c₂Z₂ + intercept) < 0).
func (m Model) Error(c1, c2, intercept float64) (float64, error) {
	plus, minus, err := m.classes()
	if err != nil {
		return 0, err
	}
	return min(Labels{plus: plus, minus: minus}.shifted(0, c1, c2, intercept).Share, 1), nil
}
