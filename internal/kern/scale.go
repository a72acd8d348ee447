package kern

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// TypicalValue estimates the magnitude of the kernel's values on the rows, from a small sample of them.
func (b *Basis) TypicalValue(ctx context.Context) (float64, error) {
	rows := spaced(b.Size(), 16)
	block := tile.New[float64](len(rows), len(rows))
	err := b.Gram().NewPicker(ctx)(block, rows, rows)
	return cmp.Or(simd.Largest(block.Data), 1), err
}

// spaced returns up to count evenly spaced indices below n.
func spaced(n, count int) []int {
	places := make([]int, min(n, count))
	for at := range places {
		places[at] = int(int64(at) * int64(n) / int64(len(places)))
	}
	return places
}

// CheckDefaultScale returns an error if Gamma has its default, and the rows are so far apart that a fit would
// be flat between them. Nothing else would reveal this: such a fit has an excellent residual and condition
// number.
func (b *Basis) CheckDefaultScale(ctx context.Context) error {
	const fewestRows = 10
	k, rows := b.Kernel, b.Rows()
	isDefault := k.Kind.gammaPower > 0 && k.Parameters[len(k.Parameters)-1] == 0 && k.Maps == nil
	if !isDefault || k.isolated(ctx, rows) == nil {
		return ctx.Err()
	}
	equal := func(i, j int) bool { return slices.Equal(rows.Row(i), rows.Row(j)) }
	distinct := slices.CompactFunc(rows.SortedRows(), equal)
	if len(distinct) < fewestRows {
		return nil
	}
	rows = rows.Gather(distinct)
	squares := k.isolated(ctx, rows)
	if squares == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// Suggest the Gamma that matches the columns' variance, as the default does for unit variance. A Gaussian
	// kernel that wide would be singular on many rows of few columns, so its Gamma is also kept large enough
	// to distinguish neighbouring rows.
	slices.Sort(squares)
	nearest, variance := squares[len(squares)/2], 0.0
	for columns, j := rows.Transposed(), 0; j < columns.Rows; j++ {
		variance += stat.PopVariance(columns.Row(j), nil)
	}
	gamma := 1 / math.Sqrt(variance)
	if k.Kind.gammaPower == 2 {
		gamma = max(1/variance, 0.1/nearest)
	}
	return fmt.Errorf("%w: the default Gamma suits columns of unit variance, but a typical row of x is %.3g from its "+
		"nearest neighbour, where the kernel is nearly zero; the fit would be flat between the rows. Rescale x, or "+
		"set Gamma to about %.2g", errs.ErrArgument, math.Sqrt(nearest), gamma)
}

// isolated returns nil unless at least nine rows in ten have a kernel value near zero with their nearest
// distinct row. Otherwise it returns the squared distances from those rows to their neighbours. On large data
// it examines only a sample of the rows.
func (k Kernel) isolated(ctx context.Context, rows tile.Dense) (squares []float64) {
	const nearZero, mostWork, leastSample = 1e-6, 2e8, 100
	sample := spaced(rows.Rows, max(int(mostWork/float64(rows.Rows)/float64(rows.Cols)), leastSample))
	for at, i := range sample {
		nearest, alone := math.Inf(1), true
		for step := 1; step < rows.Rows && alone; step++ {
			other := rows.Row((i + step) % rows.Rows)
			if square := gram.SquaredDistance(rows.Row(i), other); 0 < square && square < nearest {
				nearest, alone = square, k.Given.Eval(rows.Row(i), other) < nearZero
			}
		}
		if alone {
			squares = append(squares, nearest)
		}
		if 10*(at+1-len(squares)) > len(sample) || ctx.Err() != nil {
			return nil
		}
	}
	return squares
}
