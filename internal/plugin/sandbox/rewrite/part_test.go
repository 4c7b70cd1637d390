package rewrite

import (
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

func TestAPartMayComputeItsAddresses(t *testing.T) {
	// A memory with "x" at 3 + 4, and a table of 600,000 entries.
	module, err := Parse([]byte(header + "\x04\x06\x01\x70\x00\xc0\xcf\x24" + "\x05\x03\x01\x00\x01" + "\x0b\x0a\x01\x00\x41\x03\x41\x04\x6a\x0b\x01x"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := module.RewritePart(Part{Tables: 2}); err == nil || !strings.Contains(err.Error(), "the limit is 524288") {
		t.Errorf("a component's tables do not share the limit: %v", err)
	}
	output, err := module.RewritePart(Part{Tables: 1})
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2|experimental.CoreFeaturesExtendedConst))
	defer runtime.Close(ctx)
	if _, err := runtime.NewHostModuleBuilder(TickModule).NewFunctionBuilder().WithFunc(func() int32 { return 1 }).Export(TickName).Instantiate(ctx); err != nil {
		t.Fatal(err)
	}
	instance, err := runtime.Instantiate(ctx, output.Wasm)
	if err != nil {
		t.Fatal(err)
	}
	if b, _ := instance.Memory().ReadByte(7); b != 'x' || output.Image.Bytes != nil {
		t.Errorf("got %q, and the image %v", b, output.Image)
	}
}
