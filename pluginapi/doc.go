// Package pluginapi holds the wire types of the plugin contract, and the SDK
// for writing a plugin in Go. A whole plugin looks like this:
//
//	package main
//
//	import "github.com/agenthost/agenthost/pluginapi"
//
//	type args struct {
//		Name string `json:"name" description:"Who to greet."`
//	}
//
//	var plugin = pluginapi.Define(func(p *pluginapi.Plugin, _ struct{}) error {
//		pluginapi.AddTool(p, "greet", "Greet someone.", func(_ *pluginapi.Call, a args) (string, error) {
//			return "Hello, " + a.Name, nil
//		})
//		return nil
//	})
//
//	func main() {}
//
// Build it with GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared, or name
// its folder as a source in agent.toml. Package plugintest runs it under plain
// go test.
package pluginapi
