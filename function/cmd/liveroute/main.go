// Command liveroute runs the function, and is its command line.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"knative.dev/pkg/signals"

	"github.com/liveroute/liveroute/events/route"
	"github.com/liveroute/liveroute/function/client"
	"github.com/liveroute/liveroute/function/internal/access"
)

// version is set by the Makefile.
var version string

// The exit codes.
const (
	exitRefused = 1 // the same command would fail again
	exitUsage   = 2
	exitOutage  = 3 // a retry may help
)

// usageError is a mistake in the command itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	var c cli
	err := c.root().ExecuteContext(signals.NewContext())
	if err == nil {
		return
	}
	var problem *route.Problem
	code, prefix := exitOutage, ""
	if !c.parsed || errors.As(err, new(usageError)) {
		code = exitUsage
	} else if errors.As(err, &problem) {
		if prefix = string(problem.Reason) + ": "; problem.Lasting() {
			code = exitRefused
		}
	}
	fmt.Fprintln(os.Stderr, "liveroute: "+prefix+err.Error())
	os.Exit(code)
}

// cli holds the flags that all commands share.
type cli struct {
	url, token, tokenFile string
	cluster               access.Options
	namespace, class      string
	output                format
	retries               int
	parsed                bool // cobra found no fault with the command line
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "liveroute",
		Short: "Traefik routes that are live when they say so",
		Long: `Traefik routes that are live when they say so.

It finds the function through your kubeconfig, unless LIVEROUTE_URL says where it is.
A ROUTE is its id, /path, host.example/path, or :port for a tcp route.
The exit code is 1 for a refusal, 2 for a wrong command, and 3 for an outage.`,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			c.parsed = err == nil
			return err
		},
	}
	c.output = table
	flags := root.PersistentFlags()
	flags.StringVar(&c.cluster.Kubeconfig, "kubeconfig", "", "the kubeconfig file (default $KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&c.cluster.Context, "context", "", "the context to use in it")
	flags.StringVar(&c.cluster.Function, "function", "", "the function's Knative Service as namespace/name, if there are several")
	flags.StringVar(&c.cluster.Tenant, "tenant", "", "the tenant to act as (default \"default\")")
	flags.StringVar(&c.url, "url", "", "the function's URL, to do without a kubeconfig (default $LIVEROUTE_URL)")
	flags.StringVar(&c.token, "token", "", "its token (default $LIVEROUTE_TOKEN)")
	flags.StringVar(&c.tokenFile, "token-file", "", "a file that holds its token")
	root.MarkFlagsMutuallyExclusive("token", "token-file", "tenant")
	for _, name := range []string{"kubeconfig", "context", "function", "tenant"} {
		root.MarkFlagsMutuallyExclusive("url", name)
	}
	flags.StringVarP(&c.namespace, "namespace", "n", "", "the routes' namespace")
	flags.StringVar(&c.class, "class", "", "the routes' class")
	flags.VarP(&c.output, "output", "o", "table, json or yaml")
	flags.IntVar(&c.retries, "retries", 2, "how often to retry during an outage")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"table", "json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(c.add(), c.get(), c.list(), c.delete(), c.apply(), c.claim(), c.sweep(), c.doctor(), c.version(), serveCommand(), listenCommand())
	return root
}

// calling makes a command's RunE from a function that needs the client.
func (c *cli) calling(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		api, err := c.connect(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd, api, args)
	}
}

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := version
			if info, ok := debug.ReadBuildInfo(); ok {
				v = cmp.Or(v, info.Main.Version)
			}
			return c.print(map[string]string{"version": v}, [][]any{{"liveroute " + v}})
		},
	}
}
