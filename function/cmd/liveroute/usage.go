package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// exactly takes the named arguments, and no others.
func exactly(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s needs a %s", cmd.Name(), strings.Join(names[len(args):], " and a "))
		}
		return atMost(len(names))(cmd, args)
	}
}

func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("%s has no use for the argument %q", cmd.Name(), args[n])
		}
		return nil
	}
}

// howToType follows a mistake in a command.
func howToType(cmd *cobra.Command) string {
	var text string
	if cmd.Runnable() {
		text = "Usage:\n  " + cmd.UseLine() + "\n"
	}
	if cmd.Example != "" {
		text += "For example:\n" + cmd.Example + "\n"
	}
	return text + "See '" + cmd.CommandPath() + " --help'."
}
