// An export that gives way to other goroutines before it works.
package main

import "runtime"

var sink int32

//go:noinline
func spin(rounds int32) {
	runtime.Gosched()
	for i := int32(0); i < rounds; i++ {
		sink = sink*31 + i
	}
}

//go:wasmexport churn
func churn(rounds int32) int32 {
	spin(rounds)
	spin(rounds)
	return sink
}

func main() {}
