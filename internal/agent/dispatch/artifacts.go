package dispatch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agenthost/agenthost/internal/base/contract"
	"github.com/agenthost/agenthost/internal/storage/artifact"
	api "github.com/agenthost/agenthost/pluginapi"
)

// hold counts bytes that a call makes the host store or keep in memory.
func (c *caller) hold(size int) error {
	if c.heldBytes += int64(size); c.heldBytes > maxHeldBytes {
		return fmt.Errorf("one call can save and open %d MiB of artifacts", maxHeldBytes>>20)
	}
	return nil
}

func (c *caller) saveArtifact(ctx context.Context, request api.ServiceRequest) (string, error) {
	if len(c.saved) == maxSaved {
		return "", fmt.Errorf("one call can save %d artifacts", maxSaved)
	}
	if len(request.File)+len(request.Note) > maxNoteBytes {
		return "", fmt.Errorf("an artifact's file name and note can have %d KiB", maxNoteBytes>>10)
	}
	data, err := c.bodies.Read(request.Handle, 0, 0)
	if err == nil {
		err = c.hold(len(data))
	}
	if err != nil {
		return "", err
	}
	reference, err := c.d.Storage.Artifacts.Put(ctx, c.d.Owner, artifact.Label{Key: request.Key, File: request.File, Note: request.Note}, request.ContentType, data)
	if err == nil {
		c.saved = append(c.saved, reference)
	}
	return reference, err
}

func (c *caller) openArtifact(ctx context.Context, reference string) (api.ServiceResponse, error) {
	data, contentType, err := c.d.Storage.Artifacts.Get(ctx, c.d.Owner, reference)
	if errors.Is(err, artifact.ErrNotFound) {
		stored, _ := c.listArtifacts(ctx) // without them, it is not found
		named := contract.ArtifactOfFile(stored, reference)
		if named == "" {
			return api.ServiceResponse{}, noSuchArtifact(stored, reference)
		}
		data, contentType, err = c.d.Storage.Artifacts.Get(ctx, c.d.Owner, named)
	}
	if err == nil {
		err = c.hold(len(data))
	}
	if err != nil {
		return api.ServiceResponse{}, err
	}
	return api.ServiceResponse{Handle: c.bodies.Hold(data), Size: len(data), ContentType: contentType}, nil
}

// noSuchArtifact names the newest artifacts, so that a model can correct a slip.
func noSuchArtifact(stored []api.ArtifactInfo, reference string) error {
	const shown = 5
	var references []string
	for _, info := range stored[max(0, len(stored)-shown):] {
		references = append(references, info.Reference)
	}
	if len(references) == 0 {
		return fmt.Errorf("this session has no artifact %.200q", reference)
	}
	return fmt.Errorf("this session has no artifact %.200q; its newest are: %s", reference, strings.Join(references, ", "))
}

func (c *caller) listArtifacts(ctx context.Context) ([]api.ArtifactInfo, error) {
	stored, err := c.d.Storage.Artifacts.List(ctx, c.d.Owner)
	list := make([]api.ArtifactInfo, len(stored))
	for i, info := range stored {
		list[i] = api.ArtifactInfo{Reference: info.Reference, Key: info.Key, File: info.File, ContentType: info.ContentType, Size: int(info.Size), Note: info.Note}
	}
	return list, err
}
