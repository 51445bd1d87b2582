package programfile_test

import (
	"fmt"
	"log"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/programfile"
)

func ExampleRead() {
	// The model's owner publishes the hash. With a Policy in its place, the policy pins the file.
	pin := programfile.Pin{SHA256: "9d77b312d64956a6a11ad0634272eaa6fda8e2ec578981c460a6af1eed1a3f54"}
	file, err := programfile.Read("testdata/v1/fhe.json", pin)
	if err != nil {
		log.Fatal(err)
	}
	program := file.Program() // which makes keys, encrypts and decrypts
	for _, input := range program.Spec().Inputs {
		fmt.Println(input.Name, input.Shape)
	}

	_, err = programfile.Read("testdata/v1/assisted.json", pin)
	cause, _ := hint.Split(err)
	fmt.Println(cause)
	// Output:
	// fuel [1]
	// size [2]
	// testdata/v1/assisted.json: the program file is not the pinned one: its SHA-256 is f4a00db16fa00452…, not 9d77b312d64956a6…
}
