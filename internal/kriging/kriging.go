// Package kriging approximates the inverse of K + N, where K is a kernel matrix on points in two or three
// dimensions and N is a diagonal matrix of noise variances. It uses Vecchia's approximation: the points are
// ordered from coarse to fine, and each is predicted from its nearest earlier ones. The errors of those
// predictions are nearly independent.
//
// Neighbours carry little information where the noise exceeds the kernel's variation between them. Such
// points are therefore grouped into bins, and the approximation is applied to the bins' means. Let the matrix
// A compute those means, and E copy them back to the points. Let G map the means to their standardised
// prediction errors, and W predict the points from the means. Then
//
//	(K + N)⁻¹ ≈ AᵀGᵀGA + RᵀN⁻¹R,  with R = (I − EA)(I − WA).
//
// Both terms are zero on the trend that the kernel needs.
package kriging

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/nearest"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Kernel is a radial kernel of finite smoothness.
type Kernel struct {
	gram.Profile
	// Degree is the degree of the trend that the kernel needs: 0, 1, or −1 for none.
	Degree int
}

// neighbours returns how many bins a prediction is made from.
func neighbours(dims int) int { return 30 * (dims - 1) }

// Bytes bounds the memory of an Inverse on n points.
func Bytes(n, dims int) float64 {
	const entryBytes, pointBytes = 16, 160
	return float64(n) * float64(entryBytes*(neighbours(dims)+dims)+pointBytes)
}

// An Inverse is the approximation to (K + N)⁻¹. It is not safe for concurrent use.
type Inverse struct {
	// LeastVariance is the smallest prediction variance of any bin. The norm of the true inverse is at least
	// its reciprocal.
	LeastVariance float64

	bins
	points  tile.Dense
	anchors []int // the first bins, which determine the trend

	// errors holds each bin's row of G. For a bin of several points, predictions holds their rows of W.
	errors, predictions []stencil
	means, sums         []float64
}

// A stencil is some rows of a sparse matrix that are nonzero on the same bins.
type stencil struct {
	bins    []int32
	weights []float64
}

// New builds the approximation. The points must be distinct, and the noise either positive at all of them or
// zero at all.
func New(ctx context.Context, k Kernel, points tile.Dense, noise []float64) (*Inverse, error) {
	m := &Inverse{points: points, bins: newBins(ctx, k, points, noise)}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	count := m.centres.Rows
	m.anchors = anchors(m.centres, k.Degree)
	order := nearest.New(m.centres).CoarseFirst(ctx, m.anchors)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	places, tree := make([]int, count), nearest.New(m.centres.Gather(order))
	for place, bin := range order {
		places[bin] = place
	}
	m.errors, m.predictions = make([]stencil, count), make([]stencil, count)
	m.means, m.sums = make([]float64, count), make([]float64, count)

	const band = 256
	variances := make([]float64, tile.Count(count, band))
	err := par.Job{Stage: "preconditioner", Tasks: len(variances)}.Run(ctx, func(*par.Worker) par.Task {
		search, l := tree.NewSearch(), newLocal(k, m.bins, m.anchors)
		conditionOnNearest := func(bin, before int) {
			near := search.Nearest(m.centres.Row(bin), neighbours(points.Cols), before)
			for at, place := range near {
				near[at] = order[place]
			}
			l.condition(near)
		}
		return func(task int) error {
			variances[task] = math.Inf(1)
			for bin := task * band; bin < min((task+1)*band, count) && ctx.Err() == nil; bin++ {
				if places[bin] >= len(m.anchors) {
					conditionOnNearest(bin, places[bin])
					variances[task] = min(variances[task], m.setError(l, bin))
				}
				if len(m.members(bin)) > 1 {
					conditionOnNearest(bin, count)
					m.setPredictions(l, bin)
				}
			}
			return ctx.Err()
		}
	})
	m.LeastVariance = slices.Min(variances)
	return m, err
}

// setError sets a bin's row of G, and returns the variance of its error.
func (m *Inverse) setError(l *local, bin int) float64 {
	s := stencil{bins: l.binsAnd(bin), weights: make([]float64, len(l.near)+1)}
	variance := l.predict(s.weights, m.centres.Row(bin)) + m.noise[bin]
	s.weights[len(l.near)] = -1
	for at, scale := 0, 1/math.Sqrt(variance); at < len(s.weights); at++ {
		s.weights[at] *= scale
	}
	m.errors[bin] = s
	return variance
}

func (m *Inverse) setPredictions(l *local, bin int) {
	s := stencil{bins: l.binsAnd(), weights: make([]float64, len(l.near)*len(m.members(bin)))}
	for at, member := range m.members(bin) {
		l.predict(s.weights[at*len(l.near):], m.points.Row(member.point))
	}
	m.predictions[bin] = s
}

// Annihilated returns a basis of the trend that the inverse maps to zero, with a row of values at the points
// for each function.
func (m *Inverse) Annihilated() tile.Dense {
	var f frame
	for _, bin := range m.anchors {
		f.add(pointOf(m.centres.Row(bin)))
	}
	functions := tile.New[float64](m.points.Rows, f.size)
	for i := range functions.Rows {
		f.coordinates(functions.Row(i), pointOf(m.points.Row(i)))
	}
	return functions.Transposed()
}

// Apply sets dst to the approximate inverse times v.
func (m *Inverse) Apply(dst, v []float64) {
	clear(m.sums)
	for bin := range m.means {
		m.means[bin] = m.mean(bin, v)
	}
	for bin, s := range m.errors {
		s.scatter(m.sums, 0, s.gather(m.means, 0))
		m.applyWithin(bin, dst, v)
	}
	for bin, sum := range m.sums {
		for _, member := range m.members(bin) {
			dst[member.point] += member.share * sum
		}
	}
}

// applyWithin sets dst to N⁻¹Rv on the points of a bin, and subtracts Wᵀ times that from m.sums.
func (m *Inverse) applyWithin(bin int, dst, v []float64) {
	members, s := m.members(bin), m.predictions[bin]
	if len(members) == 1 {
		dst[members[0].point] = 0
		return
	}
	for at, member := range members {
		dst[member.point] = v[member.point] - s.gather(m.means, at)
	}
	mean := m.mean(bin, dst)
	for at, member := range members {
		dst[member.point] = (dst[member.point] - mean) * member.share / m.noise[bin]
		s.scatter(m.sums, at, -dst[member.point])
	}
}

func (s stencil) gather(v []float64, row int) (sum float64) {
	weights := s.weights[row*len(s.bins):][:len(s.bins)]
	for at, bin := range s.bins {
		sum += weights[at] * v[bin]
	}
	return sum
}

func (s stencil) scatter(sums []float64, row int, factor float64) {
	weights := s.weights[row*len(s.bins):][:len(s.bins)]
	for at, bin := range s.bins {
		sums[bin] += factor * weights[at]
	}
}
