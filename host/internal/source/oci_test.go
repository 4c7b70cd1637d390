package source

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

type object = map[string]any

// A registry serves the pull side of the distribution API, with token logins.
type registry struct {
	*httptest.Server
	password string // of the user "me"; empty lets anyone in
	content  map[string]stored
	logins   string // Docker's config.json
}

type stored struct{ mediaType, data string }

func newRegistry(t *testing.T, password string) *registry {
	r := &registry{password: password, content: map[string]stored{}, logins: filepath.Join(t.TempDir(), "config.json")}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	t.Setenv("DOCKER_CONFIG", filepath.Dir(r.logins))
	return r
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, password, _ := request.BasicAuth()
	item, found := r.content[path.Base(request.URL.Path)]
	switch {
	case request.URL.Path == "/token" && password == r.password:
		fmt.Fprint(w, `{"token":"pass"}`)
	case request.Header.Get("Authorization") != "Bearer pass":
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, r.URL))
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		http.NotFound(w, request)
	default:
		w.Header().Set("Content-Type", item.mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(item.data)))
		fmt.Fprint(w, item.data)
	}
}

func (r *registry) put(mediaType, data string) object {
	digest := "sha256:" + digestOf([]byte(data))
	r.content[digest] = stored{mediaType, data}
	return object{"mediaType": mediaType, "digest": digest, "size": len(data)}
}

func (r *registry) manifest(mediaType string, fields object) object {
	fields["schemaVersion"], fields["mediaType"] = 2, mediaType
	data, _ := json.Marshal(fields)
	return r.put(mediaType, string(data))
}

const ociManifest = "application/vnd.oci.image.manifest.v1+json"

func (r *registry) artifact(layers ...object) object {
	return r.manifest(ociManifest, object{"config": r.put("application/vnd.wasm.config.v0+json", `{"architecture":"wasm","os":"wasip1"}`), "layers": layers})
}

func (r *registry) image(platform string, layers ...string) object {
	var list []object
	for _, layer := range layers {
		list = append(list, r.put("application/vnd.docker.image.rootfs.diff.tar.gzip", layer))
	}
	image := r.manifest("application/vnd.docker.distribution.manifest.v2+json", object{"layers": list})
	system, architecture, _ := strings.Cut(platform, "/")
	image["platform"] = object{"os": system, "architecture": architecture}
	return image
}

// latest tags a manifest, and returns its source.
func (r *registry) latest(manifest object) string {
	r.content["latest"] = r.content[manifest["digest"].(string)]
	return "oci://" + r.Listener.Addr().String() + "/tools/example"
}

func TestLayouts(t *testing.T) {
	r := newRegistry(t, "")
	for name, manifest := range map[string]object{
		"Wasm artifact with a policy": r.artifact(r.put("application/wasm", moduleOne), r.put("application/vnd.wasm.policy.v1+yaml", "version: 1")),
		"ORAS artifact": r.manifest(ociManifest, object{
			"artifactType": "application/vnd.hyper-mcp.plugin.v2",
			"config":       r.put("application/vnd.oci.empty.v1+json", "{}"),
			"layers":       []object{r.put("application/wasm", moduleOne)},
		}),
		"image":                  r.image("linux/amd64", tarOf("a.wasm", moduleTwo, "plugin.wasm", moduleOne), tarOf("b.wasm", moduleTwo)),
		"image, by another name": r.image("linux/amd64", zipped(tarOf("notes.wasm", "text", "app/tool.wasm", moduleOne))),
		"image under an index": r.manifest("application/vnd.oci.image.index.v1+json", object{"manifests": []object{
			r.image("unknown/unknown", "{}"),
			r.image("linux/arm64", zipped(tarOf("plugin.wasm", moduleTwo))),
			r.image("linux/amd64", zipped(tarOf("plugin.wasm", moduleTwo)), zipped(tarOf("plugin.wasm", moduleOne))),
		}}),
	} {
		t.Run(name, func(t *testing.T) {
			source := r.latest(manifest)
			for _, reference := range []string{"", ":latest", "@" + manifest["digest"].(string)} {
				wantModule(t, newResolver(t), source+reference, digestOf([]byte(moduleOne)), moduleOne)
			}
		})
	}
}

func TestLargeLayer(t *testing.T) {
	r, large := newRegistry(t, ""), moduleOne+strings.Repeat("\x00", 33<<20)
	wantModule(t, newResolver(t), r.latest(r.artifact(r.put("application/wasm", large))), "", large)
}

func TestDockerLogin(t *testing.T) {
	r := newRegistry(t, "right")
	source, resolver := r.latest(r.artifact(r.put("application/wasm", moduleOne))), newResolver(t)
	login := func(password string) {
		config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, r.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte("me:"+password)))
		if err := os.WriteFile(r.logins, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_ = wantError(t, resolver, source, "", "docker login")
	login("wrong")
	_ = wantError(t, resolver, source, "", "docker login")
	login("right")
	wantModule(t, resolver, source, "", moduleOne)
	r.Close()
	wantModule(t, resolver, source, digestOf([]byte(moduleOne)), moduleOne)
}

func TestFailedPulls(t *testing.T) {
	r, resolver := newRegistry(t, ""), newResolver(t)
	_ = wantError(t, resolver, r.latest(r.image("linux/amd64", tarOf("bin/sh", "x"))), "", "no layer is a WebAssembly module")
	_ = wantError(t, resolver, r.latest(r.artifact())+":v2", "", "check the name and the tag")
	_ = wantError(t, resolver, r.latest(r.artifact())+"/UPPER", "", "want oci://REGISTRY/NAME")

	layer := r.put("application/wasm", moduleOne)
	r.content[layer["digest"].(string)] = stored{"application/wasm", moduleTwo}
	_ = wantError(t, resolver, r.latest(r.artifact(layer)), "", "mismatched digest")
	layer["size"] = 1 << 40
	_ = wantError(t, resolver, r.latest(r.artifact(layer)), "", "256 MiB")
}
