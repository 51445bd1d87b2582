//go:build js

// Package promise lets a goroutine wait for JavaScript.
package promise

import "syscall/js"

// Await returns a promise's value, or its reason as a js.Error. The event loop runs meanwhile.
func Await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	fulfil := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer fulfil.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		// Only an object has the message that js.Error reads.
		err = js.Error{Value: js.Global().Call("Object", args[0])}
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", fulfil, reject)
	<-settled
	return value, err
}
