package main

import (
	"context"
	"fmt"
	"time"

	"github.com/minnorm/minnorm"
)

// interpolateAll fits all ten classes to every training image in the folder.
func (s *study) interpolateAll(ctx context.Context) error {
	train, test, err := s.loadMNIST()
	if err != nil {
		return err
	}
	k, err := chooseWidth(ctx, train)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.report, "Interpolating all %d training images in %s, with γ = %v by leave-one-out\n",
		len(train.Digits), s.mnist, k.Gamma)
	ctx, start := s.progress.byStage(ctx), time.Now()
	o := &minnorm.InterpolantOptions{Solver: minnorm.IterativeSolver}
	f, err := minnorm.NewKernelInterpolant(ctx, k, train.Images, train.OneHot(), o)
	if err != nil {
		return err
	}
	seconds := time.Since(start).Seconds()
	scores, err := f.Predict(ctx, test.Images)
	if err != nil {
		return err
	}
	s.progress.clear()
	_, err = fmt.Fprintf(s.report,
		"fit: %.1f s, in %d passes\nrank %d, condition %.1e, residual %.1e\ntest errors: %d of %d\n",
		seconds, f.Passes(), f.Rank(), f.Condition(), f.Residual(), test.Errors(scores), len(test.Digits))
	return err
}
