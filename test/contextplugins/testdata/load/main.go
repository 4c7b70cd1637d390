// Command load is a tool that returns whole files, each as the kind of block
// that its extension stands for.
package main

import (
	"os"
	"path"

	"github.com/agenthost/agenthost/pluginapi"
)

type args struct {
	Files []string `json:"files"`
}

var plugin = pluginapi.Define(func(p *pluginapi.Plugin, _ struct{}) error {
	pluginapi.AddTool(p, "load", "Load files.", load)
	return nil
})

func load(c *pluginapi.Call, a args) (blocks []pluginapi.Block, err error) {
	for _, name := range a.Files {
		data, err := os.ReadFile("/data/" + name)
		if err != nil {
			return nil, err
		}
		block := pluginapi.Block{Type: pluginapi.TextBlock}
		switch path.Ext(name) {
		case ".json":
			block.Type = pluginapi.JSONBlock
		case ".png":
			block.Type, block.Format = pluginapi.ImageBlock, "png"
		case ".pdf":
			block.Type, block.Format, block.Name = pluginapi.DocumentBlock, "pdf", name
		}
		if block.Handle, err = c.Put(data); err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func main() {}
