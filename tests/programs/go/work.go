// Allocates in known ways, from deep stacks and several goroutines. With an argument, it also prints
// its own memory profile.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

type node struct {
	next    *node
	payload [40]byte
}

var (
	cache   [][]byte
	garbage []byte
	list    *node
	index   map[int]*int
	text    string
)

//go:noinline
func retain() { cache = append(cache, make([]byte, 8<<10)) }

//go:noinline
func discard() { garbage = make([]byte, 64<<10) }

//go:noinline
func link() { list = &node{next: list} }

//go:noinline
func fill(n int) {
	index = map[int]*int{}
	for i := 0; i < n; i++ {
		index[i] = new(int)
	}
}

//go:noinline
func join(n int) { text = strings.Repeat("ab", n) + text[:len(text)/2] }

//go:noinline
func descend(depth int, turn chan int) int {
	if depth == 0 {
		return <-turn
	}
	result := descend(depth-1, turn)
	link()
	return result + 1
}

//go:noinline
func hold(ready chan int, size int) {
	held := make([]byte, size)
	ready <- 1
	<-ready
	fmt.Println(held[0])
}

func printProfile() {
	runtime.GC()
	runtime.GC()
	records := make([]runtime.MemProfileRecord, 4096)
	n, _ := runtime.MemProfile(records, true)
	for _, record := range records[:n] {
		frames := runtime.CallersFrames(record.Stack())
		for frame, more := frames.Next(); more; frame, more = frames.Next() {
			if strings.HasPrefix(frame.Function, "main.") {
				fmt.Println(frame.Function, record.AllocObjects, record.AllocBytes)
				break
			}
		}
	}
}

func main() {
	if len(os.Args) > 1 {
		runtime.MemProfileRate = 1
		defer printProfile()
	}
	turn, ready := make(chan int), make(chan int)
	go descend(100, turn)
	go hold(ready, 3<<20)
	<-ready
	for i := 0; i < 1024; i++ {
		retain()
		discard()
		join(i)
	}
	fill(5000)
	turn <- 0
	runtime.Gosched()
}
