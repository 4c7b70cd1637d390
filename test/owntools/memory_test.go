//go:build integration

package owntools

import (
	"testing"

	"github.com/agenthost/agenthost/host"
	api "github.com/agenthost/agenthost/pluginapi"
)

func TestIntegrationAScriptStartsAgainAfterItsMemoryWasNeeded(t *testing.T) {
	p := openIn(t, folder(t, nil, javascript, files{"tools.js": `const kept = [];
/** Keep memory.
 * @param {integer} mib */
export const keep = mib => "kept " + kept.push(new Uint8Array(mib << 20));`}), host.Options{NoModel: true, MaxMemory: 128 << 20})
	p.gives("keep", `{"mib": 60}`, "kept 1")
	p.gives("keep", `{"mib": 1}`, "kept 2")
	p.turn.SessionID = "other"
	p.gives("keep", `{"mib": 60}`, "kept 1")
	p.turn.SessionID = "s"
	p.gives("keep", `{"mib": 1}`, "kept 1")
	contains(t, p.said(api.WarningEvent), "dropped to free memory")
	p.fails("keep", `{"mib": 200}`, "--max-memory is 128MiB")
}
