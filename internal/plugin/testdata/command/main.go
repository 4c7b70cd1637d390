// A WASI command that prints its arguments and stdin, or misbehaves as told.
package main

import "os"

func main() {
	if len(os.Args) == 2 {
		switch os.Args[1] {
		case "fail":
			os.Stdout.WriteString("so far")
			os.Stderr.WriteString("no good")
			os.Exit(3)
		case "spin":
			for {
			}
		case "flood":
			for {
				os.Stdout.WriteString("more and more")
			}
		}
	}
	for _, arg := range os.Args {
		os.Stdout.WriteString("<" + arg + ">")
	}
	os.Stdout.ReadFrom(os.Stdin)
}
