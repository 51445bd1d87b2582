package hint_test

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hecc/hecc/runtime/hint"
)

func ExampleSplit() {
	err := fmt.Errorf("secret.key: %w", hint.Add(fs.ErrNotExist, "make one with %s", "keygen"))
	fmt.Println(err)

	// A program that shows errors in its own way can take the hints apart.
	cause, hints := hint.Split(err)
	fmt.Printf("%q %q %v\n", cause, hints, errors.Is(err, fs.ErrNotExist))
	// Output:
	// secret.key: file does not exist
	//   hint: make one with keygen
	// "secret.key: file does not exist" ["make one with keygen"] true
}
