package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"

	"github.com/oauth2-proxy/mockoidc"
	"sigs.k8s.io/yaml"

	"github.com/liveroute/liveroute/test/programs"
	"github.com/liveroute/liveroute/test/sandbox"
)

// Login is an oauth2-proxy, and an OpenID provider that signs in whichever user is queued.
type Login struct {
	*Process
	Provider *mockoidc.MockOIDC
	IP, URL  string
	// Objects are those that its chart would add.
	Objects []map[string]any
}

// StartLogin runs it with the shipped values, then those of more files in config/login, and then some flags.
func StartLogin(ctx context.Context, flags map[string]any, files ...string) (*Login, error) {
	l := &Login{IP: sandbox.NewIP()}
	l.URL = "http://" + l.IP + ":4180"
	listener, err := Listen("127.0.0.1:0")
	if err == nil {
		l.Provider, err = mockoidc.NewServer(nil)
	}
	if err != nil {
		return nil, err
	}
	if err := l.Provider.Start(listener, nil); err != nil {
		return nil, err
	}
	all := map[string]any{}
	for _, name := range append([]string{"oauth2-proxy.yaml"}, files...) {
		var values struct {
			Config       struct{ Upstreams []string }
			ExtraArgs    map[string]any
			ExtraObjects []map[string]any
		}
		text, err := os.ReadFile(filepath.Join(Root(), "config/login", name))
		if err = errors.Join(err, yaml.Unmarshal(text, &values)); err != nil {
			return nil, err
		}
		maps.Copy(all, values.ExtraArgs)
		for _, upstream := range values.Config.Upstreams {
			all["upstream"] = upstream
		}
		l.Objects = append(l.Objects, values.ExtraObjects...)
	}
	if all["oidc-issuer-url"] != "" {
		all["oidc-issuer-url"] = l.Provider.Issuer()
	}
	// The chart supplies these.
	maps.Copy(all, map[string]any{
		"http-address": net.JoinHostPort(l.IP, "4180"), "email-domain": "*",
		"client-id": l.Provider.ClientID, "client-secret": l.Provider.ClientSecret, "cookie-secret": "0123456789abcdef0123456789abcdef",
	})
	maps.Copy(all, flags)
	var args []string
	for name, value := range all {
		args = append(args, fmt.Sprintf("--%s=%v", name, value))
	}
	if l.Process, err = StartProgram(ctx, programs.Login, nil, args...); err != nil {
		return nil, err
	}
	return l, l.Ready(ctx)
}

// Ready waits until it answers.
func (l *Login) Ready(ctx context.Context) error {
	return l.Await(ctx, func() error {
		_, err := Fetch(ctx, l.URL+"/ping", "")
		return err
	})
}
