package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/agenthost/agenthost/internal/config"
)

const loginPatience = 10 * time.Minute

// Login has the user authorize us at the address that show is given, and stores
// the tokens in the file that it returns.
func Login(ctx context.Context, entry config.MCP, show func(address string)) (file string, err error) {
	if file, err = loginFile(entry); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginPatience, fmt.Errorf("the login was not finished within %s", loginPatience))
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(entry.OAuth.Port))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + "/callback", RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return awaitCode(ctx, listener, args.URL, show)
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			stored := login{ClientID: client.ClientID, ClientSecret: client.ClientSecret, TokenURL: client.Endpoint.TokenURL, AuthStyle: client.Endpoint.AuthStyle, Token: *token}
			return oauth2.StaticTokenSource(token), stored.save(file)
		},
	}
	if own := entry.OAuth; own.ClientID != "" {
		settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: own.ClientID}
		if own.ClientSecret != "" {
			settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: own.ClientSecret}
		}
	} else {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "agenthost", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
	}
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return "", err
	}
	request, response, err := challenge(ctx, entry)
	if err == nil {
		defer response.Body.Close()
		err = handler.Authorize(ctx, request, response)
	}
	if err != nil && strings.Contains(err.Error(), "registration") {
		err = fmt.Errorf(`%w; register a client with it yourself, and add oauth = { client_id = "…" } to the entry`, err)
	}
	return file, (&Client{entry: entry}).withoutSecrets(err)
}

// challenge returns the refusal that says where to log in. A server that asks only
// when a tool is called gives none, and is asked at the well-known addresses.
func challenge(ctx context.Context, entry config.MCP) (request *http.Request, response *http.Response, err error) {
	for _, method := range []string{http.MethodPost, http.MethodGet} {
		if request, err = http.NewRequestWithContext(ctx, method, entry.URL, nil); err != nil {
			return nil, nil, err
		}
		if request.Header.Set("Accept", "application/json, text/event-stream"); method == http.MethodPost {
			request.Header.Set("Content-Type", "application/json")
			request.Body = io.NopCloser(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		}
		for name, value := range entry.Headers {
			request.Header.Set(name, value)
		}
		if response, err = http.DefaultTransport.RoundTrip(request); err != nil || response.StatusCode == http.StatusUnauthorized {
			return request, response, err
		}
		response.Body.Close()
	}
	return request, &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
}

// awaitCode serves the redirect. It ignores a request without this login's state,
// which any web page could send.
func awaitCode(ctx context.Context, listener net.Listener, address string, show func(string)) (*auth.AuthorizationResult, error) {
	asked, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != asked.Query().Get("state") {
			http.Error(w, "This is not the login that agenthost is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "agenthost has the answer. You can close this page.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with the shutdown
	defer func() {
		briefly, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(briefly) // a browser may hold a connection open
	}()
	show(address)
	select {
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, errors.New(strings.TrimSpace("the login was refused: " + answer.Get("error") + " " + answer.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
