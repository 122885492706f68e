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

var formats = []string{string(table), "wide", "name", "json", "yaml"}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(s string) error {
	if *f = format(strings.ToLower(s)); !slices.Contains(formats, string(*f)) {
		return errors.New("it must be one of " + strings.Join(formats, ", "))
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

// printRoutes is print for a value that holds routes, of which -o name gives only the names.
func (c *cli) printRoutes(v any, routes []route.Result, rows [][]any) error {
	if c.output == "name" {
		rows = nil
		for _, r := range routes {
			rows = append(rows, []any{argumentFor(r)})
		}
	}
	return c.print(v, rows)
}

// argumentFor returns a ROUTE argument: the route's name or, where that would not be read back, its id.
func argumentFor(r route.Result) string {
	if name(r.Route) == "" || (r.Host != "" && !strings.Contains(r.Host, ".")) {
		return r.ID
	}
	return name(r.Route)
}

// widen returns a row with the columns that -o wide adds.
func (c *cli) widen(row []any, more ...any) []any {
	if c.output == "wide" {
		return append(row, more...)
	}
	return row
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
		if !r.Status.LostAt.IsZero() {
			causes = causes.With("pending, and lost since " + r.Status.LostAt.Format(time.RFC3339) + ": " + r.Status.Detail)
		} else if r.Status.State == route.Pending {
			causes = causes.With("pending: " + r.Status.Detail)
		}
		for _, cause := range causes {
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
	defer warn(r.Status.Warnings)
	return c.printRoutes(r, []route.Result{r}, [][]any{
		c.widen([]any{"ID", "ROUTE", "TARGET", "STATE", "REPLICAS", "URL"}, "NAMESPACE", "CLASS", "REVISION", "CONFIRMED-BY"),
		c.widen([]any{r.ID, name(r.Route), targets(r.Route), r.Status.State, replicas, cmp.Or(r.Status.URL, "-")},
			r.Namespace, r.Class, cell(r.Status.Revision), cell(r.Status.ConfirmedBy.String())),
	})
}

func (c *cli) printPreviews(previews ...route.Preview) error {
	rows := [][]any{{"ROUTE", "WOULD", "KIND", "NAME"}}
	var routes []route.Result
	for _, p := range previews {
		routes = append(routes, p.Route)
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
	defer warn(remarks(routes))
	return c.printRoutes(map[string]any{"previews": previews}, routes, rows)
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}
