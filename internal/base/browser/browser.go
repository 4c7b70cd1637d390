// Package browser opens the desktop's web browser.
package browser

import (
	"os/exec"
	"runtime"
)

// Open shows an http or https address.
func Open(address string) error {
	switch runtime.GOOS {
	case "darwin":
		return exec.Command("open", address).Run()
	case "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", address).Run()
	}
	return exec.Command("xdg-open", address).Run()
}
