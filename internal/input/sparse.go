package input

import (
	"context"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/tile"
)

// A visitor is called with each stored entry of a matrix.
type visitor = func(i, j int, v float64)

// readSparse fills a zero block with the rows of m from first on, by visiting only their stored
// entries. If it reports false, the caller must read every entry with At.
func readSparse(ctx context.Context, block tile.Dense, m mat.Matrix, first int) (read bool, err error) {
	stored, transposed := m, false
	for t, ok := stored.(mat.Untransposer); ok; t, ok = stored.(mat.Untransposer) {
		stored, transposed = t.Untranspose(), !transposed
	}
	// A symmetric type may visit only the half that it stores, and then a row needs other rows.
	rows, cols := m.Dims()
	_, symmetric := stored.(mat.Symmetric)
	symmetric = symmetric && rows == cols
	whole := block.Rows == rows
	if symmetric && !whole {
		return false, nil
	}
	walk := walkOfLines(stored, transposed, first, block.Rows)
	all := walkOfLines(stored, !transposed, 0, cols)
	if doer, ok := stored.(mat.NonZeroDoer); ok {
		all = doer.DoNonZero
	}
	if all != nil && (whole || walk == nil && walkingAllPays(m, first, block.Rows)) {
		walk = all
	}
	if walk == nil {
		return false, nil
	}

	repeatedRow, repeatedCol := -1, -1
	err = walkUntilDone(ctx, walk, func(i, j int, v float64) {
		if transposed {
			i, j = j, i
		}
		if i -= first; 0 <= i && i < block.Rows && 0 <= j && j < cols {
			entry := &block.Data[i*block.Stride+j]
			if *entry != 0 && v != 0 {
				repeatedRow, repeatedCol = i, j
			}
			*entry += v
		}
	})
	if err == nil && symmetric {
		err = mirror(ctx, block)
	}
	if err != nil {
		return false, err
	}
	// Coordinate formats usually sum repeated entries. Check one such sum against At, which is authoritative.
	return repeatedRow < 0 || block.Row(repeatedRow)[repeatedCol] == m.At(first+repeatedRow, repeatedCol), nil
}

// walkOfLines returns a function that visits the stored entries in count rows or columns of m, from first on.
// It returns nil if m has no method for that.
func walkOfLines(m mat.Matrix, columns bool, first, count int) func(visitor) {
	var line func(int, visitor)
	if doer, ok := m.(mat.RowNonZeroDoer); ok && !columns {
		line = doer.DoRowNonZero
	} else if doer, ok := m.(mat.ColNonZeroDoer); ok && columns {
		line = doer.DoColNonZero
	} else {
		return nil
	}
	return func(visit visitor) {
		for k := range count {
			line(first+k, visit)
			visit(-1, -1, 0) // not an entry; it allows cancellation during a run of empty lines
		}
	}
}

// walkingAllPays reports whether to visit all stored entries of m in order to read one batch of its rows.
// With many batches that takes quadratic time, so it is worthwhile only if At is slow, as when At searches
// all entries. Both methods read the same values, so the timing cannot change a result.
func walkingAllPays(m mat.Matrix, first, count int) bool {
	const fewBatches, probes, slow = 64, 3, time.Microsecond
	rows, cols := m.Dims()
	if rows/count <= fewBatches {
		return true
	}
	for j := range probes {
		start := time.Now()
		m.At(first, j%cols)
		if elapsed := time.Since(start); elapsed < slow || elapsed > 1000*slow {
			return elapsed >= slow
		}
	}
	return true
}

// walkUntilDone runs a walk, and stops it when the context ends. gonum's visitors cannot return an error, so
// a panic is the only way to stop early.
func walkUntilDone(ctx context.Context, walk func(visitor), visit visitor) (err error) {
	done := ctx.Done()
	defer func() {
		if err != nil {
			_ = recover() // err is set only just before the panic below, so no other panic is hidden
		}
	}()
	walk(func(i, j int, v float64) {
		if isClosed(done) {
			err = ctx.Err()
			panic(err)
		}
		visit(i, j, v)
	})
	return err
}

// mirror completes a symmetric matrix that has only one entry of some pairs.
func mirror(ctx context.Context, m tile.Dense) error {
	return EachRow(ctx, m, func(i int) error {
		for j, v := range m.Row(i) {
			if v != 0 && m.Row(j)[i] == 0 {
				m.Row(j)[i] = v
			}
		}
		return nil
	})
}
