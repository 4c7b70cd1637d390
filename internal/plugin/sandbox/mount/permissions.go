package mount

import (
	"io/fs"
	"os"
	"slices"
)

func (s *Set) noteMade(file *os.File) {
	if info, err := file.Stat(); err == nil {
		s.made = append(s.made[max(0, len(s.made)+1-maxOpenFiles):], info)
	}
}

// passOnPermissions gives a file that the guest has made the permissions of the
// one that it is about to replace. WASI has no permissions, so a guest that saves
// by renaming would otherwise make a key public, or a script not executable.
func (f *folder) passOnPermissions(old, next place) {
	if old.info == nil || next.info == nil || !old.info.Mode().IsRegular() || !next.info.Mode().IsRegular() {
		return
	}
	if slices.ContainsFunc(f.set.made, func(made fs.FileInfo) bool { return os.SameFile(made, next.info) }) {
		_ = f.root.Chmod(next.path, old.info.Mode().Perm()) // some file systems have none
	}
}
