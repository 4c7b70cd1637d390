//go:build live && unix

package testservers

import (
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
)

// Llama starts llama.cpp with the model that scripts/live/install.sh fetched,
// and returns its URL, without /v1.
func Llama(t testing.TB, contextTokens int) string {
	t.Helper()
	port := freePorts(t, 1)[0]
	url := "http://127.0.0.1:" + port
	server := exec.Command("sh", checkout.Path("scripts", "live", "serve.sh"), "--port", port, "--ctx-size", strconv.Itoa(contextTokens))
	serve(t, server, dataDir(t), syscall.SIGKILL, func() error {
		response, err := http.Get(url + "/health")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("its health is %s", response.Status)
		}
		return nil
	})
	return url
}
