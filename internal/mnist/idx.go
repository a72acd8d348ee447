package mnist

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// maxItems is well past the 60,000 images of MNIST, and bounds what a header
// can make us hold.
const maxItems = 1 << 20

func readGzippedIDX(r io.Reader, item []uint32) ([]byte, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	return readIDX(unzipped, item)
}

// readIDX reads an IDX array of bytes, whose items must have the given shape.
func readIDX(r io.Reader, item []uint32) ([]byte, error) {
	const unsignedBytes = 0x0800
	header := make([]uint32, 2+len(item))
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return nil, fmt.Errorf("reading the IDX header: %w", err)
	}
	magic, count, shape := header[0], header[1], header[2:]
	if magic != unsignedBytes+1+uint32(len(item)) || !slices.Equal(shape, item) {
		return nil, fmt.Errorf("the header %#x is not that of an IDX array of bytes in items of shape %d", header, item)
	}
	if count == 0 || count > maxItems {
		return nil, fmt.Errorf("the header claims %d items; it must be from 1 to %d", count, maxItems)
	}
	size := int64(count)
	for _, length := range item {
		size *= int64(length)
	}
	data, err := io.ReadAll(io.LimitReader(r, size+1))
	if err == nil && int64(len(data)) != size {
		err = fmt.Errorf("the data are not the %d bytes that the header claims", size)
	}
	return data, err
}
