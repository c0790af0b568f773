package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version string

// productVersion returns the release's version, or else what the Go toolchain noted of the source.
func productVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func init() {
	root.Version = productVersion()
	root.SetVersionTemplate("termarium {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print Termarium's version", Example: "  termarium version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "termarium", productVersion())
			return err
		},
	})
}
