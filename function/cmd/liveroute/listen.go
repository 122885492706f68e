package main

import (
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/spf13/cobra"

	"github.com/liveroute/liveroute/events"
	"github.com/liveroute/liveroute/events/route"
)

func listenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "listen",
		Short: "Be a subscriber that prints each event it is sent",
		Args:  exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return serveHTTP(cmd.Context(), environment(), printEvents(cmd.OutOrStdout()))
		},
	}
}

// printEvents writes each event as a line of JSON. It answers a GET too, so that it can be a first route's target.
func printEvents(out io.Writer) http.Handler {
	var mu sync.Mutex // guards out
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "Hello from liveroute listen.") })
	mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		line, err := readEvent(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		_, _ = fmt.Fprintf(out, "%s\n", line)
		w.WriteHeader(http.StatusAccepted)
	})
	return mux
}

func readEvent(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, route.MaxBody))
	if err != nil {
		return nil, err
	}
	e, err := events.Read(r.Header, body)
	if err != nil {
		return nil, err
	}
	return route.Marshal(e)
}
