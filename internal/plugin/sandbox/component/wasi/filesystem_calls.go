package wasi

import (
	"errors"

	exsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

func addFilesystem(all map[string]functions) {
	all["wasi:filesystem/preopens"] = functions{"get-directories": {"() list<tuple<descriptor,string>>", func(s *System, _ args) any {
		list := []any{}
		for i := range s.Folders {
			list = append(list, []any{s.Folders[i].directory("."), s.Folders[i].Name})
		}
		return list
	}}}
	types := functions{"filesystem-error-code": {"(&error) option<" + fileError + ">", func(_ *System, a args) any {
		if errno, isFiles := errors.AsType[exsys.Errno](a[0].(error)); isFiles {
			return some(component.Case{Name: errorCode(errno)})
		}
		return none
	}}}
	all["wasi:filesystem/types"] = types
	method(types, "directory-entry-stream.read-directory-entry", "() result<option<record{type:"+fileType+",name:string}>,"+fileError+">",
		func(l *listing, _ *System, _ args) any { return l.read() })
	method(types, "descriptor.is-same-object", "(&descriptor) bool", func(d *descriptor, _ *System, a args) any {
		one, errno := d.stat()
		other, otherErrno := a[0].(*descriptor).stat()
		return errno == 0 && otherErrno == 0 && one.Dev == other.Dev && one.Ino == other.Ino
	})
	add := func(name, params, value string, run descriptorMethod) {
		method(types, "descriptor."+name, "("+params+") result<"+value+","+fileError+">", run)
	}
	addContents(add)
	addMetadata(add)
	addPaths(add)
}

type (
	descriptorMethod = func(d *descriptor, s *System, a args) any
	addMethod        func(name, params, value string, run descriptorMethod)
)

func addContents(add addMethod) {
	file := func(name, params, value string, flag uint64, run func(d *descriptor, a args) any) {
		add(name, params, value, func(d *descriptor, _ *System, a args) any { return d.onFile(flag, func() any { return run(d, a) }) })
	}
	file("read-via-stream", "u64", "input-stream", mayRead, func(d *descriptor, a args) any {
		return ok(&input{Reader: &cursor{d.file, offsetOf(a.number(0))}, holder: d.share()})
	})
	file("write-via-stream", "u64", "output-stream", mayWrite, func(d *descriptor, a args) any {
		return ok(&output{Writer: &cursor{d.file, offsetOf(a.number(0))}, holder: d.share()})
	})
	file("append-via-stream", "", "output-stream", mayWrite, func(d *descriptor, _ args) any { return ok(d.appender()) })
	file("read", "u64,u64", "tuple<list<u8>,bool>", mayRead, func(d *descriptor, a args) any {
		data := make([]byte, min(a.number(0), maxChunk))
		n, errno := d.file.Pread(data, offsetOf(a.number(1)))
		return outcome([]any{data[:n], n < len(data)}, errno)
	})
	file("write", "list<u8>,u64", "u64", mayWrite, func(d *descriptor, a args) any {
		n, errno := d.file.Pwrite(a[0].([]byte), offsetOf(a.number(1)))
		return outcome(uint64(n), errno)
	})
	file("set-size", "u64", "_", mayWrite, func(d *descriptor, a args) any { return outcome(nil, d.file.Truncate(offsetOf(a.number(0)))) })
	add("advise", "u64,u64,enum{normal,sequential,random,will-need,dont-need,no-reuse}", "_", func(*descriptor, *System, args) any { return done })
	for _, name := range []string{"sync", "sync-data"} {
		add(name, "", "_", func(d *descriptor, _ *System, _ args) any {
			if d.file == nil {
				return done
			}
			return outcome(nil, d.file.Sync())
		})
	}
	add("read-directory", "", "directory-entry-stream", func(d *descriptor, _ *System, _ args) any {
		return d.at(".", func(path string) any {
			file, errno := d.folder.FS.OpenFile(path, exsys.O_DIRECTORY, 0)
			return outcome(&listing{file: file}, errno)
		})
	})
}

func addMetadata(add addMethod) {
	add("get-flags", "", descriptorFlags, func(d *descriptor, _ *System, _ args) any { return ok(d.flags) })
	add("get-type", "", fileType, func(d *descriptor, _ *System, _ args) any {
		stat, errno := d.stat()
		return outcome(typeOf(stat.Mode), errno)
	})
	stat := func(name, value string, give func(sys.Stat_t, exsys.Errno) any) {
		add(name, "", value, func(d *descriptor, _ *System, _ args) any { return give(d.stat()) })
		add(name+"-at", pathFlags+",string", value, func(d *descriptor, _ *System, a args) any {
			return d.at(a[1], func(path string) any {
				if a.number(0) == 0 {
					return give(d.folder.FS.Lstat(path))
				}
				return give(d.folder.FS.Stat(path))
			})
		})
	}
	stat("stat", fileStat, statOutcome)
	stat("metadata-hash", fileHash, hashOutcome)
	add("set-times", newTimes, "_", func(d *descriptor, _ *System, a args) any {
		return outcome(nil, d.folder.FS.Utimens(d.path, fromNewTime(a[0]), fromNewTime(a[1])))
	})
	add("set-times-at", pathFlags+",string,"+newTimes, "_", func(d *descriptor, _ *System, a args) any {
		return d.at(a[1], func(path string) any {
			return outcome(nil, d.folder.FS.Utimens(path, fromNewTime(a[2]), fromNewTime(a[3])))
		})
	})
}

func addPaths(add addMethod) {
	add("open-at", pathFlags+",string,flags{create,directory,exclusive,truncate},"+descriptorFlags, "descriptor", func(d *descriptor, s *System, a args) any {
		return d.at(a[1], func(path string) any { return d.open(s, path, a.number(0), a.number(2), a.number(3)) })
	})
	add("readlink-at", "string", "string", func(d *descriptor, _ *System, a args) any {
		return d.at(a[0], func(path string) any { return outcome(d.folder.FS.Readlink(path)) })
	})
	for name, change := range map[string]func(exsys.FS, string) exsys.Errno{
		"create-directory-at": func(files exsys.FS, path string) exsys.Errno { return files.Mkdir(path, 0o777) },
		"remove-directory-at": exsys.FS.Rmdir,
		"unlink-file-at":      exsys.FS.Unlink,
	} {
		add(name, "string", "_", func(d *descriptor, _ *System, a args) any {
			return d.at(a[0], func(path string) any { return outcome(nil, change(d.folder.FS, path)) })
		})
	}
	between := func(d *descriptor, a args, change func(from, to string) exsys.Errno) any {
		target := a[1].(*descriptor)
		if target.folder != d.folder {
			return failure("cross-device", nil)
		}
		return d.at(a[0], func(from string) any {
			return target.at(a[2], func(to string) any { return outcome(nil, change(from, to)) })
		})
	}
	add("rename-at", "string,&descriptor,string", "_", func(d *descriptor, _ *System, a args) any { return between(d, a, d.folder.FS.Rename) })
	add("link-at", pathFlags+",string,&descriptor,string", "_", func(d *descriptor, _ *System, a args) any { return between(d, a[1:], d.folder.FS.Link) })
	add("symlink-at", "string,string", "_", func(d *descriptor, _ *System, a args) any {
		return d.at(a[1], func(path string) any { return outcome(nil, d.folder.FS.Symlink(a[0].(string), path)) })
	})
}
