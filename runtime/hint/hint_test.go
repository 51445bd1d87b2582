package hint_test

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hecc/hecc/runtime/hint"
)

func Example() {
	missing := hint.Add(fs.ErrNotExist, "run %s first", "keygen")
	err := errors.Join(fmt.Errorf("keys.bin: %w", missing), hint.Add(errors.New("the port is taken"), "pass --listen"))
	fmt.Println(err)
	cause, hints := hint.Split(err)
	fmt.Printf("%q %q %t\n", cause, hints, errors.Is(err, fs.ErrNotExist))
	// Output:
	// keys.bin: file does not exist
	//   hint: run keygen first
	// the port is taken
	//   hint: pass --listen
	// "keys.bin: file does not exist\nthe port is taken" ["run keygen first" "pass --listen"] true
}
