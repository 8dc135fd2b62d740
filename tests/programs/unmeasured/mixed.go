package main

// static int in_c(int n) { return n + 1; }
import "C"

//go:noinline
func twice(n int) int { return 2 * int(C.in_c(C.int(n))) }

func main() { println(twice(1)) }
