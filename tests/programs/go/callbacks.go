// JavaScript calls back into Go: from inside a call of Go's, and later from a timer.
package main

import (
	"runtime"
	"syscall/js"
)

var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000; i++ {
		sink += i
	}
}

//go:noinline
func visit(js.Value, []js.Value) any {
	done := make(chan int)
	go close(done)
	<-done
	spin()
	return nil
}

//go:noinline
func iterate() {
	js.ValueOf([]any{1, 2, 3}).Call("forEach", js.FuncOf(visit))
	spin()
}

func main() {
	runtime.Gosched()
	iterate()
	rang := make(chan int, 1)
	ring := js.FuncOf(func(js.Value, []js.Value) any {
		spin()
		rang <- 1
		return nil
	})
	for i := 0; i < 3; i++ {
		js.Global().Call("setTimeout", ring, 1)
		<-rang
	}
	spin()
}
