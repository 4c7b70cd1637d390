//go:build integration || live

package testservers

import "syscall"

// stopWithParent covers a test that panics or times out, and runs no cleanup.
func stopWithParent(attributes *syscall.SysProcAttr, stop syscall.Signal) {
	attributes.Pdeathsig = stop
}
