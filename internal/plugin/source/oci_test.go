package source

import (
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/registrytest"
)

func TestLayouts(t *testing.T) {
	r := registrytest.Start(t, "")
	for name, manifest := range map[string]registrytest.Object{
		"Wasm artifact with a policy": r.WasmArtifact(r.Put("application/wasm", moduleOne), r.Put("application/vnd.wasm.policy.v1+yaml", "version: 1")),
		"ORAS artifact":               r.ORASArtifact(moduleOne),
		"image":                       r.Image("linux/amd64", registrytest.Tar("a.wasm", moduleTwo, "plugin.wasm", moduleOne), registrytest.Tar("b.wasm", moduleTwo)),
		"image, by another name":      r.Image("linux/amd64", registrytest.Gzip(registrytest.Tar("notes.wasm", "text", "app/tool.wasm", moduleOne))),
		"image under an index": r.Index(
			r.Image("unknown/unknown", "{}"),
			r.Image("linux/arm64", registrytest.Gzip(registrytest.Tar("plugin.wasm", moduleTwo))),
			r.Image("linux/amd64", registrytest.Gzip(registrytest.Tar("plugin.wasm", moduleTwo)), registrytest.Gzip(registrytest.Tar("plugin.wasm", moduleOne))),
		),
	} {
		t.Run(name, func(t *testing.T) {
			source := r.Latest(manifest)
			for _, reference := range []string{"", ":latest", "@" + manifest["digest"].(string)} {
				wantModule(t, newResolver(t), source+reference, digestOf([]byte(moduleOne)), moduleOne)
			}
		})
	}
}

func TestLargeLayer(t *testing.T) {
	r, large := registrytest.Start(t, ""), moduleOne+strings.Repeat("\x00", 33<<20)
	wantModule(t, newResolver(t), r.Latest(r.WasmArtifact(r.Put("application/wasm", large))), "", large)
}

func TestDockerLogin(t *testing.T) {
	r := registrytest.Start(t, "right")
	source, resolver := r.Latest(r.WasmArtifact(r.Put("application/wasm", moduleOne))), newResolver(t)
	_ = wantError(t, resolver, source, "", "docker login")
	r.Login("wrong")
	_ = wantError(t, resolver, source, "", "docker login")
	r.Login("right")
	wantModule(t, resolver, source, "", moduleOne)
	r.Close()
	wantModule(t, resolver, source, digestOf([]byte(moduleOne)), moduleOne)
}

func TestFailedPulls(t *testing.T) {
	r, resolver := registrytest.Start(t, ""), newResolver(t)
	_ = wantError(t, resolver, r.Latest(r.Image("linux/amd64", registrytest.Tar("bin/sh", "x"))), "", "no layer is a WebAssembly module")
	_ = wantError(t, resolver, r.Latest(r.WasmArtifact())+":v2", "", "check the name and the tag")
	_ = wantError(t, resolver, r.Latest(r.WasmArtifact())+"/UPPER", "", "want oci://REGISTRY/NAME")

	layer := r.Put("application/wasm", moduleOne)
	r.Damage(layer, moduleTwo)
	_ = wantError(t, resolver, r.Latest(r.WasmArtifact(layer)), "", "mismatched digest")
	layer["size"] = 1 << 40
	_ = wantError(t, resolver, r.Latest(r.WasmArtifact(layer)), "", "256 MiB")
}
