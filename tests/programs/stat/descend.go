// Eight goroutines call descend(1000) five times each. Their stacks grow and move meanwhile, and
// each outermost call sleeps for 2 ms.
package main

import (
	"sync"
	"time"
)

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		time.Sleep(2 * time.Millisecond)
		return 0
	}
	return descend(depth-1) + 1
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for call := 0; call < 5; call++ {
				descend(1000)
			}
		}()
	}
	group.Wait()
}
