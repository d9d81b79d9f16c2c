// Works in `spin` after each thing that makes Go unwind wasm's stack. Before each spell of work it
// prints the stack that the run-time itself sees, outermost first, with the line of each call.
package main

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

var rounds, sink int

//go:noinline
func spin() {
	for i := 0; i < rounds; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func work() {
	pcs := make([]uintptr, 4096)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	var names []string
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		names = append(names, fmt.Sprint(frame.Function, ":", frame.Line))
	}
	slices.Reverse(names)
	fmt.Println(strings.Join(names, ";"))
	runtime.Gosched()
	spin()
}

//go:noinline
func grow(depth int) int {
	var pad [64]int
	pad[depth%64] = depth
	if depth == 0 {
		work()
		return 0
	}
	return grow(depth-1) + pad[sink&63]
}

//go:noinline
func collect() {
	runtime.GC()
	work()
}

func inlined() { nap() }

//go:noinline
func nap() {
	time.Sleep(time.Millisecond)
	work()
}

//go:noinline
func volley(in, out chan int) {
	for n := range in {
		out <- n + 1
	}
	work()
	close(out)
}

//go:noinline
func serve() {
	there, back := make(chan int), make(chan int)
	go volley(there, back)
	for i := 0; i < 200; i++ {
		there <- i
		<-back
	}
	close(there)
	<-back
	work()
}

//go:noinline
func fail() {
	runtime.Gosched()
	panic("failed")
}

//go:noinline
func rescue() {
	if recover() != nil {
		work()
	}
}

//go:noinline
func survive() {
	defer rescue()
	fail()
}

//go:noinline
func quit(done chan int) {
	work()
	done <- 1
	runtime.Goexit()
}

//go:noinline
func mirrored() { work() }

//go:noinline
func plunge(depth int) {
	if depth > 0 {
		plunge(depth - 1)
		return
	}
	runtime.Gosched()
	spin()
}

func main() {
	rounds, _ = strconv.Atoi(os.Args[1])
	if len(os.Args) > 2 {
		depth, _ := strconv.Atoi(os.Args[2])
		plunge(depth)
		return
	}
	grow(40)
	collect()
	inlined()
	serve()
	survive()
	done := make(chan int)
	for i := 0; i < 3; i++ {
		go quit(done)
		<-done
		runtime.Gosched()
	}
	reflect.ValueOf(mirrored).Call(nil)
	work()
}
