// Command puppet is what the acceptance suite's own pods run.
//
//	puppet         does nothing, as a pod's sandbox must
//	puppet NAME    answers NAME on port 8080, keeps the events that it is sent, is a proxy on loopback, and ends at POST /exit
//
// With the query echo, the answer also has the path. With sleep=DURATION, it comes that much later.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		go serve(":8080", backend(os.Args[1]))
		// Only a port-forward reaches loopback, so no other pod can borrow this one's place in the network.
		go serve("127.0.0.1:3128", proxy())
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, os.Interrupt)
	<-stop
}

func serve(address string, handler http.Handler) {
	log.Fatal((&http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}

func backend(name string) http.Handler {
	var mu sync.Mutex // guards the events
	events := []map[string]string{}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		delay, _ := time.ParseDuration(r.URL.Query().Get("sleep"))
		time.Sleep(min(delay, time.Minute))
		if _, _ = fmt.Fprint(w, name); r.URL.Query().Has("echo") {
			_, _ = fmt.Fprint(w, " ", r.URL.EscapedPath())
		}
	})
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		events = append(events, map[string]string{"type": r.Header.Get("Ce-Type"), "correlationid": r.Header.Get("Ce-Correlationid"), "data": string(data)})
		w.WriteHeader(http.StatusAccepted)
	})
	mux.HandleFunc("POST /exit", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	mux.HandleFunc("GET /events", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(events)
	})
	return mux
}

// proxy makes each request on a new connection, as a new client would. It answers 599 if that fails.
// The header Puppet-Via, such as https://10.0.0.7:8443, says how to connect; the request keeps its host.
func proxy() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dialer, address := &net.Dialer{Timeout: 5 * time.Second}, ""
		if via, err := url.Parse(r.Header.Get("Puppet-Via")); err == nil && via.Host != "" {
			r.URL.Scheme, address = via.Scheme, via.Host
		}
		(&httputil.ReverseProxy{
			Rewrite: func(*httputil.ProxyRequest) {},
			Transport: &http.Transport{
				DisableKeepAlives: true,
				TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // the hosts are made up
				DialContext: func(ctx context.Context, network, named string) (net.Conn, error) {
					return dialer.DialContext(ctx, network, cmp.Or(address, named))
				},
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, err.Error(), 599)
			},
		}).ServeHTTP(w, r)
	})
}
