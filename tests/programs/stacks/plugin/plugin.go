// A library in Go (-buildmode=c-shared), for names/loader.c and for java/Callback.java.
package main

import "C"

import "unsafe"

var sink uint64

//go:noinline
func leaf(rounds uint64) {
	for i := uint64(0); i < rounds; i++ {
		sink += i
	}
}

//export run
func run() {
	leaf(1000000000)
}

//export Java_Callback_outward
func Java_Callback_outward(jni, class unsafe.Pointer) {
	leaf(1000000)
}

func main() {}
