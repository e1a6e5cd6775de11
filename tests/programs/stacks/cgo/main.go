// cgo call|callback|thread|sleep SECONDS: Go calls C, which works, sleeps or calls Go in turn.
package main

// #include "bridge.h"
import "C"

import (
	"os"
	"strconv"
	"time"
)

var sink uint64

//export goLeaf
//go:noinline
func goLeaf() {
	for i := uint64(0); i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func outer(mode string) {
	switch mode {
	case "call":
		C.c_leaf()
	case "callback":
		C.c_middle()
	case "thread":
		C.c_start_thread()
	case "sleep":
		C.c_sleep()
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	for start := time.Now(); time.Since(start).Seconds() < seconds; {
		outer(os.Args[1])
	}
}
