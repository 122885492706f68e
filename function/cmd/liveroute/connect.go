package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/function/internal/access"
)

// connect returns a client for the function: at its URL if that is given, and otherwise through the cluster.
func (c *cli) connect(ctx context.Context) (*client.Client, error) {
	url := cmp.Or(c.url, c.variable("LIVEROUTE_URL"))
	if url != "" && c.cluster != (access.Options{}) {
		return nil, usagef("--tenant and --function go with a kubeconfig, but LIVEROUTE_URL is set; unset it, or name the cluster with --context")
	}
	token, err := c.givenToken()
	if err != nil {
		return nil, err
	}
	switch {
	case token == "" && url != "":
		c.tokenFrom = noToken
	case token == "":
	case c.tokenFile != "":
		c.tokenFrom = c.tokenFile
	case c.token != "":
		c.tokenFrom = "--token"
	default:
		c.tokenFrom = "LIVEROUTE_TOKEN"
	}
	options := []client.Option{client.WithRetries(c.retries)}
	if url == "" {
		f, err := access.Find(ctx, c.cluster)
		if errors.Is(err, access.ErrKubeconfig) {
			return nil, usageError{err}
		}
		if err == nil && token == "" {
			token, err = f.Token(ctx)
		}
		if err != nil {
			return nil, err
		}
		transport, err := f.Transport(ctx)
		if err != nil {
			return nil, err
		}
		stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		url, options = f.URL(), append(options, client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: stay}))
	}
	api, err := client.New(url, token, options...)
	if err != nil {
		return nil, usageError{err}
	}
	return api, nil
}

const noToken = "nowhere"

// explainToken puts the refusal of a token in the command line's terms. The function's own speak of headers.
func (c *cli) explainToken(err error) error {
	switch {
	case !route.Is(err, route.Unauthenticated) || c.tokenFrom == "" || !strings.Contains(err.Error(), "Authorization"):
		return err
	case c.tokenFrom == noToken:
		return route.Unauthenticated.Errorf("the function needs a token; set LIVEROUTE_TOKEN, or add --token-file FILE")
	}
	return route.Unauthenticated.Errorf("the function does not know the token from %s; it needs the API token, and not the one for events", c.tokenFrom)
}

// variable reads the environment, unless a flag names a cluster: a variable that was left set must not override that.
func (c *cli) variable(name string) string {
	if c.cluster.Kubeconfig != "" || c.cluster.Context != "" {
		return ""
	}
	return os.Getenv(name)
}

func (c *cli) givenToken() (string, error) {
	if c.cluster.Tenant != "" {
		return "", nil
	}
	if c.tokenFile != "" {
		tokens, err := events.TokensInFile(c.tokenFile)
		if err == nil && len(tokens) == 0 {
			err = errors.New("it holds no token")
		}
		if err != nil {
			return "", usagef("--token-file: %w", err)
		}
		return tokens[0], nil
	}
	tokens, err := events.TokensInVariable(cmp.Or(c.token, c.variable("LIVEROUTE_TOKEN")))
	if err != nil {
		return "", usagef("--token or LIVEROUTE_TOKEN: %w", err)
	}
	return cmp.Or(tokens...), nil
}
