//go:build js

// Command wasm is the Go half of the offline page: the verifier, and then the console of what it has verified.
//
// It runs in a web worker, on which it sets the object "deedlog". sdk/typescript/src/page/goworker.ts has
// that object's type. Each method returns a promise, and only one is called at a time.
package main

import (
	"context"
	"fmt"
	"syscall/js"
)

func main() {
	setUpHeap()
	r := new(reader)
	js.Global().Set("deedlog", map[string]any{
		"verify": method(r.verify),
		"open":   method(r.open),
		"get":    method(r.get),
	})
	select {}
}

// A progress is told how far the work has come.
type progress = func(done, total int64)

// method makes a JavaScript function that takes one argument and a listener for percentages, and returns a promise.
func method(work func(ctx context.Context, arg js.Value, tell progress) (any, error)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		promise, resolve, reject := newPromise()
		go func() {
			defer func() {
				if cause := recover(); cause != nil {
					reject.Invoke(fmt.Sprint(cause))
				}
			}()
			value, err := work(context.Background(), args[0], inPercent(args[1]))
			if err != nil {
				reject.Invoke(err.Error())
				return
			}
			resolve.Invoke(value)
		}()
		return promise
	})
}

func newPromise() (promise, resolve, reject js.Value) {
	executor := js.FuncOf(func(_ js.Value, args []js.Value) any {
		resolve, reject = args[0], args[1]
		return nil
	})
	defer executor.Release()
	promise = js.Global().Get("Promise").New(executor)
	return promise, resolve, reject
}

func inPercent(listener js.Value) progress {
	told := int64(-1)
	return func(done, total int64) {
		percent := 100 * done / max(total, 1)
		if percent != told {
			told = percent
			listener.Invoke(percent)
		}
	}
}

func bytesOf(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

func arrayOf(data []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}
