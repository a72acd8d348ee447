package harmonic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Radial decomposes a kernel on rows √r·u, where u is uniform on the sphere of radius √d and r is random.
// On the sphere, each degree of spherical harmonics has a single mass. Here each degree has a covariance
// matrix between the nodes of r instead.
type Radial struct {
	Lengths
	degrees []degree
	rest    []float64 // the part of k(x,x) at each node that belongs to higher degrees
	finite  bool      // whether the kernel has finite rank
}

type degree struct {
	count  float64    // the number of spherical harmonics of this degree
	factor tile.Dense // Φ, with a row for each node, where ΦΦᵀ is the covariance
}

// radialDegrees is the largest number of degrees in a Radial. At d = 10 they hold 1e11 harmonics.
const radialDegrees = 60

// PowerSeries decomposes the kernel exp(−damping·(r + r′))·Σ αⱼ·(⟨x,z⟩/d)^j, given log αⱼ, where r and r′ are
// ‖x‖²/d and ‖z‖²/d. No term is negative, so even the smallest masses keep their relative accuracy.
func PowerSeries(l Lengths, d float64, logCoef func(j int) float64, damping float64) Radial {
	space, k := Sphere(d), Radial{Lengths: l, rest: make([]float64, len(l.R)), finite: true}
	term := func(r float64, j int, c float64) float64 { // the square root of term j at x = z
		return math.Exp((c+float64(j)*math.Log(r))/2 - damping*r)
	}
	for _, count := range space.multiplicities(radialDegrees - 1) {
		k.degrees = append(k.degrees, degree{count: count, factor: tile.New[float64](len(l.R), radialDegrees/2)})
	}
	unit, largest := make([]float64, radialDegrees), make([]float64, len(l.R))
	for j := range Terms {
		c, matters := logCoef(j), false
		if math.IsInf(c, -1) {
			continue
		}
		terms := make([]float64, len(l.R))
		for a, r := range l.R {
			terms[a] = term(r, j, c)
			largest[a] = max(largest[a], terms[a])
			matters = matters || !(terms[a] < 1e-15*largest[a])
		}
		if j >= radialDegrees || !matters {
			k.finite = false
			floats.Add(k.rest, floats.MulTo(terms, terms, terms))
			if j >= radialDegrees && !matters {
				break
			}
			continue
		}
		clear(unit)
		unit[j] = 1
		for degree, chance := range space.walk(unit[:j+1], j) {
			for a := 0; a < len(terms) && chance > 0; a++ {
				k.degrees[degree].factor.Row(a)[(j-degree)/2] = terms[a] * math.Sqrt(chance)
			}
		}
	}
	for i, degree := range k.degrees {
		k.degrees[i].factor = withoutLastZeros(degree.factor)
	}
	return k
}

// WithDiagonal corrects a truncated power series whose k(x,x) is known to equal value. It adds the mass of
// the omitted terms to k.rest.
func (k Radial) WithDiagonal(value float64) Radial {
	for a, sum := range k.prior() {
		if missing := value - sum; missing > 1e-10*value {
			k.rest[a] += missing
		}
	}
	k.finite = false
	return k
}

// AtAll returns the Radial of a kernel that has this spectrum whatever the lengths of the rows.
func (s Spectrum) AtAll(l Lengths) Radial {
	k := Radial{Lengths: l, rest: slices.Repeat([]float64{s.Rest}, len(l.R)), finite: s.Complete}
	for _, m := range s.Modes {
		column := tile.Vector(slices.Repeat([]float64{math.Sqrt(m.Mass)}, len(l.R))).Transposed()
		k.degrees = append(k.degrees, degree{count: m.Multiplicity, factor: column})
	}
	return k
}

func withoutLastZeros(m tile.Dense) tile.Dense {
	for m.Cols > 0 && simd.Largest(m.ColRange(m.Cols-1, 1).Clone().Data) == 0 {
		m = m.ColRange(0, m.Cols-1)
	}
	return m
}

// Quadrature decomposes any kernel that depends only on the lengths of two rows and their angle, for a fit to
// n rows. It calls eval with rows of two columns. The error of a mass is about ε·k(x,x) times the square root
// of its multiplicity. That is enough for a kernel that is not smooth at x = z, as its masses decay slowly.
func Quadrature(l Lengths, d, n float64, eval func(x, z []float64) float64) Radial {
	const enough = 1e6 // a degree with this many harmonics for each row acts as a ridge
	space, nodes := Sphere(d), len(l.R)
	counts := space.multiplicities(radialDegrees - 1)
	for len(counts) > 2 && counts[len(counts)-1] > enough*n {
		counts = counts[:len(counts)-1]
	}
	angles, projections := space.projections(counts)
	covariances, values := tile.New[float64](len(counts), nodes*nodes), make([]float64, len(angles))
	k := Radial{Lengths: l}
	for a, r := range l.R {
		x, z := []float64{math.Sqrt(2 * r), 0}, []float64{0, 0}
		for b, other := range l.R[:a+1] {
			for i, angle := range angles {
				z[0], z[1] = math.Sqrt(2*other)*angle[0], math.Sqrt(2*other)*angle[1]
				values[i] = eval(x, z)
			}
			for degree := range counts {
				covariances.Row(degree)[b*nodes+a] = simd.Dot(projections.Row(degree), values)
			}
		}
		k.rest = append(k.rest, eval(x, x))
	}
	for i, count := range counts {
		factor := rootOf(mat.NewSymDense(nodes, covariances.Row(i)))
		k.degrees = append(k.degrees, degree{count: count, factor: factor})
		for a := range nodes {
			k.rest[a] = max(k.rest[a]-simd.Dot(factor.Row(a), factor.Row(a)), 0)
		}
	}
	return k
}

// projections returns a quadrature rule in the angle. Each node is a cosine and a sine, and row k of weights
// turns the values of a function h at the nodes into its mass Nₖ·E[h·Pₖ].
func (s Space) projections(counts []float64) (angles [][2]float64, weights tile.Dense) {
	// The number of points must not be 26, for which gonum's table of nodes is wrong.
	points, half := 2*len(counts)+56, min(math.Pi/2, 11/math.Sqrt(s.d))
	offsets, density := make([]float64, points), make([]float64, points)
	quad.Legendre{}.FixedLocations(offsets, density, -half, half) // angles measured from π/2
	for i, offset := range offsets {
		cosine, sine := math.Sincos(offset)
		angles = append(angles, [2]float64{cosine, sine})
		density[i] *= math.Exp((s.d - 2) / 2 * math.Log1p(-cosine*cosine))
	}
	weights, total := tile.New[float64](len(counts), points), floats.Sum(density)
	for i, angle := range angles {
		before, now := 0.0, 1.0
		for k, count := range counts {
			weights.Row(k)[i] = count * now * density[i] / total
			before, now = now, (angle[0]*now-s.down(k)*before)/(1-s.down(k))
		}
	}
	return angles, weights
}

// rootOf returns Φ with ΦΦᵀ = covariance. It omits the eigenvectors whose eigenvalues are rounding error.
func rootOf(covariance *mat.SymDense) tile.Dense {
	var (
		eigen   mat.EigenSym
		vectors mat.Dense
	)
	nodes := covariance.SymmetricDim()
	if simd.FirstNotFinite(covariance.RawSymmetric().Data) >= 0 || !eigen.Factorize(covariance, true) {
		return tile.New[float64](nodes, 0)
	}
	eigen.VectorsTo(&vectors)
	values, first := eigen.Values(nil), 0
	for first < nodes && values[first] <= 1e-14*values[nodes-1] {
		first++
	}
	factor := tile.Dense(vectors.RawMatrix()).ColRange(first, nodes)
	simd.Sqrt(values[first:])
	tile.ScaleCols(factor, values[first:])
	return factor
}
