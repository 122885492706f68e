// Command liveroute runs the function, and is its command line.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"knative.dev/pkg/signals"
)

func main() {
	root := &cobra.Command{
		Use:           "liveroute",
		Short:         "Traefik routes that are live when they say so",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand())
	if err := root.ExecuteContext(signals.NewContext()); err != nil {
		fmt.Fprintln(os.Stderr, "liveroute:", err)
		os.Exit(1)
	}
}
