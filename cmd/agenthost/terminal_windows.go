package main

import "golang.org/x/sys/windows"

// The classic console shows escape sequences as text unless it is told otherwise.
func init() {
	var mode uint32
	if windows.GetConsoleMode(windows.Stderr, &mode) == nil {
		_ = windows.SetConsoleMode(windows.Stderr, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	}
}
