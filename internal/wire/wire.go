// Package wire reads and writes the envelope and the fields of saved models.
// docs/formats.md describes the format.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
)

const (
	magic        = "minnorm\x00"
	checksumSize = 4
)

var order = binary.LittleEndian

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// A Writer builds a saved model.
type Writer struct{ data []byte }

// A Format is a kind of model, and a version of its fields. Each kind counts its
// own versions, from 1.
type Format struct {
	Kind    string
	Version int
}

// NewWriter starts a model in the given format.
func NewWriter(f Format) *Writer {
	w := &Writer{data: []byte(magic)}
	w.Int(f.Version)
	w.String(f.Kind)
	return w
}

// Int writes a count.
func (w *Writer) Int(v int) { w.data = order.AppendUint64(w.data, uint64(v)) }

// Float writes a number, which must be finite.
func (w *Writer) Float(v float64) { w.data = order.AppendUint64(w.data, math.Float64bits(v)) }

// String writes a length and then the bytes.
func (w *Writer) String(s string) {
	w.Int(len(s))
	w.data = append(w.data, s...)
}

// Floats writes a length and then the numbers, which must be finite.
func (w *Writer) Floats(v []float64) {
	w.Int(len(v))
	w.data, _ = binary.Append(w.data, order, v) // fails only for types of no fixed size
}

// Ints writes a length and then the counts.
func (w *Writer) Ints(v []int) {
	w.Int(len(v))
	for _, count := range v {
		w.Int(count)
	}
}

// Finish appends the checksum and returns the whole.
func (w *Writer) Finish() []byte { return order.AppendUint32(w.data, checksum(w.data)) }

// A Reader takes a saved model apart. After its first failure it returns zero
// values, and Finish reports that failure.
type Reader struct {
	// Version is the format version found in the data.
	Version int

	rest []byte
	err  error
}

// NewReader opens a model in the given format, or an earlier version of it.
func NewReader(data []byte, latest Format) *Reader {
	r := &Reader{}
	if !bytes.HasPrefix(data, []byte(magic)) || len(data) < len(magic)+checksumSize {
		r.Fail("this is not a saved model")
		return r
	}
	body, sum := data[:len(data)-checksumSize], data[len(data)-checksumSize:]
	r.rest = body[len(magic):]
	r.Version = r.Int()
	kind := r.String()
	switch {
	case kind == latest.Kind && r.Version > latest.Version: // first, as a later version may change the checksum
		r.Fail("the format has version %d, and this release reads up to version %d; upgrade minnorm",
			r.Version, latest.Version)
	case checksum(body) != order.Uint32(sum):
		r.Fail("the checksum is wrong: the data were cut short or altered")
	case kind != latest.Kind:
		r.Fail("the data hold a %.40q, not a %s", kind, latest.Kind)
	case r.Version == 0:
		r.Fail("the format has no version")
	}
	return r
}

// Fail records why the data are invalid, unless a reason is known already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.rest, r.err = nil, fmt.Errorf("%w: %s", errs.ErrEncoding, fmt.Sprintf(format, args...))
	}
}

// take returns count items of the given size, or nil if they are not all there.
func (r *Reader) take(count, size int) []byte {
	if count > len(r.rest)/size {
		r.Fail("a field runs past the end of the data")
		return nil
	}
	taken := r.rest[:count*size]
	r.rest = r.rest[count*size:]
	return taken
}

// Int reads a count.
func (r *Reader) Int() int {
	field := r.take(1, 8)
	if field == nil {
		return 0
	}
	v := order.Uint64(field)
	if v > math.MaxInt {
		r.Fail("the count %d is too large", v)
		return 0
	}
	return int(v)
}

// Float reads a finite number.
func (r *Reader) Float() float64 {
	if v := r.floats(1); len(v) == 1 {
		return v[0]
	}
	return 0
}

// Size reads a finite number that is not negative.
func (r *Reader) Size() float64 {
	v := r.Float()
	if v < 0 {
		r.Fail("a field that must not be negative is %v", v)
	}
	return v
}

// Ints reads what Writer.Ints wrote, each of which must be below limit.
func (r *Reader) Ints(limit int) (v []int) {
	for count := r.Int(); len(v) < count && r.err == nil; {
		row := r.Int()
		if row >= limit {
			r.Fail("the index %d is out of range; it must be below %d", row, limit)
		}
		v = append(v, row)
	}
	return v
}

// String reads what Writer.String wrote.
func (r *Reader) String() string { return string(r.take(r.Int(), 1)) }

// Floats reads what Writer.Floats wrote.
func (r *Reader) Floats() []float64 { return r.floats(r.Int()) }

// Matrix reads what Writer.Floats wrote, which must be rows×cols numbers.
func (r *Reader) Matrix(rows, cols int) []float64 {
	v := r.Floats()
	if float64(len(v)) != float64(rows)*float64(cols) {
		r.Fail("a %d×%d matrix has %d entries", rows, cols, len(v))
	}
	return v
}

func (r *Reader) floats(count int) []float64 {
	field := r.take(count, 8)
	v := make([]float64, len(field)/8)
	if _, err := binary.Decode(field, order, v); err != nil || simd.FirstNotFinite(v) >= 0 {
		r.Fail("a number is not finite")
	}
	return v
}

// Finish returns the first failure, if any. Unread data count as a failure.
func (r *Reader) Finish() error {
	if len(r.rest) > 0 {
		r.Fail("%d bytes follow the model", len(r.rest))
	}
	return r.err
}
