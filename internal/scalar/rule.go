package scalar

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
)

const (
	order = 16 // the number of Gauss–Legendre nodes on each panel
	reach = 9  // the normal density is below 1e-17 beyond this point
	// maxPanels is enough to locate about a hundred discontinuities.
	maxPanels = 8000
)

// legendre is the Gauss–Legendre rule on [0, 1]. toZero holds the weights that extrapolate the interpolating
// polynomial from its nodes to 0. In reverse order, they extrapolate it to 1.
var legendre = func() (rule struct{ nodes, weights, toZero [order]float64 }) {
	quad.Legendre{}.FixedLocations(rule.nodes[:], rule.weights[:], 0, 1)
	for i, x := range rule.nodes {
		rule.toZero[i] = 1
		for j, other := range rule.nodes {
			if j != i {
				rule.toZero[i] *= other / (other - x)
			}
		}
	}
	return rule
}()

// A Rule is an adaptive quadrature rule for integrals against weight(v)·φ(v), where φ is the standard normal
// density. The weight is bounded, but may jump or change steeply anywhere, which Gauss–Hermite quadrature
// cannot resolve. A Rule is immutable.
type Rule struct {
	weight func(float64) float64
	panels []panel
}

// A panel is an interval on which the weight is smooth, or whose contribution is negligible.
type panel struct {
	low, high float64
	masses    [order]float64
}

// NewRule fits panels to a weight, whose features near zero have about the given
// width. It reports false if the weight is rough at every scale.
func NewRule(weight func(float64) float64, width float64) (*Rule, bool) {
	edges := []float64{0}
	for v := 1.5; v <= reach; v += 1.5 {
		edges = append(edges, -v, v)
	}
	for v := max(width, 1e-100); v < 0.75; v *= 2 {
		edges = append(edges, -v, v)
	}
	slices.Sort(edges)
	// The tolerance is relaxed for a weight that has rounding noise of its own, as from float32.
	for tol := 1e-12; tol < 1e-5; tol *= 1e3 {
		r := &Rule{weight: weight}
		for i := 1; i < len(edges); i++ {
			r.cover(edges[i-1], edges[i], tol)
		}
		if len(r.panels) < maxPanels {
			return r, true
		}
	}
	return nil, false
}

// cover adds panels for [low, high]. It bisects until the polynomial through a panel's nodes predicts the
// weight just inside both ends, so it detects even a jump that lies outside all the nodes.
func (r *Rule) cover(low, high, tol float64) {
	p, values := r.sample(low, high)
	inside := (high - low) * 1e-13
	left, right := r.weight(low+inside), r.weight(high-inside)
	for i, v := range values {
		left, right = left-v*legendre.toZero[i], right-v*legendre.toZero[order-1-i]
	}
	doubt := (math.Abs(left) + math.Abs(right)) * (high - low) * Density(min(math.Abs(low), math.Abs(high)))
	if doubt > tol && len(r.panels) < maxPanels {
		r.cover(low, (low+high)/2, tol)
		r.cover((low+high)/2, high, tol)
	} else {
		r.panels = append(r.panels, p)
	}
}

func (r *Rule) sample(low, high float64) (p panel, values [order]float64) {
	p.low, p.high = low, high
	for i := range values {
		v := p.node(i)
		values[i] = r.weight(v)
		p.masses[i] = values[i] * Density(v) * legendre.weights[i] * (high - low)
	}
	return p, values
}

func (p *panel) node(i int) float64 { return p.low + (p.high-p.low)*legendre.nodes[i] }

func (p *panel) visit(visit func(v, mass float64)) {
	for i, mass := range &p.masses {
		if mass != 0 {
			visit(p.node(i), mass)
		}
	}
}

// Each visits the nodes and quadrature weights for an integrand that is smooth except for one steep
// transition, like that of the normal CDF, with the given centre and width.
func (r *Rule) Each(centre, width float64, visit func(v, mass float64)) {
	const span = 4 // the length of a transition, in widths, that one panel can resolve
	for i := range r.panels {
		p := &r.panels[i]
		from := p.low
		for cut := -3.0; cut <= 3 && p.high-p.low > span*width; cut++ {
			if at := centre + cut*span*width; from < at && at < p.high {
				piece, _ := r.sample(from, at)
				piece.visit(visit)
				from = at
			}
		}
		if from > p.low {
			rest, _ := r.sample(from, p.high)
			p = &rest
		}
		p.visit(visit)
	}
}
