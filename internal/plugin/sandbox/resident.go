package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
)

// Resident is a WASI program that stays running between calls, as an interpreter
// must if it is to be quick. It gets its calls through the file at ChannelPath.
type Resident struct {
	Args []string // starting with the program's name
	// Main is for a module with no _start: the export that takes argc and argv.
	Main string
	// Folders are shown read-only, by the paths that the guest uses.
	Folders map[string]fs.FS
	// CallFolder is where Call.Folder is shown, which every call must then have.
	CallFolder string
}

// A residence is a resident's main function, as a coroutine that calls take turns to drive.
type residence struct {
	channel
	resume func() (struct{}, bool)
	stop   func()
	trap   error
}

// enterResident runs the program until it replies or ends.
func (r *run) enterResident() (trap error) {
	in := r.instance
	home := in.residence
	if home.resume == nil {
		home.resume, home.stop = iter.Pull(func(yield func(struct{}) bool) {
			home.park = func() bool { return yield(struct{}{}) }
			home.trap = in.runMain(withPlugin(context.WithValue(context.Background(), runKey{}, in), in.plugin))
		})
	}
	home.unread = append(r.call.Input, '\n')
	if _, parked := home.resume(); !parked && home.trap == nil {
		r.exited = true
	}
	return home.trap
}

func (in *instance) runMain(ctx context.Context) error {
	if start := exportOf(in.plugin, StartExport); start != nil {
		_, err := start.Call(ctx)
		return err
	}
	initialize, malloc, main := exportOf(in.plugin, "_initialize"), exportOf(in.plugin, "malloc"), exportOf(in.plugin, in.resident.Main)
	if initialize == nil || malloc == nil || main == nil {
		return errors.New("the module has no main function")
	}
	if _, err := initialize.Call(ctx); err != nil {
		return err
	}
	put := func(data []byte) uint32 {
		at, err := malloc.Call(ctx, uint64(len(data)))
		if memory := in.memory.guest(); err == nil && len(at) == 1 && at[0] < uint64(len(memory)) {
			copy(memory[at[0]:], data)
			return uint32(at[0])
		}
		return 0 // main fails on it
	}
	var argv []byte
	for _, arg := range in.resident.Args {
		argv = binary.LittleEndian.AppendUint32(argv, put([]byte(arg+"\x00")))
	}
	_, err := main.Call(ctx, uint64(len(in.resident.Args)), uint64(put(append(argv, 0, 0, 0, 0))))
	return err
}

// callFolder is the folder of whichever call is running.
type callFolder struct{ in *instance }

func (f callFolder) Open(name string) (fs.File, error) { return f.in.current.call.Folder.Open(name) }
