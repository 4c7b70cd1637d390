package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agenthost/agenthost/internal/base/buildinfo"
	"github.com/agenthost/agenthost/pluginapi"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Printf("agenthost %s, plugin ABI %d, %s %s/%s\n", buildinfo.Version(), pluginapi.ABIVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
