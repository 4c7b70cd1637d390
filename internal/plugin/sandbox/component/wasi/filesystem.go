package wasi

import (
	"io"
	"io/fs"
	"math"
	"strings"
	"time"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// Folder is a preopened directory. Its FS gets paths as the guest wrote them,
// and must itself keep them inside and refuse what is not granted.
type Folder struct {
	Name     string
	FS       exsys.FS
	Writable bool
}

const (
	fileType        = "enum{unknown,block-device,character-device,directory,fifo,symbolic-link,regular-file,socket}"
	descriptorFlags = "flags{read,write,file-integrity-sync,data-integrity-sync,requested-write-sync,mutate-directory}"
	pathFlags       = "flags{symlink-follow}"
	newTimes        = newTime + "," + newTime
	newTime         = "variant{no-change,now,timestamp:" + datetime + "}"
	fileHash        = "record{lower:u64,upper:u64}"
	fileStat        = "record{type:" + fileType + ",link-count:u64,size:u64,data-access-timestamp:option<" + datetime +
		">,data-modification-timestamp:option<" + datetime + ">,status-change-timestamp:option<" + datetime + ">}"
	fileError = "enum{access,would-block,bad-descriptor,exist,interrupted,invalid,io,is-directory,loop,name-too-long," +
		"no-entry,not-directory,not-empty,unsupported,not-permitted,read-only,cross-device}"

	mayRead, mayWrite, maySync, mayMutate = 1, 2, 4 | 8 | 16, 32
)

func errorCode(errno exsys.Errno) string {
	switch errno {
	case exsys.EACCES:
		return "access"
	case exsys.EAGAIN:
		return "would-block"
	case exsys.EBADF:
		return "bad-descriptor"
	case exsys.EEXIST:
		return "exist"
	case exsys.EINTR:
		return "interrupted"
	case exsys.EINVAL:
		return "invalid"
	case exsys.EISDIR:
		return "is-directory"
	case exsys.ELOOP:
		return "loop"
	case exsys.ENAMETOOLONG:
		return "name-too-long"
	case exsys.ENOENT:
		return "no-entry"
	case exsys.ENOTDIR:
		return "not-directory"
	case exsys.ENOTEMPTY:
		return "not-empty"
	case exsys.ENOSYS, exsys.ENOTSUP:
		return "unsupported"
	case exsys.EPERM:
		return "not-permitted"
	case exsys.EROFS:
		return "read-only"
	}
	return "io"
}

func outcome(value any, errno exsys.Errno) any {
	if errno != 0 {
		return failure(errorCode(errno), nil)
	}
	return ok(value)
}

// descriptor is an open file, or the path of a directory.
type descriptor struct {
	holder
	folder *Folder
	path   string
	flags  uint64
	file   exsys.File // nil for a directory
	users  int        // it and its streams, which may outlive it
}

// share keeps the file open until the holder is dropped.
func (d *descriptor) share() holder {
	d.users++
	return holder{func() {
		if d.users--; d.users == 0 {
			_ = d.file.Close() // a write has reported its own error
		}
	}}
}

// at runs use on a path below a directory.
func (d *descriptor) at(path any, use func(path string) any) any {
	switch path := path.(string); {
	case d.file != nil:
		return outcome(nil, exsys.ENOTDIR)
	case strings.HasPrefix(path, "/"):
		return outcome(nil, exsys.EPERM)
	case path == "":
		return outcome(nil, exsys.ENOENT)
	case d.path == ".":
		return use(path)
	default:
		return use(d.path + "/" + path)
	}
}

// onFile runs use if the descriptor is a file, opened with the flag.
func (d *descriptor) onFile(flag uint64, use func() any) any {
	if d.file == nil {
		return outcome(nil, exsys.EISDIR)
	} else if d.flags&flag == 0 {
		return outcome(nil, exsys.EBADF)
	}
	return use()
}

func (d *descriptor) stat() (sys.Stat_t, exsys.Errno) {
	if d.file == nil {
		return d.folder.FS.Stat(d.path)
	}
	return d.file.Stat()
}

func (d *descriptor) open(s *System, path string, follow, how, flags uint64) any {
	const create, directory, exclusive, truncate = 1, 2, 4, 8
	var flag exsys.Oflag
	for bit, set := range map[exsys.Oflag]bool{
		exsys.O_RDWR: flags&(mayRead|mayWrite) == mayRead|mayWrite, exsys.O_WRONLY: flags&(mayRead|mayWrite) == mayWrite,
		exsys.O_CREAT: how&create != 0, exsys.O_DIRECTORY: how&directory != 0, exsys.O_EXCL: how&exclusive != 0,
		exsys.O_TRUNC: how&truncate != 0, exsys.O_SYNC: flags&maySync != 0, exsys.O_NOFOLLOW: follow == 0,
	} {
		if set {
			flag |= bit
		}
	}
	file, errno := d.folder.FS.OpenFile(path, flag, 0o666)
	if errno != 0 {
		return outcome(nil, errno)
	}
	if isDir, _ := file.IsDir(); isDir {
		_ = file.Close() // nothing was written
		opened := d.folder.directory(path)
		s.Reserve(int64(len(path)))
		opened.release = func() { s.Reserve(-int64(len(path))) }
		return ok(opened)
	}
	if flags&mayWrite == 0 {
		flags |= mayRead
	}
	opened := &descriptor{folder: d.folder, path: path, flags: flags &^ mayMutate, file: file}
	opened.holder = opened.share()
	return ok(opened)
}

func (f *Folder) directory(path string) *descriptor {
	d := &descriptor{folder: f, path: path, flags: mayRead}
	if f.Writable {
		d.flags |= mayMutate
	}
	return d
}

// appender opens the file anew, as only the system can append while others do.
func (d *descriptor) appender() *output {
	own, _ := d.stat()
	if file, errno := d.folder.FS.OpenFile(d.path, exsys.O_WRONLY|exsys.O_APPEND, 0); errno == 0 {
		stream := &output{Writer: &cursor{file, atEnd}, holder: holder{func() { _ = file.Close() }}}
		if found, _ := file.Stat(); found.Dev == own.Dev && found.Ino == own.Ino {
			return stream
		}
		stream.Drop() // it has been moved
	}
	return &output{Writer: &cursor{d.file, own.Size}, holder: d.share()}
}

// cursor reads or writes a file from an offset on.
type cursor struct {
	file   exsys.File
	offset int64
}

const atEnd = -1

func offsetOf(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

func (c *cursor) Read(data []byte) (int, error) {
	n, errno := c.file.Pread(data, c.offset)
	if c.offset += int64(n); errno != 0 {
		return n, errno
	} else if n == 0 && len(data) > 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (c *cursor) Write(data []byte) (n int, err error) {
	var errno exsys.Errno
	if c.offset == atEnd {
		n, errno = c.file.Write(data)
	} else {
		n, errno = c.file.Pwrite(data, c.offset)
		c.offset += int64(n)
	}
	if errno != 0 {
		return n, errno
	}
	return n, nil
}

// listing is a directory that is being read.
type listing struct {
	file exsys.File
	next []exsys.Dirent
}

func (l *listing) Drop() { _ = l.file.Close() } // nothing was written

func (l *listing) read() any {
	const batch = 64
	var errno exsys.Errno
	if len(l.next) == 0 {
		l.next, errno = l.file.Readdir(batch)
	}
	if len(l.next) == 0 {
		return outcome(none, errno)
	}
	entry := l.next[0]
	l.next = l.next[1:]
	return ok(some([]any{typeOf(entry.Type), entry.Name}))
}

func typeOf(mode fs.FileMode) any {
	name := "unknown"
	switch mode.Type() {
	case 0:
		name = "regular-file"
	case fs.ModeDir:
		name = "directory"
	case fs.ModeSymlink:
		name = "symbolic-link"
	case fs.ModeNamedPipe:
		name = "fifo"
	case fs.ModeSocket:
		name = "socket"
	case fs.ModeDevice:
		name = "block-device"
	case fs.ModeDevice | fs.ModeCharDevice:
		name = "character-device"
	}
	return component.Case{Name: name}
}

func statOutcome(stat sys.Stat_t, errno exsys.Errno) any {
	return outcome([]any{typeOf(stat.Mode), stat.Nlink, uint64(stat.Size), some(toDatetime(stat.Atim)), some(toDatetime(stat.Mtim)), some(toDatetime(stat.Ctim))}, errno)
}

func hashOutcome(stat sys.Stat_t, errno exsys.Errno) any {
	return outcome([]any{stat.Ino, stat.Dev}, errno)
}

func fromNewTime(value any) int64 {
	switch c := value.(component.Case); c.Name {
	case "now":
		return time.Now().UnixNano()
	case "timestamp":
		at := args(c.Value.([]any))
		return int64(min(at.number(0), math.MaxInt64/uint64(time.Second)-5)*1e9 + at.number(1))
	}
	return exsys.UTIME_OMIT
}
