// Package wasi serves WASI 0.2 to components: io, cli, clocks, random, filesystem,
// http and config. Sockets link, and are denied.
//
// Everything happens on the guest's own goroutine, so only a clock is ever waited for.
package wasi

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/agenthost/agenthost/internal/base/egress"
	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

// System is all that one instance can reach. Its functions may end the guest's call,
// by a panic with an error.
type System struct {
	Args           []string
	Env, Config    map[string]string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Folders        []Folder

	// Exit must not return.
	Exit  func(status int)
	Sleep func(nanoseconds int64)
	// Reserve counts bytes that the host holds for the guest; negative ones give them back.
	Reserve func(bytes int64)
	// Send makes a request. A timeout of 0 is none.
	Send func(request egress.Request, timeout time.Duration) (egress.Response, error)

	started time.Time
}

type systemKey struct{}

// With returns the context in which to run the system's guest.
func (s *System) With(ctx context.Context) context.Context {
	return context.WithValue(ctx, systemKey{}, s)
}

// args are a function's arguments. Its signature has vouched for their types.
type args []any

func (a args) number(i int) uint64 { return a[i].(uint64) }

type function struct {
	signature string
	run       func(s *System, a args) any
}

// functions are those of one interface, by name.
type functions map[string]function

// method adds one of a resource, whose Go type is T. The signature leaves out self.
func method[T any](list functions, name, signature string, run func(self T, s *System, a args) any) {
	resource, _, _ := strings.Cut(name, ".")
	list["[method]"+name] = function{"(&" + resource + "," + signature[1:], func(s *System, a args) any { return run(a[0].(T), s, a[1:]) }}
}

var interfaces = sync.OnceValue(func() map[string]functions {
	all := map[string]functions{}
	for _, add := range []func(map[string]functions){addIO, addCLI, addClocks, addRandom, addConfig, addFilesystem, addHTTP, addNetwork} {
		add(all)
	}
	return all
})

// Host is a component.Host.
func Host(iface, version, name string, t component.Wanted) component.HostFunc {
	if !strings.HasPrefix(version, "0.2.") && version != "0.2" {
		return nil
	}
	f, found := interfaces()[iface][name]
	switch {
	case found && t.Fits(f.signature):
		return func(ctx context.Context, a []any) any { return f.run(ctx.Value(systemKey{}).(*System), a) }
	case !found && (strings.HasPrefix(iface, "wasi:sockets/") || iface == httpTypes && servesHTTP(name)):
		return denied(t)
	}
	return nil
}

// The values of options and results.
var (
	none   = component.Case{Name: "none"}
	done   = component.Case{Name: "ok"}
	failed = component.Case{Name: "err"}
)

func some(value any) any { return component.Case{Name: "some", Value: value} }
func ok(value any) any   { return component.Case{Name: "ok", Value: value} }

// failure is the err of a result whose error has cases.
func failure(name string, value any) any {
	return component.Case{Name: "err", Value: component.Case{Name: name, Value: value}}
}

func constant(value any) func(*System, args) any { return func(*System, args) any { return value } }
