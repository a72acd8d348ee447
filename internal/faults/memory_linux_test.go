//go:build !race

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/minnorm/minnorm"
)

// settingVariable tells a test that it is the subprocess, and what to do there.
const settingVariable = "MINNORM_TEST_SETTING"

// inSubprocess runs the test again with a setting, and returns the first line that it prints.
func inSubprocess(t *testing.T, setting string, env ...string) string {
	t.Helper()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(append(os.Environ(), settingVariable+"="+setting), env...)
	out, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("with %q: %v\n%.1000s", setting, err, out)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return line
}

// statusMiB returns one of this process's sizes, as the kernel counts it.
func statusMiB(t *testing.T, name string) int {
	t.Helper()
	status, err := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), name+":")
	var kibibytes int
	if _, scanErr := fmt.Sscan(rest, &kibibytes); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	return kibibytes >> 10
}

// A job of 200 MiB has a GOMEMLIMIT of 180, as in the cluster example. A sample of 160,000 columns fits
// in that, and so does its fit, but not both. With 50,000 columns one trial fits, and two do not.
func TestTrialsStayWithinTheLimitOfTheProcess(t *testing.T) {
	var columns, workers int
	if _, err := fmt.Sscan(os.Getenv(settingVariable), &columns, &workers); err == nil {
		ctx := minnorm.WithCompute(t.Context(), minnorm.Compute{Workers: workers})
		sim, err := minnorm.Simulate(ctx, 4, 1, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			s, err := minnorm.ClassificationModel{Rho: 1}.Sample(100, columns, rng)
			if err != nil {
				return nil, err
			}
			c, err := minnorm.NewMinL1Classifier(ctx, s.X, s.Y, nil)
			if err != nil {
				return nil, err
			}
			return map[string]float64{"margin": c.Margin()}, nil
		})
		if errors.Is(err, minnorm.ErrTooLarge) {
			fmt.Println(statusMiB(t, "VmHWM"), "refused")
		} else if err == nil {
			fmt.Println(statusMiB(t, "VmHWM"), sim.Estimate("margin").Mean)
		} else {
			t.Fatal(err)
		}
		return
	}
	if testing.Short() {
		t.Skip("the fits are large")
	}
	_, unlimited, _ := strings.Cut(inSubprocess(t, "50000 2", "GOMEMLIMIT=off"), " ")
	for setting, want := range map[string]string{"160000 1": "refused", "160000 4": "refused", "50000 4": unlimited} {
		var peak int
		var got string
		_, err := fmt.Sscan(inSubprocess(t, setting, "GOMEMLIMIT=180MiB"), &peak, &got)
		if err != nil || peak > 200 || got != want {
			t.Errorf("with %q, got %s at a peak of %d MiB, and %v; want %s", setting, got, peak, err, want)
		}
	}
}

// The limit leaves 512 MiB. The largest sample that is admitted must be drawn without a crash.
func TestResourceLimitsRefuseAndDoNotKill(t *testing.T) {
	if name := os.Getenv(settingVariable); name != "" {
		resource := map[string]int{"VmSize": syscall.RLIMIT_AS, "VmData": syscall.RLIMIT_DATA}[name]
		limit := uint64(statusMiB(t, name)+512) << 20
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			t.Fatal(err)
		}
		model := minnorm.RegressionModel{Law: minnorm.RademacherLaw{}}
		for mebibytes := 1024; ; mebibytes -= 4 {
			s, err := model.Sample(mebibytes, 1<<17, rand.NewPCG(1, 1))
			if err == nil {
				fmt.Println(s.X.Dims())
				return
			}
			if !errors.Is(err, minnorm.ErrTooLarge) {
				t.Fatal(err)
			}
		}
	}
	if testing.Short() {
		t.Skip("the samples are large")
	}
	for _, name := range []string{"VmSize", "VmData"} {
		var mebibytes int
		if _, err := fmt.Sscan(inSubprocess(t, name, "GOMEMLIMIT=off"), &mebibytes); err != nil || mebibytes < 256 {
			t.Errorf("with a limit on %s, the largest sample has %d MiB, and the error is %v", name, mebibytes, err)
		}
	}
}
