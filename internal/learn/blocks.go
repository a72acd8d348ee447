package learn

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// The search sums the likelihood over at most mostBlocks blocks of blockRows rows, or twice as many blocks in
// a large table, so that its cost stops growing with the number of rows.
const blockRows, mostBlocks = 512, 8

func shuffled(rng *rand.Rand, rows []int) []int {
	rows = slices.Clone(rows)
	rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// randomBlocks returns up to count blocks of rows that are drawn at random.
func randomBlocks(rng *rand.Rand, rows []int, count int) [][]int {
	rows = shuffled(rng, rows)
	rows = rows[:min(len(rows), count*blockRows)]
	return slices.Collect(slices.Chunk(rows, tile.Count(len(rows), tile.Count(len(rows), blockRows))))
}

// cells returns blocks of rows that are close to each other in the metric of the given setting. Such blocks
// show the short-range structure that a fit to all rows will use, whereas rows drawn at random are too far
// apart to show it.
//
// In a large table, a block of neighbours covers too small a region to show the long-range structure. The
// blocks are then cut from random subsamples of several sizes, from the whole table down to a few blocks.
func (s search) cells(ctx context.Context, rng *rand.Rand, rows []int, found setting) (cells [][]int, _ error) {
	points, err := metric.Chain{s.mapping(found)}.Apply(ctx, s.x, nil, "x", 0)
	if err != nil {
		return nil, err
	}
	rows = shuffled(rng, rows)
	if len(rows) <= mostBlocks*blockRows {
		return halve(ctx, rng, points, rows, mostBlocks), ctx.Err()
	}
	const samples = 4
	for level := range samples {
		share := math.Pow(float64(mostBlocks*blockRows)/float64(len(rows)), float64(level)/(samples-1))
		sample := slices.Clone(rows[:int(share*float64(len(rows)))])
		cells = append(cells, halve(ctx, rng, points, sample, 2*mostBlocks/samples)...)
	}
	return cells, ctx.Err()
}

// halve splits the rows recursively at the median of their first principal component, until each part has at
// most blockRows rows. It returns up to count of the parts, spread evenly, and it reorders rows.
func halve(ctx context.Context, rng *rand.Rand, points tile.Dense, rows []int, count int) [][]int {
	if len(rows) <= blockRows || ctx.Err() != nil {
		return [][]int{rows}
	}
	type place struct {
		row   int
		along float64
	}
	direction, places := widestDirection(points, rows), make([]place, len(rows))
	for at, i := range rows {
		places[at] = place{row: i, along: simd.Dot(points.Row(i), direction)}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.along, b.along) })
	for at, p := range places {
		rows[at] = p.row
	}
	halves := [2][]int{rows[:len(rows)/2], rows[len(rows)/2:]}
	if count == 1 {
		return halve(ctx, rng, points, halves[rng.IntN(2)], 1)
	}
	return append(halve(ctx, rng, points, halves[0], count/2), halve(ctx, rng, points, halves[1], count/2)...)
}

// widestDirection estimates the first principal axis by the power method, on a sample of the rows.
func widestDirection(points tile.Dense, rows []int) []float64 {
	const steps = 20
	var sample []int
	for at := 0; at < len(rows); at += tile.Count(len(rows), blockRows) {
		sample = append(sample, rows[at])
	}
	centred, direction := points.Gather(sample).Transposed(), make([]float64, points.Cols)
	for j := range direction {
		floats.AddConst(-floats.Sum(centred.Row(j))/float64(len(sample)), centred.Row(j))
		direction[j] = floats.Norm(centred.Row(j), 2)
	}
	for range steps {
		simd.Normalise(direction)
		along := make([]float64, len(sample))
		for j, v := range direction {
			simd.Axpy(along, centred.Row(j), v)
		}
		direction = vec.Generate(len(direction), func(j int) float64 { return simd.Dot(centred.Row(j), along) })
	}
	return direction
}
