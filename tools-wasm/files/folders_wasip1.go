package main

import (
	"path"
	"slices"
	"structs"
	"unsafe"
)

type prestat struct {
	_       structs.HostLayout
	kind    uint8
	nameLen uint32
}

//go:wasmimport wasi_snapshot_preview1 fd_prestat_get
func prestatGet(fd int32, stat *prestat) (errno uint32)

//go:wasmimport wasi_snapshot_preview1 fd_prestat_dir_name
func prestatDirName(fd int32, name unsafe.Pointer, length uint32) (errno uint32)

// grantedFolders asks WASI for the mounts, which package os keeps to itself.
func grantedFolders() []string {
	const firstMount = 3 // after the standard streams
	var folders []string
	var stat prestat
	for fd := int32(firstMount); prestatGet(fd, &stat) == 0; fd++ {
		name := make([]byte, stat.nameLen+1)
		if prestatDirName(fd, unsafe.Pointer(&name[0]), stat.nameLen) == 0 {
			folders = append(folders, path.Join("/", string(name[:stat.nameLen])))
		}
	}
	slices.Sort(folders)
	return folders
}
