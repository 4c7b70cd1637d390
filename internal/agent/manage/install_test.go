package manage_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/test/checkout"
	"github.com/agenthost/agenthost/test/registrytest"
)

const needy = `"version":"2","hooks":[{"hook":"after_tool"}],"needs":{"hosts":["api.example.com"],"services":["state"]}`
const needyLine = `allow = { hosts = ["api.example.com"], observe = ["after_tool"], services = ["state"] }`

func TestAddFromEachOCILayoutThenOffline(t *testing.T) {
	const mine = "# My agent.\n[agent]\nname = 'mine' # kept\n"
	r, p := registrytest.Start(t, "secret"), newProject(t, mine)
	modules := map[string]string{"cncf": saying("from cncf"), "oras": saying("from oras"), "image": saying("from image")}
	layouts := map[string]registrytest.Object{
		"cncf":  r.WasmArtifact(r.Put("application/wasm", modules["cncf"])),
		"oras":  r.ORASArtifact(modules["oras"]),
		"image": r.Index(r.Image("linux/amd64", registrytest.Gzip(registrytest.Tar("plugin.wasm", modules["image"])))),
	}
	p.refused(1, "plugin add "+r.Latest(layouts["oras"]), "docker login")
	r.Login("secret")
	for name, manifest := range layouts {
		p.run(0, "plugin add --name "+name+" "+r.Latest(manifest), "say()", "Added to agent.toml")
		p.contains(p.config(), mine, `sha256 = "`+digest(modules[name])+`"`)
	}
	r.Close()
	for name := range layouts {
		p.run(0, "plugin call "+name+" say", "from "+name)
		p.run(0, "plugin inspect "+name, digest(modules[name]))
	}
	p.refused(1, "plugin update", "downloading")
}

func TestUpdateShowsNewNeedsAndGrantsNoneByItself(t *testing.T) {
	r, p := registrytest.Start(t, ""), newProject(t, "")
	one, two := saying("one", `"version":"1","needs":{"env":["TZ"]}`), saying("two", needy)
	p.run(0, "plugin add --yes "+r.Latest(r.ORASArtifact(one)))
	p.refused(0, "plugin update", "example is up to date")

	r.Latest(r.ORASArtifact(two))
	p.run(0, "plugin call say", "one")
	changes := []string{"~ version 1 to 2", "+ host api.example.com", "+ observe after_tool", "+ service state", "- env TZ", needyLine}
	p.refused(0, "plugin update --dry-run", changes...)
	p.refused(2, "plugin update", append(changes, "--yes")...)
	p.run(0, "plugin call say", "one")

	// Another machine gets what the tag holds now, and refuses it.
	elsewhere := &project{t, p.dir, t.TempDir()}
	elsewhere.refused(2, "plugin call say", "not the pinned "+digest(one), "plugin update")
	elsewhere.refused(2, "plugin update example", "not in the cache", needyLine)

	var outcomes []struct {
		SHA256   string
		Previous string `json:"previous_sha256"`
		Written  bool
	}
	output := p.run(0, "plugin update --yes --json")
	if err := json.Unmarshal([]byte(output), &outcomes); err != nil || len(outcomes) != 1 ||
		outcomes[0].SHA256 != digest(two) || outcomes[0].Previous != digest(one) || !outcomes[0].Written {
		t.Fatalf("%v: %s", err, output)
	}
	r.Close()
	p.run(0, "plugin call say", "two")
}

func TestAddFromTheWeb(t *testing.T) {
	p, served := newProject(t, ""), newProject(t, "")
	one, two := saying("one"), saying("two")
	served.write("v1/tool.wasm", one)
	served.write("v2/renamed.wasm", two)
	server := httptest.NewServer(http.FileServer(http.Dir(served.dir)))
	defer server.Close()

	p.refused(1, "plugin add "+server.URL+"/tool.wasm", "404")
	p.refused(1, "plugin add "+server.URL+"/v1/", "not a WebAssembly module")
	p.refused(1, "plugin add "+server.URL+"/v1/tool.wasm --sha256 "+digest(two), "SHA-256 is "+digest(one))
	if output := p.run(0, "plugin add "+server.URL+"/v1/tool.wasm?token=hush", digest(one)) + p.run(0, "plugin list --json"); strings.Contains(output, "hush") {
		t.Errorf("the token shows:\n%s", output)
	}
	p.refused(2, "plugin add "+server.URL+"/v1/tool.wasm", `agent.toml:1: there is already a plugin named "tool"`)
	p.refused(2, "plugin update tol", `did you mean "tool"`)
	p.run(0, "plugin update tool --source "+server.URL+"/v2/renamed.wasm", "needs no new grant")
	server.Close()
	p.run(0, "plugin call tool", "two")
}

func TestUpdateOfAPinnedFile(t *testing.T) {
	p, one := newProject(t, ""), saying("one")
	p.write("tool.wasm", one)
	p.run(0, "plugin add tool.wasm --sha256 "+digest(one))
	p.write("tool.wasm", saying("two", `"version":"2"`))
	p.refused(2, "plugin call say", "not the pinned")
	p.run(0, "plugin update", "~ version none to 2")
	p.run(0, "plugin update tool --host api.example.com", "+ allow = ")
	p.contains(p.config(), `allow = { hosts = ["api.example.com"] }`)
	p.run(0, "plugin call say", "two")
}

func TestAddGrantsOnlyWhatIsAgreed(t *testing.T) {
	p := newProject(t, "")
	p.write("needy.wasm", saying("hi", needy))
	p.refused(2, "plugin add needy.wasm", needyLine, "--yes")
	p.refused(0, "plugin add needy.wasm --dry-run", "Would add", needyLine)
	p.refused(2, "plugin call needy.wasm say", "--host api.example.com")
	p.refused(2, "plugin call needy.wasm say --host api.example.com --session s", "add this one first")
	p.refused(0, "plugin call needy.wasm say --host api.example.com", "hi")
	p.run(0, "plugin add needy.wasm --yes")
	p.contains(p.config(), needyLine)

	p.write("reader.wasm", saying("hi", `"needs":{"read":["/data"]}`))
	p.write("data/a.txt", "")
	p.write("agents/other.toml", "")
	p.refused(2, "plugin add reader.wasm --yes", "--read /data=FOLDER")
	p.refused(2, "plugin add reader.wasm --read /data=missing", "does not exist")
	p.run(0, "plugin add -c agents/other.toml reader.wasm --read /data=data", `source = "../reader.wasm"`, `read = { "/data" = "../data" }`)
	p.run(0, "plugin call -c agents/other.toml say", "hi")

	for _, needs := range []string{`"env":["NOT A NAME"]`, `"hosts":["not a host/"]`} {
		p.write("odd.wasm", saying("hi", `"needs":{`+needs+`}`))
		p.refused(2, "plugin add odd.wasm --yes", "cannot be granted")
	}
}

func TestInspectShowsNoTerminalControls(t *testing.T) {
	p := newProject(t, "not TOML")
	p.write("tool.wasm", saying("hi", `"description":"red\u001b[31m\nneeds   none","needs":{"env":["A\u009b2J"]}`))
	for _, line := range []string{"plugin inspect tool.wasm", "plugin inspect tool.wasm --json", "plugin add tool.wasm -n"} {
		status := 0
		if strings.Contains(line, "add") {
			status = 2
		}
		if output := p.run(status, line, "red"); strings.ContainsAny(output, "\x1b\u009b") || strings.Contains(output, "\nneeds   none") {
			t.Errorf("%s: %q", line, output)
		}
	}
}

func TestModulesThatDoNotDescribeThemselves(t *testing.T) {
	p, dir := newProject(t, ""), checkout.Dependency(t, "github.com/extism/go-sdk", "wasm")
	vowels := filepath.Join(dir, "count_vowels.wasm")
	p.run(0, "plugin inspect "+vowels, "extism", "count_vowels(input?)", "[[plugin.tool]]")
	p.run(0, "plugin call "+vowels+` {"input":"aeb"}`, `"count":2`)
	p.run(0, "plugin add "+vowels+" --set vowels=b")
	p.run(0, `plugin call count_vowels {"input":"aeb"}`, `"count":1`)
	p.run(0, "plugin inspect "+filepath.Join(dir, "http.wasm"), "could use a grant of hosts")

	p.write("component.wasm", "\x00asm\x0d\x00\x01\x00")
	p.refused(2, "plugin add component.wasm", "component")
}
