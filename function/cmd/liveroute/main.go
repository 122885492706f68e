// Command liveroute runs the function, and is its command line.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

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
	cmd, err := c.root().ExecuteContextC(signals.NewContext())
	if err == nil {
		return
	}
	var problem *route.Problem
	code, prefix := exitOutage, ""
	if !c.parsed {
		code, err = exitUsage, fmt.Errorf("%w\n\n%s", err, howToType(cmd))
	} else if errors.As(err, new(usageError)) {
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
	timeout               time.Duration
	// tokenFrom names where the token that was sent came from, or is noToken. It is empty for one from the cluster.
	tokenFrom string
	parsed    bool // cobra found no fault with the command line
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "liveroute",
		Short: "Routes that are live when they say so",
		Long: `Routes that are live when they say so.

It finds the function through your kubeconfig, unless LIVEROUTE_URL says where it is.
A ROUTE is its id, /path, host.example/path, its URL, or :port for a tcp route.
The exit code is 1 for a refusal, 2 for a wrong command, and 3 for an outage.`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			c.parsed = err == nil
			return err
		},
	}
	root.SetVersionTemplate("liveroute {{.Version}}\n")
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
	flags.VarP(&c.output, "output", "o", strings.Join(formats, ", "))
	flags.IntVar(&c.retries, "retries", 2, "how often to retry during an outage")
	flags.DurationVar(&c.timeout, "timeout", 0, "how long the command may take, such as 30s (default no limit, but 30s for wait)")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(c.add(), c.get(), c.list(), c.delete(), c.apply(), c.wait(), c.claim(), c.sweep(), c.doctor(), c.version(), serveCommand(), listenCommand(), sourceCommand())
	return root
}

// calling makes a command's RunE from a function that needs the client.
func (c *cli) calling(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if c.timeout > 0 {
			ctx, cancel := context.WithTimeout(cmd.Context(), c.timeout)
			defer cancel()
			cmd.SetContext(ctx)
		}
		api, err := c.connect(cmd.Context())
		if err == nil {
			err = run(cmd, api, args)
		}
		if err != nil && errors.Is(cmd.Context().Err(), context.DeadlineExceeded) {
			return fmt.Errorf("gave up after the --timeout of %s; what was written stays, and the same command carries on: %w", c.timeout, err)
		}
		return c.explainToken(err)
	}
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "unknown")
	}
	return cmp.Or(version, "unknown")
}

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: exactly(),
		RunE: func(*cobra.Command, []string) error {
			return c.print(map[string]string{"version": currentVersion()}, [][]any{{"liveroute " + currentVersion()}})
		},
	}
}
