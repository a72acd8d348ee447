package saved

import (
	"github.com/minnorm/minnorm/internal/network"
	"github.com/minnorm/minnorm/internal/wire"
)

var Network = Model[network.Network]{
	format: twoLayers,
	isZero: func(f network.Network) bool { return f.Output == nil },
	write:  writeNetwork,
	read:   readNetwork,
}

var MinNormNetwork = Model[network.Least]{
	format: minNormNetwork,
	isZero: func(f network.Least) bool { return f.Output == nil },
	write: func(w *wire.Writer, f network.Least) error {
		w.Float(f.Residual)
		w.Float(f.Gap)
		w.Floats(f.Dual)
		return writeNetwork(w, f.Network)
	},
	read: func(r *wire.Reader) (f network.Least) {
		f.Residual = r.Size()
		f.Gap = r.Size()
		f.Dual = r.Floats()
		f.Network = readNetwork(r)
		return f
	},
}

func writeNetwork(w *wire.Writer, f network.Network) error {
	w.Int(f.Cols())
	w.Int(f.Hidden.Cols)
	w.Floats(f.Output)
	w.Floats(f.Hidden.Data)
	return nil
}

func readNetwork(r *wire.Reader) (f network.Network) {
	cols := r.Int()
	coordinates := r.Int()
	f.Output = r.Floats()
	f.Hidden, f.Bias = readMatrix(r, len(f.Output), coordinates), coordinates > cols
	if cols == 0 || len(f.Output) == 0 || f.Cols() != cols {
		r.Fail("the network has %d units on %d coordinates, for %d columns", len(f.Output), coordinates, cols)
	}
	return f
}
