package mount

import (
	"io"
	"os"
	"slices"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// file is an open file or folder. The mode it was opened in guards writes.
type file struct {
	folder    *folder
	file      *os.File
	place     place
	appending bool
}

func (f *file) Stat() (sys.Stat_t, exsys.Errno) {
	info, err := f.file.Stat()
	if err != nil {
		return sys.Stat_t{}, exsys.UnwrapOSError(err)
	}
	return sys.NewStat_t(info), 0
}

func (f *file) Dev() (uint64, exsys.Errno) {
	stat, errno := f.Stat()
	return stat.Dev, errno
}

func (f *file) Ino() (sys.Inode, exsys.Errno) {
	stat, errno := f.Stat()
	return stat.Ino, errno
}

func (f *file) IsDir() (bool, exsys.Errno) { return f.place.info != nil && f.place.info.IsDir(), 0 }

func (f *file) IsAppend() bool { return f.appending }

func (f *file) SetAppend(enable bool) exsys.Errno {
	if enable != f.appending {
		return exsys.ENOTSUP
	}
	return 0
}

// moved ends a read or write.
func (f *file) moved(n int, err error) (int, exsys.Errno) {
	f.folder.set.check()
	return n, exsys.UnwrapOSError(err)
}

// changed is for a write: the file may have been opened in an earlier call.
func (f *file) changed() *os.File {
	f.folder.set.OnChange()
	return f.file
}

func (f *file) Read(b []byte) (int, exsys.Errno)  { return f.moved(f.file.Read(b)) }
func (f *file) Write(b []byte) (int, exsys.Errno) { return f.moved(f.changed().Write(b)) }

func (f *file) Pread(b []byte, offset int64) (int, exsys.Errno) {
	return f.moved(f.file.ReadAt(b, offset))
}

func (f *file) Pwrite(b []byte, offset int64) (int, exsys.Errno) {
	return f.moved(f.changed().WriteAt(b, offset))
}

// fileOffset keeps go vet from taking wazero's Seek for a faulty io.Seeker.
type fileOffset = int64

func (f *file) Seek(offset fileOffset, whence int) (int64, exsys.Errno) {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return 0, exsys.EINVAL
	}
	position, err := f.file.Seek(offset, whence)
	return position, exsys.UnwrapOSError(err)
}

// Readdir leaves out hidden entries. wazero takes a short answer for the end,
// so it reads on until it has n.
func (f *file) Readdir(n int) ([]exsys.Dirent, exsys.Errno) {
	const batch = 256
	var entries []exsys.Dirent
	for n <= 0 || len(entries) < n {
		f.folder.set.check()
		want := batch
		if n > 0 {
			want = min(batch, n-len(entries))
		}
		infos, err := f.file.Readdir(want)
		for _, info := range infos {
			if !f.folder.set.hides(slices.Concat(f.place.key, key{fold(info.Name())})) {
				entries = append(entries, exsys.Dirent{Name: info.Name(), Ino: sys.NewStat_t(info).Ino, Type: info.Mode().Type()})
			}
		}
		if err != nil {
			return entries, exsys.UnwrapOSError(err)
		}
	}
	return entries, 0
}

func (f *file) Truncate(size int64) exsys.Errno {
	return exsys.UnwrapOSError(f.changed().Truncate(size))
}
func (f *file) Sync() exsys.Errno     { return exsys.UnwrapOSError(f.file.Sync()) }
func (f *file) Datasync() exsys.Errno { return f.Sync() }

func (f *file) Utimens(accessed, modified int64) exsys.Errno {
	return f.folder.Utimens(f.place.path, accessed, modified)
}

func (f *file) Close() exsys.Errno {
	if _, open := f.folder.set.open[f]; !open {
		return 0
	}
	delete(f.folder.set.open, f)
	return exsys.UnwrapOSError(f.file.Close())
}
