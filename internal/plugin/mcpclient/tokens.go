package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"github.com/agenthost/agenthost/internal/base/atomicfile"
	"github.com/agenthost/agenthost/internal/config"
)

// LoginFolder holds the tokens of `agenthost mcp login`.
func LoginFolder() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for logins: %w", err)
	}
	return filepath.Join(dir, "agenthost", "logins"), nil
}

// loginFile goes by the address, so that no other entry of the same name gets the token.
func loginFile(entry config.MCP) (string, error) {
	dir, err := LoginFolder()
	return filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(entry.URL)))), err
}

// login is what is stored for one server.
type login struct {
	Version      int              `json:"version"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Token        oauth2.Token     `json:"token"`
}

func (l *login) save(file string) error {
	l.Version = 1
	data, _ := json.Marshal(l) // it is plain data
	return atomicfile.Write(file, data)
}

func readLogin(file string) (l login, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	return l, err
}

type loginNeeded struct{ entry config.MCP }

func (l loginNeeded) Error() string {
	return fmt.Sprintf("Unauthorized: run `agenthost mcp login %s`, or give its entry a key in headers", l.entry.Name)
}

// accessToken returns the stored token, renewed if it has expired or is the
// refused one. It is empty if there is no login. The file is read each time, so
// that logging in mends a running agent.
func accessToken(ctx context.Context, entry config.MCP, refused string) (string, error) {
	file, err := loginFile(entry)
	if err != nil {
		return "", nil //nolint:nilerr // nobody can have logged in
	}
	stale := func(l login) bool {
		return l.Token.RefreshToken != "" && (!l.Token.Valid() || l.Token.AccessToken == refused)
	}
	l, err := readLogin(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !stale(l) {
		return l.Token.AccessToken, nil
	}
	// A refresh token may be good for one use, so processes take turns.
	lock := flock.New(file + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	if l, err = readLogin(file); err != nil {
		return "", loginNeeded{entry}
	} else if !stale(l) {
		return l.Token.AccessToken, nil
	}
	// A cancelled call must not lose the new token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	client := oauth2.Config{ClientID: l.ClientID, ClientSecret: l.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: l.TokenURL, AuthStyle: l.AuthStyle}}
	token, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: l.Token.RefreshToken}).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < http.StatusInternalServerError {
		return "", loginNeeded{entry}
	} else if err != nil {
		return "", fmt.Errorf("renewing the login: %w", err)
	}
	l.Token = *token
	return token.AccessToken, l.save(file)
}

// withLogin sends a request with the stored token, and once more with a new one if that is refused.
func (r roundTripper) withLogin(request *http.Request) (*http.Response, error) {
	for attempt, refused := 0, ""; ; attempt++ {
		token, err := accessToken(request.Context(), r.entry, refused)
		if err != nil {
			return nil, err
		}
		if attempt > 1 || attempt == 1 && token == refused {
			return nil, loginNeeded{r.entry}
		}
		if request = request.Clone(request.Context()); token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // it is in memory
		}
		response, err := r.sockets.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized && !strings.Contains(response.Header.Get("WWW-Authenticate"), "insufficient_scope") {
			return response, err
		}
		if response.Body.Close(); attempt == 0 {
			refused = token
		}
	}
}
