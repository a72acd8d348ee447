package main

import (
	"context"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMNISTFigure(t *testing.T) {
	s := settings{out: t.TempDir(), mnist: "../../../testdata/mnist"}
	var report strings.Builder
	if err := run(context.Background(), s, &report); err != nil {
		t.Fatal(err)
	}
	// NumPy's values for the digits 4 and 9.
	if want := "204 0.2038 (9) 0.2042 (9) 0.2086 (9) 0.2629 (13)"; !strings.Contains(strings.Join(strings.Fields(report.String()), " "), want) {
		t.Errorf("the table lacks %q:\n%s", want, &report)
	}
	picture, err := os.Open(filepath.Join(s.out, "mnist.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer picture.Close()
	if _, err := png.Decode(picture); err != nil {
		t.Error(err)
	}
}
