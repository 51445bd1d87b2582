package runtime

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/hecc/hecc/runtime/internal/common/wire"
)

func batchSpec(batch int) Spec {
	layout := Layout{Period: 2, Count: 1, Runs: []Run{{Length: 2, Stride: 1}}}
	all := func(x float64) Spread { return Spread{Values: []float64{x}} }
	return Spec{
		ID: "ba7c", Batch: batch,
		Parameters: ParametersLiteral{LogN: 12, Q: []uint64{34359697409, 268460033}, P: []uint64{68719403009}, Special: []int{1, 1}, Scale: 1 << 28},
		Inputs:     []Input{{Name: "x", Shape: []int{2}, Shift: all(0), Scale: all(1), Lo: all(-1), Hi: all(1), Calibrated: true, Layout: layout}},
		Results:    []Result{{Size: 2, Layout: layout, Limit: 4, Grid: 1.0 / 64, Scale: 1}},
		Outputs:    []Output{{Name: "y", Shape: []int{2}}},
	}
}

func TestMisusedBatchesAreRefused(t *testing.T) {
	refused := func(err error, want string) {
		if t.Helper(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
	}
	for batch, want := range map[int]string{-1: "does not fit", 4096: "does not fit", 1025: "2048 lanes of period 2"} {
		_, err := NewProgram(batchSpec(batch))
		refused(err, want)
	}
	p, err := NewProgram(batchSpec(3))
	if err != nil {
		t.Fatal(err)
	}
	sk, err := p.NewSecretKey()
	if err != nil {
		t.Fatal(err)
	}
	good := [][]float64{{0.5, -1}}
	for want, samples := range map[string][][][]float64{
		"there are 0 samples": nil, "from 1 to 3 at once": {good, good, good, good},
		"sample 2 of the batch": {good, {{0}}}, "outside the calibrated range": {{{2, 0}}, {{3, 0}}},
	} {
		_, _, err := p.EncryptBatch(sk, samples)
		refused(err, want)
	}
	request, _, err := p.EncryptBatch(sk, [][][]float64{good, good})
	if err != nil {
		t.Fatal(err)
	}
	_, err = p.Decrypt(sk, request)
	refused(err, "DecryptBatch")
	for lanes, want := range map[int]string{0: "for 1 lanes, not 4", 3: "3 lanes of width 2", 2048: "2048 lanes of width 2"} {
		_, err = p.NewWeights(t.Context(), []Constant{&LinearMap{Level: 1, Width: 2, Period: 2, Count: 1, Lanes: lanes}})
		refused(err, want)
	}
	const tagSample, tagBatch = 1, 3
	header := unframe(messageFile(t, p, request))[0]
	for _, record := range []struct {
		tag, count  int
		marks, want string
	}{
		{tagSample, 0, "", "unexpected kind 1"}, {tagBatch, 0, "", "0 samples"}, {tagBatch, 1 << 30, "", "not 1 to 3"},
		{tagBatch, 2, "\x01\x01", "malformed"}, {tagBatch, 2, "\x00\x02", "malformed"},
	} {
		content := binary.LittleEndian.AppendUint32(nil, uint32(record.tag))
		content = append(binary.LittleEndian.AppendUint32(content, uint32(record.count)), record.marks...)
		r, err := p.NewMessageReader(bytes.NewReader(frame(t, wire.Ciphertexts, header, content)))
		if err == nil {
			_, err = r.Next()
		}
		refused(err, record.want)
	}
}
