package traefikcrd

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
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

	"github.com/liveroute/liveroute/function/internal/proxy"
	"github.com/liveroute/liveroute/function/internal/settings"
	"github.com/liveroute/liveroute/internal/ask"
	"github.com/liveroute/liveroute/internal/replicas"
	"github.com/liveroute/liveroute/kube"
)

// The series that a meter reads. A count starts again with its replica, and may come back
// to the same number. The sum of the requests' durations never does.
const (
	countSeries    = "traefik_service_requests_total"
	durationSeries = "traefik_service_request_duration_seconds_sum"
)

// NewMeter returns the meter that reads the Prometheus metrics of a class's replicas, or nil if it has no port for those.
func NewMeter(client *kube.Client, c *settings.Class) proxy.Meter {
	if c.MetricsPort == 0 {
		return nil
	}
	pods := NewPods(client, c)
	// No proxy from the environment, and no compression, which would double what a reading costs Traefik.
	transport := &http.Transport{DialContext: ask.Dialer.DialContext, DisableCompression: true, IdleConnTimeout: time.Minute}
	return func(ctx context.Context) (proxy.Reading, error) {
		all, err := pods.Ready(ctx)
		if err != nil {
			return counters{}.marksOf, err
		}
		var mu sync.Mutex
		found := counters{}
		report := pods.Ask(all, func(_ int, pod replicas.Pod) (replicas.Seen, error) {
			totals, err := scrape(ctx, transport, net.JoinHostPort(pod.IP, strconv.Itoa(c.MetricsPort)))
			mu.Lock()
			defer mu.Unlock()
			found.add(pod.String(), totals)
			return replicas.Seen{}, err
		})
		if !report.Passed() {
			err = fmt.Errorf("on the port for metrics, %d, %s", c.MetricsPort, report.Detail)
		}
		return found.marksOf, err
	}
}

func scrape(ctx context.Context, transport http.RoundTripper, address string) (map[string]total, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, ask.Unreachable(err)
	}
	defer func() { _ = resp.Body.Close() }()
	return readTotals(resp.Body)
}

// total is what one of Traefik's services has answered.
type total struct{ count, seconds float64 }

var errNoMetrics = errors.New("gave an answer that is not Traefik's metrics")

// readTotals returns the totals by the services' names. It parses only the few lines in a hundred that matter.
func readTotals(metrics io.Reader) (map[string]total, error) {
	var kept bytes.Buffer
	isTraefik, lines := false, bufio.NewScanner(metrics)
	for lines.Scan() {
		name, _, _ := bytes.Cut(lines.Bytes(), []byte("{"))
		if isTraefik = isTraefik || bytes.HasPrefix(name, []byte("traefik_")); string(name) == countSeries || string(name) == durationSeries {
			kept.Write(lines.Bytes())
			kept.WriteByte('\n')
		}
	}
	if err := lines.Err(); err != nil {
		return nil, ask.Unreachable(err)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&kept)
	if err != nil || !isTraefik {
		return nil, errNoMetrics
	}
	totals := map[string]total{}
	for name, family := range families {
		for _, series := range family.GetMetric() {
			service, counts := showsUse(series)
			if !counts {
				continue
			}
			t := totals[service]
			if name == countSeries {
				t.count += series.GetUntyped().GetValue()
			} else {
				t.seconds += series.GetUntyped().GetValue()
			}
			totals[service] = t
		}
	}
	return totals, nil
}

// showsUse returns a series' service, and whether its requests show that someone uses the backend. As in
// configurable-http-proxy, only a success does: a browser tab that was logged out keeps no server alive.
func showsUse(series *dto.Metric) (service string, _ bool) {
	labels := map[string]string{}
	for _, label := range series.GetLabel() {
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

// counters holds marks by a route's id or, for a Service that weighted routes share, by its memberName.
type counters map[string][]string

var recordInName = regexp.MustCompile(`[-_]lr-(h[0-9a-f]{23})([-_].*)`)

func (c counters) add(replica string, totals map[string]total) {
	for service, t := range totals {
		key, ours := strings.CutSuffix(service, "@kubernetescrd")
		if match := recordInName.FindStringSubmatch(key); match != nil {
			key, ours = match[1], ours && !strings.Contains(match[2], "-errors") // the error page answers 200 for a dead server
		}
		if ours && t.count > 0 {
			mark := crc32.ChecksumIEEE(fmt.Append(nil, replica, service, t))
			c[key] = append(c[key], strconv.FormatUint(uint64(mark), 36))
		}
	}
}

func (c counters) marksOf(rec *kube.Record) []string {
	marks := slices.Clone(c[rec.ID])
	for name := range sharedMembers(rec.Active) {
		marks = append(marks, c[name]...)
	}
	return marks
}
