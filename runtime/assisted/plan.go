// Package assisted describes a program that is split between an enclave and its host. The enclave
// holds the secret key and does the non-linear steps. The host multiplies ciphertexts by weights.
package assisted

import "github.com/hecc/hecc/runtime/coding"

// Spec is all that a client knows of a program.
type Spec struct {
	// ID is a hash of the plan and its weights, in hexadecimal.
	ID              string
	Inputs, Outputs []Tensor
}

// Tensor is one of the model's inputs or outputs.
type Tensor struct {
	Name string
	// Shape is that of one sample. If Batched, the model has a batch axis before it.
	Shape   []int
	Batched bool
	// Integer says that the elements are whole numbers.
	Integer bool
	// Names, if set, are the texts that the integers 0, 1, … stand for.
	Names []string
	// Columns, if set, names each element of an input as the calibration file did. Tables are matched to it by name.
	Columns []string `json:",omitempty"`
	// Admits, if set, says that an input holds text, may be missing, or has few values.
	Admits *coding.Admitted `json:",omitempty"`
	// Classes, if set, names the class that each place along an output's last axis is for.
	Classes []string `json:",omitempty"`
}

// Plan is what the enclave and the host are built with. It holds no weight.
type Plan struct {
	Spec Spec
	// Ciphertexts are pairs of polynomials modulo X^(2^LogN) + 1 and Prime.
	LogN  int
	Prime uint64
	// Ops lists the operations in the order in which they run, and Results the one behind each output.
	Ops     []Op
	Results []int
	// Products lists the host's weight matrices. Several operations may use one.
	Products []Product
	// Weights is the SHA-256 of the weights file, in hexadecimal.
	Weights string
	// Own is set if the Spec is that of an earlier program. It is the ID that this one would have had, which its host must know too.
	//
	// Deprecated: Only hecc itself needs this.
	Own string `json:",omitempty"`
	// Memory has no part in the ID.
	Memory Memory
}

// Memory gives the enclave's working set, in bytes.
type Memory struct {
	// Budget bounds Shared plus Connection for each connection that is served at once.
	Budget, Shared, Connection int64
}

// Op is one operation of a plan. Its Kind is a word of the tensor IR.
type Op struct {
	Kind string
	// Args lists earlier operations.
	Args  []int
	Shape []int
	// Index is the input that an "input" is, or the product that a "host" asks for.
	Index int
	// Limit is the fuse of a "host": past this magnitude of its argument, noise could pass the tolerance.
	Limit float64
	// Ints and Floats are the attributes of the other kinds, and Constants are in the weights file.
	Ints      []int
	Floats    []float64
	Constants []int
}

// Product is a convolution of [Batch, Groups·Inputs, axes…] by weights [Groups·Outputs, Inputs, axes…].
// A product with a matrix is one without axes.
type Product struct {
	Batch, Groups, Inputs, Outputs int
	Axes                           []Axis
	Packing                        Packing
	// The magnitudes of one output's weights, which are integers, add up to at most 2^WeightBits.
	WeightBits int
	// These constants hold the factor by which the enclave multiplies each input channel before
	// the product, and each output channel after it.
	InputScales, OutputScales int
}

// Axis is a spatial axis: result o reads element o·Stride + tap·Dilation - Pad, for each tap of Kernel.
type Axis struct{ In, Out, Kernel, Stride, Dilation, Pad int }

// Packing says how a product becomes products of polynomials. One of those serves Lanes tiles of the
// result, and takes Inputs channels to Outputs channels.
type Packing struct {
	// Tile gives a tile's size along each axis.
	Tile                   []int
	Lanes, Inputs, Outputs int
}

// Constant is a tensor that the enclave keeps. One of its fields is set.
type Constant struct {
	Floats  []float64
	Singles []float32
	Indices []int32
}

// Program is a plan with its weights.
type Program struct {
	Plan      Plan
	Constants []Constant
	// Matrices holds the weights of each product, in row-major order.
	Matrices [][]int32
}
