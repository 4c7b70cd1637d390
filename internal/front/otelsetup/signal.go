package otelsetup

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// signal is the word in the names of a kind of telemetry's own variables.
type signal string

const (
	traces  signal = "TRACES"
	metrics signal = "METRICS"
)

func (s signal) ownSetting(name string) string {
	return os.Getenv("OTEL_EXPORTER_OTLP_" + string(s) + "_" + name)
}

func (s signal) setting(name string) string {
	return cmp.Or(s.ownSetting(name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// endpoint returns the URL for the signal, which is empty if it is off.
func (s signal) endpoint() (string, error) {
	variable := "OTEL_" + string(s) + "_EXPORTER"
	exporter, base := strings.ToLower(os.Getenv(variable)), s.setting("ENDPOINT")
	switch protocol := s.setting("PROTOCOL"); {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && base == "":
		return "", nil
	case exporter != "" && exporter != "otlp":
		return "", fmt.Errorf("%s is %q, and agenthost has only otlp and none, so these are not sent", variable, exporter)
	case protocol != "" && protocol != "http/protobuf":
		return "", fmt.Errorf("agenthost does not send OTLP as %q, so nothing is sent: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and use the collector's HTTP port, usually 4318", protocol)
	}
	address, err := url.Parse(cmp.Or(base, "http://localhost:4318"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return "", errors.New("the OTLP endpoint is not a URL such as http://localhost:4318, so nothing is sent")
	}
	if s.ownSetting("ENDPOINT") == "" {
		address = address.JoinPath("/v1", strings.ToLower(string(s)))
	}
	return address.String(), nil
}
