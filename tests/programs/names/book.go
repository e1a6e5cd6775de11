// Spins in `mix`, which is inlined in a method.
package main

import "os"

type Book struct{ sum uint64 }

func mix(x uint64) uint64 {
	for i := 0; i < 1000; i++ { x = x*x + 31 } // line of mix
	return x
}

//go:noinline
func (book *Book) post() {
	book.sum = mix(book.sum) // line of post
}

func main() {
	var book Book
	for i := 0; i < 200000; i++ {
		book.post()
	}
	if book.sum == 1 {
		os.Exit(1)
	}
}
