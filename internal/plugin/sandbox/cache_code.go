package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"

	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
)

// wazero copies cached code into fresh pages, which was a third of a short run, and has no
// way to be given a mapping. So the code is taken out of its file, wazero loads what is
// left, and the mapping is put in the two private fields that it would have filled.
// That rests on one version's internals. Any other keeps its file, and copies.
const detachableWazero = "v1.12.0"

const offsetSize = 8

// detachCode moves the machine code from wazero's file to another, and returns the
// table of its functions. It returns none, and leaves the other empty, if it moved nothing.
func detachCode(compiled, to string) (offsets []byte, err error) {
	data, err := os.Open(compiled)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400) // writing to it would change code that runs
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	head := versionHead(data)
	if main, _ := reflect.TypeFor[extism.CompiledPlugin]().FieldByName("main"); head == nil || !mapsCode || main.Type != reflect.TypeFor[wazero.CompiledModule]() {
		return nil, nil
	}
	var functions uint32
	if err := binary.Read(data, binary.LittleEndian, &functions); err != nil || functions == 0 {
		return nil, err
	}
	offsets = make([]byte, offsetSize*int(functions))
	var size int64
	if _, err = io.ReadFull(data, offsets); err == nil {
		err = binary.Read(data, binary.LittleEndian, &size)
	}
	if err == nil {
		_, err = io.CopyN(out, data, size)
	}
	if err != nil {
		return nil, err
	}
	// After the code's checksum come a source map and catch clauses, and the rewrite leaves neither.
	const checksumSize, noExtras = 4, 1 + 4
	if rest, err := io.ReadAll(data); err != nil || len(rest) != checksumSize+noExtras {
		return nil, errors.Join(err, errors.New("wazero's file has an unknown form"))
	}
	const noCode = 4 + 8
	return offsets, os.WriteFile(compiled, append(head, make([]byte, noCode+noExtras)...), 0o600)
}

// versionHead reads how wazero's file begins, and returns nil for another version's.
func versionHead(file io.Reader) []byte {
	const magic = "WAZEVO"
	head := make([]byte, len(magic)+1)
	if _, err := io.ReadFull(file, head); err != nil || !bytes.HasPrefix(head, []byte(magic)) {
		return nil
	}
	version := make([]byte, head[len(magic)])
	// A test binary has no record of its dependencies.
	if _, err := io.ReadFull(file, version); err != nil || string(version) != detachableWazero && string(version) != "dev" {
		return nil
	}
	return append(head, version...)
}

// attachCode gives a plugin that has no instance yet its code. wazero unmaps it, as it would its own.
func attachCode(plugin *extism.CompiledPlugin, code *os.File, table []byte) error {
	main := field(reflect.ValueOf(plugin), "main")
	all, id := field(main, "compiledEngine", "compiledModules"), field(main, "module", "ID")
	var compiled reflect.Value
	if all.Kind() == reflect.Map && id.IsValid() && id.Type() == all.Type().Key() {
		compiled = field(all.MapIndex(id), "compiledModule")
	}
	executable, isCode := pointerTo[[]byte](field(compiled, "executables", "executable"))
	offsets, isTable := pointerTo[[]int](field(compiled, "functionOffsets"))
	if !isCode || !isTable || len(*executable) > 0 {
		return errors.New("wazero has no place for detached code")
	}
	*offsets = make([]int, len(table)/offsetSize)
	for i := range *offsets {
		(*offsets)[i] = int(binary.LittleEndian.Uint64(table[i*offsetSize:]))
	}
	var err error
	*executable, err = mapCode(code)
	return err
}

// field follows a path of fields, private or not, through pointers. It returns the zero Value if there is none.
func field(value reflect.Value, path ...string) reflect.Value {
	for _, name := range path {
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if value.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		if value = value.FieldByName(name); !value.CanAddr() {
			return reflect.Value{}
		}
		value = reflect.NewAt(value.Type(), value.Addr().UnsafePointer()).Elem()
	}
	return value
}

func pointerTo[T any](value reflect.Value) (*T, bool) {
	if !value.IsValid() {
		return nil, false
	}
	return reflect.TypeAssert[*T](value.Addr())
}
