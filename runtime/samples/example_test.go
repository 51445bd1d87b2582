package samples_test

import (
	"fmt"
	"log"
	"os"

	"github.com/hecc/hecc/runtime/samples"
)

func ExampleReadInputs() {
	// The file's columns are patient, weight and age. They are matched by name.
	inputs := []samples.Tensor{{Name: "x", Shape: []int{2}, Batched: true, Columns: []string{"age", "weight"}}}
	in, err := samples.ReadInputs("testdata/patients.csv", inputs, 0, "patient")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(in.IDs.Texts, in.Rows)
	// Output: [P-17 P-18] [[[54 81.5]] [[37 64]]]
}

func ExamplePrint() {
	outputs := []samples.Tensor{{Name: "label", Batched: true, Integer: true, Names: []string{"benign", "malignant"}}}
	ids := samples.IDs{Column: "patient", Texts: []string{"P-17", "P-18"}}
	if err := samples.Print(os.Stdout, ids.Before(outputs), [][][]float64{{{0}}, nil}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// sample 1:  patient = "P-17"  label = "benign"
	// sample 2:  patient = "P-18"  flagged as out of range
}
