package traefik

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/kube/probe"
	"github.com/liveroute/liveroute/kube/record"
)

// series are those that move with each request. A meter reads the first that it meets. Traefik lists the sum of the
// durations first, which is the better one: after a replica's restart, a count may come back to the same number.
var series = []string{"traefik_service_request_duration_seconds_sum", "traefik_service_requests_total"}

// newMeter returns the meter that reads the Prometheus metrics of a class's replicas.
func newMeter(pods *probe.Prober, port int) probe.Meter {
	// No proxy from the environment, and no compression, which would double what a reading costs Traefik.
	transport := &http.Transport{DialContext: probe.Dialer.DialContext, DisableCompression: true, IdleConnTimeout: time.Minute}
	return func(ctx context.Context) (probe.Reading, error) {
		all, err := pods.Ready(ctx)
		if err != nil {
			return counters{}.marksOf, err
		}
		var mu sync.Mutex
		found := counters{}
		report := pods.Ask(all, func(_ int, pod probe.Replica) (probe.Seen, error) {
			totals, err := scrape(ctx, transport, net.JoinHostPort(pod.IP, strconv.Itoa(port)))
			mu.Lock()
			defer mu.Unlock()
			pod.API = "" // its name in the stored marks is the same however it is confirmed
			found.add(pod.String(), totals)
			return probe.Seen{}, err
		})
		if !report.Passed() {
			err = fmt.Errorf("on the port for metrics, %d, %s", port, report.Detail)
		}
		return found.marksOf, err
	}
}

func scrape(ctx context.Context, transport http.RoundTripper, address string) (map[string]float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, probe.Unreachable(err)
	}
	defer func() { _ = resp.Body.Close() }()
	return readTotals(resp.Body)
}

var errNoMetrics = errors.New("gave an answer that is not Traefik's metrics")

// readTotals returns how far each of Traefik's services has counted, by its name. It parses only the few lines that matter.
func readTotals(metrics io.Reader) (map[string]float64, error) {
	var kept bytes.Buffer
	isTraefik, chosen, lines := false, "", bufio.NewScanner(metrics)
	lines.Buffer(make([]byte, 256<<10), 0)
	for lines.Scan() {
		name, _, _ := bytes.Cut(lines.Bytes(), []byte("{"))
		if isTraefik = isTraefik || bytes.HasPrefix(name, []byte("traefik_")); chosen == "" && slices.Contains(series, string(name)) {
			chosen = string(name)
		}
		if chosen != "" && bytes.HasPrefix(name, []byte("#")) {
			break // the next series begins, and Traefik is spared writing the rest
		}
		if string(name) == chosen {
			kept.Write(lines.Bytes())
			kept.WriteByte('\n')
		}
	}
	if err := lines.Err(); err != nil {
		return nil, probe.Unreachable(err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil || !isTraefik {
		return nil, errNoMetrics
	}
	totals := map[string]float64{}
	for _, sample := range families[chosen].GetMetric() {
		if service, counts := showsUse(sample); counts {
			totals[service] += sample.GetUntyped().GetValue()
		}
	}
	return totals, nil
}

// showsUse returns a sample's service, and whether its requests show that someone uses the backend. As in
// configurable-http-proxy, only a success does: a browser tab that was logged out keeps no server alive.
func showsUse(sample *dto.Metric) (service string, _ bool) {
	labels := map[string]string{}
	for _, label := range sample.GetLabel() {
		labels[label.GetName()] = label.GetValue()
	}
	code, err := strconv.Atoi(labels["code"])
	succeeded := err == nil && code < http.StatusMultipleChoices // a WebSocket may end with 0
	switch protocol := labels["protocol"]; {
	case strings.HasPrefix(protocol, "grpc"):
		succeeded = err == nil && code == 0
	case protocol == "sse" && labels["method"] == http.MethodGet: // as our own questions are counted
		succeeded = false
	}
	return labels["service"], succeeded
}

// counters holds marks by a record's namespace and name or, for a Service that weighted routes share, by its memberName.
type counters map[string][]probe.Mark

func (c counters) add(replica string, totals map[string]float64) {
	for service, total := range totals {
		key, ours := strings.CutSuffix(service, "@kubernetescrd")
		if record, rest := recordIn(key); record != "" {
			key, ours = record, ours && !errorPageService.MatchString(rest) // that answers 200 for a dead server
		}
		if ours && total > 0 {
			c[key] = append(c[key], probe.Mark{Replica: replica, Value: service + " " + strconv.FormatFloat(total, 'b', -1, 64)})
		}
	}
}

// errorPageService matches what follows a record's name in that of its Middleware for the error page.
var errorPageService = regexp.MustCompile(`^-\w+-errors`)

// recordIn splits a service's name, under any naming, after the namespace and the name of a record.
func recordIn(service string) (record, rest string) {
	for rest, found := service, true; found; {
		if _, rest, found = strings.Cut(rest, "lr-"); found {
			if end := strings.IndexAny(rest, "-_"); end > 0 && route.ValidID(rest[:end]) {
				return plainName(false, strings.TrimSuffix(service, rest[end:])), rest[end:]
			}
		}
	}
	return "", ""
}

func (c counters) marksOf(rec *record.Record) []probe.Mark {
	marks := slices.Clone(c[plainName(false, rec.Namespace+"-"+rec.Name())])
	for name := range sharedMembers(rec.Active) {
		marks = append(marks, c[name]...)
	}
	return marks
}
