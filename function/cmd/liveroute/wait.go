package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
)

const (
	// These are as for kubectl wait, where a timeout of 0 asks once. A look takes a sentinel's way through a throttled proxy.
	usualWait, oneLook, longestWait = 30 * time.Second, 6 * time.Second, 7 * 24 * time.Hour
	// waitsAtOnce keeps well within what one instance takes.
	waitsAtOnce = 32
)

func (c *cli) wait() *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait KIND/NAME... | KIND -l SELECTOR | -f FILE", Short: "Wait until every replica serves an IngressRoute, IngressRouteTCP or HTTPRoute that someone else wrote",
		Example:           "  liveroute wait ingressroute/shop\n  liveroute wait httproute -l app=shop --timeout 2m\n  liveroute wait --for=delete -f shop.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	files := fileFlags(cmd)
	selector := cmd.Flags().StringP("selector", "l", "", "the labels of the objects, in place of their names")
	aim := cmd.Flags().String("for", route.ForReady, "ready or delete")
	var waits []route.Wait
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if files.names == nil {
			waits, err = waitsIn(args, route.Wait{Selector: *selector, For: *aim})
		} else if len(args) > 0 || *selector != "" {
			err = errors.New("with -f, the files name the objects; leave out each KIND/NAME, and -l")
		} else {
			_, _, err = route.Wait{Kind: "HTTPRoute", Name: "any", For: *aim}.Normalize()
		}
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case !cmd.Flags().Changed("timeout"):
			c.timeout = usualWait
		case c.timeout == 0:
			c.timeout = oneLook
		case c.timeout < 0:
			c.timeout = longestWait
		}
		if files.names != nil {
			if waits, err = c.readWaits(files, *aim); err != nil {
				return err
			}
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
		defer cancel()
		api, err := c.connect(ctx)
		if err == nil {
			err = c.waitAll(ctx, api, waits)
		}
		if (route.Is(err, route.NotConfirmed) && cmd.Context().Err() == nil) || (err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)) {
			err = fmt.Errorf("gave up after the --timeout of %s: %w", c.timeout, err)
		}
		return c.explainToken(err)
	}
	return cmd
}

// waitsIn reads arguments as kubectl does: each as KIND/NAME, or else kinds with commas between them, and then any names.
func waitsIn(args []string, base route.Wait) (all []route.Wait, _ error) {
	if len(args) == 0 {
		return nil, errors.New("wait needs a KIND/NAME, a KIND with -l, or a file after -f")
	}
	named := args
	if !strings.Contains(args[0], "/") {
		names := args[1:]
		if named = nil; len(names) == 0 {
			names = []string{""} // for a selector
		}
		for kind := range strings.SplitSeq(args[0], ",") {
			for _, name := range names {
				named = append(named, kind+"/"+name)
			}
		}
	}
	for _, arg := range named {
		base.Kind, base.Name, _ = strings.Cut(arg, "/")
		w, _, err := base.Normalize()
		if err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	return all, nil
}

// readWaits passes over the objects of other kinds, so that it takes the files that kubectl apply did.
func (c *cli) readWaits(f *files, aim string) (all []route.Wait, _ error) {
	err := f.each(func(path string, content []byte) error {
		text, err := route.Text(content)
		var documents []value
		if err == nil {
			documents, err = documentsOf(text)
		}
		if err != nil {
			return route.Invalid.Errorf("%s: %w", path, err)
		}
		for _, document := range documents {
			var m manifest
			if err := json.Unmarshal(document.text, &m); err != nil {
				return route.Invalid.Errorf("%s:%d: it is not a Kubernetes object", path, document.line)
			}
			for _, o := range append(m.Items, m) {
				switch w := (route.Wait{Kind: route.WaitKind(o.Kind), Name: o.Metadata.Name, Namespace: o.Metadata.Namespace, For: aim}); {
				case w.Kind == "" || slices.Contains(all, w):
				case w.Name == "":
					return route.Invalid.Errorf("%s:%d: the %s has no name", path, document.line, w.Kind)
				case c.namespace != "" && cmp.Or(w.Namespace, c.namespace) != c.namespace:
					return usagef("%s:%d: the %s is in another namespace than -n names", path, document.line, w.Kind)
				default:
					all = append(all, w)
				}
			}
		}
		return nil
	})
	if err == nil && all == nil {
		err = route.Invalid.Errorf("there is no IngressRoute, IngressRouteTCP or HTTPRoute in the input")
	}
	return all, err
}

type manifest struct {
	Kind     string
	Metadata struct{ Name, Namespace string }
	Items    []manifest
}

// waitAll names each object that is as it should be, and then why the others are not.
func (c *cli) waitAll(ctx context.Context, api *client.Client, waits []route.Wait) error {
	answers, errs := make([]route.Waited, len(waits)), make([]error, len(waits))
	var group errgroup.Group
	group.SetLimit(waitsAtOnce)
	for i, w := range waits {
		w.Namespace, w.Class = cmp.Or(w.Namespace, c.namespace), c.class
		group.Go(func() error {
			answers[i], errs[i] = api.Wait(ctx, w)
			return nil
		})
	}
	_ = group.Wait()
	var rows [][]any
	all := route.Waited{Objects: []route.WaitedObject{}}
	for i, answer := range answers {
		// Of several kinds, a selector need match only one.
		if waits[i].Selector != "" && route.Is(errs[i], route.NotFound) && slices.Contains(errs, nil) {
			errs[i] = nil
		}
		for _, o := range answer.Objects {
			name, state := strings.ToLower(o.Kind)+"/"+o.Name, "ready"
			if strings.EqualFold(waits[i].For, route.ForDelete) {
				state = "deleted"
			}
			row := []any{name, fmt.Sprintf("%s on %d of %d replicas", state, o.Replicas.Confirmed, o.Replicas.Total)}
			if c.output == "name" {
				row = row[:1]
			}
			rows, all.Objects = append(rows, row), append(all.Objects, o)
			for _, warning := range o.Warnings {
				warn([]string{name + ": " + warning})
			}
		}
	}
	return cmp.Or(c.print(all, rows), errors.Join(errs...))
}
