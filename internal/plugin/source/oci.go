package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"
)

// pull reads a module from a registry: a Wasm OCI artifact, an ORAS artifact,
// or a container image that holds a .wasm file.
func pull(ctx context.Context, source string) ([]byte, error) {
	repository, err := remote.NewRepository(strings.TrimPrefix(source, "oci://"))
	if err != nil {
		return nil, fmt.Errorf("want oci://REGISTRY/NAME, with :TAG or @sha256:… (%w)", err)
	}
	logins, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading Docker's logins: %w", err)
	}
	registry := repository.Reference.Registry
	client := newClient()
	defer client.CloseIdleConnections()
	retrying := *client
	retrying.Transport = retry.NewTransport(client.Transport)
	repository.Client = &auth.Client{Client: &retrying, Cache: auth.NewCache(), Credential: credentials.Credential(logins)}
	repository.PlainHTTP = isLoopback(&url.URL{Host: registry}) // as Docker has it

	wasm, err := pullFrom(ctx, repository)
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound),
		refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return nil, fmt.Errorf("the registry refused access; check the name, and if it is private, run `docker login %s`", registry)
	case errors.Is(err, errdef.ErrNotFound):
		return nil, fmt.Errorf("%w; check the name and the tag", err)
	}
	return wasm, err
}

func pullFrom(ctx context.Context, repository *remote.Repository) ([]byte, error) {
	layers, err := layersOf(ctx, repository)
	if err != nil {
		return nil, err
	}
	var bestGuess []byte
	left := int64(maxModuleBytes)
	for _, layer := range slices.Backward(layers) { // a later layer covers an earlier one
		if left -= max(layer.Size, 0); left < 0 {
			return nil, errTooLarge
		}
		data, err := content.FetchAll(ctx, repository.Blobs(), layer) // checks the digest
		if err != nil {
			return nil, err
		}
		wasm, guess, err := unpack(bytes.NewReader(data), maxModuleBytes)
		if err != nil || wasm != nil && !guess {
			return wasm, err
		}
		if bestGuess == nil {
			bestGuess = wasm
		}
	}
	if bestGuess == nil {
		return nil, errors.New("no layer is a WebAssembly module, or a tar or tar+gzip that holds a .wasm file")
	}
	return bestGuess, nil
}

func layersOf(ctx context.Context, repository *remote.Repository) ([]oci.Descriptor, error) {
	const maxIndexes = 3
	reference := repository.Reference.ReferenceOrDefault()
	for range maxIndexes + 1 {
		_, data, err := oras.FetchBytes(ctx, repository, reference, oras.DefaultFetchBytesOptions)
		if err != nil {
			return nil, err
		}
		// Docker's manifests and lists have these fields too.
		var manifest struct{ Layers, Manifests []oci.Descriptor }
		if err := json.Unmarshal(data, &manifest); err != nil {
			return nil, fmt.Errorf("its manifest: %w", err)
		}
		if len(manifest.Manifests) == 0 {
			return manifest.Layers, nil
		}
		best := slices.MaxFunc(manifest.Manifests, func(a, b oci.Descriptor) int { return cmp.Compare(rank(a.Platform), rank(b.Platform)) })
		reference = best.Digest.String()
	}
	return nil, fmt.Errorf("its indexes are nested more than %d deep", maxIndexes)
}

// rank does not depend on this machine, so that one pin serves all.
func rank(platform *oci.Platform) int {
	switch {
	case platform == nil:
		return 1
	case platform.Architecture == "wasm" && platform.OS != "wasip2":
		return 3
	case platform.OS == "linux" && platform.Architecture == "amd64":
		return 2
	case platform.OS == "unknown": // an attestation
		return 0
	}
	return 1
}
