//go:build js

// Command wasm is the client inside the npm package in clients/js. A worker runs it, and makes one call at a time of
//
//	heccCall(method, text, bytes, onProgress, signal)
//
// whose promise gives {text, bytes} or {failure}. Texts, failures and progress events are JSON.
package main

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"syscall/js"

	"github.com/hecc/hecc/runtime/internal/route"
)

// call is what a method is given.
type call struct {
	text  string
	bytes []byte
}

// reply is what a method returns.
type reply struct {
	value any
	bytes []byte
}

type method func(context.Context, call) (reply, error)

func main() {
	debug.SetMemoryLimit(mostMemory)
	c := new(client)
	methods := map[string]method{
		"open": c.open, "makeKeys": c.makeKeys, "loadKeys": c.loadKeys, "dropKeys": c.dropKeys,
		"connect": c.connect, "check": c.check, "predict": c.predict,
	}
	js.Global().Set("heccCall", js.FuncOf(func(_ js.Value, args []js.Value) any {
		return newPromise(func(resolve js.Value) {
			go func() { resolve.Invoke(c.answer(methods[args[0].String()], args[1], args[2], args[3], args[4])) }()
		})
	}))
	select {}
}

func newPromise(start func(resolve js.Value)) js.Value {
	executor := js.FuncOf(func(_ js.Value, args []js.Value) any {
		start(args[0])
		return nil
	})
	defer executor.Release()
	return js.Global().Get("Promise").New(executor)
}

func (c *client) answer(m method, text, bytes, onProgress, signal js.Value) map[string]any {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	onAbort := js.FuncOf(func(js.Value, []js.Value) any {
		cancel()
		return nil
	})
	defer onAbort.Release()
	signal.Set("onabort", onAbort)
	defer signal.Set("onabort", nil)

	c.progress = &progress{listener: onProgress}
	var r reply
	err := route.Contained(func() (err error) {
		given := call{text.String(), make([]byte, bytes.Length())}
		js.CopyBytesToGo(given.bytes, bytes)
		r, err = m(ctx, given)
		return err
	})
	if err != nil {
		return map[string]any{"failure": asJSON(failureOf(err))}
	}
	array := js.Global().Get("Uint8Array").New(len(r.bytes))
	js.CopyBytesToJS(array, r.bytes)
	return map[string]any{"text": asJSON(r.value), "bytes": array}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it holds only texts, whole numbers and JSON
	return string(text)
}
