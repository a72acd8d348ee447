package saved

import (
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/wire"
)

// mapName precedes each map that the kernel applies to its rows, in the field that otherwise holds the
// kernel's name.
const mapName = "metric"

func writeMap(w *wire.Writer, m metric.Map) {
	w.Floats(m.Diagonal)
	w.Int(m.Matrix.Rows)
	w.Int(m.Matrix.Cols)
	w.Floats(m.Matrix.Data)
	w.Int(len(m.Warps))
	for _, warp := range m.Warps {
		numbers := []float64{warp.Centre, warp.Scale, warp.Linear}
		for _, b := range warp.Bends {
			numbers = append(numbers, b.At, b.Width, b.Height)
		}
		w.Floats(numbers)
	}
}

func readMap(r *wire.Reader) (m metric.Map) {
	if diagonal := r.Floats(); len(diagonal) > 0 {
		m.Diagonal = diagonal
	}
	rows, cols := r.Int(), r.Int()
	m.Matrix = readMatrix(r, rows, cols)
	count := r.Int()
	if (m.Diagonal != nil) == (rows > 0) || (rows > 0) != (cols > 0) || count != 0 && count != m.Cols() {
		r.Fail("the metric's dimensions are inconsistent")
		return metric.Map{}
	}
	for range count {
		numbers := r.Floats()
		if len(numbers) == 0 || len(numbers)%3 != 0 {
			r.Fail("a column's warp has %d numbers", len(numbers))
			return metric.Map{}
		}
		warp := metric.Warp{Centre: numbers[0], Scale: numbers[1], Linear: numbers[2]}
		for rest := numbers[3:]; len(rest) > 0; rest = rest[3:] {
			warp.Bends = append(warp.Bends, metric.Bend{At: rest[0], Width: rest[1], Height: rest[2]})
		}
		m.Warps = append(m.Warps, warp)
	}
	return m
}
