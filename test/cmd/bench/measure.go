package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/test/stack"
)

// samples are durations in milliseconds.
type samples []float64

func (s *samples) time(do func()) {
	start := time.Now()
	do()
	*s = append(*s, float64(time.Since(start).Microseconds())/1000)
}

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32, TLSClientConfig: stack.ClientTLS("")}, Timeout: 5 * time.Minute}

// call returns a response's status and body.
func call(ctx context.Context, method, url, body string) (int, string) {
	req := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
	req.Header.Set("Authorization", "token "+token)
	resp, err := client.Do(req)
	check(err)
	defer func() { _ = resp.Body.Close() }()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func mustCall(ctx context.Context, method, url, body string) string {
	status, answer := call(ctx, method, url, body)
	if status/100 != 2 {
		check(fmt.Errorf("%s %s: %d %s", method, url, status, answer))
	}
	return answer
}

// awaitPage polls until a URL is served.
func awaitPage(ctx context.Context, url string) {
	for start := time.Now(); time.Since(start) < 5*time.Minute; {
		if status, _ := call(ctx, http.MethodGet, url, ""); status == http.StatusOK {
			return
		}
		time.Sleep(min(max(time.Since(start)/16, time.Millisecond), 50*time.Millisecond))
	}
	check(fmt.Errorf("%s was never served", url))
}

// statusField returns the first number after a label in the status of a process under /proc.
func statusField(p *stack.Process, label string) float64 {
	text := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid)))
	_, rest, _ := strings.Cut(string(text), label)
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

// tick is the unit in which Linux counts processor time.
const tick = 10 * time.Millisecond

// cpu returns the processor time that a process has used.
func cpu(p *stack.Process) time.Duration { return cpuOf(strconv.Itoa(p.Cmd.Process.Pid)) }

// cpuOf adds up the processor time of the sandbox's processes whose ids match a pattern.
func cpuOf(pattern string) (sum time.Duration) {
	for _, path := range must(filepath.Glob("/proc/" + pattern + "/stat")) {
		text, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > 12 {
			sum += time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * tick
		}
	}
	return sum
}

// awaitIdle waits until the whole stack has all but stopped working, so that no sample pays for the one before.
func awaitIdle() {
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		before := cpuOf("[0-9]*")
		if time.Sleep(10 * tick); (cpuOf("[0-9]*") - before).Abs() <= tick {
			return
		}
	}
}

// inFlight calls do n times, a number at a time.
func inFlight(n, atOnce int, do func()) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for range n {
		group.Go(func() error {
			do()
			return nil
		})
	}
	_ = group.Wait()
}
