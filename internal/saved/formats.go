// Package saved writes and reads each kind of saved file, field by field.
// docs/formats.md describes them.
package saved

import "github.com/minnorm/minnorm/internal/wire"

// The latest format of each kind. A change to one raises its version alone; its
// reader keeps the earlier ones, and testdata/saved a file of each.
var (
	kernelInterpolant = wire.Format{Kind: "KernelInterpolant", Version: 3}
	kernelClassifier  = wire.Format{Kind: "KernelClassifier", Version: 2}
	minL1Interpolant  = wire.Format{Kind: "MinL1Interpolant", Version: 2}
	minL2Interpolant  = wire.Format{Kind: "MinL2Interpolant", Version: 2}
	minL1Classifier   = wire.Format{Kind: "MinL1Classifier", Version: 1}
	minL2Classifier   = wire.Format{Kind: "MinL2Classifier", Version: 1}
	minLqInterpolant  = wire.Format{Kind: "MinLqInterpolant", Version: 1}
	minLqClassifier   = wire.Format{Kind: "MinLqClassifier", Version: 1}
	ensemble          = wire.Format{Kind: "Ensemble", Version: 1}
	simulation        = wire.Format{Kind: "minnorm.Simulation", Version: 1}
)
