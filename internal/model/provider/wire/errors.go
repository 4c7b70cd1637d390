package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agenthost/agenthost/internal/model"
)

// Errorf makes an error of a kind, as fmt.Errorf does.
func Errorf(kind model.ErrorKind, format string, args ...any) *model.Error {
	err := fmt.Errorf(format, args...)
	return &model.Error{Kind: kind, Message: err.Error(), Err: errors.Unwrap(err)}
}

// RetryAfter reads how long a server asks us to wait, or returns 0.
func RetryAfter(header http.Header) time.Duration {
	value, unit := header.Get("Retry-After"), time.Second
	for _, name := range []string{"Retry-After-Ms", "X-Amz-Retry-After"} {
		if millis := header.Get(name); millis != "" {
			value, unit = millis, time.Millisecond
		}
	}
	if n, err := strconv.ParseFloat(value, 64); err == nil && n >= 0 {
		return max(time.Duration(min(n, 1e9)*float64(unit)), time.Millisecond)
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), time.Millisecond)
	}
	return 0
}

// Unreachable sorts a request that got no answer. What waiting will not mend
// fails at once; remedy says how to start a local server.
func Unreachable(err error, remedy string) *model.Error {
	var (
		request     *url.Error
		dial        *net.OpError
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
	)
	if errors.As(err, &request) {
		err = request.Err
	}
	switch {
	case errors.As(err, &dns) && dns.IsNotFound:
		cause := Errorf(model.Fatal, "cannot find the model server (%w): check the network, and base_url or region under [model]", dns)
		cause.Down = true
		return cause
	case errors.As(err, &certificate), errors.Is(err, http.ErrSchemeMismatch):
		return Errorf(model.Fatal, "no secure connection to the model server (%w): check base_url under [model]", err)
	case errors.As(err, &dial) && dial.Op == "dial" && !dial.Timeout() && isLocal(dial.Addr):
		cause := Errorf(model.Fatal, "no model server is running at %s: %s", dial.Addr, remedy)
		cause.Err, cause.Down = err, true
		return cause
	}
	return Errorf(model.Transient, "cannot reach the model server: %w", err)
}

func isLocal(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && (tcp.IP.IsLoopback() || tcp.IP.IsUnspecified() || tcp.IP.IsPrivate())
}

// Brief makes a server's words fit on one line of a terminal.
func Brief(message string) string {
	const most = 500
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > most {
		return string(line[:most]) + "…"
	}
	return string(line)
}

// MissingKey is the error for an API key that is not set.
func MissingKey(variable string) *model.Error {
	return Errorf(model.Fatal, "no API key: set %s in the environment, or in a .env file beside agent.toml", variable)
}
