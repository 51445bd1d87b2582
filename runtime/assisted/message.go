package assisted

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/assisted/verdict"
)

var (
	// ErrOutOfRange says that a sample has no answer, because it blew the enclave's fuse.
	ErrOutOfRange = errors.New("out of range")
	// ErrHostFailed says that the host did not do its work as planned. The connection is then spent.
	ErrHostFailed = errors.New("the host's work failed the enclave's check, or did not arrive")
)

// wordSize is the size of an element, and of the verdict that begins a reply.
const wordSize = 8

// Size returns the number of elements in one sample.
func (t Tensor) Size() int {
	size := 1
	for _, n := range t.Shape {
		size *= n
	}
	return size
}

func elements(tensors []Tensor) int {
	count := 0
	for _, t := range tensors {
		count += t.Size()
	}
	return count
}

// RequestBytes returns the size of every request.
func (s *Spec) RequestBytes() int { return wordSize * elements(s.Inputs) }

// ReplyBytes returns the size of every reply, whatever it says.
func (s *Spec) ReplyBytes() int { return wordSize * (1 + elements(s.Outputs)) }

// Request returns the message that gives the enclave one sample: the elements of each input. It is not
// encrypted, so it must travel in an attested channel.
func (s *Spec) Request(inputs [][]float64) ([]byte, error) {
	if len(inputs) != len(s.Inputs) {
		return nil, fmt.Errorf("the number of inputs is %d, but the model takes %d", len(inputs), len(s.Inputs))
	}
	request := make([]byte, 0, s.RequestBytes())
	for i, input := range s.Inputs {
		if len(inputs[i]) != input.Size() {
			return nil, fmt.Errorf("input %q has %d elements, but its shape is %v", input.Name, len(inputs[i]), input.Shape)
		}
		for e, x := range inputs[i] {
			if err := input.Admits.Check(e, x); err != nil {
				if x == math.Trunc(x) && !math.IsInf(x, 0) && !input.Admits.IsText() {
					// That is what the enclave would answer for an index outside its table.
					err = fmt.Errorf("%w, so it is %w", err, ErrOutOfRange)
				}
				return nil, fmt.Errorf("input %q: element %d is %w", input.Name, e, err)
			}
			if input.Integer && x != math.Trunc(x) {
				return nil, fmt.Errorf("input %q takes whole numbers, and element %d is %v", input.Name, e, x)
			}
			request = binary.LittleEndian.AppendUint64(request, math.Float64bits(x))
		}
	}
	return request, nil
}

// Reply returns the elements of each output in the enclave's reply. If the sample has no answer, the
// error matches ErrOutOfRange or ErrHostFailed. The host must see no reaction to either.
func (s *Spec) Reply(reply []byte) ([][]float64, error) {
	if len(reply) != s.ReplyBytes() {
		return nil, fmt.Errorf("the reply has %d bytes, not %d", len(reply), s.ReplyBytes())
	}
	switch found := binary.LittleEndian.Uint64(reply); {
	case found == verdict.Fuse:
		return nil, hint.Add(fmt.Errorf("%w: it takes a layer far past the calibration samples, or out of the numbers or indices that the model defines",
			ErrOutOfRange),
			"check how the input was prepared, or compile with --calibration samples like it")
	case found != 0:
		return nil, ErrHostFailed
	}
	outputs := make([][]float64, len(s.Outputs))
	for i, output := range s.Outputs {
		outputs[i] = make([]float64, output.Size())
		for e := range outputs[i] {
			reply = reply[wordSize:]
			outputs[i][e] = math.Float64frombits(binary.LittleEndian.Uint64(reply))
			if x := outputs[i][e]; len(output.Names) > 0 && !(x >= 0 && x < float64(len(output.Names))) {
				return nil, fmt.Errorf("%w: output %q is %v, which stands for none of its labels", ErrOutOfRange, output.Name, x)
			}
		}
	}
	return outputs, nil
}
