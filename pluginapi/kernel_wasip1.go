package pluginapi

import "unsafe"

// The Extism kernel keeps its blocks in a memory of its own. A handle is the
// offset of a block there, and 0 means none.

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env free
func free(handle uint64)

//go:wasmimport extism:host/env length
func blockLength(handle uint64) uint64

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env output_set
func outputSet(offset, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(handle uint64)

//go:wasmimport extism:host/env log_info
func logInfo(handle uint64)

//go:wasmimport extism:host/env log_warn
func logWarn(handle uint64)

//go:wasmimport extism:host/env http_request
func httpRequest(request, body uint64) uint64

//go:wasmimport extism:host/env http_status_code
func httpStatusCode() int32

//go:wasmimport extism:host/env http_headers
func httpHeaders() uint64

//go:wasmimport extism:host/user agenthost_service
func service(request uint64) uint64

// The kernel's own loads and stores move eight bytes a call; these move all.

//go:wasmimport agenthost:host/v1 copy_to_guest
//go:noescape
func copyToGuest(destination unsafe.Pointer, offset uint64, size uint32)

//go:wasmimport agenthost:host/v1 copy_to_kernel
//go:noescape
func copyToKernel(offset uint64, source unsafe.Pointer, size uint32)

// toKernel joins the parts in a new block.
func toKernel(parts ...[]byte) (handle uint64) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size == 0 {
		return 0
	}
	handle = alloc(uint64(size))
	offset := handle
	for _, part := range parts {
		if len(part) > 0 {
			copyToKernel(offset, unsafe.Pointer(&part[0]), uint32(len(part)))
			offset += uint64(len(part))
		}
	}
	return handle
}

func copyFromKernel(offset, size uint64) []byte {
	data := make([]byte, size)
	if size > 0 {
		copyToGuest(unsafe.Pointer(&data[0]), offset, uint32(size))
	}
	return data
}

// takeFromKernel copies a block and frees it.
func takeFromKernel(handle uint64) []byte {
	if handle == 0 {
		return nil
	}
	defer free(handle)
	return copyFromKernel(handle, blockLength(handle))
}
