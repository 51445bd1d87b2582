package runtime

import "github.com/hecc/hecc/runtime/coding"

// Spec is all that a client knows of a program. It holds no weight.
type Spec struct {
	// ID is a hash of the program and its weights, in hexadecimal. Ciphertexts name it.
	ID         string
	Parameters ParametersLiteral
	// Keys lists the evaluation keys, in the order of the key file.
	Keys   []Key
	Inputs []Input
	// Codes lists tensors that the client makes from the inputs, by their recipes. If there are any, an input
	// without a layout is sent only through them.
	Codes   []Input `json:",omitempty"`
	Results []Result
	Outputs []Output
	// Batch is the most samples that are evaluated together, or 0 for one at a time.
	Batch int `json:",omitempty"`
	// Memory concerns the server alone, and has no part in ID.
	Memory MemoryPlan
}

// ParametersLiteral describes a ring and its chain of moduli.
type ParametersLiteral struct {
	LogN int
	// Q holds the ciphertext primes. A ciphertext at level l lives modulo Q[0]·…·Q[l].
	Q []uint64
	// P holds the special primes of key switching.
	P []uint64
	// Special[l] is how many of P a key switch at level l uses.
	Special []int
	// Scale is the scale at level 0. The scale at level l is the geometric mean of Q[l] and the
	// scale below, so that a product, once rescaled, has exactly the scale of its level.
	Scale float64
	// Bootstrap is nil for a program that does not bootstrap.
	Bootstrap *BootstrapLiteral
}

// KeyKind says what an evaluation key does.
type KeyKind int

// The kinds of evaluation key.
const (
	Relinearization KeyKind = iota + 1
	Rotation
	// Bootstrapping conjugates the slots, and switches to a sparse secret and back.
	Conjugation
	ToSparse
	FromSparse
)

// Key describes an evaluation key. It also serves the lower levels that use as many special primes.
type Key struct {
	Kind KeyKind
	// Step is how far a Rotation moves the slots to the left, from 1 to the slot count less one. A key
	// FromSparse moves them too, by any step from 0.
	Step  int
	Level int
}

// Input says how the client encrypts one of the model's inputs.
type Input struct {
	Name string
	// Shape is that of one sample. If Batched, the model has a batch axis before it.
	Shape   []int
	Batched bool
	// Integer makes the client refuse a number that is not whole.
	Integer bool
	// Columns, if set, names each element of an input as the calibration file did. Tables are matched to it by name.
	Columns []string `json:",omitempty"`
	// Admits, if set, says that it holds text, may be missing, or has few values.
	Admits *coding.Admitted `json:",omitempty"`
	// Recipe is set for a code.
	Recipe *coding.Recipe `json:",omitempty"`
	// The client encrypts (x - Shift) / Scale, and refuses an x outside [Lo, Hi].
	Shift, Scale, Lo, Hi Spread
	// Calibrated says that Lo and Hi come from samples, not from a range that was given or assumed.
	Calibrated bool
	// Choices holds some elements to a few values each.
	Choices []Choice `json:",omitempty"`
	// Clip is empty, or holds two bounds at which the client first saturates x, as the model does.
	Clip []float64
	// Bits, if not 0, is 32 or 64. The client then encrypts that many bits of each element's Ordinal,
	// which are the elements of Layout, and there is no shift, scale or range. Only older programs have it.
	Bits   int
	Level  int
	Layout Layout
}

// Choice lists, in increasing order, all the values of some elements for which a program is right.
type Choice struct {
	Elements []int
	Values   []float64
}

// Spread gives a number to each element of a tensor: element i has Values[i/Stride%len(Values)].
type Spread struct {
	Values []float64
	Stride int
}

// At returns the number of an element.
func (s Spread) At(element int) float64 {
	return s.Values[element/max(s.Stride, 1)%len(s.Values)]
}

// atOr is At for a spread that may be empty.
func (s Spread) atOr(element int, otherwise float64) float64 {
	if len(s.Values) == 0 {
		return otherwise
	}
	return s.At(element)
}

// Result says how the client reads one tensor that the server returns.
type Result struct {
	Size   int
	Level  int
	Layout Layout
	// A slot whose magnitude is over Limit shows that the evaluation overflowed.
	Limit float64
	// Each slot is rounded to a multiple of Grid, which hides its noise, and multiplied by Scale.
	Grid, Scale float64
	// If the elements are not alike, each has a grid and a scale of its own in the place of those, and
	// then its shift is added.
	Grids, Scales, Shifts Spread `json:",omitzero"`
	// Fuse, if not 0, says that the result is no output. It is one number, which is over Fuse if some
	// value on the way has left the interval on which its polynomial is right.
	Fuse float64 `json:",omitempty"`
}

// Output says how the client makes one of the model's outputs from a result.
type Output struct {
	Name string
	// Shape is that of one sample. If Batched, the model has a batch axis before it.
	Shape   []int
	Batched bool
	Integer bool
	// Names, if set, are the texts that the integers 0, 1, … stand for.
	Names []string
	// Classes, if set, names the class that each place along the last axis is for.
	Classes []string `json:",omitempty"`
	Result  int
	Steps   []Step
}

// StepKind names a weight-free function that the client applies after decrypting.
type StepKind int

// The kinds of final step.
const (
	Sigmoid StepKind = iota + 1
	Softmax
	LogSoftmax
	// ArgMax replaces an axis by the index of its first greatest element.
	ArgMax
	// Normalize divides by the sum of magnitudes along an axis.
	Normalize
	// Lookup replaces each index i by Table[i], or by Values[i] if those are set.
	Lookup
	// Vote takes a score for each pair i < j of Size classes, positive if i wins, and counts the wins.
	Vote
	// Rank adds to each class's wins s/(3|s|+3), where s sums the scores in its favour.
	Rank
	// Couple takes the probability that i wins for each such pair, and gives each class's probability.
	Couple
	// Clip moves each element to between Lo and Hi.
	Clip
	// Positive gives 1 for an element over 0, and else 0.
	Positive
	// Top shortens an axis to its Count greatest elements, or Least, in order. TopPlaces gives their indices.
	Top
	TopPlaces
)

// Step is one final step. Those that work along an axis take Size elements that lie Stride apart.
type Step struct {
	Kind         StepKind
	Size, Stride int
	Table        []int64
	Lo, Hi       float64
	Values       []float64 `json:",omitempty"`
	Count        int       `json:",omitempty"`
	Least        bool      `json:",omitempty"`
}

// Layout maps the elements of a tensor to the slots of Count ciphertexts. The slots of each repeat
// with a Period that is a power of two, so slot s is place s%Period of ciphertext s/Period. An
// element may lie in several slots.
type Layout struct {
	Period, Count int
	Runs          []Run
}

// Run places Length elements from Element onwards in the slots Slot, Slot+Stride, …. It passes over
// Skip elements after each.
type Run struct {
	Element, Length, Slot, Stride int
	Skip                          int `json:",omitempty"`
}

// Places yields each element and a slot that holds it.
func (l Layout) Places(yield func(element, slot int) bool) {
	for _, run := range l.Runs {
		for i := range run.Length {
			if !yield(run.Element+i*(run.Skip+1), run.Slot+i*run.Stride) {
				return
			}
		}
	}
}
