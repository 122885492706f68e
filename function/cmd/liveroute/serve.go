package main

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/liveroute/liveroute/function"
	"github.com/liveroute/liveroute/function/internal/web"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the function, with its settings from the environment",
		Args:  exactly(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), environment()) },
	}
}

func environment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

func serve(ctx context.Context, env map[string]string) error {
	f := function.New()
	if err := f.Start(ctx, env); err != nil {
		return usageError{err}
	}
	return serveHTTP(ctx, env, http.HandlerFunc(f.Handle))
}

// serveHTTP runs until ctx ends, and then lets open requests finish.
func serveHTTP(ctx context.Context, env map[string]string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(env["LISTEN_ADDRESS"], ":"+cmp.Or(env["PORT"], "8080")))
	if err != nil {
		return err
	}
	log := function.NewLogger()
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          zap.NewStdLog(log),
	}
	log.Info("listening", zap.Stringer("address", listener.Addr()))
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(server, listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// Each request has a deadline of its own.
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
