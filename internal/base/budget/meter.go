package budget

import (
	"context"
	"io"
)

type meterKey struct{}

// WithMeter has Spend call spend, for code that allocates on another's behalf.
func WithMeter(ctx context.Context, spend func(bytes int64) error) context.Context {
	return context.WithValue(ctx, meterKey{}, spend)
}

// Spend waits for room for bytes, if the context has a meter.
func Spend(ctx context.Context, bytes int64) error {
	if spend, metered := ctx.Value(meterKey{}).(func(int64) error); metered {
		return spend(bytes)
	}
	return nil
}

// ReadAll is io.ReadAll, which spends as it reads.
func ReadAll(ctx context.Context, from io.Reader) ([]byte, error) {
	return io.ReadAll(meteredReader{ctx, from})
}

type meteredReader struct {
	ctx  context.Context
	from io.Reader
}

func (r meteredReader) Read(buffer []byte) (int, error) {
	const copies = 2 // the pieces, and then the whole
	n, err := r.from.Read(buffer)
	if refused := Spend(r.ctx, copies*int64(n)); refused != nil {
		return 0, refused
	}
	return n, err
}
