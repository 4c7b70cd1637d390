package remote

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
)

const (
	maxRefusal = 500
	// A shorter value is a setting, and hiding it would garble the text around it.
	leastSecretLength = 8
)

// wire keeps requests to an entry's origin, adds its headers, and bounds responses.
type wire struct {
	base    *url.URL
	headers map[string]string
	user    string
	limit   int64
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	if to := request.URL; to.Scheme != w.base.Scheme || !strings.EqualFold(to.Host, w.base.Host) {
		return nil, fmt.Errorf("it redirects to %s://%s; if that is right, put it in the entry's url", to.Scheme, to.Host)
	}
	request = request.Clone(request.Context())
	otel.GetTextMapPropagator().Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	if w.user != "default" { // or another agenthost would give all our users one memory
		request.Header.Set("Agenthost-User", w.user)
	}
	for name, value := range w.headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		response.Body = http.MaxBytesReader(nil, response.Body, w.limit)
		return response, nil
	}
	defer response.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
	return nil, errors.New(strings.TrimSpace(fmt.Sprintf("it answered %s %.*s", response.Status, maxRefusal, w.hide(string(said)))))
}

// hide removes the headers' values from an error. Of "Bearer KEY", a server may quote the key alone.
func (w *wire) hide(text string) string {
	for _, value := range w.headers {
		for word := range strings.FieldsSeq(value) {
			if len(word) >= leastSecretLength {
				text = strings.ReplaceAll(text, word, "[hidden]")
			}
		}
	}
	return text
}
