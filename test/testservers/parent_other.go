//go:build (integration || live) && unix && !linux

package testservers

import "syscall"

// stopWithParent does nothing: only Linux can signal an orphan.
func stopWithParent(*syscall.SysProcAttr, syscall.Signal) {}
