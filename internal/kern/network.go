package kern

import (
	"fmt"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/gram"
)

// Trained is the Kind of a trained network's tangent kernel. It also covers the kernel of the network's
// learned features, for which the layer has no output weights. Its one parameter is 1 if the network has a
// bias.
var Trained = row(Kind{
	Name:       "network",
	parameters: []string{"the network's bias"},
	HasLayer:   true,
	check: func(k Kernel, d int) error {
		switch units := k.Units(); {
		case units.Hidden.Rows == 0 || units.Output != nil && len(units.Output) != units.Hidden.Rows:
			return fmt.Errorf("%w: the kernel's network has no weights; take it from a Descent", errs.ErrArgument)
		case d != units.Cols():
			return fmt.Errorf("%w: the rows have %d columns, and the kernel's network takes %d",
				errs.ErrShape, d, units.Cols())
		}
		return nil
	},
	blocks:   func(k Kernel, _ int) gram.Kernel { return k.Units() },
	gradient: ownGradient,
})

// OfUnits returns the kernel of a network's hidden units.
func OfUnits(u gram.Units) Kernel {
	k := Trained.With(0)
	if k.Layer = (Layer{Hidden: u.Hidden, Each: u.Output}); u.Bias {
		k.Parameters[0] = 1
	}
	return k
}

// Units undoes OfUnits.
func (k Kernel) Units() gram.Units {
	u := gram.Units{Hidden: k.Layer.Hidden, Bias: k.Parameters[0] != 0}
	if len(k.Layer.Each) > 0 {
		u.Output = k.Layer.Each
	}
	return u
}
