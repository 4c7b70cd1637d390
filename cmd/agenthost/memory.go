package main

import (
	"errors"
	"os"
	"strconv"

	"github.com/agenthost/agenthost/internal/base/budget"
	"github.com/agenthost/agenthost/internal/config"
)

// memoryFlag is --max-memory, in bytes; 0 is the default.
type memoryFlag int64

func (f *memoryFlag) String() string { return strconv.FormatInt(int64(*f), 10) }
func (f *memoryFlag) Type() string   { return "size" }

func (f *memoryFlag) Set(text string) error {
	size, isSize := config.ParseSize(text)
	if inRange := size >= budget.Least && size <= 1<<50; !isSize || !inRange {
		return errors.New("write a size with its unit, at least 128MiB, such as 2GiB")
	}
	*f = memoryFlag(size)
	return nil
}

// apply holds Go's own garbage to the budget too, and returns its size for the options.
func (f *memoryFlag) apply() int64 {
	if os.Getenv("GOMEMLIMIT") == "" {
		budget.Shared(int64(*f)).SteerCollector()
	}
	return int64(*f)
}
