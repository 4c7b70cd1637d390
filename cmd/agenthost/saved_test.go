package main

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/agenthost/agenthost/test/agenttest"
)

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(order binary.AppendByteOrder, text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, save := range map[string]func(string) string{
		"Notepad":            func(text string) string { return "\ufeff" + crlf(text) },
		"PowerShell":         func(text string) string { return wide(binary.LittleEndian, "\ufeff"+crlf(text)) },
		"UTF-16 with no BOM": func(text string) string { return wide(binary.BigEndian, text) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, text := range map[string]string{
				".env":        "ANIMAL=犬\n",
				"agent.toml":  "[agent]\ninstruction = '''\nCafé\n{animal}'''\n[state]\nanimal = '${ANIMAL}'\n[model]\nprovider = 'script'\nid = 'script.toml'\n",
				"script.toml": "[[reply]]\nexpect = \"こんにちは\\nworld\"\ntext = '{{system}}'\n",
			} {
				agenttest.Write(t, filepath.Join(dir, file), save(text))
			}
			command := agenttest.Command(t, dir, "run")
			command.Stdin = strings.NewReader(save("こんにちは\nworld\n"))
			if output, err := command.CombinedOutput(); err != nil || string(output) != "Café\n犬\n" {
				t.Errorf("%v: %q", err, output)
			}
		})
	}
}
