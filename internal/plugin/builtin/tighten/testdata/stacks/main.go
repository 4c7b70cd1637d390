// Command stacks does all that moves, unwinds or resumes a Go stack, and prints the results.
package main

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// deep grows the stack, and has the collector shrink it with pointers into it.
func deep(n int, sum *int) int {
	var frame [40]int
	frame[n%40] = n
	if n == 0 {
		runtime.GC()
		return *sum
	}
	*sum += n
	below := deep(n-1, sum)
	if n%5000 == 0 {
		runtime.GC()
	}
	return below - frame[n%40]
}

//go:noinline
func wide(at int) byte {
	var frame [100_000]byte
	frame[at] = 7
	runtime.Gosched()
	return frame[at] + frame[len(frame)-1]
}

func recovered(times int, fault func()) (result string) {
	for range times { // in a loop, defers are not inlined
		defer func() { result += "." }()
	}
	defer func() { result = fmt.Sprint(recover()) }()
	fault()
	return "no panic"
}

func inlineDefer() (err error) {
	defer func() { err = errors.New(recover().(string)) }()
	panic("inline")
}

func squares(yield func(int) bool) {
	for i := 0; yield(i * i); i++ {
	}
}

//go:noinline
func collatz(n int) (steps int) {
again:
	if n == 1 {
		return steps
	}
	if steps++; n%2 == 0 {
		n /= 2
		goto again
	}
	n = 3*n + 1
	goto again
}

func pingPong() (total int) {
	values := make(chan *int)
	var senders sync.WaitGroup
	for range 10 {
		senders.Go(func() {
			for i := range 100 {
				values <- &i
			}
			runtime.Goexit()
		})
	}
	go func() { senders.Wait(); close(values) }()
	for value := range values {
		total += *value
	}
	return total
}

func main() {
	var sum int
	fmt.Println(deep(20_000, &sum), sum, wide(3), collatz(27), pingPong())

	var none *struct{ field int }
	fmt.Println(recovered(2, func() { none.field++ }))
	fmt.Println(recovered(1, func() { _ = make([]int, sum%7)[sum%100+9] }), inlineDefer())

	next, stop := iter.Pull(squares)
	defer stop()
	next()
	next()
	third, _ := next()
	repeat := reflect.MakeFunc(reflect.TypeOf(strings.Repeat), func(args []reflect.Value) []reflect.Value {
		runtime.GC()
		return reflect.ValueOf(strings.Repeat).Call(args)
	})
	pc, _, _, _ := runtime.Caller(0)
	fmt.Println(third, repeat.Interface().(func(string, int) string)("ab", 2), runtime.FuncForPC(pc).Name())
}
