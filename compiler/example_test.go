package compiler_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/compiler"
	"github.com/hecc/hecc/runtime/programfile"
)

func ExampleCompile() {
	ctx := context.Background()
	program, err := compiler.Compile(ctx, "../testmodels/logreg_cancer/model.onnx", compiler.Options{
		Calibration: "../testmodels/logreg_cancer/calibration.npy",
	})
	if err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "compiled")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := program.Write(ctx, dir); err != nil {
		panic(err)
	}

	// The folder is a Go module with the server. A client needs only this file of it.
	file, err := programfile.Read(filepath.Join(dir, "program.json"), programfile.Pin{})
	if err != nil {
		panic(err)
	}
	for _, output := range file.Program().Spec().Outputs {
		fmt.Println(output.Name, output.Shape)
	}
	// Output:
	// output_label []
	// output_probability [2]
}
