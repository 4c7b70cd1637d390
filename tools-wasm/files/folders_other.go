//go:build !wasip1

package main

import "os"

// grantedFolders stands in for the sandbox's mounts under go test.
func grantedFolders() []string {
	dir, _ := os.Getwd()
	return []string{dir}
}
