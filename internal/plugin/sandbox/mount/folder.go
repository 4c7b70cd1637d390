package mount

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

const maxPath = 4096

// moves keeps one guest from renaming a link into a path that another has just
// had checked. Guests cannot make links, so a rename is the only way to try.
var moves sync.RWMutex

// folder is one mount, as wazero's file system.
type folder struct {
	Mount
	set  *Set
	root *os.Root
	key  key
}

// place is where a guest's path leads.
type place struct {
	path string // below the root, with no link before its last name
	key  key
	info fs.FileInfo // nil if nothing is there
}

// resolve follows a guest's path, including its last name if follow is set.
func (f *folder) resolve(path string, follow bool) (place, exsys.Errno) {
	if len(path) > maxPath {
		return place{}, exsys.ENAMETOOLONG
	}
	var done []string
	rest := strings.Split(path, "/") // a final "" demands a folder
	for links := 0; ; {
		name := rest[0]
		rest = rest[1:]
		switch {
		case name == "" || name == ".":
		case name == ".." && len(done) > 0:
			done = done[:len(done)-1]
		case name == ".." || refusedName(name):
			return place{}, exsys.EPERM
		default:
			done = append(done, name)
		}
		p, errno := f.look(done)
		last := !slices.ContainsFunc(rest, func(name string) bool { return name != "" })
		switch {
		case errno == exsys.ENOENT && last:
			return p, 0
		case errno != 0:
			return place{}, errno
		case p.info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 && (follow || len(rest) > 0):
			if links++; links > maxLinks {
				return place{}, exsys.ELOOP
			}
			target, err := f.root.Readlink(p.path)
			if target = filepath.ToSlash(target); err != nil || strings.HasPrefix(target, "/") {
				return place{}, exsys.EPERM
			}
			done, rest = done[:len(done)-1], append(strings.Split(target, "/"), rest...)
		case len(rest) == 0:
			return p, 0
		case !p.info.IsDir():
			return place{}, exsys.ENOTDIR
		}
	}
}

// look finds what is at names. To a guest, nothing is at a hidden path.
func (f *folder) look(names []string) (place, exsys.Errno) {
	f.set.check()
	p := place{path: "."}
	if len(names) > 0 {
		p.path = strings.Join(names, "/")
	}
	p.key = slices.Concat(f.key, keyOf(strings.Join(names, "/")))
	if f.set.hides(p.key) {
		return p, exsys.ENOENT
	}
	info, err := f.root.Lstat(p.path)
	if err == nil {
		p.info = info
	}
	return p, exsys.UnwrapOSError(err)
}

// find resolves a path that must exist.
func (f *folder) find(path string, follow bool) (place, exsys.Errno) {
	p, errno := f.resolve(path, follow)
	if errno == 0 && p.info == nil {
		errno = exsys.ENOENT
	}
	return p, errno
}

// mayWrite judges a change to what is at p.
func (f *folder) mayWrite(p place) exsys.Errno {
	switch {
	case !f.Writable:
		return exsys.EROFS
	case f.set.hides(p.key), f.set.readOnly.covers(p.key):
		return exsys.EPERM
	case p.info != nil && p.info.Mode().IsRegular() && (f.set.readOnly.hasFile(p.info) || f.set.hidden.hasFile(p.info)):
		return exsys.EPERM
	}
	f.set.OnChange()
	return 0
}

// movable resolves a name that is to be removed, moved or replaced.
func (f *folder) movable(path string) (place, exsys.Errno) {
	p, errno := f.resolve(path, false)
	if errno == 0 {
		errno = f.mayWrite(p)
	}
	if errno == 0 && f.set.isOnRoute(p.key) {
		errno = exsys.EPERM
	}
	return p, errno
}

func (f *folder) OpenFile(path string, flag exsys.Oflag, _ fs.FileMode) (exsys.File, exsys.Errno) {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.resolve(path, flag&(exsys.O_NOFOLLOW|exsys.O_EXCL) == 0)
	if errno != 0 {
		return nil, errno
	}
	if p.info != nil && p.info.IsDir() && flag&exsys.O_DIRECTORY != 0 {
		flag = exsys.O_DIRECTORY // some libraries ask for every right on a folder
	}
	if errno := f.mayOpen(p, path, flag); errno != 0 {
		return nil, errno
	}
	opened, err := f.root.OpenFile(p.path, osFlags(flag), 0o666)
	if err != nil {
		return nil, exsys.UnwrapOSError(err)
	}
	if p.info == nil {
		f.set.noteMade(opened)
	}
	h := &file{folder: f, file: opened, place: p, appending: flag&exsys.O_APPEND != 0}
	f.set.open[h] = struct{}{}
	return h, 0
}

func (f *folder) mayOpen(p place, path string, flag exsys.Oflag) exsys.Errno {
	switch {
	case len(f.set.open) >= maxOpenFiles:
		return exsys.ENOTSUP // wazero has no EMFILE
	case p.info == nil && (flag&exsys.O_CREAT == 0 || strings.HasSuffix(path, "/")):
		return exsys.ENOENT
	case p.info == nil && f.Writable && f.set.isOnRoute(p.key):
		return exsys.EPERM
	case p.info == nil, p.info.IsDir():
	case flag&exsys.O_EXCL != 0 && flag&exsys.O_CREAT != 0:
		return exsys.EEXIST
	case p.info.Mode()&fs.ModeSymlink != 0:
		return exsys.ELOOP
	case flag&exsys.O_DIRECTORY != 0:
		return exsys.ENOTDIR
	case !p.info.Mode().IsRegular(): // a pipe or device could block past any deadline
		return exsys.EPERM
	case f.set.hidden.hasFile(p.info):
		return exsys.ENOENT
	}
	if flag&(exsys.O_RDWR|exsys.O_WRONLY|exsys.O_APPEND|exsys.O_CREAT|exsys.O_TRUNC) != 0 {
		return f.mayWrite(p)
	}
	return 0
}

func osFlags(flag exsys.Oflag) int {
	result := os.O_RDONLY
	for _, f := range [...]struct {
		guest exsys.Oflag
		host  int
	}{
		{exsys.O_RDWR, os.O_RDWR}, {exsys.O_WRONLY, os.O_WRONLY}, {exsys.O_APPEND, os.O_APPEND},
		{exsys.O_CREAT, os.O_CREATE}, {exsys.O_EXCL, os.O_EXCL}, {exsys.O_TRUNC, os.O_TRUNC},
		{exsys.O_SYNC | exsys.O_DSYNC, os.O_SYNC},
	} {
		if flag&f.guest != 0 {
			result |= f.host
		}
	}
	return result
}

func (f *folder) Stat(path string) (sys.Stat_t, exsys.Errno)  { return f.stat(path, true) }
func (f *folder) Lstat(path string) (sys.Stat_t, exsys.Errno) { return f.stat(path, false) }

func (f *folder) stat(path string, follow bool) (sys.Stat_t, exsys.Errno) {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.find(path, follow)
	if errno != 0 {
		return sys.Stat_t{}, errno
	}
	return sys.NewStat_t(p.info), 0
}

func (f *folder) Readlink(path string) (string, exsys.Errno) {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.find(path, false)
	if errno != 0 {
		return "", errno
	}
	target, err := f.root.Readlink(p.path)
	return filepath.ToSlash(target), exsys.UnwrapOSError(err)
}

func (f *folder) Mkdir(path string, _ fs.FileMode) exsys.Errno {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.resolve(path, false)
	if errno != 0 {
		return errno
	}
	if p.info != nil {
		return exsys.EEXIST
	}
	if errno := f.mayWrite(p); errno != 0 {
		return errno
	}
	return exsys.UnwrapOSError(f.root.Mkdir(p.path, 0o777))
}

func (f *folder) Rename(from, to string) exsys.Errno {
	moves.Lock()
	defer moves.Unlock()
	source, errno := f.movable(from)
	if errno != 0 {
		return errno
	}
	target, errno := f.movable(to)
	if errno != 0 {
		return errno
	}
	f.passOnPermissions(target, source)
	return exsys.UnwrapOSError(f.root.Rename(source.path, target.path))
}

func (f *folder) Rmdir(path string) exsys.Errno  { return f.remove(path, true) }
func (f *folder) Unlink(path string) exsys.Errno { return f.remove(path, false) }

func (f *folder) remove(path string, wantFolder bool) exsys.Errno {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.movable(path)
	switch {
	case errno != 0:
		return errno
	case p.info == nil:
		return exsys.ENOENT
	case wantFolder && !p.info.IsDir():
		return exsys.ENOTDIR
	case !wantFolder && p.info.IsDir():
		return exsys.EISDIR
	}
	return exsys.UnwrapOSError(f.root.Remove(p.path))
}

func (f *folder) Utimens(path string, accessed, modified int64) exsys.Errno {
	moves.RLock()
	defer moves.RUnlock()
	p, errno := f.find(path, true)
	if errno == 0 {
		errno = f.mayWrite(p)
	}
	if errno != 0 {
		return errno
	}
	return exsys.UnwrapOSError(f.root.Chtimes(p.path, timeOf(accessed), timeOf(modified)))
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == exsys.UTIME_OMIT {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

// A link made by a guest would be a trap for the next program that follows it,
// so there are none of either kind.
func (*folder) Link(_, _ string) exsys.Errno    { return exsys.EPERM }
func (*folder) Symlink(_, _ string) exsys.Errno { return exsys.EPERM }

func (*folder) Chmod(string, fs.FileMode) exsys.Errno { return exsys.EPERM }
