package mnist

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestLoadGivesThePublishedDigits(t *testing.T) {
	train, test, err := Load("../../testdata/mnist")
	if err != nil {
		t.Fatal(err)
	}
	if len(train.Digits) != 2000 || len(test.Digits) != 1000 || mat.Min(train.Images) != 0 ||
		mat.Max(train.Images) != 1 {
		t.Errorf("%d and %d images, with pixels up to %v", len(train.Digits), len(test.Digits), mat.Max(train.Images))
	}
	got := slices.Concat(train.Digits[:5], test.Digits[:5])
	if !slices.Equal(got, []byte{5, 0, 4, 1, 9, 7, 2, 1, 0, 4}) {
		t.Errorf("the sets start with %v", got)
	}
	if _, _, err := Load(t.TempDir()); err == nil || !strings.Contains(err.Error(), "train-images-idx3-ubyte.gz") {
		t.Errorf("an empty folder: %v", err)
	}
}

func FuzzReadIDX(f *testing.F) {
	const header = "\x00\x00\x08\x02\x00\x00\x00\x02\x00\x00\x00\x03"
	for _, seed := range []string{
		header + "abcdef", header + "abcde", header + "abcdefg", header[:7],
		"\x00\x00\x08\x02\xff\xff\xff\xff\x00\x00\x00\x03",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		data, err := readIDX(bytes.NewReader(file), []uint32{3})
		count := (len(file) - len(header)) / 3
		valid := count > 0 && len(file) == len(header)+3*count &&
			string(file[:len(header)]) == header[:4]+
				string([]byte{0, byte(count >> 16), byte(count >> 8), byte(count)})+header[8:]
		if valid != (err == nil) || valid && !bytes.Equal(data, file[len(header):]) {
			t.Errorf("%q gave %q, %v", file, data, err)
		}
	})
}
