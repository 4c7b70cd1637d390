package wasi

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agenthost/agenthost/internal/plugin/sandbox/component"
)

func addNetwork(all map[string]functions) {
	all["wasi:sockets/instance-network"] = functions{"instance-network": {"() network", constant(struct{}{})}}
	all["wasi:sockets/network"] = functions{"network-error-code": {"(&error) option<enum{}>", constant(none)}}
}

// servesHTTP tells the functions with which a component answers requests. It is sent none.
func servesHTTP(name string) bool {
	_, member, _ := strings.Cut(name, "]")
	resource, _, _ := strings.Cut(member, ".")
	return slices.Contains([]string{"incoming-request", "outgoing-response", "response-outparam"}, resource)
}

// denied refuses in the function's own terms. One that has none needs a socket
// or a request, which no guest can come by.
func denied(t component.Wanted) component.HostFunc {
	if result := t.Elem; result != nil && result.Kind == component.Result && result.Fields[1].Type != nil {
		codes := result.Fields[1].Type
		if _, found := codes.Field("access-denied"); found && codes.Kind == component.Enum {
			return func(context.Context, []any) any { return failure("access-denied", nil) }
		}
	}
	return func(context.Context, []any) any {
		panic(errors.New("it tried to use a socket or to serve HTTP, which no plugin may"))
	}
}
