package mount

import exsys "github.com/tetratelabs/wazero/experimental/sys"

// Each gives every mount with its file system, for a host other than wazero's WASI.
func (s *Set) Each(use func(Mount, exsys.FS)) {
	for _, f := range s.folders {
		use(f.Mount, f)
	}
}
