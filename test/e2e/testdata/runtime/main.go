// This stands in for the main that `kn func` generates around the root package.
// It serves as Knative's Go runtime does, but with limits of 1 s in place of
// 30 s, and it calls Start only on SIGUSR1.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	f "github.com/liveroute/liveroute"
)

func main() {
	// The runtime skips a method with the wrong signature in silence.
	var function interface {
		Handle(http.ResponseWriter, *http.Request)
		Start(context.Context, map[string]string) error
		Stop(context.Context) error
		Ready(context.Context) (bool, error)
		Alive(context.Context) (bool, error)
	} = f.New()

	mux := http.NewServeMux()
	for path, check := range map[string]func(context.Context) (bool, error){"/health/readiness": function.Ready, "/health/liveness": function.Alive} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if ok, err := check(r.Context()); !ok || err != nil {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Println("handling", r.Method)
		function.Handle(w, r)
	})

	start := make(chan os.Signal, 1)
	signal.Notify(start, syscall.SIGUSR1)
	go func() {
		<-start
		env := map[string]string{}
		for _, pair := range os.Environ() {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		if err := function.Start(context.Background(), env); err != nil {
			log.Fatal(err)
		}
	}()

	listener, err := net.Listen("tcp", os.Getenv("LISTEN_ADDRESS"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf(`{"msg":"listening","address":%q}`+"\n", listener.Addr())
	log.Fatal((&http.Server{Handler: mux, ReadTimeout: time.Second, WriteTimeout: time.Second}).Serve(listener))
}
