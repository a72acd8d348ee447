package wire

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/minnorm/minnorm/internal/errs"
)

func TestTheBytesOfAModel(t *testing.T) {
	w := NewWriter(Format{Kind: "A", Version: 2})
	w.Floats([]float64{1})
	const zeros = "\x00\x00\x00\x00\x00\x00"
	const want = "minnorm\x00\x02\x00" + zeros + "\x01\x00" + zeros + "A\x01\x00" + zeros + zeros + "\xf0\x3f"
	if data := w.Finish(); string(data[:len(data)-4]) != want {
		t.Errorf("got %q", data)
	}
	if got := checksum([]byte("123456789")); got != 0xe3069283 { // the check value of CRC-32C
		t.Errorf("the checksum is %x", got)
	}
}

func TestEachKindHasItsOwnVersions(t *testing.T) {
	latest := Format{Kind: "A", Version: 2}
	for written, says := range map[Format]string{
		{Kind: "A", Version: 1}: "",
		{Kind: "A", Version: 2}: "",
		{Kind: "A", Version: 3}: "upgrade",
		{Kind: "A", Version: 0}: "no version",
		{Kind: "B", Version: 3}: `a "B", not a A`,
	} {
		r := NewReader(NewWriter(written).Finish(), latest)
		err := r.Finish()
		if r.Version != written.Version || (err == nil) != (says == "") ||
			err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%+v is read as version %d, with %v", written, r.Version, err)
		}
	}
}

func TestBadFieldsAreRefused(t *testing.T) {
	format := Format{Kind: "A", Version: 1}
	for name, c := range map[string]struct {
		write func(*Writer)
		read  func(*Reader)
	}{
		"a NaN":           {func(w *Writer) { w.Float(math.NaN()) }, func(r *Reader) { r.Float() }},
		"a negative size": {func(w *Writer) { w.Float(-1) }, func(r *Reader) { r.Size() }},
		"a false length":  {func(w *Writer) { w.Int(math.MaxInt) }, func(r *Reader) { r.Floats() }},
		"a row too far":   {func(w *Writer) { w.Ints([]int{0, 3}) }, func(r *Reader) { r.Ints(3) }},
		"a short matrix": {
			func(w *Writer) { w.Floats(slices.Repeat([]float64{1}, 5)) }, func(r *Reader) { r.Matrix(2, 3) },
		},
		"a field unread": {func(w *Writer) { w.String("") }, func(*Reader) {}},
	} {
		w := NewWriter(format)
		c.write(w)
		r := NewReader(w.Finish(), format)
		c.read(r)
		if err := r.Finish(); !errors.Is(err, errs.ErrEncoding) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
