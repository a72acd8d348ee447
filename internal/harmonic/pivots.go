package harmonic

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// pivots solves the self-consistent equations for s, the Cholesky pivot (the posterior variance plus the
// ridge) of a new row at each node, after n training rows. Let w be the weights of the nodes, and let a
// degree have multiplicity N and covariance ΦΦᵀ between the nodes. Then, with the sum over the degrees,
//
//	D = diag(n·w/(N·s)),  C = Φ(I + ΦᵀDΦ)⁻¹Φᵀ,  s = ridge + rest + Σ diag C.
//
// On a single node, s/n is the κ of Spectrum.Risk.
type pivots struct {
	Radial
	n, ridge  float64
	s         []float64
	posterior []tile.Dense // C for each degree; empty if n rows carry no information about that degree
	response  mat.LU       // the factors of I − J, where J is the Jacobian of the equation for s
}

// prior returns k(x,x) at each node.
func (k Radial) prior() []float64 {
	sums := slices.Clone(k.rest)
	for _, degree := range k.degrees {
		for a := range sums {
			sums[a] += simd.Dot(degree.factor.Row(a), degree.factor.Row(a))
		}
	}
	return sums
}

// solve finds s by Newton's method, whose iterates decrease to the solution from k(x,x) + ridge. It reports
// false if the kernel matrix is numerically singular.
func (k Radial) solve(n, ridge float64) (*pivots, bool) {
	const settled, singular, steps = 1e-9, 1e-14, 100
	start := k.prior()
	floats.AddConst(ridge, start)
	p := &pivots{Radial: k, n: n, ridge: ridge, s: slices.Clone(start), posterior: make([]tile.Dense, len(k.degrees))}
	for range steps {
		excess, ok := p.linearise()
		if !ok {
			break
		}
		if simd.Largest(floats.DivTo(make([]float64, len(excess)), excess, p.s)) < settled {
			return p, true
		}
		floats.Add(p.s, p.respond(excess))
		for a, s := range p.s {
			if !(s > singular*start[a]) {
				return nil, false
			}
		}
	}
	return nil, false
}

// linearise returns the right-hand side of the equation for s, minus s, and factorises p.response. The
// Jacobian is scaled by s, because the entries of s may differ by orders of magnitude.
func (p *pivots) linearise() (excess []float64, ok bool) {
	const unseen = 1e-12
	nodes := len(p.s)
	excess, slack := slices.Clone(p.rest), mat.NewDense(nodes, nodes, nil)
	for i, degree := range p.degrees {
		density, seen, variances := p.density(i), 0.0, make([]float64, nodes)
		for a := range nodes {
			variances[a] = simd.Dot(degree.factor.Row(a), degree.factor.Row(a))
			seen += variances[a] * density[a]
		}
		p.posterior[i] = tile.Dense{}
		if seen > unseen {
			p.posterior[i], ok = condition(degree.factor, density)
			if !ok {
				return nil, false
			}
		}
		for a := range p.posterior[i].Rows {
			variances[a] = p.posterior[i].Row(a)[a]
			for b, c := range p.posterior[i].Row(a) {
				slack.RawRowView(a)[b] -= c / p.s[a] * c * density[b]
			}
		}
		floats.Add(excess, variances)
	}
	for a, s := range p.s {
		excess[a] += p.ridge - s
		slack.RawRowView(a)[a]++
	}
	p.response.Factorize(slack)
	return excess, simd.FirstNotFinite(excess) < 0
}

// density returns a degree's D.
func (p *pivots) density(degree int) []float64 {
	d := floats.DivTo(make([]float64, len(p.s)), p.Weights, p.s)
	floats.Scale(p.n/p.degrees[degree].count, d)
	return d
}

// condition returns a degree's posterior covariance C, given its Φ and the diagonal of its D.
func condition(factor tile.Dense, density []float64) (tile.Dense, bool) {
	ctx := par.WithWorkers(context.Background(), 1)
	inner, half := tile.NewLower[float64](ctx, factor.Cols), factor.Clone()
	err := tile.ColNormal(ctx, inner, factor, density)
	for j := range inner.N {
		*inner.At(j, j)++
	}
	if err != nil || chol.Plain(ctx, inner, 0) != nil || chol.Forward(ctx, inner, half) != nil {
		return tile.Dense{}, false
	}
	c := tile.New[float64](half.Rows, half.Rows)
	tile.NewOps[float64]().MulT(c, 1, half, half)
	return c, true
}

// respond returns the first-order change in s when v is added to the right-hand side of its equation.
func (p *pivots) respond(v []float64) []float64 {
	moved := mat.NewVecDense(len(v), floats.DivTo(make([]float64, len(v)), v, p.s))
	if p.response.SolveVecTo(moved, false, moved) != nil {
		moved.ScaleVec(math.NaN(), moved)
	}
	return floats.MulTo(make([]float64, len(v)), moved.RawVector().Data, p.s)
}

// gains returns ∂s/∂ridge at each node, which is one plus the noise gain.
func (p *pivots) gains() []float64 { return p.respond(vec.Ones(len(p.s))) }

// biases returns the squared error at each node for the target f = Σ coef[k]·x₁⋯xₖ, and
// fᵀ(K + ridge·I)⁻¹f/n.
func (p *pivots) biases(coef []float64) (biases []float64, energy float64) {
	missed := make([]float64, len(p.s))
	for k, c := range coef {
		f := p.monomial(k)
		floats.Scale(c, f)
		left := slices.Clone(f)
		if k < len(p.posterior) && p.posterior[k].Rows > 0 {
			seen := floats.MulTo(make([]float64, len(f)), f, p.density(k))
			for a := range left {
				left[a] -= simd.Dot(p.posterior[k].Row(a), seen)
			}
		}
		for a, v := range left {
			missed[a] += v * v
			energy += p.Weights[a] * f[a] * v / p.s[a]
		}
	}
	return p.respond(missed), energy
}

// mean returns the weighted mean of v/s^power over the nodes. A nil v stands for all ones.
func (p *pivots) mean(v []float64, power float64) (sum float64) {
	for a, w := range p.Weights {
		if v != nil {
			w *= v[a]
		}
		sum += w / math.Pow(p.s[a], power)
	}
	return sum
}
