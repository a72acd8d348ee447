package apitest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/minnorm/minnorm"
)

// wantWholeFromJSON sends a model through JSON alone, and inside a struct by value and by pointer.
func wantWholeFromJSON[T any, P interface {
	*T
	saveable
}](t *testing.T, model P) {
	t.Helper()
	type holder struct {
		Value, Zero  T
		Pointer, Nil P
	}
	var alone T
	var held holder
	must(0, json.Unmarshal(must(json.Marshal(model)), &alone))
	must(0, json.Unmarshal(must(json.MarshalIndent(holder{Value: *model, Pointer: model}, "", "\t")), &held))
	for _, loaded := range []P{&alone, &held.Value, held.Pointer} {
		if !bytes.Equal(must(loaded.MarshalBinary()), must(model.MarshalBinary())) {
			t.Errorf("a %T changed on its way through JSON", model)
		}
	}
	wantError(t, errorOf(P(&held.Zero).MarshalBinary()), minnorm.ErrArgument)
	for _, damaged := range []string{`{}`, `""`, `"bWlubm9ybQ=="`, `"?"`, `7`} {
		wantError(t, json.Unmarshal([]byte(damaged), P(new(T))), minnorm.ErrEncoding)
	}
}

func TestModelsSurviveJSON(t *testing.T) {
	x, y := gaussian(seeded(2), 20, 30), randomLabels(2, 20)
	wantWholeFromJSON(t, must(minnorm.NewKernelInterpolant(ctx, minnorm.MaternKernel{}, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewKernelClassifier(ctx, minnorm.NTK{}, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinL1Classifier(ctx, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinL2Classifier(ctx, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinLqClassifier(ctx, 3, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinL1Interpolant(ctx, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinL2Interpolant(ctx, x, y, nil)))
	wantWholeFromJSON(t, must(minnorm.NewMinLqInterpolant(ctx, 3, x, y, nil)))
	stumps := must(minnorm.NewStumps(ctx, x))
	wantWholeFromJSON(t, must(stumps.Ensemble(boosted(stumps, y, nil, minnorm.UntilRound(9)).Weights())))

	own := minnorm.KernelFunc(minnorm.LaplaceKernel{}.Eval)
	_, err := json.Marshal(must(minnorm.NewKernelInterpolant(ctx, own, x, y, nil)))
	wantError(t, err, minnorm.ErrArgument, "cannot be saved")
}
