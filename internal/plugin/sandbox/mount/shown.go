package mount

import (
	"io/fs"

	"github.com/tetratelabs/wazero"
	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// Show adds a read-only folder that the host has made up, under the set's limits.
func (s *Set) Show(config wazero.FSConfig, guest string, files fs.FS) wazero.FSConfig {
	return config.(sysfs.FSConfig).WithSysFSMount(shownFolder{&sysfs.AdaptFS{FS: files}, s}, guest)
}

type shownFolder struct {
	exsys.FS
	set *Set
}

func (f shownFolder) OpenFile(path string, flag exsys.Oflag, mode fs.FileMode) (exsys.File, exsys.Errno) {
	switch {
	case flag&(exsys.O_WRONLY|exsys.O_RDWR|exsys.O_CREAT|exsys.O_TRUNC) != 0:
		return nil, exsys.EROFS
	case f.set.shownOpen >= maxOpenFiles:
		return nil, exsys.ENOTSUP
	}
	file, errno := f.FS.OpenFile(path, flag, mode)
	if errno != 0 {
		return nil, errno
	}
	f.set.shownOpen++
	return shownFile{file, f.set}, 0
}

type shownFile struct {
	exsys.File
	set *Set
}

func (f shownFile) Read(buffer []byte) (int, exsys.Errno) {
	f.set.check()
	return f.File.Read(buffer)
}

func (f shownFile) Pread(buffer []byte, offset int64) (int, exsys.Errno) {
	f.set.check()
	return f.File.Pread(buffer, offset)
}

func (f shownFile) Close() exsys.Errno {
	f.set.shownOpen--
	return f.File.Close()
}
