//go:build !purego

package wire

import (
	"bytes"
	"hash/crc32"
	"io"
	"testing"
)

func TestWeightsAreCheckedWithoutGosTables(t *testing.T) {
	if !HidesWeights() {
		t.Skip("the CPU lacks SSE4.2")
	}
	for _, size := range []int{0, 1, 7, 8, 9, 4099, chunkSize} {
		if record := random(size); Weights.sum(5, record) != crc32.Update(5, castagnoli, record) {
			t.Errorf("%d bytes of weights have another checksum", size)
		}
	}
	// Go's code is left without its table once the chunk's head has been checked.
	table, file := castagnoli, encode(t, Weights, random(100))
	defer func() { castagnoli = table }()
	const beforePayload = PreambleSize + headSize
	r, err := NewReader(io.MultiReader(bytes.NewReader(file[:beforePayload]), onRead(func() { castagnoli = new(crc32.Table) }), bytes.NewReader(file[beforePayload:])), Weights)
	if err != nil {
		t.Fatal(err)
	}
	if !r.Next() {
		t.Errorf("the weights went through a table: %v", r.Err())
	}
}

type onRead func()

func (f onRead) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}
