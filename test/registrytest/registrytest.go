// Package registrytest is a loopback OCI registry for tests. It serves the pull
// side of the distribution API, with token logins.
package registrytest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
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
	"sync"
	"testing"
)

// Object is a descriptor, or the fields of a manifest.
type Object = map[string]any

// Registry has one repository.
type Registry struct {
	*httptest.Server
	t        testing.TB
	password string
	logins   string   // Docker's config.json
	content  sync.Map // digest or tag to stored
}

type stored struct{ mediaType, data string }

// Start runs a registry until the test ends, and gives the test an empty
// DOCKER_CONFIG. An empty password lets anyone in.
func Start(t testing.TB, password string) *Registry {
	r := &Registry{t: t, password: password, logins: filepath.Join(t.TempDir(), "config.json")}
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(r.Close)
	t.Setenv("DOCKER_CONFIG", filepath.Dir(r.logins))
	return r
}

// Login stores a password as `docker login` does.
func (r *Registry) Login(password string) {
	config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, r.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	if err := os.WriteFile(r.logins, []byte(config), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	_, password, _ := request.BasicAuth()
	item, found := r.content.Load(path.Base(request.URL.Path))
	switch {
	case request.URL.Path == "/token" && password == r.password:
		fmt.Fprint(w, `{"token":"pass"}`)
	case request.Header.Get("Authorization") != "Bearer pass":
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, r.URL))
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		http.NotFound(w, request)
	default:
		blob := item.(stored)
		w.Header().Set("Content-Type", blob.mediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(blob.data)))
		fmt.Fprint(w, blob.data)
	}
}

// Put stores a blob, and returns its descriptor.
func (r *Registry) Put(mediaType, data string) Object {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data)))
	r.content.Store(digest, stored{mediaType, data})
	return Object{"mediaType": mediaType, "digest": digest, "size": len(data)}
}

// Damage serves other data in the place of a blob.
func (r *Registry) Damage(blob Object, data string) {
	r.content.Store(blob["digest"], stored{blob["mediaType"].(string), data})
}

func (r *Registry) manifest(mediaType string, fields Object) Object {
	fields["schemaVersion"], fields["mediaType"] = 2, mediaType
	data, _ := json.Marshal(fields)
	return r.Put(mediaType, string(data))
}

const ociManifest = "application/vnd.oci.image.manifest.v1+json"

// WasmArtifact stores a manifest in the CNCF layout.
func (r *Registry) WasmArtifact(layers ...Object) Object {
	return r.manifest(ociManifest, Object{"config": r.Put("application/vnd.wasm.config.v0+json", `{"architecture":"wasm","os":"wasip1"}`), "layers": layers})
}

// ORASArtifact stores a module as hyper-mcp publishes one.
func (r *Registry) ORASArtifact(wasm string) Object {
	return r.manifest(ociManifest, Object{
		"artifactType": "application/vnd.hyper-mcp.plugin.v2",
		"config":       r.Put("application/vnd.oci.empty.v1+json", "{}"),
		"layers":       []Object{r.Put("application/wasm", wasm)},
	})
}

// Image stores a Docker image for a platform such as linux/amd64.
func (r *Registry) Image(platform string, layers ...string) Object {
	var list []Object
	for _, layer := range layers {
		list = append(list, r.Put("application/vnd.docker.image.rootfs.diff.tar.gzip", layer))
	}
	image := r.manifest("application/vnd.docker.distribution.manifest.v2+json", Object{"layers": list})
	system, architecture, _ := strings.Cut(platform, "/")
	image["platform"] = Object{"os": system, "architecture": architecture}
	return image
}

// Index stores a list of images.
func (r *Registry) Index(images ...Object) Object {
	return r.manifest("application/vnd.oci.image.index.v1+json", Object{"manifests": images})
}

// Latest tags a manifest, and returns its source, with no tag.
func (r *Registry) Latest(manifest Object) string {
	item, _ := r.content.Load(manifest["digest"])
	r.content.Store("latest", item)
	return "oci://" + r.Listener.Addr().String() + "/tools/example"
}

// Tar packs pairs of name and content.
func Tar(files ...string) string {
	var out bytes.Buffer // which cannot fail
	archive := tar.NewWriter(&out)
	for ; len(files) > 0; files = files[2:] {
		_ = archive.WriteHeader(&tar.Header{Name: files[0], Size: int64(len(files[1]))})
		_, _ = archive.Write([]byte(files[1]))
	}
	_ = archive.Close()
	return out.String()
}

// Gzip compresses data.
func Gzip(data string) string {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	_, _ = zipper.Write([]byte(data))
	_ = zipper.Close()
	return out.String()
}
