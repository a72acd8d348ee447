package learn

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A table of up to fewRows rows is searched once for each fold, without that fold's rows.
const fewRows, folds = 1024, 8

// crossFit searches once for each fold, without that fold's rows, and returns the mean of the settings found,
// which varies less than the result of one search. It also returns each row's leave-one-out prediction under
// the setting that was chosen without that row, because a setting chosen with it would understate the error.
// atOnce is the number of folds to search in parallel.
func (s search) crossFit(ctx context.Context, smoothnesses []float64, atOnce int) (setting, tile.Dense, error) {
	all := s.searched
	whole, _, err := s.scale(ctx, all, smoothnesses)
	if err != nil {
		return setting{}, tile.Dense{}, err
	}
	order, count := shuffled(rand.New(rand.NewPCG(1, 2)), all), min(folds, len(all))
	settings, left := make([]setting, count), tile.New[float64](s.y.Rows, s.y.Cols)
	inner := par.WithWorkers(par.Quiet(ctx), max(par.Workers(ctx)/count, 1))
	err = par.Job{Stage: "folds", Tasks: count}.Each(par.WithWorkers(ctx, atOnce), func(fold int) (err error) {
		first, end := fold*len(order)/count, (fold+1)*len(order)/count
		settings[fold], err = s.run(inner, append(order[:first:first], order[end:]...), []float64{whole.nu})
		return err
	})
	for fold := 0; fold < count && err == nil; fold++ {
		var exact tile.Dense
		_, exact, err = s.fitAndLeaveOut(par.Quiet(ctx), settings[fold])
		if fold == 0 { // rows of negligible weight are in no fold, so any fold may predict them
			left.Copy(exact)
		}
		for _, i := range order[fold*len(order)/count : (fold+1)*len(order)/count] {
			copy(left.Row(i), exact.Row(i))
		}
	}
	if err != nil {
		return setting{}, tile.Dense{}, err
	}
	return average(settings), left, nil
}

// average returns the setting with the mean squared distances, the mean warps and the geometric mean ridge.
func average(settings []setting) setting {
	share, d := 1/float64(len(settings)), len(settings[0].scales)
	mean := setting{nu: settings[0].nu, ridge: 1, scales: make([]float64, d)}
	for _, shares := range settings[0].shares {
		mean.shares = append(mean.shares, make([]float64, len(shares)))
	}
	for _, s := range settings {
		mean.ridge *= math.Pow(s.ridge, share)
		floats.AddScaled(mean.scales, share, vec.Product(s.scales, s.scales))
		for j, shares := range s.shares {
			floats.AddScaled(mean.shares[j], share, shares)
		}
	}
	if mean.scales = vec.Map(mean.scales, math.Sqrt); settings[0].matrix.Rows == 0 {
		return mean
	}
	// Stack the matrices M, each times √share, and take the QR factorisation. Then RᵀR is the mean of the
	// MᵀM.
	stacked := tile.New[float64](len(settings)*d, d)
	for i, s := range settings {
		stacked.RowRange(i*d, d).Add(math.Sqrt(share), s.matrix)
	}
	var factor mat.QR
	var triangle mat.Dense
	factor.Factorize(input.Adopt(stacked))
	factor.RTo(&triangle)
	mean.matrix = tile.Dense(triangle.RawMatrix()).RowRange(0, d).Clone()
	return mean
}
