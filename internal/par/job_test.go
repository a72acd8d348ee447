package par

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
)

func withWorkers(n int) context.Context {
	return With(context.Background(), Resources{Workers: n})
}

// chain runs 200 tasks, each of which waits for the one before.
func chain(ctx context.Context, step Task) error {
	return Job{Stage: "chain", Tasks: 200, Gates: 1}.Run(ctx, func(w *Worker) Task {
		return func(task int) error {
			if err := w.Wait(0, task); err != nil {
				return err
			}
			if err := step(task); err != nil {
				return err
			}
			w.Advance(0)
			return nil
		}
	})
}

func TestGatesOrderTasks(t *testing.T) {
	for _, workers := range []int{1, 2, 7} {
		var order, reports []int
		ctx := With(context.Background(), Resources{
			Workers:  workers,
			Progress: func(_ string, done, _ int) { reports = append(reports, done) },
		})
		if err := chain(ctx, func(task int) error { order = append(order, task); return nil }); err != nil {
			t.Fatal(err)
		}
		for _, got := range [][]int{order, reports} {
			if len(got) != 200 || !slices.IsSorted(got) {
				t.Errorf("%d workers: got %v", workers, got)
			}
		}
	}
}

func TestLowestFailureWins(t *testing.T) {
	laterFailed := make(chan struct{})
	err := Job{Tasks: 2}.Each(withWorkers(2), func(task int) error {
		if task == 0 {
			<-laterFailed
		} else {
			close(laterFailed)
		}
		return fmt.Errorf("task %d", task)
	})
	if err == nil || err.Error() != "task 0" {
		t.Errorf("got %v", err)
	}
}

func TestCancellationReleasesWaiters(t *testing.T) {
	ctx, cancel := context.WithCancel(withWorkers(5))
	defer cancel()
	last := 0
	err := chain(ctx, func(task int) error {
		if last = task; task == 50 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) || last != 50 {
		t.Errorf("got %v after task %d", err, last)
	}
}

func TestPanicAndGoexitReachTheCaller(t *testing.T) {
	for want, leave := range map[any]func(){"boom": func() { panic("boom") }, nil: runtime.Goexit} {
		ended := make(chan any, 2)
		go func() {
			defer func() { ended <- recover() }()
			ended <- fmt.Sprint("returned ", chain(withWorkers(4), func(int) error { leave(); return nil }))
		}()
		if got := <-ended; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestClaim(t *testing.T) {
	ctx := With(context.Background(), Resources{MaxBytes: 1000})
	if err := Claim(ctx, "it", 1000); err != nil {
		t.Error(err)
	}
	if err := Claim(ctx, "it", 1001); !errors.Is(err, errs.ErrTooLarge) ||
		!strings.Contains(err.Error(), "1001 bytes") {
		t.Errorf("past the limit: %v", err)
	}
	if err := Claim(withWorkers(-1), "it", 1); !errors.Is(err, errs.ErrArgument) {
		t.Errorf("negative workers: %v", err)
	}
}
