package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/liveroute/liveroute/events/route"
)

// format is the value of -o.
type format string

const table format = "table"

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(s string) error {
	if *f = format(strings.ToLower(s)); !slices.Contains([]format{table, "json", "yaml"}, *f) {
		return errors.New("it must be table, json or yaml")
	}
	return nil
}

// print writes a value in the chosen format, which for a table is the given rows.
func (c *cli) print(v any, rows [][]any) error {
	text, err := route.Marshal(v)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	switch c.output {
	case "json":
		err = json.Indent(&out, append(text, '\n'), "", "  ")
	case "yaml":
		err = writeYAML(&out, text)
	default:
		w := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
		for _, row := range rows {
			_, _ = fmt.Fprintf(w, strings.Repeat("%v\t", len(row)-1)+"%v\n", row...)
		}
		err = w.Flush()
	}
	if err == nil {
		_, err = out.WriteTo(os.Stdout)
	}
	return err
}

// name writes a route as a ROUTE argument.
func name(r route.Route) string {
	if r.Port != 0 {
		return fmt.Sprint(":", r.Port)
	}
	return r.Host + r.Path
}

func targets(r route.Route) string {
	if r.Target == "" {
		return fmt.Sprint(len(r.Destinations), " destinations")
	}
	return r.Target
}

// cell keeps a caller's text to one column of one line.
func cell(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return cmp.Or(text, "-")
}

// ago writes a time as kubectl writes an age.
func ago(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(time.Since(t), 0))
}

// remarks has one line for each warning, and for each cause of being pending.
func remarks(routes []route.Result) (lines []string) {
	names := map[string][]string{}
	for _, r := range routes {
		causes := r.Status.Warnings
		if r.Status.State == route.Pending {
			causes = causes.With("pending: " + r.Status.Detail)
		}
		for _, cause := range causes.List() {
			names[cause] = append(names[cause], name(r.Route))
		}
	}
	for cause, all := range names {
		if len(all) > 1 {
			all[0] += fmt.Sprintf(" and %d more", len(all)-1)
		}
		lines = append(lines, all[0]+": "+cause)
	}
	slices.Sort(lines)
	return lines
}

func (c *cli) printResult(r route.Result) error {
	counts := cmp.Or(r.Status.Replicas, &route.Replicas{})
	replicas := fmt.Sprintf("%d/%d", counts.Confirmed, counts.Total)
	if r.Status.Detail != "" {
		defer fmt.Fprintln(os.Stderr, r.Status.Detail)
	}
	defer warn(r.Status.Warnings.List())
	return c.print(r, [][]any{
		{"ID", "ROUTE", "TARGET", "STATE", "REPLICAS", "URL"},
		{r.ID, name(r.Route), targets(r.Route), r.Status.State, replicas, cmp.Or(r.Status.URL, "-")},
	})
}

func (c *cli) printPreviews(previews ...route.Preview) error {
	rows := [][]any{{"ROUTE", "WOULD", "KIND", "NAME"}}
	for _, p := range previews {
		subject := []any{cmp.Or(name(p.Route.Route), p.Route.ID), p.Action}
		if len(p.Objects) == 0 {
			rows = append(rows, append(subject, "-", "-"))
		}
		for _, raw := range p.Objects {
			var object struct {
				Kind     string
				Metadata struct{ Name string }
			}
			_ = json.Unmarshal(raw, &object)
			rows, subject = append(rows, append(subject, object.Kind, object.Metadata.Name)), []any{"", ""}
		}
	}
	return c.print(map[string]any{"previews": previews}, rows)
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}
