// Package pluginapi holds the wire types of the plugin contract, and the SDK
// for writing a plugin in Go.
package pluginapi
