package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/agenthost/agenthost/internal/config"
)

const downloadTimeout = 10 * time.Minute

// remote returns the pinned module. With no pin it keeps to the first download,
// so that a change on the server never reaches an agent by itself.
func (r Resolver) remote(ctx context.Context, source, pin string) (Module, error) {
	firstSeen := r.cacheFile("downloads", source, ".sha256")
	digest := pin
	if pin == "" {
		seen, _ := os.ReadFile(firstSeen)
		digest = string(seen)
	}
	if module, ok := r.Downloaded(source, digest); ok {
		return module, nil
	}
	module, err := r.download(ctx, source)
	if err == nil && pin == "" {
		keep(firstSeen, []byte(module.Digest))
	}
	return module, err
}

// Downloaded returns a source's module with a digest, if the cache has it.
func (r Resolver) Downloaded(source, digest string) (Module, bool) {
	module, found := cached(r.downloadFile(digest), digest)
	if !found || !IsRemote(source) {
		return module, found
	}
	module, err := recognise(source, module)
	return module, err == nil
}

func (r Resolver) downloadFile(digest string) string {
	return filepath.Join(r.CacheDir, "downloads", digest+".wasm")
}

func (r Resolver) download(ctx context.Context, source string) (Module, error) {
	r.Progress("downloading " + Redacted(source))
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	fetch := r.get
	if strings.HasPrefix(source, "oci://") {
		fetch = pull
	}
	wasm, err := fetch(ctx, source)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which may hold a token
	}
	if err != nil {
		return Module{}, fmt.Errorf("downloading %s: %w", Redacted(source), err)
	}
	module := inMemory(wasm)
	keep(r.downloadFile(module.Digest), wasm)
	return recognise(source, module)
}

// Redacted returns a source without the parts of a URL that can hold a secret.
func Redacted(source string) string {
	u, err := url.Parse(source)
	if err != nil || !IsRemote(source) || u.User == nil && u.RawQuery == "" {
		return source
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func checkEncrypted(u *url.URL) error {
	if u.Scheme != "https" && !isLoopback(u) {
		return fmt.Errorf("%s://%s is not encrypted; use https://", u.Scheme, u.Host)
	}
	return nil
}

func newClient() *http.Client {
	transport := http.DefaultTransport
	if standard, ok := transport.(*http.Transport); ok {
		own := standard.Clone()
		own.ResponseHeaderTimeout = time.Minute
		transport = own
	}
	return &http.Client{Transport: transport, CheckRedirect: func(request *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("it redirects more than 10 times")
		}
		return checkEncrypted(request.URL)
	}}
}

func (r Resolver) get(ctx context.Context, source string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	if err := checkEncrypted(request.URL); err != nil {
		return nil, err
	}
	client := newClient()
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case response.ContentLength > maxModuleBytes:
		return nil, errTooLarge
	}
	of := ""
	if response.ContentLength > 0 {
		of = fmt.Sprintf(" of %d", response.ContentLength>>20)
	}
	body := &progress{Reader: response.Body, report: func(read int64) {
		r.Progress(fmt.Sprintf("downloading %s: %d%s MiB", path.Base(request.URL.Path), read>>20, of))
	}}
	mediaType := response.Header.Get("Content-Type")
	isDocument := path.Ext(request.URL.Path) != ".wasm" && (strings.Contains(mediaType, "json") || strings.Contains(mediaType, "yaml"))
	if (isDocument || config.Format(request.URL.Path) != "") && !strings.HasPrefix(mediaType, "text/html") {
		return io.ReadAll(&capped{body, maxModuleBytes})
	}
	wasm, _, err := unpack(body, maxModuleBytes)
	if err == nil && wasm == nil {
		err = fmt.Errorf("it is not a WebAssembly module (its type is %.60q); give the address of the file itself, not of a page about it", mediaType)
	}
	return wasm, err
}

// progress reports every few megabytes, however the reads fall.
type progress struct {
	io.Reader
	report func(read int64)
	read   int64
}

func (p *progress) Read(buffer []byte) (int, error) {
	const step = 4 << 20
	n, err := p.Reader.Read(buffer)
	for mark := p.read - p.read%step + step; mark <= p.read+int64(n); mark += step {
		p.report(mark)
	}
	p.read += int64(n)
	return n, err
}

const wasmMagic = "\x00asm"

// unpack finds the module in a stream that is one, or is a tar of one, with or
// without gzip. It goes by content, since publishers' media types vary. A guess
// is a .wasm of a tar that has no plugin.wasm.
func unpack(stream io.Reader, limit int64) (wasm []byte, guess bool, err error) {
	const tarMagicAt = 257
	content := bufio.NewReader(&capped{stream, limit})
	if head, _ := content.Peek(2); string(head) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, false, err
		}
		content = bufio.NewReader(&capped{unzipped, limit})
	}
	head, err := content.Peek(tarMagicAt + len("ustar"))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, err
	case bytes.HasPrefix(head, []byte(wasmMagic)):
		wasm, err = io.ReadAll(content)
		return wasm, false, err
	case !bytes.HasSuffix(head, []byte("ustar")):
		return nil, false, nil
	}
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return wasm, true, nil
		} else if err != nil {
			return nil, false, err
		}
		named := path.Base(header.Name) == "plugin.wasm"
		if header.Typeflag != tar.TypeReg || !named && (wasm != nil || path.Ext(header.Name) != ".wasm") {
			continue
		}
		switch file, err := io.ReadAll(&capped{archive, limit}); { // a sparse file outgrows its tar
		case err != nil:
			return nil, false, err
		case !bytes.HasPrefix(file, []byte(wasmMagic)):
		case named:
			return file, false, nil
		default:
			wasm = file
		}
	}
}

// capped fails where io.LimitReader would pass off a part as the whole.
type capped struct {
	io.Reader
	left int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.left -= int64(n); c.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
