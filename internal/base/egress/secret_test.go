package egress

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestAnEncodedEchoOfASecretIsReplaced(t *testing.T) {
	const token = "s3cr3t/tok+en??>>"
	s, err := newSecrets([]Secret{{Host: "api.example.com", Header: "Authorization", Value: "Bearer " + token}})
	if err != nil {
		t.Fatal(err)
	}
	echoes := []string{"s3cr3t/tok%2Ben%3F%3F%3E%3E", "s3cr3t%2Ftok%2Ben%3F%3F%3E%3E"}
	for _, before := range []string{"", "a", "ab"} {
		for _, after := range []string{"", "\n", "~~"} {
			text := []byte(before + token + after)
			echoes = append(echoes, base64.StdEncoding.EncodeToString(text), base64.URLEncoding.EncodeToString(text))
		}
	}
	for _, echo := range echoes {
		if got := s.scrub(echo); !strings.Contains(got, redacted) || len(got) > len(redacted)+8 {
			t.Errorf("%s became %s", echo, got)
		}
	}
}
