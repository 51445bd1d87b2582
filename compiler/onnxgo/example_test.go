package onnxgo_test

import (
	"fmt"
	"log"
	"math"
	"os"

	"github.com/owulveryck/onnx-go"
	"gorgonia.org/tensor"

	"github.com/hecc/hecc/compiler/onnxgo"
)

func Example() {
	backend := onnxgo.NewGraph() // in the place of gorgonnx.NewGraph()
	model := onnx.NewModel(backend)

	file, err := os.ReadFile("../../testmodels/mlp_diabetes/model.onnx")
	if err != nil {
		log.Fatal(err)
	}
	if err := model.UnmarshalBinary(file); err != nil {
		log.Fatal(err)
	}
	patient := []float32{26, 2, 30.3, 89, 218, 152.2, 31, 7, 5.1591, 82}
	if err := model.SetInput(0, tensor.New(tensor.WithShape(1, 10), tensor.WithBacking(patient))); err != nil {
		log.Fatal(err)
	}
	if err := backend.Run(); err != nil {
		log.Fatal(err)
	}
	outputs, err := model.GetOutputTensors()
	if err != nil {
		log.Fatal(err)
	}
	progression, err := outputs[0].At(0, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("about", 10*math.Round(float64(progression.(float32))/10))
	// Output: about 220
}
