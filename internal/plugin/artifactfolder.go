package plugin

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"testing/fstest"

	api "github.com/agenthost/agenthost/pluginapi"
)

// artifactFolder shows a session's artifacts as files for the length of a call, each
// under its reference and the name of the file that it came from.
type artifactFolder struct {
	ctx     context.Context
	caller  Caller // nil once the call has ended
	files   fstest.MapFS
	handles map[string]int
}

func (f *artifactFolder) close() { *f = artifactFolder{} }

func (f *artifactFolder) serve(request api.ServiceRequest) (api.ServiceResponse, []byte, error) {
	if f.caller == nil {
		return api.ServiceResponse{}, nil, fs.ErrClosed
	}
	response, data, err := f.caller.Service(f.ctx, request, nil)
	if response.Error != "" {
		f.caller.Log("warn", response.Error) // the guest gets only a number
		err = errors.New(response.Error)
	}
	return response, data, err
}

func (f *artifactFolder) Open(name string) (fs.File, error) {
	if f.files == nil {
		response, _, err := f.serve(api.ServiceRequest{Method: api.ArtifactsList})
		if err != nil {
			return nil, err
		}
		f.files, f.handles = fstest.MapFS{}, map[string]int{}
		for _, info := range response.Artifacts {
			file := &fstest.MapFile{Sys: info}
			if f.files[path.Base(info.Reference)] = file; info.File != "" {
				f.files[path.Base(info.File)] = file
			}
		}
	}
	file, err := f.files.Open(name)
	if err != nil || f.files[name] == nil {
		return file, err
	}
	a := &artifactFile{File: file, folder: f, info: f.files[name].Sys.(api.ArtifactInfo)}
	a.SectionReader = io.NewSectionReader(artifactBody{a}, 0, int64(a.info.Size))
	return a, nil
}

type artifactFile struct {
	fs.File
	*io.SectionReader
	folder *artifactFolder
	info   api.ArtifactInfo
}

func (a *artifactFile) Read(buffer []byte) (int, error) { return a.SectionReader.Read(buffer) }

func (a *artifactFile) Stat() (fs.FileInfo, error) {
	info, err := a.File.Stat()
	return sized{info, a.Size()}, err
}

type sized struct {
	fs.FileInfo
	size int64
}

func (s sized) Size() int64 { return s.size }

type artifactBody struct{ *artifactFile }

func (a artifactBody) ReadAt(buffer []byte, offset int64) (int, error) {
	folder, reference := a.folder, a.info.Reference
	if folder.handles[reference] == 0 {
		opened, _, err := folder.serve(api.ServiceRequest{Method: api.ArtifactsOpen, Reference: reference})
		if err != nil {
			return 0, err
		}
		folder.handles[reference] = opened.Handle
	}
	_, data, err := folder.serve(api.ServiceRequest{Method: api.BodyRead, Handle: folder.handles[reference], Offset: int(offset), Length: len(buffer)})
	return copy(buffer, data), err
}
