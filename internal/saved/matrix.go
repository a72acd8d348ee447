package saved

import (
	"github.com/minnorm/minnorm/internal/lowrank"
	"github.com/minnorm/minnorm/internal/wire"
)

var MinNuclearInterpolant = Model[lowrank.Fit]{
	format: minNuclearInterpolant,
	isZero: func(f lowrank.Fit) bool { return f.Left.Rows == 0 },
	write: func(w *wire.Writer, f lowrank.Fit) error {
		w.Int(f.Left.Rows)
		w.Int(f.Right.Rows)
		w.Floats(f.Values)
		w.Floats(f.Left.Data)
		w.Floats(f.Right.Data)
		w.Float(f.Residual)
		w.Float(f.Gap)
		w.Floats(f.Dual)
		return nil
	},
	read: func(r *wire.Reader) (f lowrank.Fit) {
		rows := r.Int()
		cols := r.Int()
		f.Values = r.Floats()
		f.Left = readMatrix(r, rows, len(f.Values))
		f.Right = readMatrix(r, cols, len(f.Values))
		f.Residual = r.Size()
		f.Gap = r.Size()
		if f.Dual = r.Floats(); min(rows, cols, len(f.Dual)) == 0 {
			r.Fail("the matrix or its measurements are empty")
		}
		return f
	},
}
