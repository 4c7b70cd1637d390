package sandbox

import (
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// maxPrinted is how much of the end of a guest's stderr is kept.
const maxPrinted = 64 << 10

var errExited = errors.New("the guest exited")

// wasiFunction replaces the few WASI calls that wazero's version does not suit.
func wasiFunction(name string) hostFunction {
	switch name {
	case "proc_exit": // the SDK would report exit status 0 as an empty reply
		return hostFunction{i32, "", func(r *run, s []uint64) {
			r.exited, r.status = true, int32(s[0])
			panic(errExited)
		}}
	case "fd_renumber": // wazero grows its table of files up to any number asked for
		const notSupported = 58
		return hostFunction{i32 + i32, i32, func(_ *run, s []uint64) { s[0] = notSupported }}
	}
	return hostFunction{}
}

// wasiConfig gives a guest real time and randomness, and only its grants.
// Whatever can take long checks the deadline.
func (in *instance) wasiConfig() wazero.ModuleConfig {
	printed := writerFunc(func(data []byte) { in.current.print(data) })
	config := wazero.NewModuleConfig().
		WithSysWalltime().WithSysNanotime().WithNanosleep(in.sleep).WithRandSource(randomSource{in}).
		WithStdout(printed).WithStderr(printed)
	files := in.mounts.Config()
	if in.resident != nil {
		in.residence = &residence{channel: channel{in: in}}
		if path := in.resident.CallFolder; path != "" {
			files = in.mounts.Show(files, path, callFolder{in})
		}
		for path, folder := range in.resident.Folders {
			files = in.mounts.Show(files, path, folder)
		}
		files = files.(sysfs.FSConfig).WithSysFSMount(channelFS{channel: &in.residence.channel}, channelFolder)
		config = config.WithArgs(in.resident.Args...)
	}
	config = config.WithFSConfig(files)
	for name, value := range in.policy.Env {
		config = config.WithEnv(name, value)
	}
	return config
}

func (in *instance) sleep(nanoseconds int64) {
	timer := time.NewTimer(time.Duration(nanoseconds))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-in.current.ctx.Done():
		in.current.check()
	}
}

type randomSource struct{ in *instance }

func (s randomSource) Read(buffer []byte) (int, error) {
	s.in.current.check()
	return rand.Read(buffer[:min(len(buffer), 1<<20)])
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func (r *run) print(data []byte) {
	r.check()
	if len(r.printed) > 2*maxPrinted {
		r.printed = append(r.printed[:0], lastPrinted(r.printed)...)
	}
	r.printed = append(r.printed, lastPrinted(data)...)
}

func lastPrinted(data []byte) []byte { return data[max(0, len(data)-maxPrinted):] }

// fixedOutput keeps the SDK from sending a guest's output to the host's own,
// which it does whenever EXTISM_ENABLE_WASI_OUTPUT is set. The SDK's last
// step, WithName, returns the plain config.
type fixedOutput struct{ wazero.ModuleConfig }

func (c fixedOutput) WithStdout(io.Writer) wazero.ModuleConfig { return c }
func (c fixedOutput) WithStderr(io.Writer) wazero.ModuleConfig { return c }

func (c fixedOutput) WithStartFunctions(names ...string) wazero.ModuleConfig {
	return fixedOutput{c.ModuleConfig.WithStartFunctions(names...)}
}
