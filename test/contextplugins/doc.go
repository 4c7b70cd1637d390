// Package contextplugins tests the offloader, the window and the summarizer in
// whole agents: the real binary against strict servers.
package contextplugins
