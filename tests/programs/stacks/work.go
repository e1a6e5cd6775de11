// work MODE SECONDS: keeps Go busy on a goroutine's stack, on the system stack or in the vdso.
package main

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

var sink uint64
var kept [4096][]*int

//go:noinline
func leaf() {
	for i := uint64(0); i < 100000; i++ {
		sink += i
	}
}

//go:noinline
func allocate() {
	for i := range kept {
		kept[i] = make([]*int, 1+i)
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		sink += uint64(time.Now().UnixNano())
	}
}

//go:noinline
func recurse(levels int) {
	if levels > 0 {
		recurse(levels - 1)
	}
	sink++
}

//go:noinline
func grow() {
	done := make(chan bool)
	go func() {
		recurse(1000)
		done <- true
	}()
	<-done
}

//go:noinline
func outer(step func(), end time.Time) {
	for time.Now().Before(end) {
		step()
	}
}

func main() {
	steps := map[string]func(){"plain": leaf, "allocate": allocate, "clock": readClock,
		"grow": grow, "yield": runtime.Gosched}
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	outer(steps[os.Args[1]], time.Now().Add(time.Duration(seconds*float64(time.Second))))
}
