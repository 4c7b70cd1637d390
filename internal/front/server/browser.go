package server

import (
	"os/exec"
	"runtime"
)

// OpenInBrowser shows the page in the desktop's browser, or logs where it is.
func (s *Server) OpenInBrowser() {
	command := exec.Command("xdg-open", s.URL())
	switch runtime.GOOS {
	case "darwin":
		command = exec.Command("open", s.URL())
	case "windows":
		command = exec.Command("rundll32", "url.dll,FileProtocolHandler", s.URL())
	}
	if err := command.Run(); err != nil {
		s.log.Info("no browser could be started, so open the page yourself", "url", s.URL(), "error", err)
	}
}
