// Package contextplugins tests the offloader, the window and the summarizer in
// whole agents: the real binary, one process a turn, against strict servers.
package contextplugins
